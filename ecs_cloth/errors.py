"""The errors and warnings that are ecs-cloth's own."""

import importlib
import sys
import sysconfig
import traceback
import warnings
from pathlib import Path
from types import FrameType
from typing import Any

_PACKAGE = str(Path(__file__).parent / "_")[:-1]


class FileError(ValueError):
    """A file cannot be read. The message names the file and, where there is one, the line."""


class Diverged(RuntimeError):
    """Something is not at a finite position, or is absurdly far away or fast. The world can be read and restored."""

    def __init__(self, message: str, entity: int | None = None, frame: int | None = None) -> None:
        super().__init__(message)
        self.entity = entity
        self.frame = frame


class WildInput(Diverged, ValueError):
    """Such a value was there before the frame began, so it is bad input too."""


class AccuracyWarning(UserWarning):
    """A cloth's strain comes from the solver's settings, and not from its material alone."""


class RepairWarning(UserWarning):
    """A mesh was changed on its way in. `Cloth.repairs` holds the same text."""


class CrossingWarning(UserWarning):
    """Cloth passes through cloth or through a collider, and stays so. `world.crossings()` lists the places."""


class CheckpointWarning(UserWarning):
    """Something in the world, such as a callback, is not in its checkpoint."""


class MissingExtra(ImportError):
    """An optional dependency is not installed. The message says how to get it."""


def require(module: str, extra: str, purpose: str) -> Any:
    """Import an optional module, or raise `ImportError` that says which extra of ecs-cloth installs it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        hint = f'in ecs-cloth\'s folder, run: pip install ".[{extra}]"'  # the quotes that every shell takes
        if module.startswith("pxr") and sys.version_info >= (3, 15):
            hint = "its package, usd-core, needs Python 3.14 or earlier"
        raise MissingExtra(f"{purpose} needs {error.name or module}; {hint}") from None


def warn(message: str, category: type[Warning]) -> None:
    """Warn, pointing at the nearest line of the user's own code."""
    frame: FrameType | None = sys._getframe()  # noqa: SLF001
    level = 1
    while frame is not None and frame.f_code.co_filename.startswith(_PACKAGE):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)


def describe(error: BaseException) -> str:
    """One line for a user. If their own code raised it, the line says where."""
    if isinstance(error, OSError) and error.strerror:
        text = f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    else:
        text = str(error.args[0]) if isinstance(error, KeyError) and error.args else str(error)
    libraries = (_PACKAGE, "<", *(sysconfig.get_path(name) for name in ("stdlib", "purelib", "scripts")))
    own = [frame for frame in traceback.extract_tb(error.__traceback__) if not frame.filename.startswith(libraries)]
    if own:
        return f"{own[-1].filename}, line {own[-1].lineno}: {type(error).__name__}: {text}"
    plain = isinstance(error, ValueError | TypeError | KeyError | OSError | RuntimeError | ImportError)
    return text if plain and text else f"{type(error).__name__}: {text}".removesuffix(": ")
