paths:
  /v1/inspect:
    post:
      operationId: inspectInput
      tags: [scores]
      summary: Shows how a score would read one input. It stores nothing.
      parameters:
        - $ref: "#/components/parameters/fileParams"
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/Inputs"}
            example: {real: [[0, 1], [2, 3]]}
          multipart/form-data:
            schema: {$ref: "#/components/schemas/ScoreForm"}
      responses:
        "200":
          description: The input as it was read.
          content:
            application/json:
              schema:
                type: object
                required: [rows, dims, first_rows]
                additionalProperties: false
                properties:
                  rows: {type: integer}
                  dims: {type: integer}
                  read: {$ref: "#/components/schemas/Reading"}
                  columns:
                    type: array
                    description: The named columns, with their inferred types.
                    items:
                      type: object
                      required: [name, type]
                      properties:
                        name: {type: string}
                        type: {type: string}
                  first_rows:
                    type: array
                    description: Up to 4 rows of up to 20 cells, as text.
                    items: {type: array, items: {type: string}}
        "400": {$ref: "#/components/responses/Unreadable"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "422": {$ref: "#/components/responses/Invalid"}
