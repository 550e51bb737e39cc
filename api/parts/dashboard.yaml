paths:
  /:
    get:
      operationId: dashboard
      tags: [dashboard]
      summary: The dashboard's page. It holds no data, and asks for the token itself.
      security: []
      responses: &file
        "200": {description: The file.}
        "304": {$ref: "#/components/responses/NotModified"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
  /static/{file}:
    parameters:
      - {name: file, in: path, required: true, schema: {type: string}}
    get: {operationId: dashboardFile, tags: [dashboard], summary: A file of the dashboard., security: [], responses: *file}
  /static/{directory}/{file}:
    parameters:
      - {name: directory, in: path, required: true, schema: {type: string}}
      - {name: file, in: path, required: true, schema: {type: string}}
    get: {operationId: dashboardLibrary, tags: [dashboard], summary: A file in one of its directories., security: [], responses: *file}
