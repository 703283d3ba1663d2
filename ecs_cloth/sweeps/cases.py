"""One case of a sweep: all that a worker needs, and what comes back."""

import hashlib
import tempfile
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple, Self

from ..checks import Floats
from ..components.bodies import RigidBody
from ..components.grip import Grip
from ..components.links import Seam, Tie
from ..errors import FileError, RepairWarning, describe
from ..io.archive import read_archive, stamp, write_archive
from ..io.bundles import fingerprint
from ..io.plugins import plugin_digests
from ..io.scene import FILE_NAME, Scene, unpack_bundle
from ..world import state_of

VERSION = 1
# These get a row of the table only if a plug-in has recorded more than their own columns.
_NO_ROW = {
    Grip: {"time", "force", "force_x", "force_y", "force_z", "travel"},
    RigidBody: {"time", "kinetic_energy", "potential_energy"},
    **dict.fromkeys((Seam, Tie), frozenset({"time", "force"})),
}


class Outcome(NamedTuple):
    histories: dict[str, dict[str, Floats]]  # by cloth, and column
    error: str = ""
    warnings: str = ""


class Case(NamedTuple):
    key: str  # the same for two cases only if they give the same result
    values: dict[str, Any]
    files: Mapping[str, bytes] = {}
    plugins: tuple[Any, ...] = ()
    refusal: Outcome | None = None

    @classmethod
    def of(cls, scene: Scene, values: dict[str, Any], shared: dict[bytes, bytes]) -> Self:
        """`shared` keeps one copy of each file for all cases."""
        files = {name: shared.setdefault(data, data) for name, data in scene.bundle().items()}
        identity = (fingerprint(files), scene.frames(), plugin_digests(scene.plugins))
        return cls(hashlib.sha256(repr(identity).encode()).hexdigest()[:24], values, files, tuple(scene.plugins))


def run_case(files: Mapping[str, bytes], plugins: tuple[Any, ...], threads: int | None) -> Outcome:
    """The error of a case that fails is its result."""
    with (
        tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder,
        warnings.catch_warnings(record=True) as caught,
    ):
        warnings.simplefilter("always")
        histories, problem = {}, ""
        try:
            unpack_bundle(files, Path(folder))
            scene = Scene(Path(folder) / FILE_NAME, plugins)
            scene._text = ""  # its lines are not those of the user's file  # noqa: SLF001
            world = scene.build()
            world.threads = world.threads or threads
            world.run(scene.frames())
            whole = world.history()
            histories = {history.name: {**whole, **history} for history in whole.cloths.values()}
            for entity in sorted(state_of(world).log.recorded.entities() - whole.cloths.keys()):
                history = world.history(entity)
                if not any(
                    world.try_component(entity, kind) and history.keys() == own for kind, own in _NO_ROW.items()
                ):
                    histories[history.name] = dict(history)
            histories = histories or {whole.name: dict(whole)}
        except Exception as error:
            problem = describe(error)
        notes = dict.fromkeys(str(warning.message) for warning in caught if warning.category is not RepairWarning)
        local = (problem, "; ".join(notes))
        return Outcome(
            histories, *(text.replace(f"{Path(folder) / FILE_NAME}, ", "").replace(folder, ".") for text in local)
        )


class Shelf:
    """Finished cases. One that failed is not kept, so it is tried again."""

    def __init__(self, folder: Path | None) -> None:
        self._folder = folder
        if folder is not None:
            folder.mkdir(exist_ok=True)

    def get(self, key: str) -> Outcome | None:
        if self._folder is None:
            return None
        try:
            header, arrays = read_archive(self._folder / f"{key}.npz", "case", VERSION)
        except FileError:
            return None
        histories: dict[str, dict[str, Floats]] = {name: {} for name in header["cloths"]}
        for path, values in arrays.items():
            number, _, column = path.partition("/")
            histories[header["cloths"][int(number)]][column] = values
        return Outcome(histories, "", header["warnings"])

    def put(self, key: str, outcome: Outcome) -> None:
        if self._folder is not None and not outcome.error:
            arrays = {f"{n}/{c}": v for n, own in enumerate(outcome.histories.values()) for c, v in own.items()}
            header = {**stamp("case", VERSION), "cloths": list(outcome.histories), "warnings": outcome.warnings}
            write_archive(self._folder / f"{key}.npz", header, arrays)
