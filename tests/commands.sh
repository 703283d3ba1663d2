#!/usr/bin/env bash
# Run every command and write every format, in the current folder: commands.sh BIN, where BIN holds ecs-cloth.
set -euo pipefail
bin=$1
data=$(cd "$(dirname "$0")/data" && pwd)
tried=() failures=()

# fail WHAT: note it, and show the end of what it printed. A failure stops no later command.
fail() {
    failures+=("$1")
    tail -n 20 printed >&2
}

# A library that misses a package may only log the traceback, and carry on with a wrong result.
no_traceback() { ! grep -q Traceback printed; }

# writes FILE ARGUMENT...: the command must succeed, and leave something in FILE.
writes() {
    local file=$1
    shift
    tried+=("$1")
    "$bin/ecs-cloth" "$@" >printed 2>&1 && test -s "$file" && no_traceback || fail "$*"
}

# shows SOURCE: the viewer must serve its page, and stop when it is asked to.
shows() {
    tried+=(view)
    : >printed
    "$bin/ecs-cloth" view "$1" --port 0 --no-browser >>printed 2>&1 &
    local viewer=$! url='' failed=''
    for _ in $(seq 300); do
        url=$(sed -n 's/^Showing \([^ ]*\).*/\1/p' printed)
        if [ -n "$url" ] || ! kill -0 "$viewer" 2>/dev/null; then break; fi
        sleep 1
    done
    no_proxy='*' "$bin/python" -c \
        'import sys, urllib.request as r; assert b"<html" in r.urlopen(sys.argv[1], timeout=60).read()' "$url" || failed=1
    kill "$viewer" && wait "$viewer" && no_traceback || failed=1
    [ -z "$failed" ] || fail "view $1"
}

"$bin/ecs-cloth" --help >help
writes demo/strain.png demo --out demo
if grep -q Compiling printed; then fail "demo did not use the cache"; fi
writes scene.toml new
writes dry/history.csv run scene.toml --out dry --frames 4 --plugin my_plugin.py --set sheet.flutter.strength=5
writes sweep/sweep.csv sweep scene.toml --vary sheet.fabric=cotton,silk --frames 2 --workers 1
shows scene.toml

cp -R "$data/muddy_v1" wet # a stored run has water's surfaces, with no wait for its solver to compile
for run in dry wet; do
    writes $run.png plot $run --out $run.png
    for film in $run.gif $run.mp4; do
        writes $film render $run --out $film
    done
    for format in usd usda vtk obj ply glb; do
        writes printed export $run --format $format --out $run-$format
        [ -n "$(find $run-$format -type f -size +0)" ] || failures+=("export $run --format $format wrote nothing")
    done
    shows $run
done
for mesh in dry-obj/*0.obj dry-ply/*0.ply dry-glb/*0.glb; do
    writes printed inspect "$mesh"
done

writes lab/strip_tensile.png lab strip-tensile cotton --set spacing=0.025

commands=$(sed -n '/^Commands:/,$ s/^  \([a-z][a-z-]*\).*/\1/p' help)
[ -n "$commands" ] || failures+=("--help lists no commands")
for command in $commands; do
    [[ " ${tried[*]} " == *" $command "* ]] || failures+=("$command is not tried by $0")
done
if [ ${#failures[@]} -gt 0 ]; then
    printf 'failed: ecs-cloth %s\n' "${failures[@]}" >&2
    exit 1
fi
echo "Every command ran"
