package main

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// file is an archive member and its source path.
type file struct {
	name, source string
	mode         fs.FileMode
}

func listDocumentation() (files []file, err error) {
	// Only tracked files, so that a .env with secrets in deploy/ stays out.
	tracked, err := readOutputLines(exec.Command("git", "-c", "core.quotePath=off", "ls-files",
		"README.md", "CHANGELOG.md", "LICENSE", "api/openapi.yaml", "docs", "deploy"))
	for _, name := range tracked {
		files = append(files, file{name: name, source: name, mode: 0o644})
	}
	return files, err
}

var licensePattern = regexp.MustCompile(`(?i)licen[cs]e|^(copying|notice|patents)`)

// listLicenses returns the license files of the linked code, which must be distributed with the binary.
func (t target) listLicenses() (files []file, err error) {
	modules, err := readOutputLines(t.newGoCommand("list", "-deps", "-f",
		`{{if .Standard}}go {{.Root}}{{else if not .Module.Main}}{{.Module.Path}} {{.Module.Dir}}{{end}}`, mainPackage))
	if err != nil {
		return nil, err
	}
	slices.Sort(modules)
	for _, line := range append(slices.Compact(modules), "dashboard internal/web/static/third_party") {
		owner, directory, _ := strings.Cut(line, " ")
		entries, err := os.ReadDir(directory)
		if err != nil {
			return nil, err
		}
		for _, entry := range entries {
			if name := entry.Name(); !entry.IsDir() && licensePattern.MatchString(name) && path.Ext(name) != ".go" {
				files = append(files, file{
					name: path.Join("licenses", owner, name), source: filepath.Join(directory, name), mode: 0o644,
				})
			}
		}
	}
	return files, nil
}

func readOutputLines(cmd *exec.Cmd) ([]string, error) {
	output, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("%s: %w", cmd, err)
	}
	return strings.FieldsFunc(string(output), func(r rune) bool { return r == '\n' }), nil
}
