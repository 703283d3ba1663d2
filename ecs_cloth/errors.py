"""The errors and warnings that are ecs-cloth's own."""

import sys
import warnings
from pathlib import Path
from types import FrameType

_PACKAGE = str(Path(__file__).parent / "_")[:-1]


class FileError(ValueError):
    """A file cannot be read. The message names the file and, where there is one, the line."""


class Diverged(RuntimeError):
    """A frame ended with a position that is not finite. The world can be inspected and restored."""

    def __init__(self, message: str, entity: int | None = None, frame: int | None = None) -> None:
        super().__init__(message)
        self.entity = entity
        self.frame = frame


class AccuracyWarning(UserWarning):
    """A cloth's strain comes from the solver's settings, and not from its material alone."""


class RepairWarning(UserWarning):
    """A mesh was changed on its way in. `Cloth.repairs` holds the same text."""


def warn(message: str, category: type[Warning]) -> None:
    """Warn, pointing at the nearest line of the user's own code."""
    frame: FrameType | None = sys._getframe()
    level = 1
    while frame is not None and frame.f_code.co_filename.startswith(_PACKAGE):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)
