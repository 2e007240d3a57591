#!/bin/sh
# Sets up .venv, builds what the end-to-end tests install, and runs pytest with this script's arguments.
set -eu
cd "$(dirname "$0")/.."

python3 scripts/make_venv.py
pip=".venv/bin/python -m pip --quiet --disable-pip-version-check"
$pip install --editable '.[dev]'
rm -f build/wheels/warmtray-*.whl
$pip wheel --wheel-dir build/wheels . hatchling editables pip
if command -v npm >/dev/null && [ "$(uname -sm)" = "Linux x86_64" ] && [ ! -d build/client ]; then
    npm install --silent --ignore-scripts --no-audit --no-package-lock --prefix build/client @anthropic-ai/claude-code@2.1.358
fi
exec .venv/bin/python -m pytest --numprocesses 3 "$@"
