// Command server is cmd/genscore under its other name.
package main

import "github.com/genscore/genscore/internal/cli"

func main() { cli.Main() }
