paths:
  /v1/estimators:
    get:
      operationId: listEstimators
      tags: [scores]
      summary: Describes every metric.
      responses:
        "200":
          description: The metrics.
          content:
            application/json:
              schema:
                type: object
                required: [estimators, standard_report]
                additionalProperties: false
                properties:
                  estimators: {type: array, items: {$ref: "#/components/schemas/Estimator"}}
                  standard_report: {type: array, items: {type: string}}
  /v1/score:
    post:
      operationId: score
      tags: [scores]
      summary: Scores several metrics, or the standard report, in one pass.
      description: >-
        An option beside the inputs goes to each metric that takes it. A member of the standard report that is
        undefined on the input is left out, with the warning metric_left_out.
      parameters: &parameters
        - $ref: "#/components/parameters/fileParams"
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/ScoreRequest"}
            example: {real: [0, 1, 3, 7], generated: [0.4, 0.6], metrics: {precision_recall: {k: 1}}}
          multipart/form-data:
            schema: {$ref: "#/components/schemas/ScoreForm"}
      responses: &responses
        "200": {$ref: "#/components/responses/Result"}
        "400": {$ref: "#/components/responses/Unreadable"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/Conflict"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "422": {$ref: "#/components/responses/Invalid"}
  # Each metric's own path is generated as a copy of this one.
  /v1/score/{metric}:
    parameters:
      - {name: metric, in: path, required: true, schema: {type: string}, example: precision_recall}
    post:
      operationId: scoreMetric
      tags: [scores]
      summary: Scores one metric. Its own path lists its inputs and options.
      parameters: *parameters
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/RequestWide"}
            example: {real: [0, 1, 3, 7], generated: [0.4, 0.6], k: 1}
          multipart/form-data:
            schema: {$ref: "#/components/schemas/ScoreForm"}
      responses: *responses
components:
  schemas:
    RequestWide:
      type: object
      description: Members that every metric accepts. One that has no use for them ignores them.
      properties:
        seed: {type: integer, default: 0, description: The source of all randomness.}
        per_sample: {type: boolean, default: false, description: "Adds each metric's per_sample arrays, in input order."}
        scaling: {type: string, enum: [auto, none, standardize, whiten], default: auto, description: How columns are rescaled.}
        dequantize: {type: boolean, default: false, description: "Adds seeded noise to discrete columns, for continuous densities."}
        feature_space: {type: string, description: The feature space of the samples that have none. The others must have the same.}
        column_types:
          type: object
          additionalProperties: {type: string, enum: [numeric, datetime, categorical, id]}
          description: Overrides the types that are inferred from real, by column name.
        date_order: {type: string, enum: [day_first, month_first], description: Resolves dates such as 01/02/2024 when no cell does.}
        evidence:
          type: boolean
          default: false
          description: Keeps the suspected copies, the worst outliers and the uncovered real rows with the result.
        baseline:
          type: boolean
          default: false
          description: Adds what held-out real rows score, and a diagnosis. With it, real and test may be sent to any metric.
    ScoreRequest:
      description: The inputs and options of the metrics, side by side.
      allOf:
        - $ref: "#/components/schemas/RequestWide"
        - $ref: "#/components/schemas/Inputs"
        - type: object
          properties:
            metrics:
              description: Names, or options by name. Without it, the standard report.
              oneOf:
                - {type: array, minItems: 1, items: {type: string}}
                - {type: object, minProperties: 1, additionalProperties: {type: object, nullable: true}}
                - {type: string, description: Names between commas.}
    Inputs:
      type: object
      description: The arrays that any metric takes.
    ScoreForm:
      type: object
      description: The members of the JSON body, as text. An input is a file, a dataset's name or id, or a JSON array.
      additionalProperties: {type: string}
    Array:
      description: A flat array is one column. Axes after the first are flattened into a row.
      oneOf:
        - {type: array, items: {}, description: "Numbers, nested to any depth, or records. Labels may be strings."}
        - {type: string, description: The name or id of a dataset.}
        - {type: number, description: One value.}
    Moments:
      type: object
      description: A mean and a covariance, in place of samples.
      required: [mu, sigma]
      additionalProperties: false
      properties:
        mu: {type: array, items: {type: number}}
        sigma: {type: array, items: {type: array, items: {type: number}}}
    Number:
      description: An undefined value is null, and a warning says why.
      nullable: true
      anyOf:
        - {type: number, nullable: true}
        - {type: string, enum: [Infinity, -Infinity]}
    Estimator:
      type: object
      required: [name, version, summary, inputs, options, fields]
      properties:
        name: {type: string}
        version: {type: integer, description: Rises whenever an answer changes.}
        summary: {type: string}
        inputs:
          type: array
          items:
            type: object
            required: [name, role, required, description]
            properties:
              name: {type: string}
              role: {type: string, description: "What it may hold: samples, moments, array, logs, draws or labels."}
              required: {type: boolean}
              description: {type: string}
        options:
          type: array
          items:
            type: object
            required: [name, type, description]
            properties:
              name: {type: string}
              type: {type: string, description: A JSON Schema type. A number with choices takes either.}
              default: {}
              choices: {type: array, items: {type: string}}
              minimum: {type: number}
              maximum: {type: number}
              description: {type: string}
        keyed: {type: boolean, description: "Each member of this object has the fields, as each class of per_class does."}
        fields: {type: array, items: {$ref: "#/components/schemas/Field"}}
    Field:
      type: object
      required: [name, type, ideal, description]
      properties:
        name: {type: string}
        type: {type: string}
        ideal:
          description: The direction or the value of a perfect model.
          oneOf: [{type: string, enum: [higher, lower, none]}, {type: number}]
        description: {type: string}
        fields: {type: array, items: {$ref: "#/components/schemas/Field"}}
