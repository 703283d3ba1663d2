"""The world, and how it runs."""

from __future__ import annotations

import math
import time
from collections.abc import Callable, Iterable
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from .. import checks
from ..checks import Floats
from ..components.tables import Phase
from ..core.esper_queries import STEPPING, Queries
from ..core.memento import Memento, freeze
from ..core.schedule import MAX_SUBSTEPS
from ..core.threads import available_threads
from ..kernels.rows import Substep
from ..systems.base import BuiltIn
from ..systems.collide import Collide
from ..systems.curvature import ApplyCurvature, SuppressCurvature
from ..systems.cut import Cut
from ..systems.integrate import Integrate
from ..systems.measure import Measure
from ..systems.move import Move
from ..systems.pressure import Inflate
from ..systems.relax import Relax
from ..systems.sew import Sew
from ..systems.tear import Tear
from ..systems.wind import Blow
from .copying import copy_world
from .frame import check_inputs, run_frame
from .interrupts import Interrupts
from .measures import Measures
from .profile import Profile
from .running import Running
from .snapshot import Snapshot

DEFAULT_SYSTEMS = (
    Move,
    ApplyCurvature,
    Blow,
    Inflate,
    Integrate,
    Relax,
    Sew,
    Collide,
    Cut,
    Tear,
    SuppressCurvature,
    Measure,
)


