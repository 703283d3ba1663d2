"""The solver cache: every cloth's solver, kept in step with the cloth."""

import copy
import dataclasses
from typing import Any

import numpy as np

from ..components.cloth_state import ClothState
from ..components.storage import ClothStorage
from ..core.jobs import Job
from ..core.schedule import World, id_of
from ..kernels.arguments import ArgumentList, argument_list
from .base import Solver
from .change_detection import Inputs, Watch, inputs_of, next_changed

States = dict[int, tuple[str, dict[str, Any]]]  # by entity: a solver's id, and its state


@dataclasses.dataclass(eq=False)
class _Entry:
    solver: Solver
    inputs: Inputs
    settings: object = None  # that it last followed; None if it must follow again
    revision: int = -1  # of the storage, when it gave these
    jobs: tuple[Job, Job | None] | None = None


class SolverCache:
    """While nothing changes, that is found out by one call, however many cloths there are."""

    def __init__(self, storage: ClothStorage, waiting: States | None = None) -> None:
        self._storage, self._waiting = storage, waiting or {}  # for solvers that are not yet made
        self._entries: dict[ClothState, _Entry] = {}
        self._watches: ArgumentList[Watch] | None = None
        self._seen: object = None
        self.jobs: list[Job] = []  # in row order
        self.energies: list[Job] = []
        self._reviewed: list[_Entry] = []
        self.measuring: list[Solver] = []
        self.extra_strains: dict[int, float] = {}  # by entity, in the last frame

    def __getstate__(self) -> dict[str, Any]:
        return vars(SolverCache(self._storage, self.get_state()))

    def of(self, cloth: ClothState) -> Solver:
        return self._entries[cloth].solver

    def follow(self, world: World) -> bool:
        """Returns whether anything had changed."""
        storage = self._storage
        storage.refresh()
        if (seen := (storage.revision, world.tolerance, world.extra_strain)) != self._seen or storage.placed:
            self._seen = None
            self._match()
            watches = [Watch(entry.inputs, body) for body, entry in enumerate(self._entries.values())]
            self._watches = argument_list(watches) if watches else None
        body = -1
        while self._watches is not None:
            if (body := next_changed(self._watches, body + 1, storage.p, storage.e, storage.bodies)) < 0:
                break
            self._entries[storage.cloths[body]].settings = self._seen = None
        if self._seen is not None:
            return False
        storage.invert_masses()
        for cloth, entry in self._entries.items():
            self._renew(world, cloth, entry)
        pairs = [entry.jobs for entry in self._entries.values() if entry.jobs is not None]
        self.jobs, self.energies = [job for job, _ in pairs], [job for _, job in pairs if job is not None]
        self.energy_rows = np.flatnonzero([job is not None for _, job in pairs])
        self._reviewed = [entry for entry in self._entries.values() if entry.solver.needs_review]
        self.measuring = [e.solver for e in self._entries.values() if type(e.solver).measure is not Solver.measure]
        self._seen, self._max_dts = seen, [job.max_dt for job in self.jobs]
        return True

    def review(self, world: World) -> None:
        self.extra_strains = {}
        for entry in self._reviewed:
            if entry.solver.review(world):
                entry.settings = self._seen = None
            if entry.solver.extra_strain:
                self.extra_strains[entry.solver.cloth.run_state.entity] = entry.solver.extra_strain
        if self._reviewed and (max_dts := [job.max_dt for job in self.jobs]) != self._max_dts:
            self.jobs, self._max_dts = list(self.jobs), max_dts  # a new list says that something has changed

    def get_state(self) -> States:
        self._match(strict=False)
        return {
            cloth.entity: (id_of(e.solver), copy.deepcopy(e.solver.get_state())) for cloth, e in self._entries.items()
        }

    def set_state(self, states: States) -> None:
        """For the cloths that the storage has now."""
        self._waiting, self._seen = dict(states), None
        self._match(strict=False)

    def forget(self) -> None:
        """Make the solvers afresh: a frame that stopped part way may have left their working memory in any state."""
        self._waiting, self._entries, self._seen = self.get_state(), {}, None

    def _match(self, strict: bool = True) -> None:
        """Give each cloth a solver of its material's class."""
        entries = {}
        for cloth in self._storage.cloths:
            if (kind := getattr(cloth.material, "solver_class", None)) is None:
                if strict:
                    cloth.owner.check_values()
                continue
            if (entry := self._entries.get(cloth)) is None or type(entry.solver) is not kind:
                entry, self._seen = _Entry(kind(cloth.owner), Inputs._make(c.copy() for c in inputs_of(cloth))), None
            name, state = self._waiting.pop(cloth.entity, ("", {}))
            if name == id_of(entry.solver):
                entry.solver.set_state(copy.deepcopy(state))
                entry.settings = None
            if cloth in self._storage.placed:
                entry.solver.reset()
                entry.revision = -1
            entries[cloth] = entry
        self._entries, self._waiting = entries, {}
        self._storage.placed.clear()

    def _renew(self, world: World, cloth: ClothState, entry: _Entry) -> None:
        material = cloth.material
        fields = {
            k: v.tobytes() if isinstance(v, np.ndarray) else v for k, v in vars(material).items() if k != "run_state"
        }
        settings = id(material), fields, world.tolerance, world.extra_strain
        try:
            same = settings == entry.settings
        except ValueError:  # an array within a field has been replaced
            same = False
        if not same:
            entry.settings, entry.revision = None, -1
            cloth.check_columns()
            entry.solver.follow(world)
        if entry.revision != self._storage.revision:
            entry.jobs = entry.solver.job(world), entry.solver.energy(world)
        entry.settings, entry.revision = settings, self._storage.revision
