paths:
  /v1/runs:
    get:
      operationId: listRuns
      tags: [runs]
      summary: Lists runs, the last changed first.
      parameters:
        - name: name
          in: query
          description: Only runs whose name contains this text, in any case. It may be repeated.
          schema: {type: array, items: {type: string}}
        - name: tag
          in: query
          description: NAME=VALUE. Only runs with exactly this value; numbers are compared as numbers. It may be repeated.
          schema: {type: array, items: {type: string}}
        - $ref: "#/components/parameters/cursor"
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/ifNoneMatch"
      responses:
        "200":
          description: A page of runs.
          headers: &etag
            ETag: {$ref: "#/components/headers/ETag"}
          content:
            application/json:
              schema:
                type: object
                required: [runs]
                additionalProperties: false
                properties:
                  runs: {type: array, items: {allOf: [{$ref: "#/components/schemas/Run"}, {required: [latest]}]}}
                  next_cursor: {$ref: "#/components/schemas/Cursor"}
        "304": {$ref: "#/components/responses/NotModified"}
        "422": {$ref: "#/components/responses/Invalid"}
  /v1/runs/{run}:
    parameters:
      - $ref: "#/components/parameters/run"
    get:
      operationId: getRun
      tags: [runs]
      summary: A run with its points, in step order.
      parameters:
        - name: since
          in: query
          description: The version of an earlier reply. Only the points that changed after it are sent.
          schema: {type: string}
        - name: fields
          in: query
          description: >-
            What to keep of each point's metrics, baseline, matched and logged, between commas: METRIC, METRIC.FIELD,
            METRIC.per_class, METRIC.per_class.CLASS.FIELD, logged or logged.NAME.
          schema: {type: string}
          example: frechet.distance,precision_recall,logged.loss
        - {name: last, in: query, description: Only this many of the highest steps., schema: {type: integer, minimum: 1}}
        - name: superseded
          in: query
          description: Sends the points that later trainings replaced, in place of the current ones. Not with since or last.
          schema: {type: boolean, default: false}
        - {name: checks, in: query, description: Adds skipped_steps and warnings., schema: {type: boolean, default: false}}
        - name: format
          in: query
          description: "CSV has a row for each step and a column for each field. Accept: text/csv asks for it too."
          schema: {type: string, enum: [json, csv], default: json}
        - $ref: "#/components/parameters/ifNoneMatch"
      responses:
        "200":
          description: The run.
          headers: *etag
          content:
            application/json:
              schema: {allOf: [{$ref: "#/components/schemas/Run"}, {required: [points, partial]}]}
              example:
                name: vae
                tags: {seed: 1, optimizer: adam}
                created: "2027-01-04T12:00:00Z"
                updated: "2027-01-04T12:00:00Z"
                version: hf3k2m9x1c-1-q7w2e5r4t3y6
                steps: 1
                last_step: 7
                partial: false
                points:
                  - step: 7
                    time: "2027-01-04T12:00:00Z"
                    metrics: {precision_recall: {precision: 1, recall: 0, density: 2, coverage: 0.5, k: 1, boundary: standard}}
                    logged: {loss: 241.5}
                    result_ids: [5d1c0b9e6f7a48e2a3b4c5d6e7f80912]
            text/csv:
              schema: {type: string}
        "304": {$ref: "#/components/responses/NotModified"}
        "404": {$ref: "#/components/responses/NotFound"}
        "422": {$ref: "#/components/responses/Invalid"}
    delete:
      operationId: deleteRun
      tags: [runs]
      summary: Deletes a run and cancels its unfinished jobs. Its results stay in the cache.
      responses:
        "204": {description: Deleted.}
        "404": {$ref: "#/components/responses/NotFound"}
  /v1/runs/{run}/best:
    parameters:
      - $ref: "#/components/parameters/run"
    get:
      operationId: bestStep
      tags: [runs]
      summary: The step at which a field is nearest to its ideal; the earliest, on a tie. Steps diagnosed memorization are skipped.
      parameters:
        - $ref: "#/components/parameters/field"
        - $ref: "#/components/parameters/ideal"
        - $ref: "#/components/parameters/ifNoneMatch"
      responses:
        "200":
          description: The best step.
          headers: *etag
          content:
            application/json:
              schema:
                type: object
                required: [run, field, ideal, step, value, point, tied_steps, skipped_steps, diagnosis, warnings]
                additionalProperties: false
                properties:
                  run: {type: string}
                  field: {type: string}
                  ideal: {$ref: "#/components/schemas/Ideal"}
                  step: {type: integer}
                  value: {$ref: "#/components/schemas/Number"}
                  point: {$ref: "#/components/schemas/Point"}
                  tied_steps:
                    type: array
                    nullable: true
                    description: The other steps that are not significantly worse; null if the field has no standard error.
                    items: {type: integer}
                  skipped_steps: {$ref: "#/components/schemas/SkippedSteps"}
                  diagnosis: {$ref: "#/components/schemas/PointDiagnosis"}
                  verdict: &verdict {type: string, enum: [pass, fail, inconclusive]}
                  warnings: {$ref: "#/components/schemas/ComparisonWarnings"}
        "304": {$ref: "#/components/responses/NotModified"}
        "404": {$ref: "#/components/responses/NotFound"}
        "422": {$ref: "#/components/responses/Invalid"}
  /v1/compare:
    get:
      operationId: compareRuns
      tags: [runs]
      summary: One field across runs, with its mean and spread over the runs that share a tag.
      parameters:
        - name: run
          in: query
          description: Once for each run. Without any, the runs that have the tag group_by.
          schema: {type: array, maxItems: 100, items: {type: string}}
        - $ref: "#/components/parameters/field"
        - $ref: "#/components/parameters/ideal"
        - name: group_by
          in: query
          description: The name of a tag. Runs with the same value of it form a group. Without it, all form one.
          schema: {type: string}
        - $ref: "#/components/parameters/ifNoneMatch"
      responses:
        "200":
          description: The comparison.
          headers: *etag
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Comparison"}
        "304": {$ref: "#/components/responses/NotModified"}
        "404": {$ref: "#/components/responses/NotFound"}
        "422": {$ref: "#/components/responses/Invalid"}
  /v1/score:
    post:
      responses: &shardResponses
        "202": {$ref: "#/components/responses/PendingShard"}
  /v1/score/{metric}:
    post:
      responses: *shardResponses
  /v1/results/{id}:
    delete:
      responses:
        "409": {$ref: "#/components/responses/Conflict"}
