"""Messages between ranks, which give up if one has failed."""

import math
import os
import time
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ecs_cloth.ext.checks import Floats, Ints

PATIENCE = 0.02  # s of waiting, after which it sleeps between looks


class RankFailed(RuntimeError):
    """Another rank raised. Only rank 0 hears of it."""


class Messages:
    """None blocks inside MPI, which would spin on a core that another rank may need, and be deaf to a failure."""

    def __init__(self, mpi: Any, comm: Any) -> None:
        self._mpi, self._comm, self.rank, self.size = mpi, comm, int(comm.rank), int(comm.size)
        self.seconds, self.calls = 0.0, 0  # of waiting on them

    def total(self, values: Any) -> Floats:
        return self._reduce(values, self._mpi.SUM)

    def greatest(self, values: Any) -> Floats:
        return self._reduce(values, self._mpi.MAX)

    def counts_from(self, counts: Ints) -> Ints:
        """What each rank will send to this one, which sends `counts` (ranks,)."""
        self._wait(self._comm.Ialltoall(counts, coming := np.empty_like(counts)))
        return coming

    def swap(self, rows: NDArray[Any], counts: Ints, coming: Ints) -> NDArray[Any]:
        """Send `counts` of the `rows` to each rank in turn, and return the `coming` ones."""
        sent, width, byte = np.ascontiguousarray(rows), math.prod(rows.shape[1:]) * rows.itemsize, self._mpi.BYTE
        received = np.empty((coming.sum(), *rows.shape[1:]), rows.dtype)
        self._wait(self._comm.Ialltoallv([sent, counts * width, byte], [received, coming * width, byte]))
        return received

    def gather(self, rows: NDArray[Any]) -> NDArray[Any]:
        counts = np.full(self.size, len(rows))
        return self.swap(np.concatenate([rows] * self.size), counts, self.counts_from(counts))

    def report(self, failure: str) -> None:
        """To rank 0, which ends the run."""
        self._comm.send(failure, 0)

    def abort(self) -> None:
        time.sleep(0.1)  # for what has been printed to get out
        os.dup2(os.open(os.devnull, os.O_WRONLY), 2)  # MPI would add a message of its own
        self._mpi.COMM_WORLD.Abort(1)
        os._exit(1)  # MPICH only asks `mpiexec` to end us, and may return before it has

    def _reduce(self, values: Any, how: Any) -> Floats:
        self._wait(self._comm.Iallreduce(self._mpi.IN_PLACE, own := np.array(values, float, order="C"), how))
        return own

    def _wait(self, request: Any) -> None:
        began = time.perf_counter()
        while not request.Test():
            if not self.rank and self._comm.iprobe():
                raise RankFailed(self._comm.recv())
            if time.perf_counter() - began < PATIENCE and hasattr(os, "sched_yield"):
                os.sched_yield()
            else:
                time.sleep(1e-4)
        self.seconds, self.calls = self.seconds + time.perf_counter() - began, self.calls + 1
