package cli

import (
	"strings"

	"github.com/alecthomas/kong"
)

const description = `Scores generative models. With no command it serves the API and a dashboard on loopback, ` +
	`and keeps its data in a directory.

    genscore demo
    genscore score train.npy samples.npy
    curl localhost:8080/v1/score -F real=@train.npy -F generated=@samples.npy

Write sizes as 2GiB or 500MB, and durations as 90s or 5m. A flag overrides its environment variable.`

const scoreDescription = `Without --metric, computes the standard report with its baseline, diagnosis and verdict.

    genscore score train.npy samples.npy --test held_out.npy --require-pass
    genscore score real_images/ generated_images/
    genscore score train.csv samples.csv --metric precision_recall --set k=3
    genscore score --metric mcmc --input draws=chain1.csv --input draws=chain2.csv

The exit status is 0, or 1 if a requirement does not hold, or 2 for bad usage or input.

Metrics: `

// Help is called by kong.
func (*scoreCommand) Help() string {
	var names []string
	for _, metric := range getRegistry().All() {
		names = append(names, metric.Name)
	}
	return scoreDescription + strings.Join(names, ", ") + "."
}

// helpTexts describe the commands and the flags, by name.
var helpTexts = map[string]string{
	"serve":    "Serve the API and run jobs. This is the default.",
	"score":    "Score files, with no server.",
	"compare":  "Test whether one model's samples score better than another's, with no server.",
	"demo":     "Serve the dashboard with example runs, and write example files.",
	"move":     "Copy the store in --data-dir to --database-url and --blob-url, verify the copy, and exit.",
	"takeover": "Make this database the only one that may delete its blobs, after a restore or a change of address.",

	"--test":   "File of held-out real samples.",
	"--input":  "Any other input, such as real_labels or draws. The files of a repeated NAME are joined by rows.",
	"--metric": "Metric to compute instead of the standard report. May be repeated.",
	"--set": "An option (k=3), an option of one metric (kid.subsets=10), " +
		"or a file parameter (header=false, real.header=false). May be repeated.",
	"--require":        "Exit with status 1 unless a condition such as 'frechet.distance<5' holds. May be repeated.",
	"--html":           "Also write the result with its plots to this HTML file, which works offline.",
	"--require-pass":   "Exit with status 1 unless the verdict is pass.",
	"--paired":         "Row i of both generated files comes from the same latent or prompt.",
	"--require-better": "Exit with status 1 unless the first model wins a field and the second wins none.",
	"--format":         "One of text, json.",
	"--output-dir":     "Directory for the example files.",

	"--extractor": "One of inception (the default for directories and archives), dinov2, clip, sentence, gpt2; " +
		"a Hugging Face model id; or a model's directory.",
	"--preprocessing": "For inception, one of torch-fidelity (the default), pytorch-fid, clean-fid.",
	"--weights":       "For inception, the weights file or its directory. By default it is downloaded.",
	"--device":        "PyTorch device of the extractor. The default is a GPU, if there is one.",
	"--precision":     "One of float32, float16.",
	"--batch-size":    "Number of samples in one call of the extractor.",
	"--value-range":   "Values of black and white in float images, as in --value-range=-1,1.",
	"--with-labels":   "Take class labels from the subdirectories.",
	"--no-cache":      "Neither read nor write the cache of the features of REAL and --test.",

	"--addr":     "Address to listen on. A non-loopback address needs --token or --no-auth.",
	"--data-dir": "Directory for the database and the datasets.",
	"--token":    "Bearer token that every route except the health probes requires.",
	"--no-auth":  "Serve on a non-loopback address without a token.",

	"--database-url":         "PostgreSQL database, as postgres://USER:PASSWORD@HOST/NAME, instead of SQLite.",
	"--database-connections": "Maximum number of connections from this process to PostgreSQL.",
	"--blob-url": "Bucket for the datasets, as s3://BUCKET/PREFIX, instead of --data-dir. " +
		"The AWS_ variables set the credentials and the endpoint.",
	"--blob-cache-size": "Disk space in --data-dir for cached blobs from --blob-url.",
	"--blob-addressing": "One of auto, path (HOST/BUCKET), virtual (BUCKET.HOST).",
	"--role":            "One of all, api (runs no jobs), worker (only runs jobs).",

	"--max-body":               "Maximum size of a request body.",
	"--max-decompressed-bytes": "Maximum size of a file after decompression.",
	"--max-rows":               "Maximum number of rows in an array.",
	"--max-dims":               "Maximum number of values in a row.",
	"--max-nesting":            "Maximum depth of JSON, and number of axes of an array.",
	"--max-k":                  "Maximum of k, the number of neighbors.",
	"--max-permutations":       "Maximum number of permutations in a test.",
	"--max-projections":        "Maximum number of projections in sliced_wasserstein.",
	"--max-components":         "Maximum number of components in a Gaussian mixture.",
	"--max-count":              "Maximum number of rows that POST /v1/sample draws.",
	"--stall-timeout":          "Idle timeout for request and response bodies.",
	"--shutdown-timeout":       "Time for requests to finish after SIGINT or SIGTERM.",

	"--memory-limit": "Memory for the whole process. The default is 3/4 of the container's or the machine's.",
	"--memory-wait":  "Time that a request waits for memory before it gets 503.",
	"--cache-size":   "Part of the memory that caches datasets and derived values between requests.",

	"--max-stored-bytes":  "Maximum total size of datasets and job inputs.",
	"--result-cache-size": "Storage for results that are in no run. The oldest are evicted.",
	"--collect-interval":  "Interval of the garbage collection of unreferenced stored values.",
	"--backup-to":         "Copy the store in --data-dir to this new directory and exit. Its server may be running.",

	"--job-workers":   "Number of jobs that this process runs concurrently.",
	"--max-jobs":      "Maximum number of queued and running jobs.",
	"--job-retention": "Time that a finished job is kept; 0 keeps it indefinitely. Results and runs remain.",

	"--gauge-runs": "Number of most recent runs that /metrics exports.",
	"--log-level":  "One of debug, info, warn, error.",
	"--log-format": "One of text, json.",
	"--pprof":      "Serve Go's profiles under /debug/pprof/, behind the token.",
	"--version":    "Print the version and exit.",
}

// attachHelp runs only when help is printed, since kong would search each text for variables at every start.
func attachHelp(model *kong.Application) {
	for _, node := range append([]*kong.Node{model.Node}, model.Children...) {
		if text, ok := helpTexts[node.Name]; ok {
			node.Help = text
		}
		for _, flag := range node.Flags {
			if text, ok := helpTexts["--"+flag.Name]; ok {
				flag.Help = text
			}
		}
	}
}

// printHelp omits the flags that the selected command does not accept.
func printHelp(options kong.HelpOptions, parsed *kong.Context) error {
	attachHelp(parsed.Model)
	for _, flag := range parsed.Model.Flags {
		flag.Hidden = !acceptsFlag(getCommandName(parsed), flag)
	}
	return kong.DefaultHelpPrinter(options, parsed)
}
