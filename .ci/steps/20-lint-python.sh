python_env lint ruff mypy numpy
mapfile -t python_files < <(git ls-files '*.py')
"$TOOLS/venvs/lint/bin/ruff" check "${python_files[@]}"
# Tests need no type annotations. Large imports, such as torch, are not installed for linting.
mapfile -t python_sources < <(git ls-files '*.py' ':!*/tests/*' ':!*/testdata/*')
"$TOOLS/venvs/lint/bin/mypy" --disallow-untyped-defs --ignore-missing-imports "${python_sources[@]}"
