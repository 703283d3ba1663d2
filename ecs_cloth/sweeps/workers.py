"""Where cases run."""

import asyncio
import contextlib
import logging
import warnings
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType
from typing import Any

from .. import checks
from ..core.threads import available_threads
from ..errors import describe, require
from .cases import Case, Outcome, run_case

CONNECT_SECONDS = 10
STOP_SECONDS = 0.5  # for a busy worker, after Ctrl-C; Dask would wait for 5


def run_cases(cases: list[Case], scheduler: str | None, workers: int | None) -> Iterator[tuple[Case, Outcome]]:
    """In the order in which they finish."""
    workers = available_threads() if workers is None else checks.integer("workers", workers, least=0)
    if not cases or not workers:
        yield from ((case, run_case(case.files, case.plugins, None)) for case in cases)
        return
    distributed = require("distributed", "sweep", "a sweep on several processes")
    with contextlib.ExitStack() as stack:
        if scheduler is None:
            target = stack.enter_context(_local_cluster(distributed, min(workers, len(cases))))
        else:
            target = checks.text("scheduler", scheduler)
        try:
            client = stack.enter_context(distributed.Client(target, timeout=CONNECT_SECONDS, set_as_default=False))
        except (OSError, ValueError) as error:
            raise ConnectionError(f"cannot reach a Dask scheduler at {scheduler}: {error}") from None
        plugins = tuple(_sent(client if scheduler else None, plugin) for plugin in cases[0].plugins)
        with warnings.catch_warnings():
            # Files travel in the tasks, and not by `scatter`, whose data is lost with its worker.
            warnings.filterwarnings("ignore", "Sending large graph")
            distinct = {data for case in cases for data in case.files.values()}
            sent = {data: client.submit(bytes, data) for data in distinct}
            futures = {
                client.submit(
                    _run_with, list(case.files), plugins, *map(sent.get, case.files.values()), pure=False
                ): case
                for case in cases
            }
        for future in distributed.as_completed(futures, loop=client.loop):
            try:
                outcome = future.result()
            except Exception as error:  # it killed each worker that tried it, or never got to run
                outcome = Outcome({}, f"its worker was lost: {describe(error)}")
            yield futures[future], outcome


def _run_with(names: list[str], plugins: tuple[Any, ...], *contents: bytes) -> Outcome:
    return run_case(dict(zip(names, contents, strict=True)), plugins, threads=1)


@contextlib.contextmanager
def _local_cluster(distributed: Any, workers: int) -> Iterator[Any]:
    cluster = distributed.LocalCluster(
        n_workers=workers,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        scheduler_kwargs={"dashboard": False},
        memory_limit=0,
        silence_logs=logging.CRITICAL,
    )

    async def stop_workers() -> None:
        closing = (nanny.close(timeout=STOP_SECONDS) for nanny in cluster.workers.values())
        await asyncio.gather(*closing, return_exceptions=True)

    with cluster:
        try:
            yield cluster
        except BaseException:
            cluster.sync(stop_workers)
            raise


def _sent(client: Any, plugin: Any) -> Any:
    """A module goes by its name and, if it is a single file, is uploaded to a cluster."""
    if not isinstance(plugin, ModuleType):
        return plugin
    file = Path(plugin.__file__ or "")
    if client is not None and file.name == f"{plugin.__name__}.py":
        client.upload_file(str(file))
    return plugin.__name__
