#!/usr/bin/env bash
# The demo runs outside the checkout, installed from a built wheel and from the last commit's git URL.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

"$1" -m build --wheel --outdir "$scratch" "$root" >/dev/null
"$1" -m venv "$scratch/venv"
cd "$scratch"
for source in "$scratch"/*.whl "git+file://$root"; do
    venv/bin/pip install --quiet "$source"
    venv/bin/ecs-cloth demo --out demo | tee printed
    test -s demo/strain.png -a -s demo/scene.png -a -s demo/history.csv
    grep -q "Compiling" printed
    venv/bin/ecs-cloth demo --out demo >printed
    if grep -q "Compiling" printed; then
        echo "the second run did not use the cache" >&2
        exit 1
    fi
    venv/bin/pip uninstall --quiet --yes ecs-cloth
    rm -rf demo venv/lib/*/site-packages/ecs_cloth
done
