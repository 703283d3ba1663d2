"""One cycle of contact between the points, edges and triangles of an island."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..kernels.jit import inline
from ..kernels.memory import load, store
from ..kernels.rows import Particles
from ..kernels.simd_types import WIDTH
from ..kernels.team import share
from . import forecast
from .batches import Contacts, fill, list_touched, pass_on, remember
from .body_contact import solve_with_bodies, start_with_bodies, take_spins
from .broad_phase import Pairs, draw_up
from .contact_solver import FIRM, YIELDING, give, look, solve
from .forecast import TIERS, Forecasts
from .nodes import Groups, Nodes, place_colliders, read, write
from .tears import Tears, count_torn, drop_torn
from .tree import Tree, fit_branches, fit_leaves

MOST_SWEEPS = 60  # a pinch that cannot open would never settle
TROUBLE = -1.0  # Python is called, and the kernel is then run again
FITTING = TIERS + 1  # the task of fitting the tree; the others are each a tier, plus 1
TALLY = np.dtype(
    [
        ("clock", np.int64),  # cycles so far
        ("tier", np.int64),  # the one that is watched: the finest, or the first whose list is empty
        ("batches", np.int64),  # -1 while what they knew is in the warm start
        *((name, np.int64) for name in ("remembered", "touched", "torn")),
        ("trouble", np.int64),  # the pairs that a part needs room for; 0 if batches do; or -1, less a wild node
        ("dt", np.float64),  # s, that the forecasts are for; 0 if there are none
        ("last_dt", np.float64),  # s, that the pushes are for
    ]
)


class Search(NamedTuple):
    forecasts: Forecasts
    tree: Tree
    pairs: Pairs
    tears: Tears
    most: int  # pairs in a part


class Touch(NamedTuple):
    """What both jobs need."""

    nodes: Nodes
    groups: Groups
    contacts: Contacts
    tally: NDArray[Any]  # (1,)
    sweeps: int


@inline
def _do_part(task: int, part: int, touch: Touch, search: Search) -> None:
    f, tree, parts = search.forecasts, search.tree, len(search.pairs.counts)
    if task == FITTING:
        first, stop = part * tree.leaves[-1] // parts, (part + 1) * tree.leaves[-1] // parts
        fit_leaves(tree, touch.nodes.previous, f.latest, f.until[0] - f.made[0], first, stop)
    else:
        draw_up(touch.nodes, touch.groups, f, tree, search.pairs, task - 1, part, search.most)


@inline
def _renew(cycle: Any, p: Particles, touch: Touch, search: Search, tier: int) -> bool:
    """The lists from this tier down, and any above it that no longer hold.

    False if there is trouble. Then the next call takes up where this one stopped, so room changes no bits.
    """
    n, f, pairs, tally, c = touch.nodes, search.forecasts, search.pairs, touch.tally[0], touch.contacts
    if tally.batches >= 0:
        pass_on(n, touch.groups, p, c.batches[: tally.batches], tally.last_dt)
        tally.remembered, tally.batches = remember(c.batches[: tally.batches], c.warm, tally.last_dt), -1
    step, left = forecast.take_steps(n, p, f), max(round((1.0 - cycle.start) * cycle.frame_dt / cycle.dt), 1)
    if step < 0.0:
        tally.trouble = int(step)
        return False
    while tier:
        lasts = f.until[tier - 1] - tally.clock
        cycles = forecast.cycles_for(f, tier, step, cycle.dt, lasts)
        if lasts > 0 and forecast.lies_within(n, f, tier, tally.clock, cycles):
            left = lasts
            break
        tier -= 1
    while True:
        left = forecast.cycles_for(f, tier, step, cycle.dt, left)
        forecast.foretell(n, f, tier, tally.clock, left)
        for task in range(tier > 0, 2):
            share(cycle, tier + 1 if task else FITTING, len(pairs.counts))
            if not task:
                fit_branches(search.tree)
        longest = 0
        for part in range(len(pairs.counts)):
            longest = max(longest, pairs.counts[part, tier + 1])
        if longest > min(pairs.slots.shape[3] - WIDTH, search.most):
            tally.trouble, tally.tier, f.until[tier] = longest, tier, 0
            return False
        if longest == 0 or tier == TIERS - 1:
            break
        tier += 1
    tally.tier, tally.trouble = tier, 0
    tally.batches = fill(n, touch.groups, search.tree, pairs, c, tally.remembered, cycle.dt) if longest else 0
    tally.touched, f.until[tier] = list_touched(c), f.until[tier] * (tally.batches >= 0)
    return bool(tally.batches >= 0)


@inline
def find_contacts(cycle: Any, p: Particles, touch: Touch, search: Search, bodies: bool | None) -> float:
    """In the first pass: renew the lists if anything has strayed from its forecast, and apply the last forces.

    `bodies` is None if it moves none, and then the code for them is not compiled.
    """
    if cycle.task:
        _do_part(cycle.task, cycle.part, touch, search)
    if cycle.task or cycle.pass_index:
        return 0.0
    n, g, c, tally, f = touch.nodes, touch.groups, touch.contacts, touch.tally[0], search.forecasts
    place_colliders(cycle, n, g, tally.dt != cycle.dt)
    torn, tier = count_torn(search.tears), tally.tier
    renews = tally.clock >= f.until[tier] or forecast.strays(n, p, f, tier, tally.clock)
    if torn != tally.torn:
        drop_torn(search.tears, search.tree)
        renews, tier, tally.torn = renews or tier > 0 or torn < tally.torn, tier * (torn > tally.torn), torn
    if tally.dt != cycle.dt:
        renews, tier = True, 0
    if renews:
        if not _renew(cycle, p, touch, search, tier):
            return TROUBLE
    for eight in c.touched[: tally.touched]:
        read(n, p, eight, True)
    for batch in c.batches[: tally.batches]:
        if bodies is not None and batch.is_rigid:
            take_spins(n, g, batch)
        afresh = renews or cycle.is_first or batch.is_rigid != 0  # a Python system may have changed masses or pins
        look(n, batch, afresh, FIRM if bodies is None else YIELDING, cycle.dt)
        if bodies is not None and batch.is_rigid:
            start_with_bodies(n, g, batch)
        elif batch.is_pressed:
            give(n, batch, load(batch.push, 0))
    for eight in c.touched[: tally.touched]:
        write(n, p, eight)
    tally.clock, tally.dt, tally.last_dt = tally.clock + 1, cycle.dt, cycle.dt
    return 0.0


@inline
def resolve_contacts(cycle: Any, p: Particles, touch: Touch, bodies: bool | None) -> None:
    """Sweep at least `sweeps` times, and on while any contact still moves by a fair part of its gap."""
    n, c, tally = touch.nodes, touch.contacts, touch.tally[0]
    batches, touched = c.batches[: max(tally.batches, 0)], c.touched[: tally.touched]
    for eight in touched:
        read(n, p, eight, False)
    for sweep in range(MOST_SWEEPS):
        settled = sweep + 1 >= touch.sweeps
        for batch in batches:
            if bodies is not None and batch.is_rigid:
                settled &= solve_with_bodies(n, touch.groups, batch)
            elif sweep or batch.is_pressed:
                settled &= solve(n, batch)
        if settled:
            break
    for eight in touched:
        write(n, p, eight)
    if cycle.pass_index == cycle.passes - 1:
        for batch in batches:
            if batch.is_pressed:
                store(batch.pushed, 0, load(batch.pushed, 0) + load(batch.push, 0))
        if cycle.end == 1.0:
            pass_on(n, touch.groups, p, batches, cycle.dt)
