"""How far up its curves a cloth's cycle must be good for, so that it does not pay for their steep ends while slack."""

from typing import Any

import numpy as np

from ... import checks
from ...checks import Floats, Ints
from ...kernels.memory import aligned, padded_copy
from ...kernels.simd_types import WIDTH
from .measured import ROWS, WAYS, Law
from .moduli import Moduli

AHEAD, LEAST_AHEAD = 1.05, 0.002  # the strain that is allowed for: times that reached, and plus
SPARE = 1.05  # it may go on to where a curve is so much steeper
WORTH_EASING = 1.2  # times too stiff
CALM_TIME = 0.05  # s; a few frames, so that a swing does not have it shorten and lengthen the cycle by turns


def whole_law(moduli: Moduli, regions: Ints, weave: Floats, parts: int = 1) -> Law:
    """Of the curves to their ends. `regions` (WAYS, elements) are each one's."""
    starts = padded_copy((regions * WAYS + np.arange(WAYS)[:, None]) * ROWS)
    limits = np.full(WAYS, ROWS - 1.0), np.append(np.full(WAYS, np.inf), 0.0)
    return Law(
        moduli.table.reshape(-1, 4), starts, moduli.per_strain, moduli.toe, *limits, aligned(parts, 4 * WIDTH), weave
    )


class Steepness:
    def __init__(self) -> None:
        self._expected, self._calm = np.zeros(WAYS), 0.0  # a strain in each way; s for which less would have done
        self.law: Law | None = None
        self.whole: Law | None = None  # for the energy

    def follow(self, moduli: Moduli, regions: Ints | None, weave: Floats, parts: int) -> None:
        """`regions` is None if it needs no law."""
        self._moduli, self.law, self.whole = moduli, None, None
        if regions is not None:
            self.whole = whole_law(moduli, regions, weave, parts)
            own = {name: np.zeros_like(getattr(self.whole, name)) for name in ("last", "settings", "reached")}
            self.law = self.whole._replace(**own)
            self._limit()

    def ratios(self) -> Floats:
        """(regions, WAYS): the slopes that the cycle must follow, over the linear moduli."""
        return self._ratios(self._expected)

    def answer(self) -> bool:
        """The kernel's alarm, if it has raised it."""
        if self.law is None or not ((reached := self._reached()) > self.law.settings[:WAYS]).any():
            return False
        self._expected, self._calm = np.maximum(self._expected, reached), 0.0
        self._limit()
        return True

    def review(self, dt: float) -> None:
        """After a frame, choose for the next."""
        reached = self._reached()
        self._calm = (self._calm + dt) * bool((self.ratios() > WORTH_EASING * self._ratios(reached)).any())
        if self._calm > CALM_TIME:
            self._expected, self._calm = reached, 0.0
        self._expected = np.maximum(self._expected, reached)
        self._limit()

    def get_state(self) -> dict[str, Any]:
        return {"expected": self._expected, "steep_calm": self._calm} if self._expected.any() else {}

    def set_state(self, state: dict[str, Any]) -> None:
        """Takes its own entries out."""
        self._expected = checks.array("expected", state.pop("expected", np.zeros(WAYS)), (WAYS,))
        self._calm = checks.non_negative("steep_calm", state.pop("steep_calm", 0.0))
        self._limit()

    def _reached(self) -> Floats:
        assert self.law is not None
        return np.array(self.law.reached.reshape(-1, 4, WIDTH).max(axis=(0, 2))[:WAYS].clip(0, checks.FARTHEST))

    def _last_rows(self, strains: Floats) -> Ints:
        ways, steepest = np.arange(WAYS), self._moduli.steepest
        needed = steepest[:, ways, self._moduli.row_of(ways, strains * AHEAD + LEAST_AHEAD)]
        return np.asarray((steepest <= SPARE * needed[..., None]).all(axis=0).sum(axis=1) - 1)

    def _ratios(self, strains: Floats) -> Floats:
        return self._moduli.steepest[:, np.arange(WAYS), self._last_rows(strains)]

    def _limit(self) -> None:
        if self.law is not None:
            self.law.last[:], self.law.reached[:] = (last := self._last_rows(self._expected)), 0.0
            self.law.settings[:WAYS] = np.inf
            np.divide(last, self._moduli.per_strain, out=self.law.settings[:WAYS], where=last < ROWS - 1)
