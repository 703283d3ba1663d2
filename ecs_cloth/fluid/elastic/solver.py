"""The solver of `Elastic`."""

import math
from typing import Any

import numpy as np

from ecs_cloth import Cloth, World
from ecs_cloth.ext import Cycle, Job, StepLimit, arrays, checks, solves
from ecs_cloth.ext.simd import WIDTH, padded, padded_points, particles_of
from ecs_cloth.soft import Fields, SolidSolver

from . import forces, stepping
from .body import Elastic
from .bonds import MOST_NEIGHBOURS, Bonds, bonds_of, ties_of
from .stepping import LAST_DT, LAST_ROUGHNESS, ROUGHNESS, SHORTFALL, Settings, Step

# In the times that sound takes to cross a spacing. Rotations lag by a step, so with a longer one a load could flutter.
LONGEST, SHORTEST = 8.0, 0.125
LEAST_DAMPING = 0.08  # of that time; a load that lags, as a pressure does, would otherwise feed the slowest modes
SLOWEST = 1e-3  # s, so that even a very soft solid follows what touches it
TOLERANCE = 0.01
STRAY = 0.25  # spacings that the skin may yield, at most; and less, the tolerance on strain times the solid's thickness


@solves(Elastic)
class ParticleSolver(SolidSolver):
    checkpoint_id = "ecs_cloth.fluid.elastic"
    needs_review = True

    def __init__(self, cloth: Cloth) -> None:
        super().__init__(cloth)
        state = self.cloth.run_state
        self._bonds: Bonds = state.shape.derived(bonds_of, state.fluid.spacing)
        self._ties, count = state.shape.derived(ties_of, state.fluid.spacing), self._bonds.particles
        points = [*(padded_points(count) for _ in range(6)), np.zeros((len(self._ties.first) - 1, 4))]
        self._step = Step._make([padded(count), padded(count), *points, np.zeros(4)])
        self._rotation = padded(3, count), padded(3, count), padded(3, count)
        self._spans = padded(3, WIDTH * (MOST_NEIGHBOURS + 1))
        self._wanted = math.inf  # s: the step that its motion has lately allowed

    def follow(self, world: World) -> None:
        super().follow(world)
        count, step, own = self._bonds.particles, self._step, arrays(self.cloth)
        masses, free = own.mass[:count] + self._ties.matrix(count).T @ own.mass[count:], ~own.pinned[:count]
        if masses.min() <= 0:
            raise ValueError(f"{self.cloth.run_state.label}: its skin is too heavy for the particles that carry it")
        step.mass[:count], step.inverse_mass[:count] = masses, free / masses
        step.acceleration[:count] *= free[:, None]
        (bulk, shear), fluid = self.material.lame(), self.cloth.run_state.fluid
        crossing = fluid.spacing / math.sqrt((bulk + 2 * shear) / fluid.density)
        self._longest = min(LONGEST * crossing, SLOWEST)
        shortest = min(SHORTEST * crossing, self._longest / 2)
        shape = self.cloth.run_state.shape
        stray = min(world.tolerance * 6 * shape.volumes.sum() / shape.areas.sum(), STRAY * fluid.spacing)
        damping = max(self.material.damping, LEAST_DAMPING * crossing)
        self._settings = Settings(fluid.spacing, damping, TOLERANCE, float(stray), shortest)

    def job(self, world: World) -> Job:
        given = particles_of(world), self.cloth.rows.start, self._stiffness(), self._ties, self._step, self._settings
        self._job = Job(
            stepping.advance,
            given,
            (self.cloth.run_state.entity,),
            min(self._wanted, self._longest),
            self._shorten,
            work=10 * len(self._bonds.other),
            every_pass=False,
            explain=self._explain,
        )
        return self._job

    def review(self, world: World) -> bool:
        report = self._step.report
        if report[SHORTFALL]:
            residual = report[SHORTFALL] * self._settings.tolerance
            self.warn(f"has an elastic solve that stopped at a residual of {residual:.2g}; lower its damping")
        if report[ROUGHNESS] < 0.5:  # which goes as the square of the step
            self._wanted *= 1.3 if self._wanted < self._longest else math.inf
            self._job.max_dt = min(self._wanted, self._longest)
        report[[ROUGHNESS, SHORTFALL]] = 0.0
        self.cloth.run_state.note_motion()
        return False

    def survey(self, fields: Fields) -> float:
        count = self._bonds.particles
        self._step.position[:count, :3] = self.cloth.positions[:count]
        return forces.survey(self._stiffness(), self._ties, self._step.position, fields)

    def reset(self) -> None:
        self._step.acceleration[:] = self._step.dent[:] = self._step.report[:] = 0.0

    def get_state(self) -> dict[str, Any]:
        step = self._step
        arrays = {"acceleration": step.acceleration[: self._bonds.particles, :3], "dent": step.dent[:, :3]}
        return arrays | {"step": self._wanted, "last_step": float(step.report[LAST_DT])}

    def set_state(self, state: dict[str, Any]) -> None:
        if state.keys() != (own := self.get_state()).keys() or not state["step"] > 0:
            raise ValueError(f"it needs {', '.join(own)}, and a step above 0")
        self.reset()
        for name in ("acceleration", "dent"):
            own[name][...] = checks.array(name, state[name], own[name].shape)
        self._wanted, self._step.report[LAST_DT] = float(state["step"]), checks.number("last_step", state["last_step"])

    def _stiffness(self) -> forces.Stiffness:
        bulk, shear = self.material.lame()
        return forces.Stiffness(self._bonds, bulk, shear, self._rotation, self._spans)

    def _shorten(self, cycle: Cycle) -> bool:
        self._job.max_dt = self._wanted = max(
            0.8 * cycle.dt / math.sqrt(self._step.report[LAST_ROUGHNESS]), self._settings.shortest
        )
        return True

    def _explain(self) -> StepLimit:
        if self._wanted < self._longest:
            return StepLimit("the blows or the load on its elastic particles", "use a wider spacing")
        return StepLimit("the stiffness of its elastic particles", "use a wider spacing, or a lower young or poisson")
