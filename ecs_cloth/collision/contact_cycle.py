"""One cycle of contact between the points, edges and triangles of an island."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..kernels.jit import inline
from ..kernels.memory import get_point, load, put, store
from ..kernels.rows import Particles
from ..kernels.simd_types import WIDTH
from ..kernels.team import share
from . import forecast
from .batches import Contacts, fill, list_touched, pass_on, remember
from .body_contact import are_solids, solve_with_bodies, start_with_bodies, take_spins
from .broad_phase import NEEDED, Pairs, draw_up
from .contact_solver import FIRM, RIGID, YIELDING, give, look, solve
from .forecast import FINE, TIERS, Forecasts
from .nodes import Groups, Nodes, place_colliders, read, write
from .pinches import soften_pinches
from .tears import Tears, count_torn, drop_torn
from .tree import Tree, fit_branches, fit_leaves

MOST_SWEEPS = 60  # a pinch that cannot open would never settle
PINCH_WATCH = 4  # cycles between looks for one
TROUBLE = -1.0  # Python is called, and the kernel is then run again
FITTING, LISTING = 1, 2  # the tasks that threads share
TALLY = np.dtype(
    [
        ("passed", np.int64),  # cycles since the last renewal
        ("tier", np.int64),  # the list that a renewal has got to; `DONE` between renewals
        ("expired", np.int64),  # the widest tier that it renews whole
        ("is_fresh", np.int64),  # whether it starts from nothing
        ("batches", np.int64),  # -1 while what they knew is in the warm start
        *((name, np.int64) for name in ("remembered", "touched", "torn")),
        ("trouble", np.int64),  # the pairs that a part needs room for; 0 if batches do; or -1, less a wild node
        ("firmness", np.float64),  # m/s², of a pinch; 0 if there can be none
        ("most_sweeps", np.int64),  # between solids
        ("most_kept", np.float64),  # N, from one cycle to the next, likewise
        ("dt", np.float64),  # s, that the forecasts and pushes are for; 0 if there are none
    ]
)
DONE = TIERS + 1


class Search(NamedTuple):
    forecasts: Forecasts
    tree: Tree
    pairs: Pairs
    tears: Tears


class Touch(NamedTuple):
    """What both jobs need."""

    nodes: Nodes
    groups: Groups
    contacts: Contacts
    tally: NDArray[Any]  # (1,)
    sweeps: int


@inline
def _do_part(task: int, part: int, touch: Touch, search: Search) -> None:
    f, tree, parts, tally = search.forecasts, search.tree, len(search.pairs.counts), touch.tally[0]
    if task == FITTING:
        first, stop = part * tree.leaves[-1] // parts, (part + 1) * tree.leaves[-1] // parts
        fit_leaves(tree, touch.groups, f, first, stop, tally.tier == 0, tally.is_fresh != 0)
    else:
        draw_up(touch.nodes, touch.groups, f, tree, search.pairs, tally.tier, part, tally.tier >= tally.expired)


@inline
def _moving_eights(touch: Touch) -> int:
    """Those that come after hold only colliders that are still, and that have been seen."""
    g, count = touch.groups, len(touch.groups.number)
    while g.is_still[count - 1] and not touch.tally[0].is_fresh:
        count -= 1
    return int(g.first[count] + WIDTH - 1) // WIDTH


@inline
def _foretell(cycle: Any, p: Particles, touch: Touch, f: Forecasts, is_fresh: bool) -> bool:
    """Begin a renewal. False if a node is wild."""
    n, tally, c = touch.nodes, touch.tally[0], touch.contacts
    if tally.batches >= 0:
        pass_on(n, touch.groups, p, c.batches[: tally.batches], tally.dt, cycle.start)
        tally.remembered, tally.batches = remember(c.batches[: tally.batches], c.warm, tally.dt), -1
    place_colliders(cycle, n, touch.groups, c.moving[:0], True, tally.dt != cycle.dt)
    if is_fresh:
        tally.passed, f.left[:] = 0, 0
    tally.is_fresh, left = is_fresh, max(round((1.0 - cycle.start) * cycle.frame_dt / cycle.dt), 1)
    step = forecast.take_steps(n, p, f, _moving_eights(touch), tally.passed)
    if step < 0.0:
        tally.trouble = int(step)
        return False
    tally.expired = forecast.extend(f, tally.passed, step, cycle.dt, left)
    tally.tier = forecast.foretell(n, f, _moving_eights(touch), tally.passed, tally.expired)
    tally.passed, tally.dt = 0, cycle.dt
    return True


@inline
def _renew(cycle: Any, touch: Touch, search: Search) -> bool:
    """The lists, and the batches. False if it is out of room; the next call goes on, so room changes no bits."""
    pairs, tally, parts = search.pairs, touch.tally[0], len(search.pairs.counts)
    widest = tally.tier
    while tally.tier < TIERS:
        forecast.lay_out(search.forecasts, tally.tier, _moving_eights(touch))
        if tally.is_fresh and tally.tier == 0:
            put(search.tree.origin, 0, get_point(search.forecasts.ends[0], search.tree.corners[0, 0]))
        fits = tally.tier == 0 or (tally.tier == widest and widest < tally.expired)
        for task in range(FITTING if fits else LISTING, LISTING + 1):
            if task == LISTING and tally.tier == 0:
                fit_branches(search.tree, touch.groups, tally.is_fresh != 0)
            share(cycle, task, parts)
        tally.trouble = 0
        for part in range(parts):
            tally.trouble = max(tally.trouble, pairs.counts[part, NEEDED])
        if tally.trouble > min(pairs.slots.shape[3] - WIDTH, pairs.most):
            return False
        tally.tier += 1
    tally.batches = fill(touch.nodes, touch.groups, search.tree, pairs, touch.contacts, tally.remembered, cycle.dt)
    tally.touched, tally.trouble = list_touched(touch.contacts), 0
    tally.tier += tally.batches >= 0
    return bool(tally.tier == DONE)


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
    place_colliders(cycle, n, g, c.moving[1 : 1 + c.moving[0]], False, False)
    torn = count_torn(search.tears)
    if torn != tally.torn:
        drop_torn(search.tears, search.tree)
    if tally.tier == DONE:
        is_fresh = tally.dt != cycle.dt or torn < tally.torn
        if is_fresh or torn != tally.torn or tally.passed >= f.left[FINE] or forecast.strays(n, p, f, tally.passed + 1):
            tally.torn = torn
            if not _foretell(cycle, p, touch, f, is_fresh):
                return TROUBLE
    renews = tally.tier != DONE
    if renews and not _renew(cycle, touch, search):
        return TROUBLE
    for eight in c.touched[: tally.touched]:
        read(n, p, eight, True)
    for batch in c.batches[: tally.batches]:
        if bodies is not None and batch.is_rigid:
            take_spins(n, g, batch)
        afresh = renews or cycle.is_first or batch.is_rigid != 0  # a Python system may have changed masses or pins
        look(n, batch, afresh, FIRM if bodies is None else RIGID if are_solids(batch) else YIELDING, cycle.dt)
        if bodies is not None and batch.is_rigid:
            start_with_bodies(n, g, batch, tally.most_kept * cycle.dt**2)
        elif batch.is_pressed:
            give(n, batch, load(batch.push, 0))
    if tally.firmness > 0.0 and (renews or tally.passed % PINCH_WATCH == 0):
        soften_pinches(cycle, n, g, c.batches[: tally.batches], tally.firmness)
    for eight in c.touched[: tally.touched]:
        write(n, p, eight)
    tally.passed += 1
    return 0.0


@inline
def resolve_contacts(cycle: Any, p: Particles, touch: Touch, bodies: bool | None) -> None:
    """Sweep at least `sweeps` times, and on while any contact still moves by a fair part of its gap."""
    n, c, tally = touch.nodes, touch.contacts, touch.tally[0]
    batches, touched = c.batches[: max(tally.batches, 0)], c.touched[: tally.touched]
    for eight in touched:
        read(n, p, eight, False)
    cloth_is_done = False  # then only solids sweep on, as a stack of them takes far longer
    for sweep in range(max(MOST_SWEEPS, tally.most_sweeps)):
        settled = solids_settled = sweep + 1 >= touch.sweeps
        for batch in batches:
            if bodies is not None and batch.is_rigid:
                if are_solids(batch) or not cloth_is_done:
                    own = solve_with_bodies(n, touch.groups, batch, sweep, cycle.dt)
                    settled &= own or are_solids(batch)
                    solids_settled &= own or not are_solids(batch)
            elif (sweep or batch.is_pressed) and not cloth_is_done:
                settled &= solve(n, batch)
        cloth_is_done = settled or sweep + 1 >= MOST_SWEEPS
        if cloth_is_done and solids_settled:
            break
    for eight in touched:
        write(n, p, eight)
    if cycle.pass_index == cycle.passes - 1:
        for batch in batches:
            if batch.is_pressed:
                store(batch.pushed, 0, load(batch.pushed, 0) + load(batch.push, 0))
        if cycle.end == 1.0:
            pass_on(n, touch.groups, p, batches, cycle.dt, cycle.start)
