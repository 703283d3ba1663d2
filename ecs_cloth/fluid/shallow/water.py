"""`ShallowWater`: its settings, and its grid."""

import math
from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from ecs_cloth import HeightfieldCollider, Style
from ecs_cloth.ext import BoundState, Drawing, StateOf, checks, floats, register_newcomer, stored
from ecs_cloth.ext.checks import Floats, Ints, read_only

from ..components import NeedsPlugin
from ..erodible import Erodible
from ..fluid import Fluid
from ..foam import Foam
from ..solutes import Porous
from .flow import BORDER, DRY

MAX_CELLS = 2**24
DEPTH, LEVEL, VELOCITY, FLUX, PUSH, BED = 0, 1, 2, 4, 6, 8  # rows of `fields`; a vector takes two
HEAD, FIELDS = 9, 10  # of a hull's pressure, as a frame ends
SHORE = 0.02  # of a cell's side: shallower water is not drawn


def _pair(name: str, value: Any) -> Floats:
    return checks.array(name, value, (2,))


@dataclass(eq=False)
class ShallowState(BoundState):
    fields: Floats | None = stored(None, floats(FIELDS, None), None)  # flat, as in `Grid`
    shape: tuple[int, ...] = stored((), tuple)  # rows, columns
    begun: bool = stored(False, bool)
    means: dict[int, float] = stored(dict, dict)  # m, by entity: the level round each hull, of late
    inflow: float = stored(0.0, float)  # m³
    size: tuple[float, ...] = stored((), tuple)  # m, of the ground that it was laid on
    triangles: Ints | None = None
    untouched: tuple[str, Floats] | None = None  # before it has begun: what it was filled from, and its depths then

    @property
    def ground(self) -> HeightfieldCollider:
        if (ground := self.companion(HeightfieldCollider)) is None:
            raise ValueError("ShallowWater has no bed: put it on an entity with a HeightfieldCollider")
        return ground

    @property
    def sides(self) -> Floats:
        """(2,) m, of a cell."""
        return np.asarray(self.ground.size / self.shape[::-1])

    def bordered(self, field: int) -> Floats:
        assert self.fields is not None
        rows, columns = (count + 2 * BORDER for count in self.shape)
        return np.asarray(self.fields[field, : rows * columns].reshape(rows, columns))

    def cells(self, field: int) -> Floats:
        return self.bordered(field)[BORDER:-BORDER, BORDER:-BORDER]

    def can_refill(self) -> bool:
        """Whether it has only been looked at."""
        return self.untouched is not None and np.array_equal(self.untouched[1], self.cells(DEPTH))

    def centers(self) -> Floats:
        return np.asarray((np.indices(self.shape)[::-1].transpose(1, 2, 0) + 0.5) * self.sides + self.ground.origin[:2])

    def bare_bed(self) -> Floats:
        """(rows, columns) m"""
        centers = self.centers().reshape(-1, 2)
        distances, normals = self.ground.distance(np.c_[centers, np.zeros(len(centers))])
        return np.asarray(-distances / normals[:, 2]).reshape(self.shape)


