"""What a frame needs to know of the systems, worked out when they change."""

from __future__ import annotations

from ..core.schedule import Schedule, System
from ..systems.base import BuiltIn, is_built_in
from ..systems.relax import Relax


class Running:
    def __init__(self, schedule: Schedule) -> None:
        self.entries: object = schedule.entries
        bands = schedule.bands

        def defining(name: str, base: type) -> list[System]:
            own = (system for system in schedule.systems if isinstance(system, base))
            return [s for s in own if getattr(type(s), name) is not getattr(base, name) or name in vars(s)]

        self.before, self.after, self.checks = (
            [getattr(s, name) for s in defining(name, BuiltIn)]
            for name in ("_before_substeps", "_after_substeps", "_check_state")
        )
        self.users = {id(s): s for s in schedule.systems if not type(s).__module__.startswith("ecs_cloth.")}
        self.with_max_dt, self.with_min_passes = defining("max_dt", System), defining("min_passes", System)
        self.relax = schedule.first(Relax)
        self.plugins_at_start, self.plugin_forces, self.plugin_constraints = (
            not all(is_built_in(system) or getattr(system, "_sets_own_pace", False) for system in band)
            for band in (bands.frame_start, bands.forces, bands.integrate + bands.passes)
        )
        self.plugins_in_substeps = self.plugin_forces or self.plugin_constraints

    def __getstate__(self) -> dict[str, object]:
        return {"entries": None}  # so that a copy works it all out again
