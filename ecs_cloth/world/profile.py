"""Where a world's time goes."""

from __future__ import annotations

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any


@dataclass
class Profile:
    """Totals over the frames that were profiled. Print it for a table."""

    frames: int = 0
    substeps: int = 0
    cycles: int = 0  # that the `Fabric` cloth which needs the most took within them
    seconds: float = 0.0  # of real time
    systems: dict[str, float] = field(default_factory=dict)  # s in each, by its class's name

    def _timed(self, system: object, function: Callable[..., Any], *arguments: Any) -> Any:
        began = time.perf_counter()
        try:
            return function(*arguments)
        finally:
            name = type(system).__name__
            self.systems[name] = self.systems.get(name, 0.0) + time.perf_counter() - began

    def __str__(self) -> str:
        if not self.frames:
            return "No frame was profiled"
        rows = {**self.systems, "between systems": self.seconds - sum(self.systems.values()), "all": self.seconds}
        width = max(map(len, rows))
        lines = [f"{name:{width}}  {1e3 * s / self.frames:10.3f}  {s / self.seconds:6.1%}" for name, s in rows.items()]
        counts = f"{self.substeps / self.frames:.1f} substeps and {self.cycles / self.frames:.0f} cycles a frame"
        return "\n".join([f"{'system':{width}}  ms a frame   share", *lines, f"{self.frames} frames, {counts}"])
