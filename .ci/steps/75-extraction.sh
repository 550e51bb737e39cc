# The extractors' tests run with the real models and the packages that publish the scores, and the VAE example on their
# features. The extras come from pyproject.toml, so a dependency that is missing there fails here. The training
# frameworks and trackers share the environment.
debian jq dataset-fashion-mnist
mapfile -t extras < <(python -c '
import tomllib
extras = tomllib.load(open("clients/python/pyproject.toml", "rb"))["project"]["optional-dependencies"]
print(*extras["images"], *extras["text"], sep="\n")')
python_env extraction pytest numpy pytorch-fid clean-fid "${extras[@]}" \
  torchmetrics lightning tensorboard mlflow-skinny sqlalchemy alembic wandb
extraction_python="$TOOLS/venvs/extraction/bin/python"
extraction_directory=$(mktemp -d)
at_exit "rm -r '$extraction_directory'"

go build -o "$extraction_directory/genscore" ./cmd/genscore
"$extraction_directory/genscore" --addr 127.0.0.1:0 --data-dir "$extraction_directory/data" --log-format json \
  2>"$extraction_directory/log" &
at_exit "kill $!"
(
  export PYTHONPATH="$PWD/clients/python/src" GENSCORE_FEATURE_CACHE="$extraction_directory/features"
  export GENSCORE_SERVER="$extraction_directory/genscore" GENSCORE_BINARY="$extraction_directory/genscore"
  # The Hub client's epoll call overflows on a timeout of more than 24 days, which some environments set.
  export HF_HUB_ETAG_TIMEOUT=600
  GENSCORE_TEST_ALL=1 "$extraction_python" -m pytest --quiet -p no:cacheprovider \
    clients/python/tests/{extraction,frameworks}
  GENSCORE_URL=$(jq --exit-status --raw-output 'select(.msg == "listening").url' "$extraction_directory/log")
  export GENSCORE_URL
  "$extraction_python" examples/vae.py --epochs 2 --images 1000 --samples 24
)
