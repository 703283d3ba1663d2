"""Run every case at full size. Writes the table in docs/validation.md and its figures; fails if a case does."""

import itertools
import re
import sys
from pathlib import Path

import matplotlib

import ecs_cloth as ec

from . import air, dynamics, figures, garments, statics, tearing

ROOT = Path(__file__).parents[1]
KINDS = (False, True)  # a grid, and a mesh


def hanging():
    for case in itertools.product((16, 64, 128), (30, 60, 240), (100, 1000, 10_000)):
        yield from statics.hanging_strip(*case)


def cases(drawn):
    """A title, and the results that it sums up."""
    strips = list(hanging())
    for quantity in ("top strain", "lengthening", "pin force"):
        yield f"Hanging strip, {quantity}", [result for result in strips if result.case.startswith(quantity)]
    yield "Over a frictionless bar", statics.over_a_bar(0.05) + statics.over_a_bar(0.15)
    yield "Over a frictionless sphere", statics.over_a_bar(0.15, "sphere")
    yield from (("Plug-in constraint", [result]) for result in statics.on_a_rail())
    yield from (("Swing by two corners", [result]) for result in dynamics.swing(traces=drawn["swing"]))
    yield "Irregular strip", statics.irregular_strip(ec.Fabric(0.2, 100), "100 N/m")
    yield (
        "Irregular strip",
        statics.irregular_strip(ec.Fabric.preset("cotton"), "cotton, tolerance 5e-5", tolerance=5e-5),
    )
    yield from (("Irregular strip", [result]) for result in statics.irregular_against_explicit())
    for mesh in KINDS:
        yield "Cantilever", [result for gamma in (1, 8, 100) for result in statics.cantilever(gamma, mesh)]
    yield "Catenary", [result for length in statics.CATENARY for result in statics.catenary(length)]
    yield "Pulled strip", [r for n in (16, 32, 64) for r in tearing.pulled_strip(n, traces=drawn["pulls"])]
    for mesh in KINDS:
        yield from (("Notched sheet", [result]) for result in tearing.notched_sheet(40, mesh, drawn["notched"]))
    falls = itertools.product((0, 0.1, 10), (0, 1000), KINDS)
    yield "Free fall", [result for case in falls for result in dynamics.free_fall(*case)]
    yield "At rest", dynamics.weightless(dynamics.sleeve(), "a sleeve")
    yield from (("Thrown", list(pair)) for pair in zip(*map(dynamics.thrown, KINDS), strict=True))
    flights = itertools.product(KINDS, (0, 0.1))
    yield ("Energy", [result for case in flights for result in dynamics.energy(*case, traces=drawn["energies"])])
    yield "Flag", air.flag_drag()
    yield from (("Inflated sphere", [result]) for result in air.inflated_sphere())
    if garments.FOLDER.is_dir():
        yield "At rest", dynamics.weightless(garments.load("diffcloth_tshirt.obj"), "diffcloth_tshirt.obj")
        hung = [garments.hung_garment(name, drawn["garments"]) for name in garments.SCALES]
        yield from (("Hung garments", list(results)) for results in zip(*hung, strict=True))
    else:
        print(f"No garments in {garments.FOLDER}; set ECS_CLOTH_MESHES to hang them too.")


def row(title, results):
    worst = max(results, key=lambda result: (not result.passed, result.error / result.allowed))
    if worst.exact is None:
        cells = (f"{worst.measured:.3g}", "", "", f"{worst.allowed:g}")
    else:
        cells = (f"{worst.measured:.4g}", f"{worst.exact:.4g}", f"{worst.error:.2%}", f"{worst.allowed:.1%}")
    verdict = "" if worst.passed else " **fails**"
    return f"| {title} | {len(results)} | {worst.case}{verdict} | {' | '.join(cells)} |"


def main():
    matplotlib.use("agg")
    drawn = {"swing": {}, "pulls": {}, "energies": {}, "notched": [], "garments": []}
    rows, results = (
        ["| Case | Checks | The worst of them | Measured | Exact | Error | Allowed |", "|---" * 7 + "|"],
        [],
    )
    for title, group in cases(drawn):
        rows.append(row(title, group))
        results += group
        print(rows[-1], flush=True)
    for name, figure in (
        ("statics", figures.statics(results)),
        ("dynamics", figures.dynamics(drawn["swing"], drawn["energies"])),
        ("tearing", figures.tearing(drawn["pulls"], drawn["notched"])),
    ):
        figure.savefig(ROOT / "docs" / "images" / f"validation-{name}.png", dpi=90)
    if drawn["garments"]:  # other people's meshes stay out of the repository
        (ROOT / "out").mkdir(exist_ok=True)
        figures.garments(drawn["garments"]).savefig(ROOT / "out" / "garments.png", dpi=90)
    page = ROOT / "docs" / "validation.md"
    table = "\n".join(rows) + "\n"
    page.write_text(re.sub(r"^\| Case .*\n(\|.*\n)*", lambda _: table, page.read_text("utf-8"), flags=re.M), "utf-8")
    failed = sum(not result.passed for result in results)
    print(f"{len(results) - failed} passed, {failed} failed")
    return bool(failed)


if __name__ == "__main__":
    sys.exit(main())
