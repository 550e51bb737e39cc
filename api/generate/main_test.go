package main

import (
	"bytes"
	"os"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"

	"github.com/genscore/genscore/api"
	"github.com/genscore/genscore/internal/estimators/catalog"
	"github.com/genscore/genscore/internal/formats"
)

func TestSpecIsCurrent(t *testing.T) {
	generated, err := buildSpec(os.DirFS("../parts"), catalog.Registry())
	if err != nil {
		t.Fatal(err)
	}
	if !bytes.Equal(generated, api.Spec) {
		t.Fatal("api/openapi.yaml is stale: run `go generate ./api` and commit the result")
	}
}

func TestSpecIsValid(t *testing.T) {
	spec, err := openapi3.NewLoader().LoadFromData(api.Spec)
	if err != nil {
		t.Fatal(err)
	}
	if err := spec.Validate(t.Context()); err != nil {
		t.Fatal(err)
	}
	described := spec.Components.Parameters["fileParams"].Value.Schema.Value.Properties
	for _, name := range formats.ParamNames {
		if described[name] == nil {
			t.Errorf("api/parts/files.yaml lacks the parameter %s", name)
		}
	}
}
