"""A hanging sheet, beside a bare Taichi kernel that is held to the same strain."""

import numpy as np

from .common import publish
from .trials import MOST_STRAIN, VECTORS, cheapest, run, sheet, strains, trial

# Our scene and its `extra_strain`; Taichi's scene, and where the search for its substeps starts.
CASES = (("64²", 0.008, "64²", 100), ("128²", 0.008, "128²", 254), ("mesh", 0.008, "64²", 100))
HEADER = (
    *("Sheet", "Taichi's substeps, strain", "Its ms, 1 and 2 threads", "Our vectors", "`extra_strain`", "Our strain"),
    *("Our ms, 1 and 2 threads", "Its over ours, 1 thread each", "Its best over our 2"),
)


def rows_for(name, amount, their_name, start, vectors, rounds):
    substeps, (_, their_strain) = cheapest("taichi", their_name, start)
    cases = [(sheet(name), {"threads": k, "extra_strain": own}) for own in (0, amount) for k in (1, 2)]
    theirs, ours, worst = [], [], {}
    for _ in range(rounds):
        theirs.append([trial("taichi", their_name, threads=k, substeps=substeps)[0] for k in (1, 2)])
        results = [run("ours", cases, own) for own in vectors]
        ours.append([[milliseconds for milliseconds, _ in own] for own in results])
    theirs, worst = np.median(theirs, axis=0), [[strains(sheet(name), f).max() for _, f in own] for own in results]
    if np.max(worst) > MOST_STRAIN:
        raise AssertionError(f"ecs-cloth was not accurate enough on the {name} sheet: {np.max(worst):.2%}")
    rival = name, f"{substeps}, {their_strain:.2%}", "{:.3g}, {:.3g}".format(*theirs)
    for kind, times, own in zip(vectors, np.median(ours, axis=0), worst, strict=True):
        for extra, (one, two), strain in zip((0, amount), times.reshape(2, 2), own[::2], strict=True):
            ratios = f"{theirs[0] / one:.2f}", f"{theirs.min() / two:.2f}"
            yield *rival, kind, extra, f"{strain:.2%}", f"{one:.3g}, {two:.3g}", *ratios


def main():
    publish("hang", HEADER, [row for case in CASES for row in rows_for(*case, VECTORS, rounds=3)])
