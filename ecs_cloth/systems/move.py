"""Following each `Motion`."""

import numpy as np

from ..checks import read_only
from ..components.attach import Attach
from ..components.bodies import Drive
from ..components.grip import Grip, Holder
from ..components.motion import Motion, Movable
from ..components.mounted import Mounted
from ..core.schedule import Priority, System
from ..geometry.rotation import matrix_of
from ..world import World, state_of


class Move(System):
    """Put things where they must be at the frame's end. They sweep there during it."""

    priority = Priority.FRAME_START
    checkpoint_id = "ecs_cloth.move"
    requires = (Motion,)

    def process(self, world: World, dt: float) -> None:
        for entity, motion in world.get_component(Motion):
            # The first part is the one whose position is set. A grip on a collider follows that by itself.
            parts = [part for part in motion.run_state.companions.values() if isinstance(part, Movable)]
            parts = [part for part in parts if not (isinstance(part, Mounted) and part.is_mounted)]
            parts.sort(key=lambda part: (isinstance(part, Mounted), isinstance(part, Holder)))
            if not parts:
                movable = "no collider, grip or blade to move, or Attach or Camera"
                raise ValueError(f"{state_of(world).label(entity)} has a Motion, but {movable}")
            if isinstance(parts[0], Attach) and all(isinstance(part, Mounted) for part in parts[1:]):
                motion.run_state.begun = True
                _advance(motion, parts, world.time, dt)
                continue
            drive, is_new, motion.run_state.begun = motion.run_state.companion(Drive), not motion.run_state.begun, True
            # It jumps to the path's start, but a grip takes what it holds along, and a drive that is under way pushes.
            if is_new and (drive is None or drive.run_state.home is None):
                _pose(motion, parts, world.time)
                for part in parts:
                    if not (isinstance(part, Grip) and part.holding):
                        part.start_sweep()
            if drive is None:
                _pose(motion, parts, world.time + dt)
            else:
                _aim(drive, motion, parts[0], world.time, dt)


def _aim(drive: Drive, motion: Motion, body: Movable, time: float, dt: float) -> None:
    state = drive.run_state
    home = body.get_pivot() if state.home is None else state.home
    held = body.run_state.turned if state.turns is None else state.turns[1]
    places, turns = ([motion.value_at(name, own) for own in (time, time + dt)] for name in ("position", "rotation"))
    state.path = read_only(np.array([home if place is None else place for place in places]))
    state.turns = read_only(np.array([held if turn is None else matrix_of(turn) for turn in turns]))
    state.home = read_only(state.path[1].copy())


def _advance(motion: Motion, parts: list[Movable], time: float, dt: float) -> None:
    """By as much as the path goes on, since a jaw starts wherever its particles are."""
    (start, end), (before, after) = (
        [np.zeros(3) if (value := motion.value_at(name, own)) is None else value for own in (time, time + dt)]
        for name in ("position", "rotation")
    )
    pivot, turn = parts[0].get_pivot().copy(), matrix_of(after) @ matrix_of(before).T
    for part in parts:
        part.move_about(pivot + (end - start) + turn @ (part.get_pivot() - pivot), turn)


def _pose(motion: Motion, parts: list[Movable], time: float) -> None:
    position, rotation, pivot = (
        motion.value_at("position", time),
        motion.value_at("rotation", time),
        parts[0].get_pivot().copy(),
    )
    before = parts[0].run_state.turned
    after = before if rotation is None else matrix_of(rotation)
    turn = np.eye(3) if rotation is None else after @ before.T
    for part in parts:
        if not (isinstance(part, Holder) and part.run_state.carrier is not None):
            part.move_about((pivot if position is None else position) + turn @ (part.get_pivot() - pivot), turn)
    parts[0].run_state.turned = read_only(after)
