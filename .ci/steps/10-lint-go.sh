unformatted=$(git ls-files -z '*.go' | xargs -0 gofmt -l)
if [ -n "$unformatted" ]; then
  echo "run gofmt -w on: $unformatted"
  exit 1
fi

golangci_version=2.16.0
if [[ $(golangci-lint version 2>/dev/null) != *" $golangci_version "* ]]; then
  GOBIN="$TOOLS/bin" go install "github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v$golangci_version"
  hash -r
fi
in_each_module go vet ./...
in_each_module golangci-lint run --allow-parallel-runners ./...

go build -C .ci/keyed -o "$TOOLS/bin/keyed" .
in_each_module keyed ./...
