"""A hanging sheet at our default settings, beside other simulators that are held to 1% strain."""

from .common import publish
from .trials import MOST_STRAIN, cheapest, run, sheet, strains, trial

LABELS = {"pypbd": "pypbd", "newton": "Newton"}
# The scene, the peer, and where the search for its substeps starts.
CASES = (("64²", "pypbd", 107), ("mesh", "pypbd", 483), ("64²", "newton", 199), ("64², self-collision", "newton", 199))
HEADER = (
    *("Sheet", "Peer", "Its substeps, threads", "Its strain", "Its ms", "Our strain", "Our ms, 1 and 2 threads"),
    "Its over ours, 1 and 2 threads",
)


def main():
    rows = []
    for name, peer, start in CASES:
        substeps, (alone, their_strain) = cheapest(peer, name, start)
        shared = alone if peer == "newton" else trial(peer, name, threads=2, substeps=substeps)[0]
        (one, frames), (two, _) = run("ours", [(sheet(name), {"threads": k}) for k in (1, 2)])
        if (strain := strains(sheet(name), frames).max()) > MOST_STRAIN:
            raise AssertionError(f"ecs-cloth was not accurate enough on the {name} sheet")
        best = min(alone, shared)
        theirs = LABELS[peer], f"{substeps}, {1 + (shared < alone)}", f"{their_strain:.2%}", f"{best:.3g}"
        rows.append((name, *theirs, f"{strain:.2%}", f"{one:.3g}, {two:.3g}", f"{best / one:.1f}, {best / two:.1f}"))
    publish("rivals", HEADER, rows)
