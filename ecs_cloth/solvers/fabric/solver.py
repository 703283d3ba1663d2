"""The solver of `Fabric`: how many cycles a cloth needs, and whether they were enough."""

import functools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from ...checks import Floats
from ...collision.colliders import free_fall, no_poses
from ...collision.smooth import Smooth, push_out
from ...components.checked import check_form, floats
from ...components.cloth import Cloth
from ...components.fabric import Fabric, by_region
from ...components.tearing import Tearing, lowest_threshold
from ...core.jobs import Job, StepLimit
from ...core.schedule import World
from ...errors import AccuracyWarning, warn
from ...geometry.grid import GridShape
from ...geometry.shape import MeshShape
from ...kernels.arguments import packed
from ...kernels.memory import padded
from ...kernels.motion import integrate
from ..base import Solver, solves
from ..change_detection import Inputs, inputs_of
from . import stresses
from .cycle import Pace, Slivers, false_strain, relax_grid
from .explanation import explain
from .fused import by_row, run_grid
from .grid_stiffness import GridModel
from .laws import BENDING_TIME, SolverState
from .measured import CELLS, WEFT
from .mesh_stiffness import MeshModel
from .model import Limits, Model
from .moduli import moduli_of
from .rope_stiffness import RopeModel
from .softness import LEAST_USED, NEVER, Softness
from .steepness import CALM_TIME, Steepness

MAX_CYCLE_RATE = 1_200_000  # cycles in a simulated second: 20,000 in a frame of 1/60 s
MIN_CYCLE_RATE = 2_000.0  # keeps a second's free fall within 0.05%
STABLE = 3.4  # (frequency * dt)² of the fastest vibration; past 4, less the viscosities, a step blows up
LEAST_DAMPING = 0.005  # soaks up the noise that explicit steps feed into the fastest vibrations
USUAL_TOLERANCE = 0.002  # the world's default, for which the slivers' usual softness was chosen
OFF_AXIS = 1.4  # an isotropic triangle's strain over that of a side, when the pull runs between two sides
_NO_SLIVERS = Slivers(
    np.zeros((2, 0), np.int64), np.zeros(0), np.zeros(0), np.zeros(0, np.int64), np.zeros(0), math.inf
)


@functools.cache
def _no_colliders() -> Smooth:
    return Smooth(no_poses(), np.zeros(0, np.int64), np.zeros((0, 0), bool), np.zeros((3, 0)), np.zeros(0), 0.0)


