"""Spending a world's `extra_strain`: how soft a cloth may be for its load.

Below the knee of its law a cloth takes the longer cycles of a softer fabric. Its kernel watches the strain, and calls
Python before the knee is reached. The rest of that frame then has the true fabric's cycles, and the whole law.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from ... import checks
from ...checks import Floats
from ...kernels.jit import inline
from ...kernels.memory import aligned, load
from ...kernels.simd import least
from .laws import Give

SOFTEST = 0.02
KNEE_AT = 0.95  # of what is allowed; wrinkles' own stiffness needs the rest
ALARM = 0.95  # of the knee's strain
LOW, AIM, HIGH = 0.55, 0.68, 0.8  # likewise: it is left alone while its peak is between the outer two
# In a frame. Stiffening under load adds energy, and so must be slow; and softening is only quick while it is slack.
STIFFENING, SOFTENING, SLACK_SOFTENING = 1.3, 0.9, 0.5
SHARE_OF_THRESHOLD = 1 / 8  # the most that it may add; at twice this strain it is the true fabric, so it tears as that
SOFT, KNEE, ALARMING, REDOING = range(4)
LEAST_USED = 1e-5  # of `extra_strain`; single precision's errors in strain are some 3e-7
NEVER = 1e18  # a knee that nothing reaches


class Giving(NamedTuple):
    settings: (
        Floats  # (4,) `Give`'s two; the rest length over length that raises the alarm; 1 if a call is a second try
    )
    tautest: Floats  # (parts, 16) in the first eight of each, through this frame


@inline
def give_of(giving: Giving | None, part: int) -> Any:
    if giving is None:
        return None
    return Give(giving.settings[SOFT], giving.settings[KNEE], giving.tautest[part])


@inline
def is_alarmed(giving: Giving | None) -> bool:
    found = False
    if giving is not None:
        for part in range(len(giving.tautest)):
            found |= least(load(giving.tautest[part], 0)) < giving.settings[ALARMING]
    return found


@inline
def is_softened(giving: Giving | None) -> bool:
    if giving is None:
        return False
    return bool(giving.settings[SOFT] < 1.0)


class Softness:
    """It starts as the true fabric, and changes between frames."""

    def __init__(self, parts: int) -> None:
        self.soft, self.allowed, self.threshold = 1.0, 0.0, math.inf
        self.is_alarmed = False
        self.giving, self.as_run = (Giving(np.zeros(4), aligned(count, 16, dtype=np.float32)) for count in (parts, 1))
        self.remember(1.0, NEVER)
        self.begin(0.0, math.inf)

    @property
    def stiffness(self) -> float:
        """The share of it that a cycle must follow."""
        return 1.0 if self.is_alarmed else self.soft

    @property
    def _extra(self) -> float:
        return min(self.allowed * KNEE_AT, self.threshold * SHARE_OF_THRESHOLD)

    @property
    def _knee(self) -> float:
        """A strain."""
        return self._extra / (1 - self.soft) if self.soft < 1 else NEVER

    def begin(self, allowed: float, threshold: float, strain: float = 0.0) -> None:
        """A frame, from this peak `strain`. `threshold` is the lowest; 0 while an edge is tearing."""
        self.allowed, self.threshold, self.giving.tautest[:] = allowed, threshold, 1.0
        self.is_alarmed = bool(strain > ALARM * self._knee)
        self.limit(allowed, threshold)

    def limit(self, allowed: float, threshold: float) -> None:
        self.allowed, self.threshold = allowed, threshold
        self.soft = self.soft if self._extra else 1.0
        near_tearing = 2 * SHARE_OF_THRESHOLD * threshold if self.soft < 1 else math.inf
        alarm = near_tearing if self.is_alarmed else min(ALARM * self._knee, near_tearing)
        self.giving.settings[:REDOING] = self.soft, 1 + self._knee if self.is_alarmed else NEVER, 1 / (1 + alarm)

    def answer(self) -> bool:
        """The kernel's alarm, if it has raised it."""
        if not float(self.giving.tautest.min()) < self.giving.settings[ALARMING]:
            return False
        self.soft, self.is_alarmed, self.giving.tautest[:] = 1.0 if self.is_alarmed else self.soft, True, 1.0
        self.limit(self.allowed, self.threshold)
        return True

    def remember(self, soft: float, knee: float) -> None:
        """The law that the last frame ended with, for its energy and tensions."""
        self.as_run.settings[:ALARMING] = soft, knee

    def get_state(self) -> dict[str, Any]:
        soft, knee = self.as_run.settings[:ALARMING].tolist()
        return {"soft": self.soft, "is_alarmed": self.is_alarmed, "last_soft": soft, "last_knee": knee}

    def set_state(self, state: dict[str, Any]) -> None:
        """Takes its own entries out. Without them it is the true fabric."""
        self.soft, last = (checks.positive(name, state.pop(name, 1.0)) for name in ("soft", "last_soft"))
        if max(self.soft, last) > 1:
            raise ValueError("soft and last_soft must be at most 1")
        self.remember(last, checks.positive("last_knee", state.pop("last_knee", NEVER)))
        self.begin(1.0, math.inf)
        self.is_alarmed = checks.flag("is_alarmed", state.pop("is_alarmed", False))

    def review(self, dt: float, strain: float) -> float:
        """After a frame that ends at this peak `strain`, choose for the next. Returns the most that it added."""
        peak, soft, knee, frames = max(1 / float(self.giving.tautest.min()) - 1, strain), self.soft, self._knee, 60 * dt
        self.remember(soft, 1 + knee)
        added = (1 - soft) * min(peak, knee)
        if self._extra and peak < SHARE_OF_THRESHOLD * self.threshold * 2 * HIGH:
            true, used = peak - added, peak * max(1 - soft, 0.0) / self._extra
            aim = max(true / (true + AIM * self._extra), SOFTEST)
            if used > HIGH:
                self.soft = min(aim, soft * STIFFENING**frames)
            elif used < LOW:
                self.soft = max(aim, soft * (SOFTENING if used > LOW / 2 else SLACK_SOFTENING) ** frames)
        else:
            self.soft = min(soft * STIFFENING**frames, 1.0)
        return float(added)
