"""Run the sections named, or all of them, at full size. Rewrites their tables in docs/validation.md."""

import argparse
import re
import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from . import garments
from .sections import NEED_MESHES, SECTIONS

PAGE = Path(__file__).parents[1] / "docs" / "validation.md"
HEADER = "| Case | Checks | The worst of them | Measured | Exact | Error | Allowed |\n" + "|---" * 7 + "|\n"


def row(title, results):
    worst = max(results, key=lambda result: (not result.as_expected, result.error / (result.allowed or 1)))
    if worst.exact is None:
        cells = (f"{worst.measured:.3g}", "", "", f"{worst.allowed:g}")
    else:
        cells = (f"{worst.measured:.4g}", f"{worst.exact:.4g}", f"{worst.error:.2%}", f"{worst.allowed:.1%}")
    if worst.as_expected:
        verdict = " (**known defect**)" * worst.known_defect
    else:
        verdict = " **passes, but is marked as a known defect**" if worst.passed else " **fails**"
    return f"| {title} | {len(results)} | {worst.case}{verdict} | {' | '.join(cells)} |\n"


def run(section):
    table, every = HEADER, []
    for title, results in SECTIONS[section]():
        table += row(title, results)
        every += results
        print(row(title, results), end="", flush=True)
    return table, every


def main():
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("sections", nargs="*", help=", ".join(SECTIONS))
    wanted = options.parse_args().sections or list(SECTIONS)
    if unknown := set(wanted) - set(SECTIONS):
        options.error(f"no section {', '.join(unknown)}; there are {', '.join(SECTIONS)}")
    if not garments.FOLDER.is_dir() and NEED_MESHES & set(wanted):
        print(f"Leaving out {', '.join(sorted(NEED_MESHES))}: no meshes in {garments.FOLDER}. Set ECS_CLOTH_MESHES.")
        wanted = [section for section in wanted if section not in NEED_MESHES]
    every = []
    with ProcessPoolExecutor() as pool:
        for section, (table, results) in zip(wanted, pool.map(run, wanted), strict=True):
            old = re.compile(rf"(?<=<!-- {section} -->\n)(\|.*\n)*")
            PAGE.write_text(old.sub(table.replace("\\", r"\\"), PAGE.read_text("utf-8"), count=1), "utf-8")
            every += results
    failed = sum(not result.as_expected for result in every)
    known = sum(result.as_expected and result.known_defect for result in every)
    print(f"{len(every) - failed - known} passed, {failed} failed, {known} known defects")
    return failed > 0


if __name__ == "__main__":
    sys.exit(main())
