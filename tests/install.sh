#!/usr/bin/env bash
# Outside the checkout: the demo runs with no extras, from the last commit's git URL and from a built wheel.
# Then every command runs from the wheel with [all], and with none of the developers' packages.
set -euo pipefail
unset PYTHONPATH # it could name the checkout
root=$(cd "$(dirname "$0")/.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

"$1" -m build --wheel --outdir "$scratch" "$root" >/dev/null
"$1" -m venv "$scratch/venv"
cd "$scratch"
wheel=$(echo "$scratch"/*.whl)

demo_runs_from() {
    venv/bin/pip install --quiet "$1"
    venv/bin/ecs-cloth demo --out demo | tee printed
    test -s demo/strain.png -a -s demo/scene.png -a -s demo/history.csv
    grep -q "Compiling" printed
    venv/bin/ecs-cloth demo --out demo >printed
    if grep -q "Compiling" printed; then
        echo "the second run did not use the cache" >&2
        exit 1
    fi
    rm -rf demo
}

demo_runs_from "git+file://$root"
venv/bin/pip uninstall --quiet --yes ecs-cloth
rm -rf venv/lib/*/site-packages/ecs_cloth
demo_runs_from "$wheel"

venv/bin/pip install --quiet "${wheel}[all]"
bash "$root/tests/commands.sh" "$scratch/venv/bin"
