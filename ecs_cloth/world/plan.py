"""The schedule plan: what a frame needs to know of the systems, worked out when they or the entities change."""

from ..core.entities import Entities
from ..core.jobs import CompiledSystem
from ..core.schedule import Schedule, System


def is_compiled(system: System) -> bool:
    """A subclass that overrides `process` is not, though it may still have jobs."""
    return type(system).process is CompiledSystem.process and "process" not in vars(system)


class SchedulePlan:
    """A system whose `requires` no entity has is left out."""

    def __init__(self, schedule: Schedule, entities: Entities) -> None:
        self.made_for = schedule.entries, entities.revision
        self._entities = entities

        idle = {id(system) for system in schedule.systems if system.requires and self.concerns(system) == []}

        def active(systems: tuple[System, ...]) -> list[System]:
            return [system for system in systems if id(system) not in idle]

        def defining(name: str) -> list[System]:
            own = {id(s) for s in active(schedule.systems) if getattr(type(s), name) is not getattr(System, name)}
            return [s for s in schedule.systems if id(s) in own or name in vars(s)]

        self.frame_start, self.forces, self.integrate, self.passes, self.frame_end = map(active, schedule.bands)
        self.before, self.after = defining("before_substeps"), defining("after_substeps")
        self.with_max_dt, self.with_min_passes = defining("max_dt"), defining("min_passes")
        self.with_jobs = [s for s in (*self.forces, *self.integrate, *self.passes) if isinstance(s, CompiledSystem)]
        self.python_forces = [system for system in self.forces if not is_compiled(system)]
        self.python_constraints = [system for system in (*self.integrate, *self.passes) if not is_compiled(system)]
        self.has_python = bool(self.python_forces or self.python_constraints)

    def concerns(self, system: System) -> list[int] | None:
        """The entities, or None for the whole world."""
        source = next(names for names in map(vars, (system, *type(system).__mro__)) if "requires" in names)
        if source.get("process", type(system).process) is not type(system).process and source is not vars(system):
            return None  # it was said of another `process`
        if not system.requires:
            return None
        barred = {entity for kind in system.requires_none_of for entity, _ in self._entities.with_one(kind)}
        return [entity for entity, _ in self._entities.with_all(tuple(system.requires)) if entity not in barred]
