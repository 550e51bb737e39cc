paths:
  /v1/compare:
    post:
      operationId: compareModels
      tags: [scores]
      summary: Tests whether one model's samples score better than another's.
      description: >-
        Scores generated and other_generated against the same reference at equal sample sizes, and tests the difference
        of every field that has a standard error. Nothing is stored. POST /v1/jobs accepts the same body.
      parameters:
        - $ref: "#/components/parameters/fileParams"
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/CompareRequest"}
            example:
              real: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9]
              generated: [0.5, 1.5, 2.5, 3.5, 4.5, 5.5, 6.5, 7.5, 8.5, 9.5]
              other_generated: [9, 10, 11, 12, 13, 14, 15, 16, 17, 18]
              metrics: [frechet]
              paired: true
          multipart/form-data:
            schema: {$ref: "#/components/schemas/ScoreForm"}
      responses:
        "200":
          description: The differences.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/ModelComparison"}
        "400": {$ref: "#/components/responses/Unreadable"}
        "404": {$ref: "#/components/responses/NotFound"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "422": {$ref: "#/components/responses/Invalid"}
components:
  schemas:
    CompareRequest:
      description: >-
        A score request with a second model, and without labels, baseline or run. Without metrics, those of the standard
        report that have a standard error.
      allOf:
        - $ref: "#/components/schemas/ScoreRequest"
        - type: object
          required: [generated, other_generated]
          properties:
            other_generated: {$ref: "#/components/schemas/Array"}
            paired:
              type: boolean
              default: false
              description: Row i of generated and of other_generated comes from the same latent or prompt.
    BetterModel: {type: string, nullable: true, enum: [generated, other_generated, null]}
    Difference:
      type: object
      required: [generated, other_generated, difference, stderr, p_value, adjusted_p_value, better]
      additionalProperties: false
      description: >-
        The difference is generated minus other_generated. p_value is two-sided, and adjusted_p_value is Holm's
        adjustment over all fields. better is null unless that is at most 0.05.
      properties:
        generated: {$ref: "#/components/schemas/Number"}
        other_generated: {$ref: "#/components/schemas/Number"}
        difference: {$ref: "#/components/schemas/Number"}
        stderr: {$ref: "#/components/schemas/Number"}
        p_value: {$ref: "#/components/schemas/Number"}
        adjusted_p_value: {$ref: "#/components/schemas/Number"}
        better: {$ref: "#/components/schemas/BetterModel"}
        disqualified:
          type: string
          enum: [generated, other_generated]
          description: The model that would be better if it did not copy real.
    ModelComparison:
      type: object
      description: better is the model that wins at least one field, if the other wins none.
      required: [better, summary, paired, compared_rows, differences, metrics, diagnosis, inputs, warnings, time, elapsed_ms]
      additionalProperties: false
      properties:
        better: {$ref: "#/components/schemas/BetterModel"}
        summary: {type: string}
        paired: {type: boolean}
        compared_rows: {type: integer, description: The rows of each model that were scored.}
        feature_space: {type: string, description: "That of all the samples, if it is known."}
        differences:
          type: object
          description: By metric, then by field.
          additionalProperties: {type: object, additionalProperties: {$ref: "#/components/schemas/Difference"}}
        metrics:
          type: object
          description: By model, then as metrics in a score's result.
          additionalProperties: {type: object, additionalProperties: {type: object}}
        diagnosis:
          type: object
          description: By model, the finding memorization of one that was disqualified for copying real.
          additionalProperties: {type: array, items: {type: object}}
        inputs: {type: object, description: As in a score's result., additionalProperties: {type: object}}
        warnings: {type: array, items: {$ref: "#/components/schemas/Warning"}}
        time: {type: string, format: date-time}
        elapsed_ms: {type: number}
