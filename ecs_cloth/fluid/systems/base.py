"""What water's systems share."""

import contextlib
import math
from collections.abc import Iterator
from typing import Any, ClassVar

import numpy as np

from ecs_cloth import Collider, System, World
from ecs_cloth.ext import checks, state_of
from ecs_cloth.ext.simd import by_axis

from ..elastic.body import Elastic
from ..erodible import Erodible
from ..fluid import Fluid
from ..kernels.cells import first_wild_row
from ..kernels.cloth_walls import BEARING
from ..kernels.erosion import Soil
from ..sorting import Crowded
from ..step import WaterStep
from ..store import water_store
from ..strays import NO_BRINK

NO_BEARINGS = np.empty(0, BEARING)


class WaterSystem(System):
    """It concerns the fluids alone, so cloth takes no more substeps for it than it asks for."""

    requires: tuple[type, ...] = (Fluid,)
    requires_none_of: tuple[type, ...] = (Elastic,)
    field_checks: ClassVar[dict[str, checks.Check]] = {}  # its settings

    def __setattr__(self, name: str, value: Any) -> None:
        super().__setattr__(name, self.field_checks[name](name, value) if name in self.field_checks else value)

    def max_dt(self, world: World) -> float:
        return math.inf

    def get_state(self) -> Any:
        return {name: getattr(self, name) for name in self.field_checks}

    def set_state(self, state: Any) -> None:
        for name in state:
            if name in self.field_checks:
                setattr(self, name, state[name])
            elif type(self).get_state is WaterSystem.get_state:  # a subclass may keep more
                raise ValueError(f"{type(self).__name__} has no setting {name!r}")


class WaterFrame:
    """The water within one frame. `PaceWater` has it."""

    begins = weighed = warned = unconverged = (
        False  # `weighed`: whether the step's neighbours are those of the store's rows
    )
    left = steps = sweeps = torn = crushed_for = 0
    fastest_wall = 0.0, 0  # m/s, and its entity
    brink = NO_BRINK
    first_stride = 0.0  # m: the `stride` of all ranks, as the step began
    stride = travel = 0.0  # m: the most that water has moved in this substep, and in this step
    odometer = range = 0.0  # m: the most that it and cloth can have closed in; and may, before faces are listed again

    def __init__(self) -> None:
        self.step = WaterStep()
        self.soils: dict[Collider, tuple[Erodible, Soil]] = {}
        self.bearings: Any = NO_BEARINGS
        self.borne: Any = None  # the faces that those name
        self.on_cloth = np.zeros((3, 0))  # N s, by row of the cloths' particles
        self.on_colliders: dict[int, checks.Floats] = {}  # N s, by entity
        self.touches: Any = None  # working space
        self.near: checks.Ints = np.zeros(0, np.int64)  # the particles that have faces within reach


def frame_of(world: World) -> WaterFrame:
    if (frame := state_of(world).derived(_find_frame, world)) is None:
        raise ValueError("water's systems need PaceWater")
    return frame


def _find_frame(world: World) -> WaterFrame | None:
    return next((own for s in world.systems if isinstance(own := getattr(s, "water_frame", None), WaterFrame)), None)


def step_of(world: World) -> WaterStep | None:
    """The water's step, if one begins in this substep. It is ready from `FindNeighbours` until `Advect`."""
    now = frame_of(world)
    return now.step if now.begins and now.weighed else None


def check_rows(world: World) -> None:
    now = frame_of(world)
    if now.weighed and len(water_store(world)) != now.step.water.size:
        raise ValueError(
            'rows of the store "water" came or went during the substeps; do that at FRAME_START, or below TEAR'
        )


def check_water(world: World) -> None:
    store = water_store(world)
    for column, problem in (("position", "is at no finite or sensible position"), ("velocity", "has a wild velocity")):
        if (row := first_wild_row(by_axis(store, column), len(store))) >= 0:
            entity = int(store.owner[row])
            raise state_of(world).diverged(entity, f"particle {row - int((store.owner == entity).argmax())} {problem}")


@contextlib.contextmanager
def blaming_crowds(world: World) -> Iterator[None]:
    try:
        yield
    except Crowded as error:
        owner = water_store(world).owner[frame_of(world).step.rows[error.particle]]
        raise state_of(world).diverged(int(owner), str(error)) from None
