"""How a world or a run is to be shown: from where, and in what colours."""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from .. import checks
from ..components.labels import Color
from ..geometry.rotation import matrix_of
from ..io.run import Run
from ..io.source import Source, samples_of
from ..io.still import FrameData
from .camera import AZIMUTH, ELEVATION, FOV, Camera, pinhole_of, posed_in, recorded_camera
from .fields import colour_scale
from .framing import MOST_SAMPLES, aim_at, extent_of
from .picture import Picture, draw
from .pinhole import Pinhole
from .setting import LIGHT, setting_for

COLOUR_SAMPLES = 24  # frames from which the colour scale is chosen
CameraChoice: TypeAlias = Camera | str | Callable[[float], Camera] | None


class View(NamedTuple):
    """What the user chose."""

    color: str
    limits: tuple[float, float] | None = None
    camera: CameraChoice = None
    elevation: float | None = None
    azimuth: float | None = None

    def check(self) -> None:
        checks.text("color", self.color)
        if not (self.camera is None or isinstance(self.camera, Camera | str) or callable(self.camera)):
            raise TypeError(f"camera must be a Camera, its entity's name or a function of time, not {self.camera!r}")
        for name in ("elevation", "azimuth"):
            if checks.optional(checks.number)(name, getattr(self, name)) is not None and self.camera is not None:
                raise ValueError(f"{name} aims the default view, and a camera has its own; give one of them")


class Shot:
    """Of one `still`, or else of all of the source."""

    def __init__(self, source: Source, view: View, still: FrameData | None, background: Color | None = None) -> None:
        def samples(most: int) -> Any:
            return samples_of(source, most) if still is None else [still]

        view.check()
        self._is_run, self._camera, first = isinstance(source, Run), view.camera, next(iter(samples(1)))
        found: dict[str, Camera] = {}  # each as it is first seen
        for part in (part for own in samples(COLOUR_SAMPLES) for part in own.of_kind("camera")):
            found.setdefault(part.name, recorded_camera(part.values))
        names = list(found)
        if view[2:] == (None, None, None) and names:
            self._camera = names[0]
        if isinstance(self._camera, str) and self._camera not in names:
            hint = checks.nearest(self._camera, names) if names else "there is none in this scene"
            raise ValueError(f"camera: no entity named {self._camera!r} has a Camera; {hint}")
        self._last = found[self._camera] if isinstance(self._camera, str) else None
        self._extent = extent_of(samples(MOST_SAMPLES))
        self._angles = (
            ELEVATION if view.elevation is None else view.elevation,
            AZIMUTH if view.azimuth is None else view.azimuth,
        )
        # The size that its camera has, if it has one.
        self.size, azimuth = None, self._angles[1]
        if self._camera is not None:
            pinhole = pinhole_of(self._camera_in(first))
            self.size, azimuth = pinhole.size, np.degrees(np.arctan2(*pinhole.axes[0, 1::-1])) - 90
        light = matrix_of(np.array([0, 0, np.radians(azimuth - AZIMUTH)])) @ LIGHT
        self.scale = colour_scale(samples(COLOUR_SAMPLES), view.color, view.limits)
        self.setting = setting_for(
            samples(COLOUR_SAMPLES), view.color, self.scale, background, light, True, self._extent
        )

    def take(self, still: FrameData, size: tuple[int, int]) -> Picture:
        if self._camera is None:
            return draw(still, Pinhole.aimed(*aim_at(self._extent, *self._angles, FOV, size), FOV, size), self.setting)
        return draw(still, pinhole_of(self._camera_in(still)).resized(size), self.setting)

    def _camera_in(self, still: FrameData) -> Camera:
        if isinstance(chosen := self._camera, str):  # while it is not in the scene, it stays as it was last seen
            found = (recorded_camera(part.values) for part in still.of_kind("camera") if part.name == chosen)
            camera = self._last = next(found, self._last)
        elif isinstance(chosen, Camera):
            camera = posed_in(chosen, still) if self._is_run else chosen
        else:
            camera = chosen and chosen(still.time)
        if not isinstance(camera, Camera):
            raise TypeError(f"camera: the function must return a Camera, not {camera!r}")
        return camera