components:
  headers:
    ETag: {description: Send it back as If-None-Match., required: true, schema: {type: string}}
  parameters:
    run: {name: run, in: path, required: true, description: "The run's name, percent-encoded.", schema: {type: string}}
    field:
      name: field
      in: query
      required: true
      description: METRIC.FIELD, METRIC.per_class.CLASS.FIELD, or logged.NAME.
      schema: {type: string}
      example: frechet.distance
    ideal:
      name: ideal
      in: query
      description: higher, lower or a number, in place of the field's own ideal. Logged numbers have none.
      schema: {type: string}
    ifNoneMatch:
      {name: If-None-Match, in: header, description: The ETag of an earlier reply., schema: {type: string}}
  responses:
    PendingShard:
      description: The shard is stored. Its step is scored by the request that brings the last missing shard.
      content:
        application/json:
          schema:
            type: object
            required: [run, step, shard, missing_shards]
            additionalProperties: false
            properties:
              run: {type: string}
              step: {type: integer}
              shard: {type: integer}
              missing_shards: {type: integer, description: An estimate if the request has no shard_count.}
              warnings:
                type: array
                description: Has step_incomplete if the shards so far have too few rows for a metric.
                items: {$ref: "#/components/schemas/Warning"}
    NotModified:
      description: Nothing changed since the reply with that ETag.
      headers: *etag
  schemas:
    RequestWide:
      properties:
        run: {type: string, minLength: 1, maxLength: 200, description: Files the result in this run. It needs step.}
        step:
          type: integer
          minimum: 0
          description: Scoring a step again with other samples supersedes its point and the later steps.
        shard:
          type: integer
          minimum: 0
          maximum: 4095
          description: This request holds one part of the step's samples. Distinct parts are joined in this order.
        shard_count: {type: integer, minimum: 1, maximum: 4096, description: The step is scored when it has this many shards.}
        world_size:
          type: integer
          minimum: 1
          maximum: 4096
          description: An upper bound on the number of shards. It delays nothing, and lets their storage be freed early.
        launch_id:
          type: string
          minLength: 1
          maxLength: 200
          description: Shared by the processes of one training. Shards are joined only within one launch_id.
        has_more: {type: boolean, description: Stores this shard and scores nothing until another arrives.}
        sequence:
          type: integer
          minimum: 0
          maximum: 4095
          description: Numbers the shards of one process. Identical shards count once only if this is equal too.
        tags: {$ref: "#/components/schemas/Tags"}
        logged: {$ref: "#/components/schemas/Logged"}
    Tags:
      type: object
      description: Text, numbers or booleans that describe a run. A request adds to them, and null removes one.
      additionalProperties: {nullable: true}
    Logged:
      type: object
      description: The caller's own finite numbers for a step, such as the loss.
      additionalProperties: {type: number}
    Ideal:
      oneOf: [{type: string, enum: [higher, lower, none]}, {type: number}]
    Run:
      type: object
      required: [name, tags, created, updated, version, steps, last_step]
      additionalProperties: false
      properties:
        name: {type: string}
        tags: {$ref: "#/components/schemas/Tags"}
        created: {type: string, format: date-time}
        updated: {type: string, format: date-time}
        version: {type: string, description: Changes whenever the run does.}
        steps: {type: integer, description: How many points the run has.}
        last_step: {type: integer, description: The highest step.}
        latest: {allOf: [{$ref: "#/components/schemas/Point"}], description: "The point of last_step, in lists only."}
        points: {type: array, items: {$ref: "#/components/schemas/Point"}}
        skipped_steps: {$ref: "#/components/schemas/SkippedSteps"}
        warnings:
          type: object
          description: "With checks: by metric, why its steps are not comparable."
          additionalProperties: {$ref: "#/components/schemas/ComparisonWarnings"}
        partial:
          type: boolean
          description: >-
            The points are the changes after since, to be merged by step. It is false, and all points are sent,
            if points were removed meanwhile or since is not among the run's last 1,000 versions.
    Point:
      type: object
      required: [step, time, metrics, logged, result_ids]
      additionalProperties: false
      properties:
        step: {type: integer}
        time: {type: string, format: date-time, description: When the point last changed.}
        metrics: {$ref: "#/components/schemas/Scalars"}
        baseline: {$ref: "#/components/schemas/Scalars"}
        matched: {$ref: "#/components/schemas/Scalars"}
        logged: {$ref: "#/components/schemas/Logged"}
        result_ids:
          type: array
          items: {type: string}
          description: The results that the metrics come from, the newest last. They hold the arrays and warnings.
        diagnosis: {$ref: "#/components/schemas/PointDiagnosis"}
        verdict: *verdict
        shards: {type: array, items: {type: integer}, description: The shards that were joined.}
    PointDiagnosis:
      type: array
      description: The findings on a step's samples. Without a baseline only memorization is checked.
      items: {type: object, required: [code, message]}
    SkippedSteps:
      type: array
      description: The steps that cannot be the best, because they were diagnosed memorization.
      items: {type: integer}
    Scalars:
      type: object
      description: By metric, the fields and resolved options that are neither arrays nor objects, and in metrics also per_class.
      additionalProperties: {type: object}
    ComparisonWarnings:
      type: array
      description: >-
        The codes are different_reference, different_options, different_sizes, missing_field, missing_tag and
        copies_not_checked.
      items: {$ref: "#/components/schemas/Warning"}
    Comparison:
      type: object
      required: [field, ideal, runs, groups, warnings]
      additionalProperties: false
      properties:
        field: {type: string}
        ideal: {$ref: "#/components/schemas/Ideal"}
        group_by: {type: string}
        runs:
          type: array
          items:
            type: object
            required: [name, tags, points, skipped_steps]
            additionalProperties: false
            properties:
              name: {type: string}
              tags: {$ref: "#/components/schemas/Tags"}
              points: {type: array, items: {$ref: "#/components/schemas/StepValue"}}
              best: {$ref: "#/components/schemas/StepValue"}
              last: {$ref: "#/components/schemas/StepValue"}
              skipped_steps: {$ref: "#/components/schemas/SkippedSteps"}
        groups:
          type: array
          items:
            type: object
            required: [value, runs, points]
            additionalProperties: false
            properties:
              value: {nullable: true, description: "The tag's value; null for the runs without it."}
              runs: {type: array, items: {type: string}}
              points: {type: array, items: {$ref: "#/components/schemas/Spread"}}
              best: {allOf: [{$ref: "#/components/schemas/Spread"}], description: Over each run's best value.}
              last: {allOf: [{$ref: "#/components/schemas/Spread"}], description: Over each run's last value.}
        group_tests:
          type: object
          description: With two groups or more, tests of the runs' best values and of their last values.
          required: [best, last]
          additionalProperties: false
          properties:
            best: {$ref: "#/components/schemas/GroupTest"}
            last: {$ref: "#/components/schemas/GroupTest"}
        warnings: {$ref: "#/components/schemas/ComparisonWarnings"}
    GroupTest:
      type: object
      description: Welch's t-test on each pair of groups that have at least two runs, with Holm's adjustment.
      required: [differ, pairs]
      additionalProperties: false
      properties:
        differ: {type: boolean, nullable: true, description: Whether any pair differs at the level 0.05; null without pairs.}
        pairs:
          type: array
          items:
            type: object
            required: [groups, difference, stderr, p_value, adjusted_p_value, better]
            additionalProperties: false
            properties:
              groups: {type: array, minItems: 2, maxItems: 2, items: {nullable: true}, description: Their values of the tag.}
              difference: {$ref: "#/components/schemas/Number"}
              stderr: {$ref: "#/components/schemas/Number"}
              p_value: {$ref: "#/components/schemas/Number"}
              adjusted_p_value: {$ref: "#/components/schemas/Number"}
              better: {type: integer, nullable: true, description: The index in groups of the significantly better one.}
    StepValue:
      type: object
      required: [step, value]
      additionalProperties: false
      properties:
        step: {type: integer}
        value: {$ref: "#/components/schemas/Number"}
    Spread:
      type: object
      description: The values of count runs. std divides by count − 1, and is null for one run.
      required: [count, mean, std, min, max]
      additionalProperties: false
      properties:
        step: {type: integer, description: In points only.}
        count: {type: integer}
        mean: {$ref: "#/components/schemas/Number"}
        std: {$ref: "#/components/schemas/Number"}
        min: {$ref: "#/components/schemas/Number"}
        max: {$ref: "#/components/schemas/Number"}
