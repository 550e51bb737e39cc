package cli

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/alecthomas/kong"
	"github.com/dustin/go-humanize"

	"github.com/genscore/genscore/internal/estimators"
	"github.com/genscore/genscore/internal/estimators/catalog"
	"github.com/genscore/genscore/internal/formats"
	"github.com/genscore/genscore/internal/service/memory"
)

var getRegistry = sync.OnceValue(catalog.Registry)

func newParser(c *config) *kong.Kong {
	return kong.Must(c, kong.Name("genscore"), kong.Description(description), kong.DefaultEnvars("GENSCORE"),
		kong.Help(printHelp), kong.PostBuild(setComputedDefaults))
}

// setComputedDefaults replaces kong.Vars, which kong expands again for every flag at a cost of 3 ms.
func setComputedDefaults(parser *kong.Kong) error {
	limits := formats.DefaultLimits()
	defaults := map[string]any{
		"memory-limit":           getDefaultMemoryLimit(),
		"memory-wait":            memory.DefaultTimeout,
		"max-decompressed-bytes": humanize.IBytes(uint64(limits.MaxDecompressedBytes)),
		"max-rows":               limits.MaxRows,
		"max-dims":               limits.MaxDims,
		"max-nesting":            limits.MaxNesting,
	}
	for name, limit := range estimators.DefaultLimits {
		defaults["max-"+name] = limit
	}
	for _, flag := range parser.Model.Flags {
		if value, ok := defaults[flag.Name]; ok {
			flag.Default, flag.HasDefault = fmt.Sprint(value), true
		}
	}
	return nil
}

func getCommandName(parsed *kong.Context) string {
	name, _, _ := strings.Cut(parsed.Command(), " ")
	return name
}

// isLocalCommand reports whether a command scores in its own process, with no server and no store.
func isLocalCommand(name string) bool {
	return name == "score" || name == "compare" || name == "score-form" || name == "render-html"
}

// acceptsFlag reports whether a top-level flag has an effect on a command. The server's flags are at the top level so
// that they may precede or follow a subcommand.
func acceptsFlag(command string, flag *kong.Flag) bool {
	switch {
	case isLocalCommand(command):
		return flag.Name == "help" || flag.Tag.Has("local")
	case command == "demo":
		return flag.Name != "backup-to" && (flag.Group == nil || flag.Group.Key != "Cluster")
	}
	return true
}

func checkFlagsApply(parsed *kong.Context) error {
	command := getCommandName(parsed)
	for _, flag := range parsed.Model.Flags {
		if !acceptsFlag(command, flag) && isFlagOnCommandLine(parsed, flag.Name) {
			return fmt.Errorf("--%s does not apply to genscore %s; remove it", flag.Name, command)
		}
	}
	return nil
}

func isFlagOnCommandLine(parsed *kong.Context, name string) bool {
	return slices.ContainsFunc(parsed.Path, func(element *kong.Path) bool {
		return element.Flag != nil && element.Flag.Name == name && !element.Resolved
	})
}

var secretInURL = regexp.MustCompile(`://.*@|password=.*`)

// redactSecrets is for the parser's errors, which quote misplaced arguments.
func redactSecrets(err error) error {
	if strings.HasPrefix(err.Error(), "--token:") {
		return errors.New("--token needs a value; write one that starts with a dash as --token=VALUE")
	}
	return errors.New(secretInURL.ReplaceAllString(err.Error(), "…"))
}
