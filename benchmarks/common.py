"""What the benchmarks share: timing, the peers' environments, and the tables in docs/performance.md."""

import re
import statistics
import subprocess
import sys
import time
from pathlib import Path

ROOT = Path(__file__).parents[1]
PAGE = ROOT / "docs" / "performance.md"
PEERS = {
    "taichi": "taichi==1.7.4",
    "pypbd": "pypbd==2.2.2",
    "newton": "newton==1.9.0",
    "splishsplash": "pysplishsplash==2.19.0",
    "blender": "bpy==5.0.1",  # for Python 3.11 only
    "embreex": "embreex",
    "release": f"git+{ROOT.as_uri()}@63e9545",
}


def python_for(name):
    """Installs a peer the first time that it is wanted."""
    if name not in PEERS:
        return sys.executable
    folder = ROOT / ".peers" / name
    if not (folder / ".installed").exists():
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
        subprocess.run([folder / "bin" / "pip", "install", "--quiet", "numpy", PEERS[name]], check=True)
        (folder / ".installed").touch()
    return folder / "bin" / "python"


def seconds(action, repeats=1):
    began = time.perf_counter()
    for _ in range(repeats):
        action()
    return (time.perf_counter() - began) / repeats


def in_turn(first, second, rounds=9):
    """The medians of two measurements and of their ratio. They take turns, so that drift hits both."""
    pairs = [(first(), second()) for _ in range(rounds)]
    return tuple(map(statistics.median, (*zip(*pairs, strict=True), [a / b for a, b in pairs])))


def show(header, rows):
    lines = [f"| {' | '.join(map(str, row))} |" for row in (header, ["---"] * len(header), *rows)]
    print(table := "\n".join(lines), end="\n\n", flush=True)
    return table


def publish(name, header, rows, page=PAGE):
    """Print a table, and put it between its two marks on the page."""
    table, marked = show(header, rows), rf"(<!-- {name} -->\n).*?(<!-- end -->)"
    page.write_text(
        re.sub(marked, lambda found: f"{found[1]}{table}\n{found[2]}", page.read_text("utf-8"), count=1, flags=re.S),
        "utf-8",
    )
