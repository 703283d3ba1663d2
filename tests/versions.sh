#!/usr/bin/env bash
# Run tests on other versions of Python and the libraries: versions.sh UV RESOLUTION PYTHON [PYTEST_ARGUMENT...]
set -euo pipefail
uv=$1 resolution=$2 python=$3
shift 3
cd "$(dirname "$0")/.."
folder=$PWD/build/versions/$resolution

"$uv" venv --quiet --clear --no-project --python "$python" "$folder/venv"
export VIRTUAL_ENV=$folder/venv
# Only what users install is pinned. The test tools state no minimum, so theirs would be their first releases.
"$uv" pip compile --quiet --extra all --extra mpi --resolution "$resolution" pyproject.toml >"$folder/pins.txt"
"$uv" pip install --quiet --constraints "$folder/pins.txt" --editable '.[test]'

echo "$("$VIRTUAL_ENV/bin/python" --version), with the versions in $folder/pins.txt"
# Two versions of Numba would keep replacing each other's compiled kernels.
NUMBA_CACHE_DIR=$folder/kernels "$VIRTUAL_ENV/bin/python" -m pytest -q "$@"
