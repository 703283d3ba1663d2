"""What a material's solver must do."""

from collections.abc import Callable, Sequence
from typing import Any, ClassVar, TypeVar

from ..checks import Floats
from ..components.cloth import Cloth
from ..components.materials import Material
from ..core.jobs import Job
from ..core.schedule import World
from ..errors import AccuracyWarning, warn


class Solver:
    """Steps one `cloth`. A world makes one for each, of the class that `solves` its material, and `Relax` runs it.

    A checkpoint knows it by its class's name, unless the class sets a `checkpoint_id`.
    """

    # Whether its kernel passes each edge to `ext.judge` in each cycle. If not, the cloth tears once a frame.
    judges_edges: ClassVar[bool] = False

    def __init__(self, cloth: Cloth) -> None:
        self.cloth, self._warned = cloth, False

    @property
    def material(self) -> Any:
        """The cloth's, as it is now."""
        return self.cloth.run_state.material

    def follow(self, world: World) -> None:
        """Catch up with the material, and the cloth's masses, pins, rest lengths and retired edges.

        It is called before the first `job`, and then whenever one of them or the world's `tolerance` or
        `extra_strain` has changed.
        """

    def job(self, world: World) -> Job:
        """What adds the cloth's own forces in each cycle. Its `max_dt` is the stable step.

        It is asked after `follow`, and again whenever the cloth's arrays may have moved.
        """
        raise NotImplementedError(f"{type(self).__name__} must define job(self, world)")

    def energy(self, world: World) -> Job | None:
        """A job whose kernel returns the elastic energy in J, for the history; or None. Asked with `job`."""
        return None

    def measure(self, world: World) -> float | None:
        """As a frame ends: `world.record` more of the cloth's history. It may return the energy, in place of a job."""
        return None

    def fuse(self, world: World, jobs: Sequence[Job]) -> Job | None:
        """As `CompiledSystem.fuse`, for an island that has this cloth alone."""
        return None

    needs_review = False  # whether `review` is to be called after this frame's substeps
    extra_strain = 0.0  # of the world's, the most that it added in this frame; `review` sets it for the history

    def review(self, world: World) -> bool:
        """It may change its job's `max_dt`. Returns whether `follow` must be called again."""
        return False

    def reset(self) -> None:
        """Forget the motion so far: the cloth has been put somewhere else."""

    def get_state(self) -> dict[str, Any]:
        """What snapshots and checkpoints keep of it, by names that will not change. It is copied.

        It may be asked before `follow`, so make the state in `__init__`.
        """
        return {}

    def set_state(self, state: dict[str, Any]) -> None:
        """Take back what `get_state` gave. Raise `ValueError` if it does not fit."""
        for name in state:
            raise ValueError(f"it has no state called {name!r}")

    @staticmethod
    def tensions(cloth: Cloth) -> Floats | None:
        """(m,) N/m by edge id, for `cloth.tensions`; or None."""
        return None

    @staticmethod
    def face_stresses(cloth: Cloth) -> Floats | None:
        """(3, f) N/m along the warp, along the weft and in shear, for each of its shape's triangles; or None."""
        return None

    def warn(self, problem: str) -> None:
        """Give an `AccuracyWarning` that starts with the cloth's name, once."""
        if not self._warned:
            self._warned = True
            warn(f"{self.cloth.run_state.label} {problem}", AccuracyWarning)


_Solver = TypeVar("_Solver", bound=type[Solver])


def solves(material: type[Material]) -> Callable[[_Solver], _Solver]:
    """Register a `Solver` as that of a `Material` and its subclasses."""
    if not isinstance(material, type) or not issubclass(material, Material):
        raise TypeError(f"a solver is for a subclass of Material, not for {material!r}")
    if vars(material).get("__slots__"):
        raise TypeError(f"{material.__name__} must not have slots: a change to one would go unseen")

    def register(solver: _Solver) -> _Solver:
        if not isinstance(solver, type) or not issubclass(solver, Solver):
            raise TypeError(f"@solves goes on a subclass of Solver, not on {solver!r}")
        material.solver_class = solver
        return solver

    return register
