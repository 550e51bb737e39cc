# ESLint resolves its configuration's imports from that file's directory, and go ./... must not see node_modules.
mkdir -p "$TOOLS/eslint"
cp internal/web/package.json internal/web/eslint.config.js "$TOOLS/eslint"
npm install --prefix "$TOOLS/eslint" --silent --no-audit --no-fund
(cd internal/web && "$TOOLS/eslint/node_modules/.bin/eslint" --config "$TOOLS/eslint/eslint.config.js" --max-warnings 0 static)
