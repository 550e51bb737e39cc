package cli

import (
	"fmt"
	"os"
	"strings"
	"testing"
)

func parseArgs(args ...string) (*config, error) {
	var c config
	_, err := newParser(&c).Parse(args)
	return &c, err
}

func TestNonLoopbackAddressRequiresTokenOrNoAuth(t *testing.T) {
	for args, allowed := range map[string]bool{
		"":                           true,
		"--addr=localhost:1":         true,
		"--addr=[::1]:1":             true,
		"--addr=:1":                  false,
		"--addr=":                    false,
		"--addr=0.0.0.0:1":           false,
		"--addr=[::]:1":              false,
		"--addr=:1 --token=":         false,
		"--addr=:1 --token=secret":   true,
		"--addr=0.0.0.0:1 --no-auth": true,
	} {
		c, err := parseArgs(strings.Fields(args)...)
		must(t, err)
		if _, err := c.resolveListenAddress(); (err == nil) != allowed ||
			err != nil && !strings.Contains(err.Error(), "--token") {
			t.Errorf("%q gave %v", args, err)
		}
	}
}

func TestFlagsOverrideEnvironmentVariables(t *testing.T) {
	t.Setenv("GENSCORE_DATA_DIR", "from-variable")
	t.Setenv("GENSCORE_MAX_BODY", "1KiB")
	c, err := parseArgs("--max-body=2MB")
	must(t, err)
	if c.DataDir != "from-variable" || c.MaxBody != 2_000_000 {
		t.Errorf("got %+v", c)
	}
	for _, bad := range []string{"--max-body=lots", "--max-rows=0", "--token= x", "--log-level=loud"} {
		if _, err := parseArgs(bad); err == nil {
			t.Errorf("%s was accepted", bad)
		}
	}
}

func TestDocsListEveryFlagWithItsDefault(t *testing.T) {
	var docs string
	for _, page := range []string{"configuration", "limits"} {
		text, err := os.ReadFile("../../docs/" + page + ".md")
		must(t, err)
		docs += string(text)
	}
	for _, flag := range newParser(&config{}).Model.Flags {
		row := fmt.Sprintf("| `--%s` |", flag.Name)
		if flag.Default != "" && flag.Name != "memory-limit" {
			row += fmt.Sprintf(" `%s` |", strings.ReplaceAll(flag.Default, " ", ""))
		}
		if flag.Name != "help" && !strings.Contains(docs, row) {
			t.Errorf("no table has the row %s", row)
		}
	}
}

func TestEveryCommandAndFlagHasHelp(t *testing.T) {
	model := newParser(&config{}).Model
	attachHelp(model)
	for _, node := range append(model.Children, model.Node) {
		if node.Help == "" && !node.Hidden {
			t.Errorf("the command %s has no help text", node.Name)
		}
		for _, flag := range node.Flags {
			if flag.Help == "" {
				t.Errorf("--%s has no help text", flag.Name)
			}
		}
	}
}

func TestServerFlagsPrecedeOrFollowSubcommand(t *testing.T) {
	for args, expected := range map[string]string{
		"--data-dir=d": "serve", "serve --data-dir=d": "serve", "--data-dir d serve": "serve",
		"move --data-dir=d": "move", "--data-dir d move": "move",
	} {
		var c config
		parsed, err := newParser(&c).Parse(strings.Fields(args))
		if must(t, err); getCommandName(parsed) != expected || c.DataDir != "d" {
			t.Errorf("%q selected %s with --data-dir %s", args, getCommandName(parsed), c.DataDir)
		}
	}
}
