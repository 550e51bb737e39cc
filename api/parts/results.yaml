paths:
  /v1/results:
    get:
      operationId: listResults
      tags: [results]
      summary: Lists results, the newest first, with metric_names in place of metrics.
      parameters:
        - $ref: "#/components/parameters/cursor"
        - $ref: "#/components/parameters/limit"
      responses:
        "200":
          description: A page of results.
          content:
            application/json:
              schema:
                type: object
                required: [results]
                additionalProperties: false
                properties:
                  results:
                    type: array
                    items: {allOf: [{$ref: "#/components/schemas/Result"}, {required: [metric_names]}]}
                  next_cursor: {$ref: "#/components/schemas/Cursor"}
        "422": {$ref: "#/components/responses/Invalid"}
  /v1/results/{id}:
    parameters:
      - {name: id, in: path, required: true, schema: {type: string}}
    get:
      operationId: getResult
      tags: [results]
      summary: A stored result, as it was first given.
      responses:
        "200": {$ref: "#/components/responses/Result"}
        "404": {$ref: "#/components/responses/NotFound"}
    delete:
      operationId: deleteResult
      tags: [results]
      summary: Deletes a result, and the cache entries that only it refers to.
      responses:
        "204": {description: Deleted.}
        "404": {$ref: "#/components/responses/NotFound"}
components:
  responses:
    Result:
      description: The scores. They are stored before they are sent.
      content:
        application/json:
          schema: {allOf: [{$ref: "#/components/schemas/Result"}, {required: [metrics]}]}
          example:
            id: 5d1c0b9e6f7a48e2a3b4c5d6e7f80912
            time: "2027-01-04T12:00:00Z"
            cached: false
            elapsed_ms: 0.2
            inputs:
              real: {id: 9a0e1f6c3b7d2a5e8f4c1b0d6e3a7f2c5b8d1e4a7c0f3b6d9e2a5c8f1b4d7e0a, name: train, rows: 4, dims: 1}
              generated: {id: 2c5f8b1e4d7a0c3f6b9e2d5a8c1f4b7e0d3a6c9f2b5e8d1a4c7f0b3e6d9a2c5f, rows: 2, dims: 1}
            metrics:
              precision_recall: {precision: 1, recall: 0, density: 2, coverage: 0.5, k: 1, boundary: standard}
            warnings: []
  schemas:
    Result:
      type: object
      required: [id, time, cached, elapsed_ms, inputs, warnings]
      additionalProperties: false
      properties:
        id: {type: string, description: A repeat of the request gives the same id.}
        time: {type: string, format: date-time}
        cached: {type: boolean, description: No metric had to be computed for this call.}
        elapsed_ms: {type: number, description: From the end of the upload to the last metric.}
        inputs: {type: object, additionalProperties: {$ref: "#/components/schemas/ScoredInput"}}
        feature_space: {type: string, description: "The extractor, weights and preprocessing of all the samples."}
        citation: {type: string, description: "With feature_space: what to report beside the scores."}
        column_types:
          type: object
          additionalProperties: {type: string, enum: [numeric, datetime, categorical, id]}
          description: For tables, the type of each column. A column of the type id is not scored.
        metrics: {$ref: "#/components/schemas/Metrics"}
        metric_names: {type: array, items: {type: string}, description: In lists only.}
        run: {type: string, description: "In lists only: the run that the result belongs to."}
        step: {type: integer, description: "In lists only: its step in that run."}
        warnings: {type: array, items: {$ref: "#/components/schemas/Warning"}}
        baseline:
          allOf: [{$ref: "#/components/schemas/Metrics"}]
          description: "With baseline: what held-out real rows score in the place of generated, without arrays and per_class."
        matched:
          allOf: [{$ref: "#/components/schemas/Metrics"}]
          description: "With baseline: what the model scores at the baseline's sizes. Compare this with baseline."
        examples: {$ref: "#/components/schemas/Examples"}
        evidence: {$ref: "#/components/schemas/Evidence"}
        baseline_sizes: {type: object, additionalProperties: {$ref: "#/components/schemas/BaselineSizes"}}
        diagnosis: {type: array, items: {$ref: "#/components/schemas/Finding"}}
        verdict:
          type: string
          enum: [pass, fail, inconclusive]
          description: >-
            With baseline: fail if diagnosis is not empty; inconclusive if a check was skipped, had too few rows or
            left rows out, which a warning explains; otherwise pass.
    BaselineSizes:
      type: object
      description: The rows on which one metric's baseline and matched scores were taken.
      required: [source, generated]
      additionalProperties: false
      properties:
        source: {type: string, enum: [real, test], description: The input whose rows stood in for generated.}
        real: {type: integer}
        generated: {type: integer}
        test: {type: integer}
    Finding:
      type: object
      description: A fault of the model, shown by a gap to the baseline that is beyond chance.
      required: [code, message]
      additionalProperties: false
      properties:
        code: {type: string, enum: [low_fidelity, mode_dropping, over_smoothed, memorization, condition_ignored, column_mismatch, dependence_lost, rule_violation, dynamics_mismatch]}
        columns: {type: array, items: {type: string}, description: "For tables: the affected columns, the worst first."}
        classes: {type: array, items: {type: string}, description: "For condition_ignored: up to ten classes, the worst first."}
        message: {type: string, description: "The figures, and what to look at next."}
    Metrics:
      type: object
      description: Each metric's fields, then its options as resolved.
      additionalProperties: {type: object}
    ScoredInput:
      type: object
      required: [id, rows, dims]
      additionalProperties: false
      properties:
        id: {$ref: "#/components/schemas/SetId"}
        name: {type: string, description: "The dataset's name, if it was given by name."}
        rows: {type: integer}
        dims: {type: integer}
        read: {$ref: "#/components/schemas/Reading"}
    Warning:
      type: object
      description: Why a score may mislead. Codes are stable; messages are not.
      required: [code, message]
      additionalProperties: false
      properties:
        code: {type: string}
        message: {type: string}
