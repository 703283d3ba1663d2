"""Putting exports, films, plots and tables in place, and retiring those of a run that is replaced."""

import contextlib
import os
import re
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path

from ..core.files import draft_in, replace
from ..errors import warn
from ..kernels.strain import COLUMNS
from .ledger import LEDGERS, Entries, Ledger, digest_of, ledger_of, ledgers_in, lies_inside, remove, set_aside

# Version 0.1 kept no ledger. Its files begin like this, but so may others: they are moved, and never deleted.
_OLD_MARKS = {
    ".obj": rb"# metres, z up\n",
    ".ply": rb"ply\n.*mikedh/trimesh",
    ".glb": rb"glTF.*mikedh/trimesh",
    ".vtu": rb".*created by meshio",
    ".pvd": rb"<\?xml version='1.0' encoding='utf-8'\?>\n<VTKFile type=\"Collection\"",
    ".usd": rb"PXR-USDC",
    ".usdc": rb"PXR-USDC",
    ".usda": rb"#usda .*defaultPrim = \"Scene\"",
    ".gif": rb"GIF8.a\xc0\x03\x80\x01",  # 960 x 384 pixels
    ".png": rb".{16}\0\0\x04[\x10\x65].*Matplotlib",  # 1,040 or 1,125 pixels wide
    ".csv": rb"[^\n]*,entity,peak_strain,",
}
_OLD_NAMES = re.compile(rf"film\.gif|({'|'.join(('strain', *COLUMNS))})\.png|export/scene((_\w+)?_\d{{6,7}})?\.\w+")


@contextlib.contextmanager
def publishing(
    folder: Path, job: str | None, expected: Sequence[str] = (), given: str | None = None, runs: Sequence[Path] = ()
) -> Iterator[Path]:
    """An empty folder to write in. Its files then take the place of what the same `job` last wrote in `folder`.

    A file that is not ours makes way if it has the name `given` by the user, and otherwise stops the job: at once
    if its name is `expected`. `runs` are the folders of the runs that the files show. With no `job`, no ledger is kept.
    """
    if not folder.is_dir():
        raise FileNotFoundError(f"cannot write {folder / (job or '')}: there is no folder {folder}")
    check_free(folder, job, expected, given)
    staging = draft_in(folder)
    try:
        staging.mkdir()
        yield staging
        fresh = {(file.name, digest_of(file) or "") for file in staging.iterdir()}
        _move_in(staging, fresh, job, given, runs)
    except OSError as error:
        if error.filename and Path(error.filename).is_relative_to(staging):
            error.filename = str(folder / Path(error.filename).relative_to(staging))
        raise
    finally:
        shutil.rmtree(staging, ignore_errors=True)


def check_free(folder: Path, job: str | None, names: Sequence[str], given: str | None = None) -> None:
    _in_the_way(ledger_of(folder, "output", job or ""), {(name, "") for name in names}, given)


def _move_in(staging: Path, fresh: Entries, job: str | None, given: str | None, runs: Sequence[Path]) -> None:
    folder, names = staging.parent, {name for name, _ in fresh}
    ledger = ledger_of(folder, "output", job or "")
    foreign = _in_the_way(ledger, fresh, given)
    # Frames left from an earlier export would become part of this one's sequence.
    if stale := {name for name in ledger.names() - names if lies_inside(name) and ledger.holds(name)}:
        stale -= {name for other in ledgers_in(folder, "output") if other.path != ledger.path for name in other.names()}
    if not ledger.entries:
        foreign |= _old_frames(folder, names - {given})
    if job is not None:
        ledger.save(ledger.entries | fresh)  # first, so that a kill leaves nothing unrecorded
    place = set_aside(folder, foreign) if foreign else None
    remove(folder, stale)
    for name in names:
        replace(staging / name, folder / name)
    if job is not None:
        ledger.save(fresh)
        for run in runs:
            _tell_run(run, folder.resolve() / job, fresh, "shown" if given is None else "named")
    if place is not None:
        warn(f"moved {_listed(foreign)} to {place}, as ecs-cloth overwrites only what it has recorded", UserWarning)


