// Command genscore scores generative models, from the command line or as an HTTP service.
package main

import "github.com/genscore/genscore/internal/cli"

func main() { cli.Main() }