@solves(Fabric)
class FabricSolver(Solver):
    checkpoint_id, judges_edges = "fabric", True

    def __init__(self, cloth: Cloth) -> None:
        super().__init__(cloth)
        shape = cloth.run_state.shape
        kind: Any = (
            GridModel if isinstance(shape, GridShape) else MeshModel if isinstance(shape, MeshShape) else RopeModel
        )
        self.model: Model = kind(shape)
        model, size = self.model, self.model.slots + 2 * self.model.pitch * (kind is GridModel)
        arrays: list[Any] = [*(padded(3, size) for _ in range(5)), padded(size), padded(size, dtype=bool)]
        self.state = packed(
            SolverState._make([*arrays, model.slots, model.slots // model.pitch, model.columns, model.pitch])
        )
        self._refinement = 1.0  # how closely slivers are followed
        self._calm = 0.0  # s for which less would have done
        self._tuned_for: tuple[Any, ...] = ()
        self._softened = self._coarser = _NO_SLIVERS
        self._told: set[str] = set()
        self._softness, self._allowed = Softness(model.workers), 0.0
        cloth.run_state.stretch_law = self._softness.as_run.settings
        self._steepness = Steepness()
        self._fused: Any = None  # the jobs that it stands for, and the one that does
        self.reset()

    def follow(self, world: World) -> None:
        self._tolerance, self._allowed = world.tolerance, world.extra_strain
        self.material.check_shape(self.cloth.run_state.shape)
        self._moduli = moduli_of(self.material, self.cloth.run_state.shape)
        if self._moduli.is_blurred:
            self._tell(
                "blurred",
                f"has a Curve with a corner too sharp for the {CELLS} even steps in which it is followed. "
                "Leave out points far beyond the strain that it will reach",
            )
        if self._allowed and self._moduli.needs_law:
            self._allowed = 0.0
            self._tell("unused", "is not softened: extra_strain does not act on a Curve, a grain or a grid's poisson")
        elif 0 < self._allowed < LEAST_USED:
            self._allowed = 0.0
            self._tell("unused", f"is not softened: an extra_strain under {LEAST_USED:g} is lost in rounding")
        if self.model.precision is not (dtype := np.float32 if self._allowed else np.float64):
            self.model.set_precision(dtype)
            self._tuned_for = ()
        self._tune()

    def job(self, world: World) -> Job:
        cloth = self.cloth.run_state
        self._place, self._fused = (cloth.stores.p, cloth.body()), None
        work = len(cloth.shape.edges) * self.model.edge_work
        workers = self.model.workers if isinstance(self.model, MeshModel) else 1  # a grid is shared only when fused
        self._job = Job(self.model.kernels[0], (), (cloth.entity,), work=work, workers=workers, every_pass=False)
        self._job.explain = self._explain
        self._energy = Job(self.model.kernels[1], (), (cloth.entity,))
        self._softness.limit(self._allowed, threshold := self._threshold(world))
        if 0 < threshold < 4 * self.extra_strain and self._allowed:
            self._tell(
                "early",
                f"was given a threshold of {threshold:g} while extra_strain had added {self.extra_strain:.2g}, and may "
                "tear early. Set the threshold before it is loaded, or set extra_strain to 0 and let it settle first",
            )
        self._fill_in()
        self._check_spacing()
        return self._job

    def energy(self, world: World) -> Job:
        return self._energy

    def fuse(self, world: World, jobs: Sequence[Job]) -> Job | None:
        if [job.kernel for job in jobs] not in ([integrate, relax_grid], [integrate, relax_grid, push_out]):
            return None
        if self._fused is None or self._fused[0] != list(jobs):
            smooth = jobs[2].arguments[2] if len(jobs) > 2 else _no_colliders()
            arguments = *jobs[0].arguments, smooth, *jobs[1].arguments[2:7], by_row(self.state, len(smooth.numbers))
            job = Job(run_grid, arguments, jobs[1].entities, resume=self._resume, workers=self.model.workers)
            self._fused = list(jobs), job
        fused: Job = self._fused[1]
        return fused

    def review(self, world: World) -> bool:
        self.extra_strain = 0.0
        if self._allowed:
            strain = world.peak_strain(self.cloth.run_state.entity)  # no kernel has seen where the last cycle ended
            self.extra_strain = self._softness.review(world.dt, strain)
            self._softness.begin(self._allowed, self._threshold(world), strain)
            self._job.max_dt = self._max_dt()
        if self._moduli.per_strain.any():
            self._steepness.review(world.dt)
            self._job.max_dt = self._max_dt()
        found = false_strain(self.state, self._softened) if len(self._softened.rest) else 0.0
        if found > self._tolerance or self._tuning.bending_capped:
            effect = (
                "bends too easily" if self._tuning.bending_capped else f"its strain is too high: by {found:.2g} so far"
            )
            if self._tuning.bending_capped or self._softened.limit == math.inf:
                self.warn(
                    f"is too stiff or too fine for the cap of {MAX_CYCLE_RATE:,} cycles a second. "
                    f"It was softened, and {effect}"
                )
        if self._refinement > 1:  # a jolt should not make the rest of the run slow
            self._calm = (self._calm + world.dt) * (false_strain(self.state, self._coarser) < self._tolerance * 0.75)
            if self._calm > CALM_TIME:
                self._refinement, self._calm = self._refinement / 2, 0.0
                return True
        return False

    def reset(self) -> None:
        self.model.dashpots[:] = math.nan

    def get_state(self) -> dict[str, Any]:
        dashpots = {
            f"{name}_dashpots": view[self.model.places.get(name, ...)]
            for name, view in self.model.named_dashpots().items()
        }
        own = {"refinement": self._refinement, "calm": self._calm}
        return own | self._softness.get_state() | self._steepness.get_state() | dashpots

    def set_state(self, state: dict[str, Any]) -> None:
        self._refinement, self._calm = float(state.pop("refinement")), float(state.pop("calm"))
        self._softness.set_state(state)
        self._steepness.set_state(state)
        self.reset()
        for name, view in self.model.named_dashpots().items() if state else ():
            check_form(f"{name}_dashpots", values := state.pop(f"{name}_dashpots", None), floats(*view.shape))
            view[self.model.places.get(name, ...)] = values
        super().set_state(state)

    tensions, face_stresses = staticmethod(stresses.tensions), staticmethod(stresses.face_stresses)

    def _fill_in(self) -> None:
        given = *self._place, self._tuning.elements, self.model.dashpots, self.state
        edges = self.cloth.run_state.damage()
        is_sound = edges.threshold.min() == math.inf and not (edges.damage > 0).any(where=self.cloth.live)
        law, whole = self._steepness.law, self._steepness.whole
        damage = self.model.follow_damage(self.cloth.run_state, self._tuning, self.state, is_sound, whole)
        self._softened, self._coarser = (own._replace(damage=edges.damage) for own in (self._softened, self._coarser))
        giving, as_run = (self._softness.giving, self._softness.as_run) if self._allowed else (None, None)
        self._job.arguments = *given, self._pace._replace(giving=giving, law=law), damage, self._softened
        self._energy.arguments, self._job.max_dt, self._job.resume = (
            (*given, as_run, whole),
            self._max_dt(),
            self._resume,
        )
        self.needs_review = bool(self._allowed or len(self._softened.rest)) or self._refinement > 1
        self.needs_review |= self._tuning.bending_capped or bool(self._moduli.per_strain.any())
        if not self._allowed:
            self._softness.remember(1.0, NEVER)

    def _max_dt(self) -> float:
        tuning, share = self._tuning, self._softness.stiffness
        stretching = share * tuning.stretching + (1 - share) * tuning.shearing
        if tuning.steepened is not None:
            stretching = tuning.steepened(self._steepness.ratios())
        stiffening = 1 + 2 * self._pace.damping  # a dashpot is rigid at these speeds
        return 1 / max(math.sqrt((stretching * stiffening + tuning.bending) / STABLE), MIN_CYCLE_RATE)

    def _explain(self) -> StepLimit:
        if self._job.max_dt >= 1 / MIN_CYCLE_RATE:
            return free_fall()
        tuning = self._tuning
        if tuning.steepened is not None:
            steeper = tuning.steepened(self._steepness.ratios()) / (tuning.stretching or 1.0)
            tuning = tuning._replace(stretching=steeper * tuning.stretching, usual=steeper * tuning.usual)
        return explain(self.cloth, tuning, self._softness)

    def _threshold(self, world: World) -> float:
        """The lowest strain at which an edge may fail; 0 while one is part way."""
        if not self._allowed:
            return math.inf
        cloth = self.cloth.run_state
        if self.cloth.damage.any(where=self.cloth.live):
            return 0.0
        tearings = (own for _, own in world.get_component(Tearing) if own.run_state.cloth in (None, cloth))
        lowest = [lowest_threshold(own, cloth.edge_rows) for own in tearings]
        return float(min([cloth.damage().threshold.min(), *lowest]))

    def _check_spacing(self) -> None:
        """An element that holds more at the threshold than it takes to tear it cannot soften, and just fails."""
        cloth, edges = self.cloth, self.cloth.run_state.damage()
        if "coarse" in self._told or not (tough := (edges.toughness > 0) & cloth.live).any():
            return
        tough &= edges.threshold <= 2 * edges.threshold[tough].min()  # a far stronger hem is not meant to tear
        moduli, is_warp = self._moduli, cloth.run_state.is_warp()
        strains = edges.threshold[tough] * (OFF_AXIS if cloth.run_state.shape.has_faces and is_warp is None else 1.0)
        held = moduli.energy(moduli.of_edges[tough], WEFT if is_warp is None else is_warp[tough] * 1, strains)
        held *= cloth.stiffness_scale[tough]
        excess = held * cloth.rest_lengths[tough] / edges.toughness[tough]
        if excess[worst := excess.argmax()] > 1:
            length = cloth.rest_lengths[tough][worst]
            self._tell(
                "coarse",
                f"is too coarse for a toughness of {edges.toughness[tough][worst]:g}, and will "
                f"take more work to tear. It needs a spacing under {length / excess[worst]:.3g} m, but has edges of "
                f"{length:.3g} m; or raise the toughness, or lower the threshold",
            )

    def _tell(self, topic: str, problem: str) -> None:
        """Warn once for each topic."""
        if topic not in self._told:
            self._told.add(topic)
            warn(f"{self.cloth.run_state.label} {problem}", AccuracyWarning)

    def _resume(self, _: object) -> bool:
        if (self._allowed and self._softness.answer()) or self._steepness.answer():
            self._job.max_dt = self._max_dt()
            return True
        # Softened slivers have added more strain than the tolerance, so follow them more closely from here on.
        self._refinement, self._calm = self._refinement * 2, 0.0
        self._tune()
        self._fill_in()
        return True

    def _tune(self) -> None:
        fabric, model, cloth, state = self.material, self.model, self.cloth.run_state, self.state
        inputs, keep = inputs_of(cloth), cloth.shape.keep
        settings = (self._moduli, by_region(fabric, "grain"), fabric.damping, self._tolerance, self._refinement)
        if self._tuned_for[:1] == (settings,) and all(map(np.array_equal, self._tuned_for[1], inputs)):
            return  # as after most restores
        self._tuned_for = ()
        inverse_mass = np.divide(1.0, inputs.mass, out=np.zeros(len(keep)), where=keep)
        model.unpadded(state.inverse_mass)[:] = inverse_mass.reshape(-1, model.columns)
        model.unpadded(state.free)[:] = (keep & ~inputs.pinned).reshape(-1, model.columns)

        damping = max(fabric.damping, LEAST_DAMPING)
        hard = STABLE * MAX_CYCLE_RATE**2 / (1 + 2 * damping + 1)
        refinement = self._refinement * max(USUAL_TOLERANCE / self._tolerance, 1.0)
        self._tuning = tuning = model.tune(fabric, self._moduli, inputs, state, Limits(hard, refinement))
        self._steepness.follow(self._moduli, tuning.regions, tuning.weave, model.workers)
        self._pace = Pace(
            tuning.bending, damping, damping * BENDING_TIME, model.longest_stride, model.bending_loss, None, None
        )

        softness, softer = np.minimum(tuning.headroom, 1), np.minimum(tuning.headroom / 2, 1)
        self._softened = self._edges_with(1 - softness, inputs)
        self._coarser = self._edges_with((softness / softer - softness) * (self._refinement > 1), inputs)
        if len(self._softened.rest) and tuning.stretching < hard * (1 - 1e-9):
            self._softened = self._softened._replace(limit=self._tolerance)
        self._tuned_for = settings, [column.copy() for column in inputs] if isinstance(model, MeshModel) else [None] * 5

    def _edges_with(self, share: Floats, inputs: Inputs) -> Slivers:
        if not share.any():
            return _NO_SLIVERS
        ids = np.flatnonzero(share := share * (inputs.live & (inputs.rest_length > 0)))
        slots = self.model.slot_of(self.cloth.all_edges[ids].T).astype(np.int64, order="C")
        return Slivers(slots, inputs.rest_length[ids], share[ids], ids, np.zeros(0), math.inf)
