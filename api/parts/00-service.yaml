openapi: 3.0.3
info:
  title: genscore
  version: "1"
  description: >-
    Scores generative models from their samples. Errors are problem documents (RFC 9457) whose detail names
    the field, the cause and the cure. Every reply has an X-Request-Id header, which repeats the request's if it had one.
    With --pprof, the server also has Go's profiling routes under /debug/pprof/, which are not part of this API.
  license: {name: Apache-2.0, url: "https://www.apache.org/licenses/LICENSE-2.0"}
servers:
  - url: /
security:
  - token: []
  - {}
paths:
  /healthz:
    get:
      operationId: health
      tags: [service]
      summary: Says that the process is alive.
      security: []
      responses:
        "200": {$ref: "#/components/responses/Healthy"}
        "403": {$ref: "#/components/responses/Forbidden"}
  /readyz:
    get:
      operationId: readiness
      tags: [service]
      summary: Says that the store answers.
      security: []
      responses:
        "200": {$ref: "#/components/responses/Healthy"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "503": {$ref: "#/components/responses/Unavailable"}
  /metrics:
    get:
      operationId: prometheus
      tags: [service]
      summary: The server's measurements, for Prometheus.
      responses:
        "200":
          description: The text exposition format.
          content:
            text/plain:
              schema: {type: string}
              example: genscore_cache_requests_total{outcome="hit"} 3
  /openapi.yaml:
    get:
      operationId: spec
      tags: [service]
      summary: This document.
      responses:
        "200":
          description: OpenAPI 3.0.
          content:
            application/yaml:
              schema: {type: object}
components:
  securitySchemes:
    token: {type: http, scheme: bearer, description: Needed if the server was started with --token.}
  parameters:
    cursor:
      {name: cursor, in: query, description: The next_cursor of the page before., schema: {type: string}}
    limit:
      name: limit
      in: query
      description: The most items on the page.
      schema: {type: integer, minimum: 1, maximum: 1000, default: 100}
  responses:
    Healthy:
      description: All is well.
      content:
        application/json:
          schema:
            type: object
            required: [status]
            properties:
              status: {type: string, enum: [ok]}
          example: {status: ok}
  schemas:
    Cursor: {type: string, description: Fetches the next page. The last page has none.}
