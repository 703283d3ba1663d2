"""When edges break."""

import math
import os
from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar, Self

import numpy as np

from .. import checks
from ..checks import Bools, Floats, Ints
from ..core.events import Events
from ..kernels.strain import NO_STRAIN, peak_in_cycles
from . import fabric_file
from .base import Bound
from .checked import StateOf, Watched, floats, stored
from .cloth_state import BoundState, ClothState
from .curvature import Curvature
from .fabric_fields import one_or_two
from .presets import TEARINGS, look_up
from .storage import ClothStorage, Phase

TIMINGS = ("continuous", "frame")
_RULE = ("max_breaks_per_step", "automatic", "timing", "toughness")


@dataclass(frozen=True)
class EdgeTorn:
    """An edge was retired, by tearing or by a cut. `frame` is the row of `history` that first shows it."""

    entity: int
    i: int  # the cloth's own indices, i < j
    j: int
    frame: int
    strain: float  # at which it failed, or was retired


def _threshold(name: str, value: Any) -> float | Floats:
    given = checks.as_array(name, value)
    if given.dtype.kind not in "iuf" or given.ndim > 1:
        raise TypeError(f"{name} must be a number, a pair for the warp and the weft, or one number for each edge")
    if not (given >= 0).all():
        raise ValueError(f"{name} must not be negative or NaN, but got {given[~(given >= 0)].flat[0]}")
    return given.astype(float) if given.ndim else float(given)


def _timing(name: str, value: Any) -> str:
    if checks.text(name, value) not in TIMINGS:
        raise ValueError(f"{name} must be 'continuous' or 'frame', not {value!r}")
    return str(value)


def _particles(name: str, value: Any) -> Any:
    given = checks.as_array(name, value)
    if given.dtype != np.bool_:
        checks.indices(name, given, 2**31)
    return checks.read_only(given.copy())


@dataclass(eq=False)
class TearingState(BoundState):
    broken_total: int = stored(0, int)
    last_scan: Floats = stored(lambda: np.array([NO_STRAIN, 0.0]), floats(2))  # its peak strain, and the edges broken

    def in_world(self) -> ClothStorage:
        if self.storage is None:
            raise ValueError("this Tearing covers nothing: add it to an entity first")
        return self.storage

    def cloths(self) -> Sequence[ClothState]:
        """Those that it covers, in order of rows."""
        return self.in_world().cloths if self.cloth is None else [self.cloth]

    def scope(self) -> tuple[slice, slice]:
        """The particle rows and the edge rows that it covers."""
        if self.cloth is not None:
            return self.cloth.rows, self.cloth.edge_rows
        return slice(0, len(self.in_world().particles)), slice(0, len(self.in_world().edges))


