"""Which files this program wrote. A file that has changed since then is its user's."""

import contextlib
import hashlib
import itertools
import json
import os
from collections.abc import Iterable
from pathlib import Path

from ..core.files import atomic, replace

LEDGERS, ASIDE = ".ecs-cloth", "replaced"
Entries = set[tuple[str, str]]  # a file's name, relative to the folder if it lies in it, and its SHA-256


class Ledger:
    """What one job wrote. Each job has a file of its own, so that two can work in one folder."""

    def __init__(self, path: Path) -> None:
        self.path, self.folder = path, path.parent.parent
        self.entries: Entries = set()
        with contextlib.suppress(OSError, ValueError, TypeError):  # without it, nothing counts as ours
            self.entries = {(str(name), str(digest)) for name, digest in json.loads(path.read_bytes())}

    def holds(self, name: str) -> bool:
        return (name, digest_of(self.folder / name)) in self.entries

    def names(self) -> set[str]:
        return {name for name, _ in self.entries}

    def intact(self) -> set[str]:
        """The files in the folder that are as they were written."""
        return {name for name in self.names() if lies_inside(name) and self.holds(name)}

    def save(self, entries: Entries) -> None:
        self.path.parent.mkdir(exist_ok=True)
        # Its draft says its kind, so that a run can clear away its own and leave a film's.
        with atomic(self.path, "." + self.path.name.split("-")[0]) as draft:
            draft.write_bytes(json.dumps(sorted(entries)).encode())
        self.entries = entries


def ledger_of(folder: Path, kind: str, job: str = "") -> Ledger:
    return Ledger(folder / LEDGERS / f"{kind}-{hashlib.sha256(os.fsencode(job)).hexdigest()[:16]}.json")


def ledgers_in(folder: Path, kind: str) -> list[Ledger]:
    return [Ledger(path) for path in sorted((folder / LEDGERS).glob(f"{kind}-*.json"))]


def digest_of(path: Path) -> str | None:
    if not path.is_file():
        return None
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def lies_inside(name: str) -> bool:
    return not Path(name).anchor and ".." not in Path(name).parts


def remove(folder: Path, names: Iterable[str]) -> None:
    """With the subfolders that this leaves empty."""
    for name in names:
        (folder / name).unlink(missing_ok=True)
        with contextlib.suppress(OSError):
            for parent in Path(name).parents[:-1]:
                (folder / parent).rmdir()


def new_aside(folder: Path) -> Path:
    """A new subfolder, for files that are in the way but are not ours to delete."""
    places = (folder / (f"{ASIDE}-{number}" if number > 1 else ASIDE) for number in itertools.count(1))
    (place := next(place for place in places if not os.path.lexists(place))).mkdir()
    return place


def set_aside(folder: Path, names: Iterable[str]) -> Path:
    place = new_aside(folder)
    for name in names:
        (place / name).parent.mkdir(parents=True, exist_ok=True)
        replace(folder / name, place / name)
    return place
