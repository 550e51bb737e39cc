# The client's tests and the tour run outside the checkout, with the client and the binary of a wheel that is built
# from the sdist.
debian curl jq
python_env client build hatchling pip pytest numpy pandas polars pyarrow ml_dtypes torch arviz
# The client's oldest Python, with no optional library.
conda_env python-client-3.10 python=3.10 pytest numpy
# ArviZ before 1.0 has its own InferenceData class, and depends on h5py, which has no wheel for Python 3.15.
conda_env python-client-arviz0 python=3.10 pytest 'arviz<1'
client_python="$TOOLS/venvs/client/bin/python"
outside=$(mktemp -d)
at_exit "rm -r '$outside'"

"$client_python" -m build --no-isolation --outdir "$outside" clients/python
"$client_python" -m pip install --quiet --no-index --no-deps --target "$outside/site-packages" "$outside"/*.whl
binary="$outside/site-packages/genscore_cli/bin/genscore"
"$binary" --version
"$binary" --addr 127.0.0.1:0 --data-dir "$outside/data" --log-format json 2>"$outside/log" &
at_exit "kill $!"

cp -r examples clients/python/{tests,pyproject.toml} "$outside"
# The next step runs these, with their models.
rm -r "$outside/tests/extraction" "$outside/tests/frameworks"
(
  cd "$outside"
  export PYTHONPATH="$outside/site-packages" GENSCORE_SERVER="$binary"
  "$client_python" -c 'import genscore; print(genscore.score([0, 1, 3, 7], [0.4, 0.6], "frechet"))'
  GENSCORE_TEST_ALL=1 "$client_python" -m pytest --quiet
  GENSCORE_TEST_ALL=1 "$TOOLS/python-client-arviz0/bin/python" -m pytest --quiet tests/test_draws.py
  "$TOOLS/python-client-3.10/bin/python" -m pytest --quiet
  GENSCORE_URL=$(jq --exit-status --raw-output 'select(.msg == "listening").url' log)
  export GENSCORE_URL
  bash examples/tour.sh
)
