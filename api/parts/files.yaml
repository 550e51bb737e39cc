components:
  parameters:
    fileParams:
      name: reading
      in: query
      description: >-
        Settles what a file's content leaves open. With a form, a plain parameter holds for every file, and
        INPUT.PARAMETER, such as real.columns, for one.
      style: form
      explode: true
      schema:
        type: object
        additionalProperties: {type: string}
        properties:
          array: {type: string, description: The array or sheet to take from a file of several.}
          columns: {type: string, description: "The columns to take, between commas."}
          header: {type: string, description: Whether a text table begins with a header.}
          index: {type: string, description: Whether the first column holds row labels.}
          separator: {type: string, description: What stands between the cells of a text table.}
          decimal: {type: string, description: The decimal mark of a text table.}
          encoding: {type: string, description: "The character set of text that is neither UTF-8 nor UTF-16 with a byte-order mark, such as windows-1252."}
          labels: {type: string, description: "Whether a text file holds class labels, even if most are numbers. True for an input of labels."}
          skip_lines: {type: string, description: How many lines stand above a text table.}
          skip_empty_rows: {type: string, description: Whether rows without any value are padding.}
          feature_space: {type: string, description: "The extractor, weights and preprocessing behind the rows."}
  schemas:
    Reading:
      type: object
      description: How a file was read.
      required: [format]
      properties:
        format: {type: string, example: npy}
        compression: {type: string}
        dtype: {type: string, description: The type of the numbers in a binary array.}
        array: {type: string, description: The array or sheet that was taken from a file of several.}
        header: {type: boolean}
        separator: {type: string}
        decimal: {type: string}
        skipped_lines: {type: integer}
        empty_rows: {type: integer, description: Rows without any value that were skipped.}
        warmup_rows: {type: integer, description: Warm-up draws of Stan CSV files that were skipped.}
        file_count: {type: integer, description: "The number of files that were joined, if there were several."}
        file_names: {type: array, items: {type: string}, description: The names of the first 10 files of a form field.}
        dropped_index: {type: boolean, description: Row labels were left out.}
        dropped_columns:
          type: array
          items: {type: string}
          description: The labels, keys and captions that were left out beside an embedding column.
