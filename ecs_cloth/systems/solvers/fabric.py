"""Relaxing a cloth of `Fabric`: how many cycles it needs, and whether they were enough."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np

from ...checks import Floats, Ints
from ...components.cloth import Cloth
from ...components.fabric import Fabric
from ...geometry.grid import GridShape
from ...geometry.shape import MeshShape, Shape
from ...kernels import cycles
from ...kernels.contact import Shapes
from ...kernels.elastic import Cycle, Motion
from ...kernels.lane_types import WIDTH
from ...kernels.memory import padded, padded_length
from ...kernels.rows import Substep
from ...kernels.upkeep import Inputs, inputs_changed
from .model import Limits, Model, inputs_of
from .rope import RopeModel
from .shell import ShellModel
from .weave import WeaveModel

MAX_CYCLE_RATE = 1_200_000  # cycles in a simulated second: 20,000 in a frame of 1/60 s
MIN_CYCLE_RATE = 2_000  # keeps a second's free fall within 0.05%
STABLE = 3.4  # (frequency * dt)² of the fastest vibration; past 4, less the viscosities, a step blows up
RELAXATION_TIME = 0.01  # s, of the dashpots
LEAST_DAMPING = 0.005  # soaks up the noise that explicit steps feed into the fastest vibrations
BENDING_TIME = 0.1  # s; bending's viscosity over its stiffness, at a damping of 1
USUAL_TOLERANCE = 0.002
CALM_TIME = 0.05  # s

# Some edges' slots and rest lengths, and the share of their strain that is false.
_Shares = tuple[Ints, Floats, Floats]


class Setting(NamedTuple):
    """All that a substep needs from outside the cloth."""

    body: Any  # a record of `kernels.rows.BODY`
    shapes: Shapes
    substep: Substep
    tolerance: float


class FabricSolver:
    """Holds no state of the simulation: all of it can be worked out again from the cloth."""

    _inputs: Inputs

    def __init__(self, cloth: Cloth) -> None:
        self._cloth = cloth
        self._model = model = _model_for(cloth._shape)
        size = model.slots + 2 * model.pitch if isinstance(model, WeaveModel) else model.slots
        position, velocity, steady, force = (padded(3, size) for _ in range(4))
        motion = Motion(position, velocity, steady, force, padded(size), padded(size, dtype=bool), model.slots)
        self._work = cycles.Workspace(
            motion,
            model.columns,
            model.pitch,
            external=padded(3, model.slots),
            trend=padded(3, model.slots),
            bending=padded(3, model.slots),
            pins=np.zeros((2, 0), np.int64),
            pull=np.zeros((3, 0)),
            near=np.zeros((0, 0), bool),
            impulse=np.zeros((3, 0)),
            margin=cloth._shape.spacing / 2,
        )
        self._own_dashpots = np.zeros((0, 0))
        self._tuned_for: tuple[Any, ...] = ()
        self.false_strain = 0.0  # in the last substep

    def prepare(self, body: Any, tolerance: float) -> None:
        """Follow any change to the material, the pins, the masses or the edges."""
        cloth, fabric = self._cloth, self._cloth._material
        assert isinstance(fabric, Fabric)
        p, e = cloth._stores.p, cloth._stores.e
        settings = (fabric.stretch, fabric.shear, fabric.bend, fabric.damping, tolerance, cloth._refinement)
        if settings == self._tuned_for and not inputs_changed(self._inputs, p, e, body):
            return
        self._tuned_for = ()
        cloth._check_columns()
        self._inputs = inputs_of(cloth)
        self._tune(fabric, cloth._refinement * max(USUAL_TOLERANCE / tolerance, 1.0))
        self._tuned_for = settings

    def run(self, setting: Setting) -> None:
        """Solve into this solver's own memory, so that several can run at once. `finish` must follow."""
        cloth, work, p = self._cloth, self._work, self._cloth._stores.p
        if work.impulse.shape[1] != (colliders := len(setting.shapes.is_plane)):
            near = np.zeros((colliders, self._model.slots // WIDTH), bool)
            self._work = work._replace(near=near, impulse=np.zeros((3, colliders)))
        dashpots = self._dashpots()
        while True:
            undo = (dashpots.copy(), work.external.copy(), work.trend.copy()) if self._can_refine else None
            plan = self._plan(setting.substep.dt, setting.body["drag"])
            cycles.load_motion(self._work, p, setting.body, setting.substep, plan.cycles)
            cycles.run_cycles(
                self._tuning.elements, dashpots, self._work, p, setting.body, setting.shapes, setting.substep, plan
            )
            self.false_strain = self._strain_of(self._softened)
            if undo is None or not self.false_strain > setting.tolerance:
                break
            dashpots[:], work.external[:], work.trend[:] = undo
            cloth._refinement, cloth._calm = cloth._refinement * 2, 0.0
            self.prepare(setting.body, setting.tolerance)
        if cloth._refinement > 1:  # a jolt should not make the rest of the run slow
            calm = self._strain_of(self._coarser) < setting.tolerance * 0.75
            cloth._calm = (cloth._calm + setting.substep.dt) * calm
            if cloth._calm > CALM_TIME:
                cloth._refinement, cloth._calm = cloth._refinement / 2, 0.0

    def finish(self, setting: Setting) -> None:
        cycles.unload_motion(self._work, self._cloth._stores.p, setting.body)
        if self._work.impulse.size:
            np.add(setting.shapes.impulse, self._work.impulse, out=setting.shapes.impulse)

    def energy(self, body: Any, tolerance: float) -> float:
        """In J, where the cloth is now."""
        self.prepare(body, tolerance)
        return cycles.elastic_energy(self._tuning.elements, self._dashpots(), self._work, self._cloth._stores.p, body)

    def moved_since_run(self) -> float:
        """How far later systems moved a free particle, in edge lengths."""
        cloth, motion = self._cloth, self._work.motion
        moved = np.abs(cloth._stores.p.position[:, cloth._rows] - self._unpadded(motion.position).reshape(3, -1))
        return float(moved[:, self._unpadded(motion.free).ravel()].max(initial=0.0)) / cloth._shape.spacing

    def cycles_in(self, dt: float) -> int:
        return math.ceil(dt * self._rate * (1 - 1e-9))

    def _dashpots(self) -> Floats:
        """Those from a file are used if they are laid out as here; otherwise they start at rest."""
        known, (rows, count) = self._cloth._dashpots, self._model.memory_shape
        if known is None or known is not self._own_dashpots:
            fits = known is not None and known.shape == (rows, padded_length(count))
            self._own_dashpots = self._cloth._dashpots = padded(rows, count)
            self._own_dashpots[:] = known if fits else math.nan
        return self._own_dashpots

    def _unpadded(self, values: Any) -> Any:
        model = self._model
        return values[..., : model.slots].reshape(*values.shape[:-1], -1, model.pitch)[..., : model.columns]

    def _tune(self, fabric: Fabric, refinement: float) -> None:
        inputs, model, shape = self._inputs, self._model, self._cloth._shape
        inverse_mass = np.divide(1.0, inputs.mass, out=np.zeros(len(inputs.mass)), where=shape.keep)
        free, pinned = shape.keep & ~inputs.pinned, np.flatnonzero(inputs.pinned)
        self._unpadded(self._work.motion.inverse_mass)[:] = inverse_mass.reshape(-1, model.columns)
        self._unpadded(self._work.motion.free)[:] = free.reshape(-1, model.columns)
        self._work = self._work._replace(
            pins=np.stack([pinned, model.slot_of(pinned)]), pull=np.zeros((3, len(pinned)))
        )

        self._damping = max(fabric.damping, LEAST_DAMPING)
        stiffening = 1 + 2 * self._damping  # a dashpot is rigid at these speeds
        hard = STABLE * MAX_CYCLE_RATE**2 / (stiffening + 1)
        self._tuning = tuning = model.tune(fabric, inputs, inverse_mass * free, Limits(hard, refinement))
        self._rate = max(math.sqrt((tuning.stretching * stiffening + tuning.bending) / STABLE), MIN_CYCLE_RATE)
        self.bending_capped = tuning.bending_capped

        softness, softer = np.minimum(tuning.headroom, 1), np.minimum(tuning.headroom / 2, 1)
        self._softened, self._coarser = (self._edges_with(1 - softness), self._edges_with(softness / softer - softness))
        self._can_refine = len(self._softened[1]) > 0 and tuning.stretching < hard * (1 - 1e-9)

    def _edges_with(self, share: Floats) -> _Shares:
        inputs = self._inputs
        share = share * (inputs.live & (inputs.rest_length > 0))
        ids = np.flatnonzero(share)
        return (self._model.slot_of(self._cloth._shape.edges[ids].T).copy("C"), inputs.rest_length[ids], share[ids])

    def _strain_of(self, edges: _Shares) -> float:
        return cycles.worst_false_strain(self._work.motion, *edges) if len(edges[1]) else 0.0

    def _plan(self, duration: float, drag: float) -> cycles.Plan:
        count = self.cycles_in(duration)
        dt, bending = duration / count, self._tuning.bending
        stride, retardation = 0, 0.0
        if bending:
            stride = min(max(int(0.3 / (math.sqrt(bending) * dt)), 1), self._model.longest_stride, count)
            # Explicit viscosity has a stability limit of its own; it gets what the step leaves over.
            loss = min(0.15 * stride, self._model.bending_loss)
            retardation = min(self._damping * BENDING_TIME, loss / (bending * dt * stride))
        cycle = Cycle(dt, math.exp(-drag * dt), 2 * self._damping, -math.expm1(-dt / RELAXATION_TIME))
        return cycles.Plan(count, stride, retardation, cycle)


def _model_for(shape: Shape) -> Model:
    if isinstance(shape, GridShape):
        return WeaveModel(shape)
    return ShellModel(shape) if isinstance(shape, MeshShape) else RopeModel(shape)