@dataclass(eq=False)
class ShallowWater(NeedsPlugin):
    """Water that is far wider than it is deep, over the heightfield on its entity. It starts still, up to `level`.

    With `lower` and `upper`, only that part of the plan is filled. A `current` enters and leaves by the edges that it
    crosses, which also let waves out; the others are walls.
    """

    level: float  # m
    spacing: float | None = None  # m, of its cells; by default the heightfield's
    _: KW_ONLY
    lower: Any = None  # (2,) m
    upper: Any = None
    current: Any = None  # (2,) m/s
    roughness: float = 0.02  # Manning's n of the bed, in s/m^(1/3)
    density: float = 1000.0  # kg/m³
    color: Any = None  # its entity's `Style` is the ground's
    clarity: float | None = None  # m, as a `Style`'s; by default its depth at first
    field_checks: ClassVar = {
        "level": checks.number,
        "spacing": checks.optional(checks.positive),
        **dict.fromkeys(("lower", "upper", "current"), checks.optional(_pair)),
        "roughness": checks.non_negative,
        "density": checks.positive,
        **{name: Style.field_checks[name] for name in ("color", "clarity")},
    }
    run_state = StateOf(ShallowState)

    def __post_init__(self) -> None:
        if (self.lower is None) != (self.upper is None) or not (self.lower is None or (self.lower < self.upper).all()):
            raise ValueError(
                f"lower and upper must be corners of a part of the plan, not {self.lower} and {self.upper}"
            )

    def __setattr__(self, name: str, value: Any) -> None:
        sets_edges = name == "level" and getattr(self, "current", None) is not None
        is_fixed = self.run_state.fields is not None and not self.run_state.can_refill()
        if is_fixed and name in ("level", "spacing", "lower", "upper") and not sets_edges:
            raise ValueError(f"{name} says how it was filled, and cannot change; write to depths instead")
        super().__setattr__(name, value)

    @property
    def centers(self) -> Floats:
        """(rows, columns, 2) m: the x and y of each cell. Rows run along y."""
        return read_only(self._filled().centers())

    @property
    def depths(self) -> Floats:
        """(rows, columns) m, writable. Under a hull it is the water that is left there."""
        return self._filled().cells(DEPTH)

    @depths.setter
    def depths(self, values: ArrayLike) -> None:
        checks.non_negative("depths", (given := checks.broadcast("depths", values, self.depths.shape)).min())
        self.depths[...] = given

    @property
    def levels(self) -> Floats:
        """(rows, columns) m: its surface; the bed where it is dry; and under a hull, the head of its pressure."""
        state = self._filled()
        return read_only(state.cells(BED) + self.depths + state.cells(HEAD))

    @property
    def velocities(self) -> Floats:
        """(rows, columns, 2) m/s: the mean over its depth."""
        u, v = (self._filled().bordered(VELOCITY + axis) for axis in range(2))
        own, before = slice(BORDER, -BORDER), slice(BORDER - 1, -BORDER - 1)
        return read_only(np.stack([u[own, own] + u[own, before], v[own, own] + v[before, own]], axis=2) / 2)

    @property
    def volume(self) -> float:
        """In m³."""
        return float(self.depths.sum() * self.run_state.sides.prod())

    def drawing(self) -> Drawing | None:
        """Its surface, which runs on under the shore, and its sides."""
        from matplotlib.colors import to_rgb
        from scipy.ndimage import maximum_filter

        if (state := self.run_state).companion(HeightfieldCollider) is None:
            return None
        levels, side, plan = self.levels, state.sides.min(), state.centers()
        is_wet = levels - state.cells(BED) > SHORE * side
        beside = maximum_filter(np.where(is_wet, levels, -np.inf), 3)
        bed = state.bare_bed()
        heights = np.where(is_wet, levels, np.where(beside > -np.inf, np.minimum(beside, levels), bed) - SHORE * side)
        plan[:, [0, -1], 0] += is_wet[:, [0, -1]] * (-state.sides[0] / 2, state.sides[0] / 2)
        plan[[0, -1], :, 1] += is_wet[[0, -1]] * [[-state.sides[1] / 2], [state.sides[1] / 2]]
        nodes = np.pad(np.dstack([plan, np.minimum(bed, heights)]), ((1, 1), (1, 1), (0, 0)), "edge")
        nodes[1:-1, 1:-1, 2] = heights
        if state.triangles is None:
            ids = np.arange(nodes.size // 3).reshape(nodes.shape[:2])
            a, b, c, d = ids[:-1, :-1], ids[:-1, 1:], ids[1:, 1:], ids[1:, :-1]
            state.triangles = read_only(np.stack([a, b, c, a, c, d], axis=2).reshape(-1, 3))
        clarity = self.clarity or max(self.level - bed.min(), side)
        values = {"nodes": nodes.reshape(-1, 3), "clarity": np.array(clarity)}
        if self.color is not None:
            values["color"] = np.array(to_rgb(self.color))
        return Drawing("mesh", values, state.triangles)

    def check_values(self) -> None:
        super().check_values()
        checks.non_negative("depths", checks.array("depths", self.depths).min())
        state = self.run_state
        if state.size != tuple(state.ground.size.tolist()):
            raise ValueError(f"its ShallowWater was laid on ground of size {state.size}; make a new one for another")
        if state.storage is not None and not state.storage.components(Fluid):
            for kind in filter(state.companion, (Foam, Porous, Erodible)):
                raise ValueError(f"{kind.__name__} is for a Fluid, and does nothing to ShallowWater")
        if self.current is not None:
            checks.tame("current", self.current)

    def on_resume(self) -> None:
        state = self.run_state
        if state.fields is not None and (len(state.shape) != 2 or state.fields.shape[1] != _length(*state.shape)):
            raise ValueError("its fields are not those of its grid")

    def _filled(self) -> ShallowState:
        state = self.run_state
        ground = state.ground
        source = "" if state.begun else repr((self, hash(ground.heights.tobytes()), ground.size, ground.origin))
        if state.fields is None or (state.untouched and state.untouched[0] != source and state.can_refill()):
            counts = np.array(ground.heights.shape[::-1]) - 1.0 if self.spacing is None else ground.size / self.spacing
            if (counts := np.rint(counts).clip(2, 1e30)).prod() > MAX_CELLS:
                raise ValueError(f"spacing gives {counts.prod():,.0f} cells, over the limit of {MAX_CELLS:,}")
            state.shape = tuple(counts[::-1].astype(int).tolist())
            bed, plan = state.bare_bed(), state.centers()
            depths = (self.level - bed).clip(0)
            if self.lower is not None:
                depths *= ((plan > self.lower) & (plan < self.upper)).all(axis=2)
            state.fields = np.zeros((FIELDS, _length(*state.shape)))
            state.bordered(BED)[:], state.cells(DEPTH)[:] = np.pad(bed, BORDER, "edge"), depths
            state.size, state.triangles, state.untouched = tuple(ground.size.tolist()), None, (source, depths)
            if self.current is not None:
                wet = depths > DRY * state.sides.min()
                state.cells(VELOCITY)[:, :-1] = self.current[0] * (wet[:, 1:] & wet[:, :-1])
                state.cells(VELOCITY + 1)[:-1] = self.current[1] * (wet[1:] & wet[:-1])
        return state


def _length(rows: int, columns: int) -> int:
    """With a spare row, and room for the last lanes."""
    return 8 * math.ceil((rows + 2 * BORDER + 1) * (columns + 2 * BORDER) / 8 + 2) | 8


register_newcomer("shallow_water", ShallowWater)
