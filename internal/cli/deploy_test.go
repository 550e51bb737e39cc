package cli

import (
	"io/fs"
	"os"
	"regexp"
	"slices"
	"testing"
)

// The server ignores a variable that it does not know, so a misspelt one would go undetected.
func TestDeploymentsSetOnlyKnownVariables(t *testing.T) {
	var known []string
	for _, flag := range newParser(&config{}).Model.Flags {
		known = append(known, flag.Envs...)
	}
	files := []string{"../Dockerfile"}
	must(t, fs.WalkDir(os.DirFS(deployDirectory), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			files = append(files, name)
		}
		return err
	}))
	for _, name := range files {
		for _, variable := range regexp.MustCompile(`GENSCORE_\w+`).FindAllString(readDeployFile(t, name), -1) {
			if !slices.Contains(known, variable) {
				t.Errorf("%s names %s, which no flag reads", name, variable)
			}
		}
	}
}