@dataclass(eq=False)
class Tearing(Bound, Watched):
    """Breaks edges whose strain is strictly above `threshold`: at once, or after the work of its `toughness`.

    On a cloth's entity it covers that cloth. On an entity with no cloth it covers the whole world,
    and its indices are rows of the stores.
    """

    threshold: float | Floats = 0.5  # or (warp, weft), or one for each edge; infinity never breaks
    max_breaks_per_step: int | None = None  # None or negative: no limit; 0: only measure
    particles: Any = None  # indices or a mask: scan only the edges with an end among them
    on_tear: Callable[[int, int], object] | None = None
    automatic: bool = True  # if False, only `scan` and `break_edge` act
    _: KW_ONLY  # a subclass's own fields may already follow by position
    toughness: float | tuple[float, float] | None = None  # J/m of new tear, or (warp, weft); on a rope, J for a break
    timing: str = "continuous"  # edges fail in any cycle; or "frame", to judge only where each frame ends
    field_checks: ClassVar = {
        "threshold": _threshold,
        "max_breaks_per_step": checks.optional(checks.integer),
        "particles": checks.optional(_particles),
        "on_tear": checks.optional(checks.function),
        "automatic": checks.flag,
        "toughness": checks.optional(one_or_two(checks.positive)),
        "timing": _timing,
    }
    run_state = StateOf(TearingState)
    scene_forms: ClassVar = {"preset": ("preset", 1), "file": ("from_file", 1)}

    @classmethod
    def preset(cls, name: str, **changes: Any) -> Self:
        """The threshold and toughness that go with `Fabric.preset(name)`, with any fields changed."""
        return cls(**look_up(name, TEARINGS) | changes)

    @classmethod
    def from_file(cls, path: str | os.PathLike[str], **changes: Any) -> Self:
        """From the table `[tearing]` of a TOML file, as `ec.lab.fit` writes it, with any fields changed."""
        return fabric_file.make_from(path, "tearing", cls, cls.field_checks, changes)

    def __setattr__(self, name: str, value: Any) -> None:
        if self.run_state.storage is not None and name in ("threshold", "particles"):
            checked: Any = self.field_checks[name](name, value)
            _check_fit(self.run_state.cloths(), **{name: checked})
        if name in _RULE:
            rule: dict[str, Any] = {key: getattr(self, key) for key in _RULE}
            rule[name] = self.field_checks[name](name, value)
            _check_rule(**rule)
        super().__setattr__(name, value)

    @property
    def broken_total(self) -> int:
        """The edges that it has broken."""
        return self.run_state.broken_total

    @property
    def broken_last_step(self) -> int:
        """The edges that its last scan broke."""
        return int(self.run_state.last_scan[1])

    @property
    def peak_strain_last_step(self) -> float:
        """The highest strain of an undamaged edge in the last frame's cycles or scan. -1 if there was none."""
        return float(self.run_state.last_scan[0])

    def scan(self) -> int:
        """Break what has failed or is over the threshold now, and return how many edges that was."""
        storage, (rows, edge_rows) = self.run_state.in_world(), self.run_state.scope()
        _check_fit(self.run_state.cloths(), self.threshold)
        threshold = thresholds_of(self)
        covered, d = covered_edges(storage, rows, edge_rows, self.particles), storage.d
        storage.update_lengths(edge_rows)
        self.run_state.last_scan[:] = (peak := storage.peak_strain(edge_rows, covered)), 0
        if is_continuous(self) and storage.phase is Phase.JUDGING:
            self.run_state.last_scan[0] = max(peak, peak_in_cycles(storage.e, edge_rows.start, edge_rows.stop, covered))
        limit, damage = self.max_breaks_per_step, d.damage[edge_rows]
        is_quiet = peak <= lowest_threshold(self, edge_rows)
        if limit == 0 or (is_quiet and not damage.any(where=covered[edge_rows])):
            return 0
        strains = storage.judged_strains(edge_rows)
        # Under a toughness, this one's or another's, an edge that is over the threshold has its work still to do.
        softens = (
            (d.toughness[edge_rows] > 0) & (d.threshold[edge_rows] <= threshold) & (storage.phase is Phase.JUDGING)
        )
        goes = np.isfinite(strains) & (strains > threshold) & ~softens & (self.toughness is None)
        if is_continuous(self):
            goes |= (damage == 1) & (threshold <= np.maximum(d.threshold[edge_rows], d.failed_strain[edge_rows]))
        over = np.flatnonzero(covered[edge_rows] & goes)
        if limit is not None and limit > 0:
            over = over[np.argsort(-strains[over], kind="stable")[:limit]]
        self.run_state.last_scan[1] = len(over)
        self._break(over + edge_rows.start)
        return len(over)

    def break_edge(self, i: int, j: int) -> bool:
        """Cut the edge between two particles, strained or not. False if no live edge joins them."""
        e, (rows, edge_rows) = self.run_state.in_world().e, self.run_state.scope()
        ends = [checks.integer("i", i), checks.integer("j", j)]
        first, second = np.sort(checks.indices("break_edge", ends, rows.stop - rows.start)) + rows.start
        lower, upper = edge_rows.start + np.searchsorted(e.i[edge_rows], np.array([first, first + 1], e.i.dtype))
        found = lower + np.flatnonzero((e.j[lower:upper] == second) & self.run_state.in_world().tearable()[lower:upper])
        self._break(found)
        return bool(len(found))

    def _break(self, edge_rows: Ints) -> None:
        storage = self.run_state.in_world()
        storage.retire(edge_rows)
        self.run_state.broken_total += len(edge_rows)
        if (on_tear := self.on_tear) is not None:
            ends = np.stack([storage.e.i[edge_rows], storage.e.j[edge_rows]], axis=1) - self.run_state.scope()[0].start
            for i, j in ends.tolist():
                on_tear(i, j)

    def needs_checking(self) -> bool:
        return not isinstance(self.threshold, float) or self.particles is not None or self.toughness is not None

    def check_values(self) -> None:
        """An array can be changed in place, and the stores can change size under a world-wide Tearing."""
        if not isinstance(self.threshold, float):
            _threshold("threshold", self.threshold)
        storage, cloths = self.run_state.in_world(), self.run_state.cloths()
        _check_fit(cloths, self.threshold, self.particles)
        for cloth in () if self.toughness is None else cloths:
            if cloth.material is None or cloth.tears_in_cycles:
                continue
            if covered_edges(storage, *self.run_state.scope(), self.particles)[cloth.edge_rows].any():
                material = type(cloth.material).__name__
                raise ValueError(f"toughness needs edges that fail within a frame, and {material}'s do not")

    def check_fit(self, cloth: ClothState | None) -> None:
        if cloth is not None:
            if cloth.shape.is_solid:
                raise ValueError("a solid cannot tear, so it takes no Tearing")
            _check_fit([cloth], self.threshold, self.particles)


