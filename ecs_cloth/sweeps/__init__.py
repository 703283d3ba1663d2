"""One scene, run for every combination of some values."""

import contextlib
import itertools
import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from ..io.folder import claim
from ..io.outputs import check_free
from ..io.plugins import Plugins
from ..io.scene import Scene, plain
from .cases import Case, Outcome, Shelf
from .report import FILES, JOB, Row, rows_of, write_report
from .workers import run_cases

MAX_CASES = 10_000


def sweep(
    scene: str | os.PathLike[str],
    vary: Mapping[str, Iterable[Any]],
    out: str | os.PathLike[str] | None = None,
    *,
    frames: int | None = None,
    changes: Mapping[str, Any] | None = None,
    plugins: Plugins = (),
    scheduler: str | None = None,
    workers: int | None = None,
    progress: bool = False,
) -> list[Row]:
    """Run a scene file for every combination in `vary`, such as `{"sheet.tearing.threshold": [0.1, 0.2]}`.

    It returns a row for each case and cloth; that of a case that failed has the reason under "error". In `out`
    it writes sweep.csv and sweep.png, and keeps each finished case, which a later sweep then skips.

    Cases run in `workers` local processes (by default one a core; 0 for this process), or on the Dask
    cluster at the address `scheduler`. `changes` hold for every case.
    """
    if not isinstance(vary, Mapping) or not vary:
        raise TypeError('vary must map keys to values, as in {"sheet.tearing.threshold": [0.1, 0.2]}')
    if scheduler is not None and workers is not None:
        raise ValueError("a scheduler has its own workers; give one or the other")
    fixed = {**(changes or {}), **({} if frames is None else {"world.frames": frames})}
    cases = _cases(Scene(scene, plugins), {key: _values(key, values) for key, values in vary.items()}, fixed)
    folder = None if out is None else Path(out).expanduser()
    with contextlib.nullcontext() if folder is None else claim(folder):
        if folder is not None:
            check_free(folder, JOB, FILES)
        shelf = Shelf(None if folder is None else folder / "cases")
        outcomes = {case.key: known for case in cases if (known := case.refusal or shelf.get(case.key))}
        waiting = list({case.key: case for case in cases if case.key not in outcomes}.values())
        finished: Iterable[tuple[Case, Outcome]] = run_cases(waiting, scheduler, workers)
        if progress:
            from rich.console import Console
            from rich.progress import track

            label = f"{len(waiting)} of {len(cases)} cases to run"
            finished = track(finished, label, len(waiting), console=Console(stderr=True))
        for case, outcome in finished:
            shelf.put(case.key, outcome)
            outcomes[case.key] = outcome
        results = [(case, outcomes[case.key]) for case in cases]
        if folder is not None:
            write_report(results, folder)
    return rows_of(results)


def _values(key: str, given: Iterable[Any]) -> list[Any]:
    if isinstance(given, str | Mapping) or not isinstance(given, Iterable):
        raise TypeError(f"vary: {key} needs a list of values, not {given!r}")
    if not (values := [plain(value) for value in itertools.islice(given, MAX_CASES + 1)]):
        raise ValueError(f"vary: {key} has no values")
    return values


def _cases(scene: Scene, vary: dict[str, list[Any]], fixed: dict[str, Any]) -> list[Case]:
    """A fault that every case shares is the caller's, and is raised."""
    combinations = list(itertools.islice(itertools.product(*vary.values()), MAX_CASES + 1))
    if len(combinations) > MAX_CASES:
        raise ValueError(f"the sweep has more cases than the limit of {MAX_CASES:,}")
    cases, errors, files = [], [], dict[bytes, bytes]()
    for combination in combinations:
        values = dict(zip(vary, combination, strict=True))
        try:
            cases.append(Case.of(scene.changed({**fixed, **values}), values, files))
        except ValueError as error:
            errors.append(error)
            cases.append(Case(f"refused {len(errors)}", values, refusal=Outcome({}, str(error))))
    if len(errors) == len(cases):
        raise errors[0]
    return cases
