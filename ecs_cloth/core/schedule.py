"""Systems, and the order in which they run."""

import enum
import math
from typing import Any, NamedTuple, TypeAlias, TypeVar

import esper

from .. import checks
from .entities import check_type
from .memento import glance
from .threads import ProcessLock

World: TypeAlias = Any  # `ecs_cloth.World`, which is built on this module
MAX_SUBSTEPS = 100_000  # in a frame, whatever a system asks for


class Priority(enum.IntEnum):
    """The frame, highest first. A system's priority alone says how often it runs."""

    FRAME_START = 800  # and above: once, first
    FORCES = 700  # 799 down to 301: each substep
    INTEGRATE = 600
    RELAX = 500  # down to 301: each pass of each substep
    COLLIDE = 400
    TEAR = 300  # and below: once, last, with positions read-only
    SUPPRESS_CURVATURE = 200
    MEASURE = 100


class System(esper.Processor):
    """One behaviour. Subclass it, set `priority`, and write `process`.

    With `requires`, a tuple of component types, it concerns only the entities that have them all, and none of
    `requires_none_of`. It is not called while there is no such entity. A checkpoint knows it by its class's name,
    unless the class sets a `checkpoint_id`.
    """

    priority: int = Priority.FORCES
    requires: tuple[type, ...] = ()
    requires_none_of: tuple[type, ...] = ()

    def process(self, world: World, dt: float) -> None:
        """Do the work. `dt` is the substep's or the frame's, as the priority says, in s."""
        raise NotImplementedError(f"{type(self).__name__} must define process(self, world, dt)")

    def before_substeps(self, world: World) -> None:
        """Called once a frame: after `FRAME_START`, and before `max_dt` is asked."""

    def after_substeps(self, world: World) -> None:
        """Called once a frame, before `TEAR`."""

    def max_dt(self, world: World) -> float | None:
        """The longest substep that this system can take, in s. Asked once a frame."""
        return math.inf

    def min_passes(self, world: World) -> int:
        """How often the band from `RELAX` to `COLLIDE` must repeat in a substep. Asked once a frame."""
        return 1

    def get_state(self) -> Any:
        """Whatever a snapshot must keep of this system. It is copied."""
        return None

    def set_state(self, state: Any) -> None:
        """Take back what `get_state` gave."""


def id_of(system: object) -> str:
    """What a checkpoint calls it. A subclass does not inherit it."""
    return str(vars(type(system)).get("checkpoint_id", type(system).__name__))


_S = TypeVar("_S")
Entry = tuple[int, System]  # a priority, and the system that runs at it


class Bands(NamedTuple):
    frame_start: tuple[System, ...]
    forces: tuple[System, ...]
    integrate: tuple[System, ...]
    passes: tuple[System, ...]
    frame_end: tuple[System, ...]


class Schedule:
    """The systems of one world: esper processors, highest priority first, ties in the order added."""

    def __init__(self, lock: ProcessLock) -> None:
        self._lock = lock
        self.entries: tuple[Entry, ...] = ()
        self._planned: tuple[Entry, ...] = ()
        self.deferring = False
        self._as_added: list[tuple[System, dict[str, object]]] = []  # a glance at each system
        self.ids_seen: set[str] = set()
        self.replace(())

    def add(self, system: System, priority: int | None) -> None:
        if isinstance(system, type):
            raise TypeError(f"a system must be an instance: pass {system.__name__}(), not the class")
        if not isinstance(system, System):
            raise TypeError(f"a system must subclass ec.System, but got {system!r}")
        if type(system).process is System.process:
            raise TypeError(f"{type(system).__name__} must define process(self, world, dt)")
        if not isinstance(system.requires, tuple | list) or not all(isinstance(k, type) for k in system.requires):
            raise TypeError(
                f"{type(system).__name__}.requires must be a tuple of component types, not {system.requires!r}"
            )
        if any(system is other for _, other in self._planned):
            raise ValueError(f"this {type(system).__name__} has already been added")
        rank = checks.integer("priority", system.priority if priority is None else priority)
        present = {id(other) for _, other in self._planned}
        self._as_added = [*(pair for pair in self._as_added if id(pair[0]) in present), (system, glance(system))]
        self._plan(tuple(sorted((*self._planned, (rank, system)), key=lambda entry: -entry[0])))

    def remove(self, which: System | type) -> None:
        if isinstance(which, type):
            kept = tuple(entry for entry in self._planned if not isinstance(entry[1], which))
        else:
            kept = tuple(entry for entry in self._planned if entry[1] is not which)
        if len(kept) == len(self._planned):
            raise KeyError(f"the world has no system {getattr(which, '__name__', which)}")
        self._plan(kept)

    def first(self, kind: type[_S]) -> _S | None:
        check_type(kind)
        return next((system for system in self.systems if isinstance(system, kind)), None)

    def changes_in(self, system: System) -> list[str]:
        """Its attributes that have changed since it was added."""
        now = glance(system)
        return [name for own, then in self._as_added if own is system for name in now if now[name] != then.get(name)]

    def removed(self) -> list[str]:
        """The ids of the systems that this world has had, and has no longer."""
        return sorted(self.ids_seen - set(map(id_of, self.systems)))

    def apply_planned(self) -> None:
        if self._planned is not self.entries:
            self.replace(self._planned)

    def replace(self, entries: tuple[Entry, ...]) -> None:
        for rank, system in entries:
            system.priority = rank
        bounds = (math.inf, Priority.FRAME_START - 1, Priority.INTEGRATE, Priority.RELAX, Priority.TEAR, -math.inf)
        bands = Bands(*(tuple(s for rank, s in entries if bounds[k] >= rank > bounds[k + 1]) for k in range(5)))
        with self._lock():
            self.systems, self.bands = tuple(system for _, system in entries), bands
            self.entries = self._planned = entries
            self.ids_seen.update(map(id_of, self.systems))

    def _plan(self, entries: tuple[Entry, ...]) -> None:
        self._planned = entries
        if not self.deferring:
            self.apply_planned()
