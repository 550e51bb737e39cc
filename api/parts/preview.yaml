paths:
  /v1/results/{id}/preview:
    parameters:
      - {name: id, in: path, required: true, schema: {type: string}}
    get:
      operationId: getPreview
      tags: [results]
      summary: The pictures that were made when a result was scored.
      responses:
        "200":
          description: The preview.
          content:
            application/json:
              schema:
                type: object
                required: [histograms]
                additionalProperties: false
                properties:
                  histograms:
                    type: object
                    description: By metric, for those that compute log densities.
                    additionalProperties: {$ref: "#/components/schemas/Histogram"}
                  scatter: {$ref: "#/components/schemas/Scatter"}
                  examples: {$ref: "#/components/schemas/Examples"}
                  evidence: {$ref: "#/components/schemas/Evidence"}
                  columns: {type: array, items: {$ref: "#/components/schemas/ColumnHistogram"}}
                  closest_records: {$ref: "#/components/schemas/ClosestRecords"}
        "404": {$ref: "#/components/responses/NotFound"}
  /v1/results/{id}/html:
    parameters:
      - {name: id, in: path, required: true, schema: {type: string}}
    get:
      operationId: getResultHTML
      tags: [results]
      summary: The dashboard's view of a result, as one HTML file that works offline.
      responses:
        "200":
          description: The file.
          content:
            text/html:
              schema: {type: string}
        "404": {$ref: "#/components/responses/NotFound"}
components:
  schemas:
    Examples:
      type: object
      description: With a baseline, evidence or the standard report, the rows that best show each fault, the worst first.
      required: [copies, outliers, uncovered]
      additionalProperties: false
      properties:
        copies: &pairs
          type: array
          maxItems: 12
          items:
            type: object
            description: A row and its nearest row in the other set, counted from 0.
            required: [generated, real, distance, ratio]
            additionalProperties: false
            properties:
              generated: {type: integer}
              real: {type: integer}
              distance: {$ref: "#/components/schemas/Number"}
              ratio: {$ref: "#/components/schemas/Number"}
        outliers: *pairs
        uncovered: *pairs
    ColumnHistogram:
      type: object
      description: With column_shapes, one column's cells by category, or in bins that hold their lower edge.
      required: [name, type, real, generated]
      additionalProperties: false
      properties:
        name: {type: string}
        type: {type: string}
        from: {type: number, description: The lower edge of the first bin. A datetime is in seconds since 1970.}
        width: {type: number}
        categories: {type: array, items: {type: string}}
        real: &cellCounts
          type: object
          required: [rows, counts]
          additionalProperties: false
          properties:
            rows: {type: integer, description: Includes the rows whose cell is missing.}
            counts: {type: array, items: {type: integer}}
            below: {type: integer}
            above: {type: integer}
            other: {type: integer, description: The cells of the categories that are not listed.}
        generated: *cellCounts
    ClosestRecords:
      type: object
      description: With dcr, the percentiles 0 to 100 of the distance to the closest real record.
      required: [rows, generated, held_out, held_out_source]
      additionalProperties: false
      properties:
        rows: {type: integer, description: The size of each of the two samples.}
        generated: {type: array, items: {type: number}}
        held_out: {type: array, items: {type: number}}
        held_out_source: {type: string, enum: [real, test]}
    Histogram:
      type: object
      description: The log density of every sample, in bins of one width. A bin holds its lower edge.
      required: [from, width, series]
      additionalProperties: false
      properties:
        from: {type: number, description: The lower edge of the first bin.}
        width: {type: number}
        threshold: {type: number, description: Samples under it are outliers. It is the edge of a bin.}
        series:
          type: array
          items:
            type: object
            required: [name, counts, below, above]
            additionalProperties: false
            properties:
              name: {type: string, description: The input that was counted.}
              counts: {type: array, items: {type: integer}}
              below: {type: integer, description: The samples before the first bin.}
              above: {type: integer, description: The samples after the last bin.}
    Scatter:
      type: object
      description: >-
        At most 1,000 rows each of real and generated, on two rough principal axes, or on their own columns if they
        have one or two. It is there if a metric took both as samples.
      required: [axes, real, generated]
      additionalProperties: false
      properties:
        axes:
          type: array
          items:
            type: object
            description: A point's coordinate is origin + unit × its number.
            required: [name, origin, unit]
            additionalProperties: false
            properties:
              name: {type: string}
              origin: {type: number}
              unit: {type: number}
              explained: {type: number, description: The share of the shown real rows' variance along this axis.}
        real: &points
          type: array
          description: For each axis, a number for each point.
          items: {type: array, maxItems: 1000, items: {type: integer}}
        generated: *points
