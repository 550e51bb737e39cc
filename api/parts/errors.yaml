components:
  responses:
    Unreadable:
      description: The body or the query does not parse.
      content:
        application/problem+json:
          schema: {$ref: "#/components/schemas/Problem"}
          example:
            type: about:blank
            title: Bad Request
            status: 400
            detail: 'the upload was interrupted after 4096 bytes; retry it'
            request_id: J3UND4YSLSZGMPASO237VPLEST
    Unauthorized:
      description: The token is missing or wrong.
      content:
        application/problem+json:
          schema: {$ref: "#/components/schemas/Problem"}
          example:
            type: about:blank
            title: Unauthorized
            status: 401
            detail: 'Authorization: the token is missing or wrong; send the header Authorization: Bearer TOKEN'
            field: Authorization
            request_id: J3UND4YSLSZGMPASO237VPLEST
    Forbidden:
      description: A server without a token was called from a foreign web page, or under a foreign host name.
      content:
        application/problem+json:
          schema: {$ref: "#/components/schemas/Problem"}
          example:
            type: about:blank
            title: Forbidden
            status: 403
            detail: 'Host: "example.org" is not a loopback name; call the server as localhost, or start it with --token'
            field: Host
            request_id: J3UND4YSLSZGMPASO237VPLEST
    NotFound:
      description: There is no such metric, dataset or id.
      content:
        application/problem+json:
          schema: {$ref: "#/components/schemas/Problem"}
          example:
            type: about:blank
            title: Not Found
            status: 404
            detail: 'there is no result "7f3a"; GET /v1/results lists them'
            request_id: J3UND4YSLSZGMPASO237VPLEST
    Conflict:
      description: The request contradicts what is stored.
      content:
        application/problem+json:
          schema: {$ref: "#/components/schemas/Problem"}
          example:
            type: about:blank
            title: Conflict
            status: 409
            detail: 'this id has several names; delete them one by one: "a", "b"'
            request_id: J3UND4YSLSZGMPASO237VPLEST
    PreconditionFailed:
      description: If-Match or If-None-Match does not hold, and nothing was changed.
      content:
        application/problem+json:
          schema: {$ref: "#/components/schemas/Problem"}
          example:
            type: about:blank
            title: Precondition Failed
            status: 412
            detail: 'If-Match: there is no such dataset; remove the header to create it'
            request_id: J3UND4YSLSZGMPASO237VPLEST
    UnsupportedEncoding:
      description: The Content-Encoding is neither gzip nor zstd.
      content:
        application/problem+json:
          schema: {$ref: "#/components/schemas/Problem"}
          example:
            type: about:blank
            title: Unsupported Media Type
            status: 415
            detail: 'Content-Encoding: got "br"; send gzip or zstd, or no such header with an uncompressed body'
            request_id: J3UND4YSLSZGMPASO237VPLEST
    TooLarge:
      description: The request is over a limit.
      content:
        application/problem+json:
          schema: {$ref: "#/components/schemas/Problem"}
          example:
            type: about:blank
            title: Request Entity Too Large
            status: 413
            detail: 'real: has more than 1000 rows; send fewer, or raise --max-rows'
            field: real
            request_id: J3UND4YSLSZGMPASO237VPLEST
    Invalid:
      description: The request is readable but cannot be used, or has an unknown field.
      content:
        application/problem+json:
          schema: {$ref: "#/components/schemas/Problem"}
          example:
            type: about:blank
            title: Unprocessable Entity
            status: 422
            detail: 'k: got 0; send at least 1'
            field: k
            request_id: J3UND4YSLSZGMPASO237VPLEST
    Internal:
      description: The server failed.
      content:
        application/problem+json:
          schema: {$ref: "#/components/schemas/Problem"}
          example:
            type: about:blank
            title: Internal Server Error
            status: 500
            detail: 'the server failed; its log has the cause, under this request_id'
            request_id: J3UND4YSLSZGMPASO237VPLEST
    Unavailable:
      description: The server cannot take the request now.
      headers:
        Retry-After: {description: Seconds to wait., required: true, schema: {type: integer}}
      content:
        application/problem+json:
          schema: {$ref: "#/components/schemas/Problem"}
          example:
            type: about:blank
            title: Service Unavailable
            status: 503
            detail: 'the server is shutting down; send the request again'
            request_id: J3UND4YSLSZGMPASO237VPLEST
    Full:
      description: The server's disk is full, and nothing of the request was stored.
      content:
        application/problem+json:
          schema: {$ref: "#/components/schemas/Problem"}
          example:
            type: about:blank
            title: Insufficient Storage
            status: 507
            detail: "the server's disk is full, so nothing of this request was stored; delete datasets or free space under --data-dir, then send it again"
            request_id: J3UND4YSLSZGMPASO237VPLEST
  schemas:
    Problem:
      type: object
      required: [type, title, status, detail, request_id]
      additionalProperties: false
      properties:
        type: {type: string}
        title: {type: string}
        status: {type: integer}
        detail: {type: string, description: "The field, the cause and the cure."}
        field: {type: string, description: "The part of the request at fault, if there is one."}
        request_id: {type: string, description: Finds the request in the server's log.}