class World(Measures):
    """Entities, the systems that run over them, and a clock. Units are SI, and z is up.

    `substeps=None` picks them each frame, so that the solver's error in strain stays under `tolerance`.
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
    ) -> None:
        super().__init__()
        self._in_frame = self._closed = False
        self._dt, self._epoch = checks.positive("dt", dt), (0, 0.0)  # the frame and time when dt was last set
        self._progress = 0.0  # through the frame
        self.substeps, self.tolerance, self.threads = substeps, tolerance, threads
        self._gravity = checks.vector("gravity", gravity)
        self._rng = np.random.default_rng(checks.integer("seed", seed, least=0))
        self.debug = checks.flag("debug", debug)
        self._substep, self._passes, self._pass_index = Substep(self._dt, self._dt, 0, 1), 1, 0
        self._plugin_entities: dict[int, None] = {}  # in the order made
        self._start: Snapshot | None = None
        for system in DEFAULT_SYSTEMS:
            self.add_system(system())
        self._running = Running(self._schedule)
        self._profile: Profile | None = None
        self._interrupts, self._queries = Interrupts(), Queries(self._entities, self._schedule)
        self._warned_of = 0.0  # s: the longest frame

    @property
    def dt(self) -> float:
        """A frame's length, in s."""
        return self._dt

    @dt.setter
    def dt(self, dt: float) -> None:
        self._between_frames("change dt")
        self._dt, self._epoch = checks.positive("dt", dt), (self.frame, self.time)

    @property
    def substeps(self) -> int | None:
        """The setting. A system's `max_dt` can ask for more."""
        return self._substeps

    @substeps.setter
    def substeps(self, substeps: int | None) -> None:
        if substeps is not None and checks.count("substeps", substeps) > MAX_SUBSTEPS:
            raise ValueError(f"substeps must be at most {MAX_SUBSTEPS:,}, not {substeps}")
        self._substeps = None if substeps is None else int(substeps)

    @property
    def tolerance(self) -> float:
        return self._tolerance

    @tolerance.setter
    def tolerance(self, tolerance: float) -> None:
        self._tolerance = checks.positive("tolerance", tolerance)

    @property
    def threads(self) -> int | None:
        return self._threads

    @threads.setter
    def threads(self, threads: int | None) -> None:
        self._threads = None if threads is None else checks.count("threads", threads)
        self._thread_count = self._threads or available_threads()

    @property
    def gravity(self) -> Floats:
        """(3,) m/s²"""
        return self._gravity

    @gravity.setter
    def gravity(self, gravity: ArrayLike) -> None:
        self._gravity[:] = checks.vector("gravity", gravity)

    @property
    def rng(self) -> np.random.Generator:
        """The source of randomness for systems. Snapshots keep its state."""
        return self._rng

    @property
    def frame(self) -> int:
        """The number of frames completed."""
        return self._tables.frame

    @property
    def time(self) -> float:
        """In s. Within a frame it is the substep's start and, from `TEAR` down, the frame's end."""
        return self._time_after(self.frame + self._progress)

    @property
    def passes(self) -> int:
        """How often the band from `RELAX` to `COLLIDE` runs in each substep of this frame."""
        return self._passes

    @property
    def pass_index(self) -> int:
        return self._pass_index

    def add_plugin(self, function: Callable[[Self], object]) -> None:
        """Call `function(world)`, which adds its columns and systems."""
        first = self._entities.last_id + 1
        with self._events.renewable():
            checks.function("a plug-in", function)(self)
        self._plugin_entities |= dict.fromkeys(range(first, self._entities.last_id + 1))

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
        with self._lock():
            self._between_frames("step")
            if self._interrupts.active:
                self._step()
            else:
                self._interrupts.watch(self, self._step, None)

    def run(self, frames: int | None = None, seconds: float | None = None, progress: bool = False) -> None:
        """Step for a number of `frames`, or until `seconds` more have passed. `progress` shows a bar.

        After Ctrl-C the world is at the end of a frame, and goes on as if it had not been stopped.
        """
        steps: Iterable[int] = range(count := self._frames_in(frames, seconds))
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
        """Step as `run` does, by default for 60 frames, and return the time in each system and the substeps taken.

        The first frame of a process also loads or compiles kernels, so step once before.
        """
        self._between_frames("profile")
        self._profile = profile = Profile()
        try:
            self.run(60 if frames is None and seconds is None else frames, seconds)
        finally:
            self._profile = None
        return profile

    def snapshot(self) -> Snapshot:
        """The stores, components, systems, settings, time, history and `rng`, as they are now."""
        self._between_frames("take a snapshot")
        return Snapshot(self)

    def restore(self, snapshot: Snapshot) -> None:
        """Go back to a snapshot, in place: entity ids and the component objects that you hold stay valid.

        It may be of another world that was built the same way.
        """
        self._between_frames("restore")
        if not isinstance(snapshot, Snapshot):
            raise TypeError(f"snapshot must come from world.snapshot(), not be {snapshot!r}")
        snapshot._restore(self)

    def reset(self, seed: int | None = None) -> None:
        """Go back to just before the first step. Without a `seed`, the random stream runs on."""
        self._between_frames("reset")
        source = self._rng if seed is None else np.random.default_rng(checks.integer("seed", seed, least=0))
        stream = source.bit_generator.state
        if self._start is not None:
            self.restore(self._start)
        self._rng.bit_generator.state = stream

    def close(self) -> None:
        """Let go of the systems, handlers and saved start. The world can still be read and plotted."""
        if not self._closed:
            self._between_frames("close")
            self._schedule.replace(())
            self._running = Running(self._schedule)
            self._events.clear()
            self._start, self._closed = None, True

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<World at frame {self.frame}: {len(self._tables.cloths)} cloths, {len(self.particles)} particles>"

    def __getstate__(self) -> dict[str, Any]:
        if self._in_frame:
            raise RuntimeError("cannot copy a world inside a frame")
        frozen = Memento(component for _, component in self._entities.with_one(object)).frozen
        return {**vars(self), "_profile": None, "frozen": frozen}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        freeze(vars(self).pop("frozen"))
        self.threads = self._threads  # this may be another machine

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return copy_world(self, memo)

    def _step(self) -> None:
        check_inputs(self)
        self._start = self._start or Snapshot(self)
        self._interrupts.frame_begins(self)
        began, outer = time.perf_counter(), STEPPING.get()
        try:
            STEPPING.set(self._queries)
            self._set_in_frame(True)
            run_frame(self)
            self._log.end_frame(self.frame, self.time)
            self._tables.frame += 1
        except BaseException:
            self._stop_frame()
            raise
        finally:
            STEPPING.set(outer)
        self._end_frame()
        self._check_particles(positions_only=True, ago=1)
        seconds = time.perf_counter() - began
        if self._profile is not None:
            self._profile.frames += 1
            self._profile.seconds += seconds
        self._interrupts.frame_ends(seconds)

    def _end_frame(self) -> None:
        self._set_in_frame(False)
        self._entities.apply_planned()
        self._schedule.apply_planned()

    def _stop_frame(self) -> None:
        for system in self.systems:
            if isinstance(system, BuiltIn):
                system._forget()
        self._end_frame()

    def _plan(self) -> Running:
        if self._running.entries is not self._schedule.entries:
            self._running = Running(self._schedule)
            self._tables.known.clear()
        return self._running

    def _time_after(self, frames: float) -> float:
        frame, start = self._epoch
        return start + (frames - frame) * self._dt

    def _frames_in(self, frames: int | None, seconds: float | None) -> int:
        if (frames is None) == (seconds is None):
            raise TypeError("a run takes either frames or seconds")
        if frames is None:
            return math.ceil(checks.non_negative("seconds", seconds) / self._dt - 1e-9)
        return checks.integer("frames", frames, least=0)

    def _between_frames(self, action: str) -> None:
        if self._closed:
            raise RuntimeError(f"cannot {action}: the world is closed")
        if self._in_frame:
            raise RuntimeError(f"cannot {action} inside a frame")

    def _set_in_frame(self, in_frame: bool) -> None:
        self._in_frame = self._entities.deferring = self._schedule.deferring = in_frame
        self._progress, self._pass_index = 0.0, 0
        self._tables.enter(Phase.OPEN)
