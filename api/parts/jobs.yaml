paths:
  /v1/jobs:
    post:
      operationId: submitJob
      tags: [jobs]
      summary: Queues the body of POST /v1/score or, with other_generated, of POST /v1/compare.
      description: >-
        The request is checked and its dataset names are resolved now. A full queue answers 503 with Retry-After.
      parameters:
        - $ref: "#/components/parameters/fileParams"
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/ScoreRequest"}
            example: {real: [0, 1, 3, 7], generated: [0.4, 0.6], metrics: {precision_recall: {k: 1}}, run: vae, step: 7}
          multipart/form-data:
            schema: {$ref: "#/components/schemas/ScoreForm"}
      responses:
        "202":
          description: The job and its inputs are durable.
          headers:
            Location: {description: The job's path., required: true, schema: {type: string}}
          content: &job
            application/json:
              schema: {$ref: "#/components/schemas/Job"}
              example:
                id: 0b7e4c1d9a2f48e6b3c5d7e9f1a2b4c6
                state: queued
                progress: 0
                attempts: 0
                metric_names: [precision_recall]
                run: vae
                step: 7
                created: "2027-01-04T12:00:00Z"
        "400": {$ref: "#/components/responses/Unreadable"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/Conflict"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "422": {$ref: "#/components/responses/Invalid"}
    get:
      operationId: listJobs
      tags: [jobs]
      summary: Lists jobs, the newest first, without their results.
      parameters:
        - {name: state, in: query, description: "Only jobs in these states, between commas.", schema: {type: string}, example: "queued,running"}
        - {name: run, in: query, description: Only the jobs of this run., schema: {type: string}}
        - name: unscored
          in: query
          description: Only the unfinished and failed jobs of runs that have no point yet.
          schema: {type: boolean, default: false}
        - $ref: "#/components/parameters/cursor"
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/ifNoneMatch"
      responses:
        "200":
          description: A page of jobs.
          headers: &etag
            ETag: {$ref: "#/components/headers/ETag"}
          content:
            application/json:
              schema:
                type: object
                required: [jobs]
                additionalProperties: false
                properties:
                  jobs: {type: array, items: {$ref: "#/components/schemas/Job"}}
                  next_cursor: {$ref: "#/components/schemas/Cursor"}
        "304": {$ref: "#/components/responses/NotModified"}
        "422": {$ref: "#/components/responses/Invalid"}
  /v1/jobs/{id}:
    parameters:
      - {name: id, in: path, required: true, schema: {type: string}}
    get:
      operationId: getJob
      tags: [jobs]
      summary: A job's state and progress, and its result once it is done.
      parameters:
        - name: wait
          in: query
          description: Holds the reply for up to this many seconds, until the job has ended.
          schema: {type: number, minimum: 0, maximum: 10, default: 0}
        - $ref: "#/components/parameters/ifNoneMatch"
      responses:
        "200": {description: The job., headers: *etag, content: *job}
        "304": {$ref: "#/components/responses/NotModified"}
        "404": {$ref: "#/components/responses/NotFound"}
        "422": {$ref: "#/components/responses/Invalid"}
    delete:
      operationId: cancelJob
      tags: [jobs]
      summary: Cancels a job. One that has ended stays as it is.
      responses:
        "200": {description: The job., content: *job}
        "404": {$ref: "#/components/responses/NotFound"}
components:
  schemas:
    Job:
      type: object
      required: [id, state, progress, attempts, metric_names, created]
      additionalProperties: false
      properties:
        id: {type: string}
        state: {type: string, enum: [queued, running, done, failed, cancelled]}
        progress: {type: number, minimum: 0, maximum: 1}
        attempts: {type: integer, description: How often a worker has begun it.}
        metric_names: {type: array, items: {type: string}}
        sources:
          type: object
          description: By input, the name of its dataset or the names of its files.
          additionalProperties: {type: array, items: {type: string}}
        run: {type: string}
        step: {type: integer}
        created: {type: string, format: date-time}
        started: {type: string, format: date-time, description: When the last attempt began.}
        finished: {type: string, format: date-time}
        result_id: {type: string}
        result:
          description: Of a job that is done, unless the result has been deleted or evicted since. Not in lists.
          anyOf:
            - allOf: [{$ref: "#/components/schemas/Result"}, {required: [metrics]}]
            - $ref: "#/components/schemas/ModelComparison"
        warnings:
          type: array
          description: Has step_incomplete if a shard's job is done without a result for lack of rows. Not in lists.
          items: {$ref: "#/components/schemas/Warning"}
        error:
          type: object
          description: Why the job failed, or why the last attempt of an unfinished one did.
          required: [status, detail]
          additionalProperties: false
          properties:
            status: {type: integer, description: What POST /v1/score would have answered.}
            detail: {type: string}
            field: {type: string}
