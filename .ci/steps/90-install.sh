# Binaries from a release archive, from `go install` and from `pip install` of a git URL score outside the checkout.
debian curl
python_env install hatchling pip numpy
scratch=$(mktemp -d)
at_exit "chmod -R u+w '$scratch' && rm -rf '$scratch'"

# The tag goes on a copy, so this tests what is committed.
git init --quiet "$scratch/clone"
git archive HEAD | tar -x -C "$scratch/clone"
(
  cd "$scratch/clone"
  git add --all
  git -c user.name=ci -c user.email=ci@example.com commit --quiet --message=Release
  # Go caches a version for good, so each run needs its own.
  git tag "v0.0.$(date +%s)"
  go run ./cmd/release --out "$scratch/dist" --targets "$(go env GOOS)/$(go env GOARCH)"
)
tag=$(git -C "$scratch/clone" tag)
(cd "$scratch/dist" && sha256sum --check SHA256SUMS && tar -xzf ./*.tar.gz --strip-components=1)

module=$(go list -m)
(
  cd "$scratch"
  GIT_CONFIG_COUNT=1 GIT_CONFIG_KEY_0="url.file://$scratch/clone.insteadOf" GIT_CONFIG_VALUE_0="https://$module" \
    GOPRIVATE="$module" GOBIN="$scratch/bin" CGO_ENABLED=0 go install -trimpath "$module"/cmd/{genscore,server}"@$tag"
)

install_python="$TOOLS/venvs/install/bin/python"
pip_install=("$install_python" -m pip install --quiet --no-index --no-deps --no-build-isolation --no-cache-dir)
"${pip_install[@]}" --target "$scratch/pip" "git+file://$scratch/clone#subdirectory=clients/python"

# Without Go, the source still installs the client, and the command names the remedy.
PATH=/nonexistent "${pip_install[@]}" --target "$scratch/no-go" "$scratch/clone/clients/python"
PYTHONPATH="$scratch/no-go" "$install_python" -c 'import genscore; genscore.Client()'
{ PATH=/nonexistent PYTHONPATH="$scratch/no-go" "$scratch/no-go/bin/genscore" 2>&1 || true; } | grep 'install Go'

for program in dist/genscore bin/genscore bin/server pip/bin/genscore; do
  (
    cd "$scratch"
    export PYTHONPATH="$scratch/pip"
    [[ $program == pip/* ]] || "$program" --version | grep --fixed-strings "genscore $tag "
    "$program" score <(echo '[0,1,3,7]') <(echo '[0.4,0.6]') --metric precision_recall --set k=1 \
      --require 'precision_recall.coverage==0.5'
    exec 3< <(exec "$program" --addr 127.0.0.1:0 --data-dir "$program-data" 2>&1)
    trap 'kill $! && wait $! || true' EXIT
    url=$(grep --max-count=1 --only-matching 'http://127[0-9.:]*' <&3)
    curl --silent --show-error "$url/v1/score/precision_recall" --data '{"real":[0,1,3,7],"generated":[0.4,0.6],"k":1}' |
      grep --extended-regexp --only-matching '"coverage": ?0.5'
  )
done
