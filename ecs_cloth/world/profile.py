"""Where a world's time goes."""

from __future__ import annotations

import textwrap
import time
from dataclasses import dataclass, field

from ..checks import Floats
from ..core.jobs import StepLimit


@dataclass
class Profile:
    """Totals over the frames that were profiled. Print it for a table."""

    frames: int = 0
    substeps: int = 0
    cycles: int = 0  # that the island which needs the most took within them
    seconds: float = 0.0  # of real time
    systems: dict[str, float] = field(default_factory=dict)  # s in each, by its class's name
    limit: StepLimit | None = None  # what set the step of the costliest island, in the frame with the most work
    _most_work: float = field(default=0.0, repr=False)

    now = staticmethod(time.perf_counter)

    def add(self, system: object, seconds: float) -> None:
        name = type(system).__name__
        self.systems[name] = self.systems.get(name, 0.0) + seconds

    def is_heaviest(self, work: float) -> bool:
        """Whether no frame so far has had as much."""
        earlier, self._most_work = self._most_work, max(work, self._most_work)
        return work > earlier

    def share(self, began: float, owners: list[object], seconds: Floats) -> None:
        """Divide the time since `began` as threads spent these `seconds`, which are then cleared."""
        scale = min((self.now() - began) / (seconds.sum() or 1.0), 1.0)
        for owner, spent in zip(owners, seconds.tolist(), strict=True):
            if owner is not None:
                self.add(owner, spent * scale)
        seconds[:] = 0.0

    def __str__(self) -> str:
        if not self.frames:
            return "No frame was profiled"
        rows = {**self.systems, "between systems": self.seconds - sum(self.systems.values()), "all": self.seconds}
        width = max(map(len, rows))
        lines = [f"{name:{width}}  {1e3 * s / self.frames:10.3f}  {s / self.seconds:6.1%}" for name, s in rows.items()]
        counts = f"{self.substeps / self.frames:.1f} substeps and {self.cycles / self.frames:.0f} cycles a frame"
        lines.append(f"{self.frames} frames, {counts}")
        if self.limit is not None:
            lines += textwrap.wrap(f"The step is set by {self.limit.cause}. {self.limit.remedy}.", 100)
        return "\n".join([f"{'system':{width}}  ms a frame   share", *lines])