def announce_retired(storage: ClothStorage, events: Events) -> bool:
    """Switch off the stencils at both ends of each retired edge, and send its event. Returns whether any was heard."""
    queue, heard = storage.retired, False
    while queue:
        batch = queue.popleft()
        ends = batch.cloth.shape.edges[batch.edge_ids]
        if (curvature := batch.cloth.companion(Curvature)) is not None:
            curvature.active[ends] = False
        if not events.wanted(EdgeTorn):
            continue
        for done, ((i, j), strain) in enumerate(zip(ends.tolist(), batch.strains.tolist(), strict=True), start=1):
            try:
                events.emit(EdgeTorn(batch.entity, i, j, batch.frame, strain))
                heard = True
            except BaseException:  # the events that are still owed must not go with a handler's error
                queue.appendleft(batch._replace(edge_ids=batch.edge_ids[done:], strains=batch.strains[done:]))
                raise
    return heard


def is_continuous(tearing: Tearing) -> bool:
    """Whether its edges fail within the cycles, where their material lets them."""
    if type(tearing).scan is not Tearing.scan and tearing.toughness is None:  # it has a rule of its own
        return False
    return _frame_rule(tearing.max_breaks_per_step, tearing.automatic, tearing.timing) is None


def _frame_rule(max_breaks_per_step: int | None, automatic: bool, timing: str) -> str | None:
    """The setting that has it judge once a frame, if any."""
    if max_breaks_per_step is not None and max_breaks_per_step >= 0:
        return f"max_breaks_per_step={max_breaks_per_step}"
    return 'timing="frame"' if timing == "frame" else None if automatic else "automatic=False"


def _check_rule(max_breaks_per_step: int | None, automatic: bool, timing: str, toughness: object) -> None:
    if toughness is not None and (setting := _frame_rule(max_breaks_per_step, automatic, timing)):
        raise ValueError(f"toughness needs edges that fail within a frame, and with {setting} they do not")


def lowest_threshold(tearing: Tearing, edge_rows: slice) -> float:
    if isinstance(threshold := thresholds_of(tearing), float):
        return threshold
    start = tearing.run_state.scope()[1].start
    return float(threshold[edge_rows.start - start : edge_rows.stop - start].min(initial=math.inf))


def thresholds_of(tearing: Tearing) -> float | Floats:
    """One, or one for each edge that it covers."""
    threshold, edge_rows = tearing.threshold, tearing.run_state.scope()[1]
    if isinstance(threshold, float) or len(threshold) == edge_rows.stop - edge_rows.start:
        return threshold
    return _by_yarn(tearing, *threshold)


def toughnesses_of(tearing: Tearing) -> float | Floats:
    """Likewise; 0 for none."""
    return _by_yarn(tearing, *tearing.toughness) if isinstance(tearing.toughness, tuple) else tearing.toughness or 0.0


def _by_yarn(tearing: Tearing, warp: float, weft: float) -> Floats:
    """A cloth that is not woven takes the mean, as it does of its stiffness."""
    parts = [np.zeros(0)]
    for cloth in tearing.run_state.cloths():
        is_warp = cloth.is_warp()
        parts.append(np.full(len(cloth.live), (warp + weft) / 2) if is_warp is None else np.where(is_warp, warp, weft))
    return np.concatenate(parts)


def _check_fit(cloths: Sequence[ClothState], threshold: float | Floats = 0.0, particles: Any = None) -> None:
    if not isinstance(threshold, float):
        edges, can_be_pair = sum(len(own.shape.edges) for own in cloths), any(own.shape.has_faces for own in cloths)
        if len(threshold) not in (edges, 2 if can_be_pair else edges):
            raise ValueError(f"threshold has {len(threshold)} values, but this Tearing covers {edges} edges")
    if particles is not None:
        checks.selection("particles", particles, sum(len(cloth.shape.points) for cloth in cloths))


def covered_edges(
    storage: ClothStorage, rows: slice, edge_rows: slice, particles: Any, live_only: bool = True, solids: bool = False
) -> Bools:
    """A mask over the edge store that is right within `edge_rows`: live, and with an end among `particles`.

    Those of `solids` are left out unless they are asked for.
    """
    e, live = storage.e, storage.e.live if solids else storage.tearable()
    if particles is None:
        return live
    chosen = np.zeros(rows.stop, bool)
    chosen[rows.start + checks.selection("particles", particles, rows.stop - rows.start)] = True
    covered = np.zeros(len(e.live), bool)
    covered[edge_rows] = (live[edge_rows] | (not live_only)) & (chosen[e.i[edge_rows]] | chosen[e.j[edge_rows]])
    return covered
