"""One run across the processes of `mpiexec`. Rank 0 writes the folder, and tells the others what to do next."""

import contextlib
import signal
import sys
import time
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from .. import fluid
from ..core.threads import available_threads
from ..errors import describe, warn
from ..fluid.filling import allow_ranks
from ..fluid.fluid import liquids
from ..fluid.messages import Messages
from ..fluid.slabs import Slabs
from ..fluid.systems.pressure import PLAIN_ONLY, scheme_of
from ..world import World, state_of
from .checkpoint import read_checkpoint
from .run import CHECKPOINT
from .scene import Scene

END, BUILD, RESUME, STEP, GATHER = range(5)
UNSHARED = (fluid.Absorbent, fluid.Eddies, fluid.Erodible, fluid.Flip, fluid.Periodic, fluid.Refine, fluid.Soluble)


class Crew:
    """The ranks that were given one folder."""

    def __init__(self, mpi: Any, folder: Path) -> None:
        folders = mpi.COMM_WORLD.allgather(str(folder.resolve()))
        comm = mpi.COMM_WORLD.Split(folders.index(str(folder.resolve())))
        self._threads = max(available_threads() // mpi.COMM_WORLD.Split_type(mpi.COMM_TYPE_SHARED).size, 1)
        self._post, self._folder = Messages(mpi, comm), folder
        self.rank, self.size = self._post.rank, self._post.size
        allow_ranks(self.size)
        self._slabs: Slabs | None = None
        self._in_frame = False
        self._spent = np.zeros(4)  # frames, s in them, s in messages, and messages

    @contextlib.contextmanager
    def leading(self) -> Iterator[None]:
        """An error ends this process and the others, which may be waiting anywhere."""
        try:
            yield
        except Exception as error:
            print(f"error: {describe(error)}", file=sys.stderr, flush=True)
            self._post.abort()
        self._order(END)

    def check(self, world: World) -> None:
        for kind in UNSHARED:
            for entity, _ in world.get_component(kind):
                raise ValueError(f"{state_of(world).label(entity)}: {kind.__name__} cannot span ranks; run it on one")
        if (name := scheme_of(world).name) in PLAIN_ONLY:
            raise ValueError(f'the {name} solver cannot span ranks; choose "projection" or "dfsph", or run it on one')

    def share(self, world: World) -> None:
        """Have the others build this world, or read it from the checkpoint, and take their parts of its water."""
        if not liquids(world):
            warn("only a Fluid is shared among ranks, and the scene has none; one rank runs it all", RuntimeWarning)
            return
        self._order(RESUME if world.frame else BUILD)
        self._take_part(world)

    def follow(self, scene: Callable[[], Scene]) -> None:
        """All that a rank but the first does."""
        warnings.simplefilter("ignore")  # rank 0 has the same to say
        for kind in (signal.SIGINT, signal.SIGTERM):
            signal.signal(kind, signal.SIG_IGN)
        try:
            while order := self._order(END):
                if order == BUILD:
                    self._take_part(scene().build())
                elif order == RESUME:
                    self._take_part(read_checkpoint(self._folder / CHECKPOINT, scene().plugins)[0])
                elif order == STEP:
                    with self._frame():
                        self._world.run(1)
                elif self._slabs is not None:
                    with self._slabs.gathered(self._world):
                        pass
        except (Exception, SystemExit) as error:
            self._post.report(
                f"on rank {self.rank}: {describe(error) if isinstance(error, Exception) else 'it exited'}"
            )
            signal.signal(signal.SIGTERM, signal.SIG_DFL)
            while True:
                time.sleep(1)

    @contextlib.contextmanager
    def stepping(self) -> Iterator[None]:
        if self._slabs is None:
            yield
            return
        self._order(STEP)
        with self._frame():
            yield

    @contextlib.contextmanager
    def whole(self) -> Iterator[None]:
        if self._in_frame:
            raise ConnectionError("the other ranks are still within a frame")
        if self._slabs is None:
            yield
            return
        self._order(GATHER)
        with self._slabs.gathered(self._world):
            yield

    def summary(self) -> str:
        frames, seconds, waited, calls = self._spent
        if self._slabs is None or frames < 2:
            return ""
        return (
            f"On {self.size} ranks, from the second frame on, rank 0 spent {seconds - waited:.3g} s computing and "
            f"{waited:.3g} s on {calls:,.0f} messages. "
            f"Their particles were within {self._slabs.most_uneven:.1%} of even.\n"
        )

    def _take_part(self, world: World) -> None:
        self._world, self._slabs = world, Slabs(world, self._post)
        world.threads = world.threads or self._threads

    @contextlib.contextmanager
    def _frame(self) -> Iterator[None]:
        assert self._slabs is not None
        self._in_frame, before = True, self._clock()
        yield
        self._slabs.check_alike(self._world)
        self._spent += np.append(1, (self._clock() - before) * (self._spent[0] > 0))  # the first loads the kernels
        self._in_frame = False

    def _clock(self) -> Any:
        return np.array([time.perf_counter(), self._post.seconds, self._post.calls])

    def _order(self, order: int) -> int:
        return int(self._post.greatest(order))
