"""A solute, among particles and between them and cloth or solids. Whatever one loses another gains."""

from ecs_cloth.ext.checks import Floats, Ints
from ecs_cloth.ext.simd import TINY, frame_kernel, gather, kernel, load, quick_total, spread

from .cells import Water
from .neighbours import WEIGHT_SCALE, Block, list_of
from .walls import Contacts


@frame_kernel
def diffuse(block: Block, diffusivity: Floats, before: Floats, dt: float, after: Floats) -> None:
    """By the Laplacian of Cleary and Monaghan (1999). `diffusivity` has one entry if all particles are alike."""
    for i in range(block.start, block.stop):
        own, gain = diffusivity[i * (len(diffusivity) > 1)], spread(0.0)
        for at in list_of(block, i):
            weight = load(block.weight, at)
            if len(diffusivity) > 1:
                others = gather(diffusivity, block.others, at)
                weight *= 2.0 * others / (own + others + TINY)
            gain += weight * (gather(before, block.others, at) - before[i])
        after[i] = before[i] + quick_total(gain) * (own * dt / (WEIGHT_SCALE * block.spacing**2))


@kernel
def dissolve(
    water: Water,
    c: Contacts,
    count: int,
    wall: int,
    takes: Floats,
    saturation: float,
    reach: float,
    left: float,
    concentration: Floats,
) -> float:
    """Returns the kg that the wall lost, of those `left`. `reach` is its rate times the step, in m.

    A particle `takes` 1 or 0. Each of the first layer covers a square of the wall.
    """
    lost, volume = 0.0, water.spacing**3
    for k in range(count):
        i = c.particle[k]
        if c.wall[k] == wall and c.distance[k] < water.spacing and takes[i]:
            cover = min(4.0 * (1.0 - c.distance[k] / water.spacing), 1.0) * reach / water.spacing
            gain = min(max(saturation - concentration[i], 0.0) * cover / (1.0 + cover) * volume, left - lost)
            concentration[i], lost = concentration[i] + gain / volume, lost + gain
    return lost


@kernel
def exchange(pairs: Ints, shares: Floats, volume: float, concentration: Floats, held: Floats, dye: Floats) -> None:
    """Between particles of water, each of this `volume`, and of cloth, which have `held` m³ and `dye` kg.

    `pairs` (k, 2) are rows of each. Each pair goes its share of the way to being equal.
    """
    for k in range(len(pairs)):
        i, j = pairs[k, 0], pairs[k, 1]
        flow = (concentration[i] * held[j] - dye[j]) * (shares[k] * volume / (volume + held[j]))
        concentration[i], dye[j] = max(concentration[i] - flow / volume, 0.0), max(dye[j] + flow, 0.0)