def _in_the_way(ledger: Ledger, fresh: Entries, given: str | None) -> set[str]:
    """The files to set aside. Raises for one that must stay."""
    foreign, others = set(), None
    for name, digest in sorted(fresh):
        if (path := ledger.folder / name).is_dir():
            raise IsADirectoryError(f"cannot write {path}: it is a folder")
        if (found := digest_of(path)) in (None, digest) or (name, found) in ledger.entries:
            continue
        if others is None:
            others = dict(entry for other in ledgers_in(ledger.folder, "output") for entry in other.entries)
        if others.get(name) == found or (name == given and not path.stat().st_size):
            continue
        if name != given and (name in others or not _looks_old(path)):
            why = (
                "has been changed since ecs-cloth wrote it" if name in others else "is not a file that ecs-cloth wrote"
            )
            raise FileExistsError(f"{path} is in the way, and {why}; move it, or write somewhere else")
        foreign.add(name)
    return foreign


def _looks_old(path: Path) -> bool:
    if not path.is_file() or (mark := _OLD_MARKS.get(path.suffix.lower())) is None:
        return False
    with path.open("rb") as file:
        return re.match(mark, file.read(2**16), re.S) is not None


def _old_frames(folder: Path, names: set[str]) -> set[str]:
    """The rest of each sequence that version 0.1 exported under these names."""

    def series_of(name: str) -> tuple[str, ...]:
        return found.groups() if (found := re.fullmatch(r"(.*)_[0-9]{6,7}(\.\w+)", name)) else ()

    if not (series := {series_of(name) for name in names if _looks_old(folder / name)} - {()}):
        return set()
    others = names.union(*(ledger.names() for ledger in ledgers_in(folder, "output")))
    return {p.name for p in folder.iterdir() if series_of(p.name) in series and p.name not in others and _looks_old(p)}


def _tell_run(run: Path, job: Path, fresh: Entries, kind: str) -> None:
    """So that `retire_outputs` finds them. A run that keeps no ledgers, or cannot be written to, is left as it is."""
    root = run.resolve()
    if (inside := job.is_relative_to(root)) or (run / LEDGERS).is_dir():
        place = job.relative_to(root) if inside else job
        with contextlib.suppress(OSError):
            entries = {(place.with_name(name).as_posix(), digest) for name, digest in fresh}
            ledger_of(run, kind, place.as_posix()).save(entries)


def retire_outputs(run: Path, textures: Sequence[Path]) -> str:
    """Delete what shows the run under a default name, and set aside what else shows it in its folder.

    It returns what to tell the user. `textures` are the run's, by which an old export's copies are known.
    """
    shown, named = ledgers_in(run, "shown"), ledgers_in(run, "named")
    recorded = {name for ledger in (*shown, *named) for name in ledger.names()}
    remove(run, {name for ledger in shown for name in ledger.intact()})
    moved, images = {name for ledger in named for name in ledger.intact()}, set(map(digest_of, textures))
    for path in (*run.glob("*.*"), *run.glob("export/scene*")):
        name = path.relative_to(run).as_posix()
        is_texture = name.startswith("export/") and path.suffix in (".png", ".jpg") and digest_of(path) in images
        if name not in recorded and (is_texture or (_OLD_NAMES.fullmatch(name) and _looks_old(path))):
            moved.add(name)
    notes = [f"moved {_listed(moved)} to {set_aside(run, moved)}"] if moved else []
    left = {name for own in (*shown, *named) for name in own.names() if _still_shows(own, name)}
    notes += [f"left {_listed(left)} in place"] if left else []
    for ledger in (*shown, *named):
        ledger.path.unlink()
    return f"what was made from the earlier run in {run} is out of date: {'; '.join(notes)}" if notes else ""


def _still_shows(ledger: Ledger, name: str) -> bool:
    """Outside the folder, a changed file is most likely of another run by now."""
    return os.path.lexists(ledger.folder / name) if lies_inside(name) else ledger.holds(name)


def _listed(names: set[str]) -> str:
    first = sorted(names, key=lambda name: (len(name), name))[:3]
    return ", ".join(first) + f" and {len(names) - 3:,} more" * (len(names) > 3)
