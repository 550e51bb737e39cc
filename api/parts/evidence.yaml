paths:
  /v1/results/{id}/evidence:
    parameters:
      - {name: id, in: path, required: true, schema: {type: string}}
    patch:
      operationId: patchEvidence
      tags: [results]
      summary: Adds names, texts and thumbnails to the rows that a result's evidence lists.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              description: By input name, then by row index. Members that are absent keep their values.
              additionalProperties:
                type: object
                additionalProperties: false
                properties:
                  rows:
                    type: object
                    additionalProperties:
                      type: object
                      additionalProperties: false
                      properties:
                        name: &text {type: string, description: "At most 4,096 bytes are kept."}
                        text: *text
                        thumbnail: &thumbnail
                          type: string
                          maxLength: 16384
                          description: A base64 data URL of a JPEG, PNG or WebP image.
            example: {generated: {rows: {"17": {name: seed-17.png}}}}
      responses:
        "204": {description: The descriptions are stored.}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/Conflict"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "422": {$ref: "#/components/responses/Invalid"}
components:
  schemas:
    Evidence:
      type: object
      description: With the option evidence, the rows of real and generated that examples refers to. Lists omit it.
      additionalProperties:
        type: object
        required: [rows]
        additionalProperties: false
        properties:
          columns: {type: array, maxItems: 200, items: {type: string}}
          shards:
            type: array
            description: The shards that were joined into this input, in order.
            items:
              type: object
              required: [shard, rows]
              additionalProperties: false
              properties:
                shard: {type: integer}
                rows: {type: integer}
          rows:
            type: object
            description: By row index, from 0.
            additionalProperties:
              type: object
              additionalProperties: false
              properties:
                cells: {type: array, items: {type: string, nullable: true}, description: A missing cell is null.}
                name: *text
                text: *text
                thumbnail: *thumbnail
