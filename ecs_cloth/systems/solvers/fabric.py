"""Relaxing a cloth of `Fabric`: how many cycles it needs, and whether they were enough."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from ...checks import Floats, Ints
from ...components.cloth import Cloth
from ...components.fabric import Fabric
from ...geometry.grid import GridShape
from ...geometry.shape import MeshShape, Shape
from ...kernels import cycles, relay
from ...kernels.elastic import QUIETING, Motion
from ...kernels.lane_types import WIDTH
from ...kernels.memory import padded
from ...kernels.upkeep import Inputs
from ...kernels.workspace import Workspace
from .model import Limits, Model
from .rope import RopeModel
from .shell import ShellModel
from .storing import memory_shape
from .weave import WeaveModel

MAX_CYCLE_RATE = 1_200_000  # cycles in a simulated second: 20,000 in a frame of 1/60 s
MIN_CYCLE_RATE = 2_000.0  # keeps a second's free fall within 0.05%
STABLE = 3.4  # (frequency * dt)² of the fastest vibration; past 4, less the viscosities, a step blows up
LEAST_DAMPING = 0.005  # soaks up the noise that explicit steps feed into the fastest vibrations
USUAL_TOLERANCE = 0.002
CALM_TIME = 0.05  # s

# Some edges' slots and rest lengths, and the share of their strain that is false.
_Shares = tuple[Ints, Floats, Floats]
_NO_SHARES: _Shares = (np.zeros((2, 0), np.int64), np.zeros(0), np.zeros(0))


class FabricSolver:
    """Holds no state of the simulation: all of it can be worked out again from the cloth."""

    def __init__(self, cloth: Cloth) -> None:
        self.cloth = cloth
        self.model = model = _model_for(cloth._shape)
        size = model.slots + 2 * model.pitch if isinstance(model, WeaveModel) else model.slots
        position, velocity, steady, force = (padded(3, size) for _ in range(4))
        self._work = Workspace(
            Motion(position, velocity, steady, force, padded(size), padded(size, dtype=bool), model.slots),
            model.slots // model.pitch,
            model.columns,
            model.pitch,
            external=padded(3, model.slots),
            trend=padded(3, model.slots),
            bending=padded(3, model.slots),
            pins=np.zeros((2, 0), np.int64),
            pins_by_row=np.zeros(0, np.int64),
            pull=np.zeros((3, 0)),
            near=np.zeros((0, 0), bool),
            impulse=np.zeros((3, 0)),
            margin=cloth._shape.spacing / 2,
        )
        self.board, self._dashpots = relay.make_board(), np.zeros((0, 0))
        self._tuned_for: tuple[Any, ...] = ()
        self.false_strain = 0.0  # in the last substep

    def prepare(self, inputs: Inputs, changed: bool, tolerance: float) -> None:
        """Follow any change to the material and, if they have `changed`, to the pins, the masses or the edges."""
        fabric, refinement = self.cloth._material, self.cloth._refinement
        assert isinstance(fabric, Fabric)
        settings = (fabric.stretch, fabric.shear, fabric.bend, fabric.damping, tolerance, refinement)
        if changed or settings != self._tuned_for:
            self._inputs, self._tuned_for = inputs, ()
            self._tune(fabric, refinement * max(USUAL_TOLERANCE / tolerance, 1.0))
            self._tuned_for = settings

    def job(self, body: int, colliders: int) -> cycles.Job:
        cloth, work = self.cloth, self._work
        if len(work.near) != colliders:
            near = np.zeros((colliders, self.model.slots // WIDTH), bool)
            self._work = work._replace(near=near, impulse=np.zeros((3, work.rows * colliders)))
        if (known := cloth._dashpots) is not self._dashpots:  # a copy's are not aligned
            cloth._dashpots = self._dashpots = padded(*memory_shape(cloth._shape))
            self._dashpots[:] = math.nan if known is None else known
        return cycles.Job(self._tuning.elements, self._dashpots, self._work, self.board, self.pace, body)

    @property
    def is_softened(self) -> bool:
        """If so, its substeps must go through `watch`."""
        return bool(len(self._softened[1])) or self.cloth._refinement > 1 or self.bending_capped

    @property
    def is_stale(self) -> bool:
        return self._tuned_for[-1:] != (self.cloth._refinement,)

    def watch(self, attempt: Callable[[], None], duration: float, tolerance: float) -> None:
        """Call `attempt` to take a substep, and again with slivers followed more closely if they added strain."""
        cloth, state = self.cloth, (self._dashpots, self._work.external, self._work.trend)
        self.prepare(self._inputs, False, tolerance)
        while True:
            undo = [values.copy() for values in state] if self._can_refine else None
            attempt()
            self.false_strain = self._strain_of(self._softened)
            if undo is None or not self.false_strain > tolerance:
                break
            for values, saved in zip(state, undo, strict=True):
                values[:] = saved
            cloth._refinement, cloth._calm = cloth._refinement * 2, 0.0
            self.prepare(self._inputs, False, tolerance)
        if cloth._refinement > 1:  # a jolt should not make the rest of the run slow
            calm = self._strain_of(self._coarser) < tolerance * 0.75
            cloth._calm = (cloth._calm + duration) * calm
            if cloth._calm > CALM_TIME:
                cloth._refinement, cloth._calm = cloth._refinement / 2, 0.0

    def moved_since_run(self, duration: float) -> float:
        """How far later systems moved a free particle, in edge lengths."""
        cloth, motion = self.cloth, self._work.motion
        left = motion.position - motion.velocity * (QUIETING * duration / self.cycles_in(duration))
        moved = np.abs(cloth._stores.p.position[:, cloth._rows] - self._unpadded(left).reshape(3, -1))
        return float(moved[:, self._unpadded(motion.free).ravel()].max(initial=0.0)) / cloth._shape.spacing

    def cycles_in(self, duration: float) -> int:
        return cycles.cycles_in(self.pace.rate, duration)

    def effort(self, dt: float) -> tuple[float, str]:
        """Roughly the seconds that a frame takes, and why."""
        edges, count, spacing = len(self.cloth.all_edges), self.cycles_in(dt), self.cloth._shape.spacing
        cause = f"its {edges:,} edges of about {spacing:.2g} m need {count:,} cycles. Is it in metres?"
        return edges * count / self.model.edge_rate, f"{cause} A coarser, softer or heavier cloth needs fewer"

    def _unpadded(self, values: Any) -> Any:
        model = self.model
        return values[..., : model.slots].reshape(*values.shape[:-1], -1, model.pitch)[..., : model.columns]

    def _tune(self, fabric: Fabric, refinement: float) -> None:
        inputs, model, shape, work = self._inputs, self.model, self.cloth._shape, self._work
        inverse_mass = np.divide(1.0, inputs.mass, out=np.zeros(len(inputs.mass)), where=shape.keep)
        self._unpadded(work.motion.inverse_mass)[:] = inverse_mass.reshape(-1, model.columns)
        self._unpadded(work.motion.free)[:] = (shape.keep & ~inputs.pinned).reshape(-1, model.columns)
        slots = np.unique(model.slot_of(np.flatnonzero(inputs.pinned)) // WIDTH) * WIDTH
        row, column = np.divmod(slots, model.pitch)
        self._work = work._replace(
            pins=np.stack([row * model.columns + column, slots]),
            pins_by_row=np.searchsorted(row, np.arange(work.rows + 1)),
            pull=padded(3, WIDTH * len(slots)),
        )

        damping = max(fabric.damping, LEAST_DAMPING)
        stiffening = 1 + 2 * damping  # a dashpot is rigid at these speeds
        hard = STABLE * MAX_CYCLE_RATE**2 / (stiffening + 1)
        self._tuning = tuning = model.tune(fabric, inputs, work.motion, Limits(hard, refinement))
        rate = max(math.sqrt((tuning.stretching * stiffening + tuning.bending) / STABLE), MIN_CYCLE_RATE)
        self.pace = cycles.Pace(rate, tuning.bending, damping, model.longest_stride, model.bending_loss)
        self.bending_capped = tuning.bending_capped

        softness, softer = np.minimum(tuning.headroom, 1), np.minimum(tuning.headroom / 2, 1)
        self._softened = self._edges_with(1 - softness)
        self._coarser = self._edges_with(softness / softer - softness) if self.cloth._refinement > 1 else _NO_SHARES
        self._can_refine = len(self._softened[1]) > 0 and tuning.stretching < hard * (1 - 1e-9)
        self.false_strain = 0.0

    def _edges_with(self, share: Floats) -> _Shares:
        if not share.any():
            return _NO_SHARES
        inputs = self._inputs
        share = share * (inputs.live & (inputs.rest_length > 0))
        ids = np.flatnonzero(share)
        return (self.model.slot_of(self.cloth._shape.edges[ids].T).copy("C"), inputs.rest_length[ids], share[ids])

    def _strain_of(self, edges: _Shares) -> float:
        return cycles.worst_false_strain(self._work.motion, *edges) if len(edges[1]) else 0.0


def _model_for(shape: Shape) -> Model:
    if isinstance(shape, GridShape):
        return WeaveModel(shape)
    return ShellModel(shape) if isinstance(shape, MeshShape) else RopeModel(shape)
