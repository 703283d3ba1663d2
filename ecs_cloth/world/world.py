"""The world, and how it runs."""

import time
from collections.abc import Callable, Iterable
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from .. import checks
from ..checks import Floats
from ..core.esper_queries import STEPPING
from ..core.memento import Memento, freeze
from ..core.schedule import MAX_SUBSTEPS, System
from ..core.threads import available_threads
from .copying import copy_world
from .frame import check_inputs, run_frame
from .interrupts import Interrupts
from .measures import Measures
from .profile import Profile
from .snapshot import Snapshot

MOST_EXTRA_STRAIN = 0.5
DEFAULT_SYSTEMS: list[type[System]] = []  # `ecs_cloth.systems` lists them, as they are built on this module


class World(Measures):
    """Entities, the systems that run over them, and a clock. Units are SI, and z is up.

    `substeps=None` picks them each frame, so that the solver's error in strain stays under `tolerance`.
    `extra_strain` buys speed: cloth may be softened, but no edge by more than that much strain.
    `threads=None` uses every core; the result does not depend on it. `debug=True` also catches a system
    that moves particles after `Priority.TEAR` through a view that it kept.
    """

    def __init__(
        self,
        dt: float = 1 / 60,
        substeps: int | None = None,
        tolerance: float = 0.002,
        gravity: ArrayLike = (0, 0, -9.81),
        seed: int = 0,
        threads: int | None = None,
        debug: bool = False,
        extra_strain: float = 0.0,
    ) -> None:
        super().__init__()
        state = self._world_state
        state.dt, self.substeps, self.tolerance, self.threads = checks.positive("dt", dt), substeps, tolerance, threads
        self.gravity, state.rng = gravity, np.random.default_rng(checks.integer("seed", seed, least=0))
        self.extra_strain = extra_strain
        self.debug, self._interrupts = checks.flag("debug", debug), Interrupts()
        for system in DEFAULT_SYSTEMS:
            self.add_system(system())

    @property
    def dt(self) -> float:
        """A frame's length, in s."""
        return self._world_state.dt

    @dt.setter
    def dt(self, dt: float) -> None:
        self._world_state.between_frames("change dt")
        self._world_state.dt, self._world_state.epoch = checks.positive("dt", dt), (self.frame, self.time)

    @property
    def substeps(self) -> int | None:
        """The setting. A system's `max_dt` can ask for more."""
        return self._world_state.substeps

    @substeps.setter
    def substeps(self, substeps: int | None) -> None:
        if substeps is not None and checks.count("substeps", substeps) > MAX_SUBSTEPS:
            raise ValueError(f"substeps must be at most {MAX_SUBSTEPS:,}, not {substeps}")
        self._world_state.substeps = None if substeps is None else int(substeps)

    @property
    def tolerance(self) -> float:
        """The most strain that softening an element may add."""
        return self._world_state.tolerance

    @tolerance.setter
    def tolerance(self, tolerance: float) -> None:
        self._world_state.tolerance = checks.positive("tolerance", tolerance)

    @property
    def extra_strain(self) -> float:
        """The most strain that the solver may add to an edge, to take fewer cycles. The history has what it did add."""
        return self._world_state.extra_strain

    @extra_strain.setter
    def extra_strain(self, extra_strain: float) -> None:
        self._world_state.between_frames("change extra_strain")
        if not 0 <= (value := checks.number("extra_strain", extra_strain)) <= MOST_EXTRA_STRAIN:
            raise ValueError(f"extra_strain must be from 0 to {MOST_EXTRA_STRAIN}, not {value:g}; 0.02 is 2%")
        self._world_state.extra_strain = value

    @property
    def threads(self) -> int | None:
        """The setting; None for all the cores."""
        return self._threads

    @threads.setter
    def threads(self, threads: int | None) -> None:
        self._threads = None if threads is None else checks.count("threads", threads)
        self._world_state.threads = self._threads or available_threads()

    @property
    def gravity(self) -> Floats:
        """(3,) m/s²"""
        return self._world_state.gravity

    @gravity.setter
    def gravity(self, gravity: ArrayLike) -> None:
        self._world_state.gravity[:] = checks.vector("gravity", gravity)

    @property
    def rng(self) -> np.random.Generator:
        """The source of randomness for systems. Snapshots keep its state."""
        return self._world_state.rng

    @property
    def frame(self) -> int:
        """The number of frames completed."""
        return self._world_state.storage.frame

    @property
    def time(self) -> float:
        """In s. Within a frame it is the substep's start and, from `TEAR` down, the frame's end."""
        return self._world_state.time_after(self.frame + self._world_state.progress)

    @property
    def passes(self) -> int:
        """How often the band from `RELAX` to `COLLIDE` runs in each substep of this frame."""
        return self._world_state.passes

    @property
    def pass_index(self) -> int:
        """Which of the `passes` this is, from 0."""
        return self._world_state.pass_index

    def add_plugin(self, function: Callable[[Self], object]) -> None:
        """Call `function(world)`, which adds its columns and systems."""
        first = self._world_state.entities.last_id + 1
        with self._world_state.events.renewable():
            checks.function("a plug-in", function)(self)
        self._world_state.plugin_entities |= dict.fromkeys(range(first, self._world_state.entities.last_id + 1))

    def step(self) -> None:
        """Advance one frame::

            FRAME_START
            for each substep:
                FORCES, INTEGRATE
                for each pass:
                    RELAX, COLLIDE
            TEAR, SUPPRESS_CURVATURE, MEASURE

        If a system raises, the frame stops there and is not counted; `restore` goes back to a known state.
        """
        with self._world_state.lock():
            self._world_state.between_frames("step")
            if self._interrupts.active:
                self._step()
            else:
                self._interrupts.watch(self, self._step, None)

    def run(self, frames: int | None = None, seconds: float | None = None, progress: bool = False) -> None:
        """Step for a number of `frames`, or until `seconds` more have passed. `progress` shows a bar.

        After Ctrl-C the world is at the end of a frame, and goes on as if it had not been stopped.
        """
        steps: Iterable[int] = range(count := self._world_state.frames_in(frames, seconds))
        if checks.flag("progress", progress):
            from rich.console import Console
            from rich.progress import track

            steps = track(steps, "Simulating", console=Console(stderr=True))

        def step_all() -> None:
            for _ in steps:
                self.step()

        if self._interrupts.active:
            step_all()
        else:
            self._interrupts.watch(self, step_all, count)

    def profile(self, frames: int | None = None, seconds: float | None = None) -> Profile:
        """Step as `run` does, by default for 60 frames, and return the time in each system and what set the step.

        The first frame of a process also loads or compiles kernels, so step once before.
        """
        self._world_state.between_frames("profile")
        self._world_state.profile = profile = Profile()
        try:
            self.run(60 if frames is None and seconds is None else frames, seconds)
        finally:
            self._world_state.profile = None
        return profile

    def snapshot(self) -> Snapshot:
        """The stores, components, systems, settings, time, history and `rng`, as they are now."""
        self._world_state.between_frames("take a snapshot")
        return Snapshot(self)

    def restore(self, snapshot: Snapshot) -> None:
        """Go back to a snapshot, in place: entity ids and the component objects that you hold stay valid.

        It may be of another world that was built the same way.
        """
        self._world_state.between_frames("restore")
        if not isinstance(snapshot, Snapshot):
            raise TypeError(f"snapshot must come from world.snapshot(), not be {snapshot!r}")
        snapshot.restore_into(self)

    def reset(self, seed: int | None = None) -> None:
        """Go back to just before the first step. Without a `seed`, the random stream runs on."""
        self._world_state.between_frames("reset")
        source = self._world_state.rng if seed is None else np.random.default_rng(checks.integer("seed", seed, least=0))
        stream = source.bit_generator.state
        if self._world_state.start is not None:
            self.restore(self._world_state.start)
        self._world_state.rng.bit_generator.state = stream

    def close(self) -> None:
        """Let go of the systems, handlers and saved start. The world can still be read and plotted."""
        if not self._world_state.closed:
            self._world_state.between_frames("close")
            self._world_state.schedule.replace(())
            self._world_state.end_frame(stopped=True)
            self._world_state.events.clear()
            self._world_state.start, self._world_state.closed = None, True

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        cloths = len(self._world_state.storage.cloths)
        return f"<World at frame {self.frame}: {cloths} cloths, {len(self.particles)} particles>"

    def __getstate__(self) -> dict[str, Any]:
        if self._world_state.in_frame:
            raise RuntimeError("cannot copy a world inside a frame")
        frozen = Memento(component for _, component in self._world_state.entities.with_one(object)).frozen
        return {**vars(self), "frozen": frozen}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        freeze(vars(self).pop("frozen"))
        self.threads = self._threads  # this may be another machine

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        twin: Self = copy_world(self, memo)
        return twin

    def _step(self) -> None:
        state = self._world_state
        check_inputs(state)
        first = None if state.start else Snapshot(self)
        state.start = state.start or first
        self._interrupts.frame_begins(self, first)
        began, outer = time.perf_counter(), STEPPING.get()
        try:
            STEPPING.set(state.queries)
            state.set_in_frame(True)
            run_frame(self, state)
            state.log.end_frame(self.frame, self.time)
            state.storage.frame += 1
        except BaseException:
            state.end_frame(stopped=True)
            raise
        finally:
            STEPPING.set(outer)
        state.end_frame()
        state.check_cloths(positions_only=True, ago=1)
        seconds = time.perf_counter() - began
        if state.profile is not None:
            state.profile.frames += 1
            state.profile.seconds += seconds
            for system in self.systems:
                state.profile.add(system, 0.0)
        self._interrupts.frame_ends(seconds)
