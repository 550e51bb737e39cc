paths:
  /v1/datasets:
    get:
      operationId: listDatasets
      tags: [datasets]
      summary: Lists the datasets by name.
      parameters:
        - $ref: "#/components/parameters/cursor"
        - $ref: "#/components/parameters/limit"
      responses:
        "200":
          description: A page of datasets.
          content:
            application/json:
              schema:
                type: object
                required: [datasets]
                additionalProperties: false
                properties:
                  datasets: {type: array, items: {$ref: "#/components/schemas/Dataset"}}
                  next_cursor: {$ref: "#/components/schemas/Cursor"}
        "422": {$ref: "#/components/responses/Invalid"}
  /v1/datasets/{name}:
    parameters:
      - name: name
        in: path
        required: true
        description: The dataset's name. GET and DELETE take its id too.
        schema: {type: string}
        example: train
    put:
      operationId: putDataset
      tags: [datasets]
      summary: Stores the body as a sample set, and points the name at it.
      description: The content decides the format, whatever the Content-Type. A form with one field works too; if it is repeated, its files are joined by rows.
      parameters:
        - $ref: "#/components/parameters/fileParams"
        - $ref: "#/components/parameters/datasetIfMatch"
        - $ref: "#/components/parameters/datasetIfNoneMatch"
      requestBody:
        required: true
        content:
          application/octet-stream:
            schema: {type: string, format: binary}
          application/json:
            schema: {oneOf: [{type: array, items: {}}, {$ref: "#/components/schemas/Moments"}]}
            example: [[0, 1], [2, 3], [4, 5]]
      responses:
        "200": {$ref: "#/components/responses/Dataset"}
        "400": {$ref: "#/components/responses/Unreadable"}
        "412": {$ref: "#/components/responses/PreconditionFailed"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "422": {$ref: "#/components/responses/Invalid"}
    get:
      operationId: getDataset
      tags: [datasets]
      summary: Describes a dataset. An id is described by the first of its names.
      responses:
        "200": {$ref: "#/components/responses/Dataset"}
        "304": {description: If-None-Match lists the current ETag.}
        "404": {$ref: "#/components/responses/NotFound"}
    delete:
      operationId: deleteDataset
      tags: [datasets]
      summary: Deletes a name, or the only name of an id. Results stay.
      parameters:
        - $ref: "#/components/parameters/datasetIfMatch"
        - $ref: "#/components/parameters/datasetIfNoneMatch"
      responses:
        "204": {description: Deleted.}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/Conflict"}
        "412": {$ref: "#/components/responses/PreconditionFailed"}
components:
  parameters:
    datasetIfMatch:
      name: If-Match
      in: header
      description: Proceeds only if the dataset exists with one of these ETags, or with any for "*".
      schema: {type: string}
    datasetIfNoneMatch:
      name: If-None-Match
      in: header
      description: Proceeds only if the dataset has none of these ETags, or does not exist for "*".
      schema: {type: string}
  responses:
    Dataset:
      description: The dataset.
      headers:
        ETag: {description: Changes with every PUT to the name., required: true, schema: {type: string}}
      content:
        application/json:
          schema: {$ref: "#/components/schemas/Dataset"}
  schemas:
    SetId:
      type: string
      pattern: ^[0-9a-f]{64}$
      description: Depends on the row count, the values in a row and the values themselves, not on format or dtype.
    Dataset:
      type: object
      required: [id, name, rows, dims, shape, time]
      additionalProperties: false
      properties:
        id: {$ref: "#/components/schemas/SetId"}
        name: {type: string}
        names: {type: array, items: {type: string}, description: "All the names of the id, when it was asked for by id."}
        rows: {type: integer}
        dims: {type: integer, description: The values in a row.}
        shape: {type: array, items: {type: integer}, description: The shape as sent.}
        columns: {type: array, items: {type: string}}
        statistics: {type: boolean, description: The set is a mean above its covariance.}
        parts:
          type: array
          description: The row ranges that came from separate files, or from one Stan CSV file.
          items:
            type: object
            required: [rows]
            properties:
              rows: {type: integer}
              max_tree_depth: {type: integer, description: The limit that a Stan CSV file declares.}
        empty_rows: {type: integer, description: Rows without any value that were skipped.}
        masked_non_finite: {type: boolean, description: "The NaN and +Infinity of a Stan CSV file are stored as -Infinity."}
        feature_space: {type: string, description: "The extractor, weights and preprocessing behind the rows."}
        time: {type: string, format: date-time, description: When the name was last put.}
        read: {$ref: "#/components/schemas/Reading"}
      example:
        id: bb622223e30558c9ad876d62ad6b82bb77f2d2c79f136715c257f04a16db0a2a
        name: train
        rows: 3
        dims: 1
        shape: [3]
        time: "2027-01-04T12:00:00Z"
