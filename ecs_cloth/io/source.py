"""A world or a run, as something to take pictures of."""

from collections.abc import Iterator
from typing import TypeAlias

import numpy as np

from ..world import World
from .run import Run
from .still import FACE_STRESSES, FrameData, FrameTaker

Source: TypeAlias = World | Run


def check_source(source: object) -> None:
    if not isinstance(source, World | Run):
        raise TypeError(f"expected a World, or a run from ec.open_run, not {source!r}")


def still_of(source: Source, frame: int | None, color: str = "strain") -> FrameData:
    check_source(source)
    if isinstance(source, Run):
        return source._still(frame)  # noqa: SLF001
    if frame not in (None, source.frame):
        raise ValueError(f"frame: a world has only its present frame, {source.frame}; record a run to keep others")
    taker = FrameTaker(all_columns=color not in ("style", "strain"), stresses=color in FACE_STRESSES)
    return taker.take(source)


def samples_of(source: Source, most: int) -> Iterator[FrameData]:
    """A world's present frame, or frames spread evenly over a run. They come one at a time, to keep memory flat."""
    if isinstance(source, Run) and len(stills := source._stills):  # noqa: SLF001
        return (stills[index] for index in np.unique(np.linspace(0, len(stills) - 1, most).round().astype(int)))
    return iter([still_of(source, None)])
