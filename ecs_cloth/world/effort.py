"""Why a frame is stepped as it is: what sets its step, that it will take very long, that its substeps are too few."""

import numpy as np

from ..core.driver import cycles_in
from ..core.jobs import Job, StepLimit
from ..core.schedule import System
from ..core.threads import EDGE_RATE
from ..errors import AccuracyWarning, warn
from .state import WorldState
from .table import Island

SLOW_FRAME = 10.0  # s; a simulated second then takes ten minutes
SUBSTEP_TIME, ROW_TIME = 2e-5, 1e-7  # the least that a substep costs, in s; water costs several times as much


def _costliest(state: WorldState) -> tuple[Island, System, Job]:
    """That island, and the job that sets its cycle."""
    island = max(state.islands.all, key=lambda own: own.work * cycles_in(state.dt, own.max_dt))
    return island, *min(island.jobs, key=lambda pair: (pair[1].max_dt, -(pair[1].work or 0)))


def step_limit(state: WorldState, substeps: int, asker: System | None) -> StepLimit | None:
    """None if a frame is one step."""
    if state.islands.all:
        island, system, job = _costliest(state)
        if (cycles := cycles_in(state.dt, island.max_dt)) >= max(substeps, 2):
            own = job.explain() if job.explain else _asked_by(system)
            entity = job.entities[0] if own.entity is None else own.entity
            part = "" if own.triangle is None else f", triangle {own.triangle}"
            return own._replace(cause=f"{state.label(entity)}{part}, at {cycles:,} cycles: {own.cause}", entity=entity)
    if substeps == 1:
        return None
    return _asked_by(asker) if asker else StepLimit(f"substeps={substeps}", "Lower it, or leave it at None")


def _asked_by(system: System) -> StepLimit:
    return StepLimit(f"the max_dt of {type(system).__name__}", "What it acts on must be slower, softer or coarser")


def warn_if_overruled(state: WorldState, substeps: int, asker: System | None) -> None:
    """Once for each value of the setting: if the frame takes more substeps, or if no system would see them."""
    if state.substeps in (None, state.warned_of_substeps):
        return
    if substeps > state.substeps:
        problem = f"cannot be honoured: the frame takes {substeps:,}"
    elif not state.plan().has_python and cycles_in(state.dt / substeps, state.islands.shortest) > 1:
        problem = "saves no cycles: it only says how often Python systems run"
    else:
        return
    state.warned_of_substeps, limit = state.substeps, step_limit(state, substeps, asker)
    cause = "" if limit is None else f" The step is set by {limit.cause}."
    advice = "To trade cloth's accuracy for speed, use extra_strain"
    warn(f"substeps={state.substeps} {problem}.{cause} {advice}", RuntimeWarning)


def warn_if_slow(state: WorldState, substeps: int, asker: System | None) -> None:
    """From counts and not from the clock, so that it is the same on any machine. Again only if it gets far worse."""
    islands, storage = state.islands, state.storage
    cycling = (islands.work_a_frame + islands.work_a_second * state.dt) / EDGE_RATE
    rows = len(storage.particles) + sum(map(len, storage.stores.values()))
    stepping = substeps * state.passes * (SUBSTEP_TIME + rows * ROW_TIME)
    if (seconds := cycling + stepping) > max(SLOW_FRAME, 10 * state.warned_of):
        state.warned_of = seconds
        if cycling > stepping:
            island, system, job = _costliest(state)
            sizes = [cloth.shape.spacing for cloth in storage.cloths if cloth.entity in island.entities]
            size, count = f" of about {min(sizes):.2g} m" if sizes else "", cycles_in(state.dt, island.max_dt)
            need = f"{count:,} cycles" if count > 1 else f"{island.work:.2g} updates"
            cause = f"{state.label(job.entities[0])}: its {island.edges:,} edges{size} need {need} "
            cause += f"in {type(system).__name__}. "
            cause += "Is it in metres? A coarser, softer, heavier or slower cloth needs fewer, and so may extra_strain"
        else:
            who = "the setting" if asker is None else type(asker).__name__
            passes = f" of {state.passes:,} passes" * (state.passes > 1)
            cause = f"{who} asks for {substeps:,} substeps{passes}. Is something very fast, fine or stiff?"
        time = f"{seconds:.0f} s" if seconds < 120 else f"{seconds / 60:,.0f} minutes"
        warn(f"frame {storage.frame} may take {time} or more on one thread. {cause}", RuntimeWarning)


def warn_if_seldom(state: WorldState) -> None:
    """As a substep ends: of each cloth that a Python constraint has moved far, after many cycles without it."""
    p = state.storage.p
    for cloth in (cloth for cloth in state.storage.cloths if cloth.entity not in state.warned_about):
        if cycles_in(state.substep.dt, longest := state.islands.longest_cycle([cloth.entity])) > 1:
            moved = np.abs(p.position[:, cloth.rows] - p.previous[:, cloth.rows] - p.travel[:, cloth.rows])
            if moved[:, p.inverse_mass[cloth.rows] > 0].max(initial=0.0) > state.tolerance * cloth.shape.spacing:
                state.warned_about.add(cloth.entity)
                advice = f"use substeps=None, or {cycles_in(state.dt, longest)} or more"
                warn(
                    f"{cloth.label} is moved by a constraint too seldom for its strain to be true; {advice}",
                    AccuracyWarning,
                )
