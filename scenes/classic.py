"""The classic particle-spring sheet."""

from collections.abc import Sequence

import ecs_cloth as ec
from scenes.output import parser, save

COLUMNS, ROWS, SPACING = 32, 24, 20
ANCHORS = ("top", "bottom_corners", "center")
BACKGROUND = (245, 240, 230)


def simulate(anchors: Sequence[str] = ANCHORS[:2]) -> ec.World:
    world = ec.World(gravity=(0, 0, -60))
    world.create_entity(
        ec.Name("classic"),
        ec.Cloth.grid(COLUMNS, ROWS, size=((COLUMNS - 1) * SPACING, (ROWS - 1) * SPACING)),
        ec.Springs(),
        ec.Pins(*anchors),
        ec.Style(link_color=(60, 70, 90), node_color=(220, 80, 70), line_alpha=0.85),
    )
    world.run(frames=400)
    return world


if __name__ == "__main__":
    options = parser(__doc__)
    options.add_argument("--anchors", nargs="*", choices=ANCHORS, default=None, help="default: top bottom_corners")
    given = options.parse_args()
    axes = ec.plot.wireframe(simulate(ANCHORS[:2] if given.anchors is None else given.anchors), background=BACKGROUND)
    axes.set(xlabel="x", ylabel="z")  # Springs has no units
    save(given.out, classic=axes)
