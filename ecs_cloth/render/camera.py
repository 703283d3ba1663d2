"""The camera. What draws is imported on first use, as every program imports this."""

from __future__ import annotations

import dataclasses
from dataclasses import KW_ONLY, dataclass
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np

from .. import checks
from ..checks import Floats
from ..components.checked import Drawing
from ..components.labels import Color
from ..components.motion import Motion, Movable
from ..components.mounted import Mounted
from ..core.registry import register_newcomer
from ..geometry.rotation import matrix_of
from .pinhole import Pinhole, check_fov, check_size

if TYPE_CHECKING:
    from ..io.source import Source
    from ..io.still import FrameData
    from .picture import Picture

SIZE = (1280, 720)
FOV, ELEVATION, AZIMUTH = 30.0, 22.0, -65.0  # degrees, of the default view


@dataclass(eq=False)
class Camera(Mounted):
    """A pinhole camera. It needs an entity only to be moved or recorded.

    A `Motion` there sets its position, and it keeps looking at `target`. If the motion has a rotation, or the entity
    has a collider, grip or blade, the target is carried along.
    """

    position: Any  # (3,) m
    target: Any  # (3,) m, seen in the middle
    fov: float = 40.0  # degrees, from top to bottom
    size: tuple[int, int] = SIZE  # pixels: width, height
    _: KW_ONLY
    up: Any = (0.0, 0.0, 1.0)
    field_checks: ClassVar = {
        "position": checks.vector,
        "target": checks.vector,
        "fov": check_fov,
        "size": check_size,
        "up": checks.direction,
    }

    def __post_init__(self) -> None:
        pinhole_of(self)

    @classmethod
    def framing(
        cls,
        source: Source,
        elevation: float = ELEVATION,
        azimuth: float = AZIMUTH,
        fov: float = FOV,
        size: tuple[int, int] = SIZE,
    ) -> Self:
        """One that shows the action, with its colliders: of a world as it is, or of a whole run. In degrees."""
        from ..io.source import samples_of
        from .framing import MOST_SAMPLES, aim_at, extent_of

        points = extent_of(samples_of(source, MOST_SAMPLES))
        position, target, up = aim_at(points, elevation, azimuth, check_fov("fov", fov), check_size("size", size))
        return cls(position, target, fov, size, up=up)

    @property
    def intrinsics(self) -> Floats:
        """(3, 3) pixels, as OpenCV has it: the middle of the top left pixel is (0, 0)."""
        pinhole = pinhole_of(self)
        return np.array([(pinhole.focal, 0, pinhole.center[0]), (0, pinhole.focal, pinhole.center[1]), (0, 0, 1)])

    @property
    def extrinsics(self) -> Floats:
        """(4, 4): from the world to its own axes, which are x right, y down and z ahead."""
        axes = pinhole_of(self).axes
        return np.vstack([np.c_[axes, -axes @ self.position], (0, 0, 0, 1)])

    def render(
        self,
        source: Source,
        frame: int | None = None,
        *,
        color: str | None = "style",
        limits: tuple[float, float] | None = None,
        background: Color | None = None,
        light: Any = None,
        ground: bool = True,
    ) -> Picture:
        """The `color`, `depth` and `entity` at each pixel: of a world as it is, or of a run at `frame` or its end.

        `color` and `limits` are as for `ec.plot.scene`; with None it draws no colours, which is quicker. `light` is the
        direction toward the sun. `ground` catches shadows in a scene with no floor, and has no depth or entity.
        """
        from ..io.source import still_of
        from .fields import check_limits, colour_scale
        from .picture import draw
        from .setting import setting_for

        still = still_of(source, frame, color or "style")
        pinhole = pinhole_of(self._posed(source, still))
        if color is None:
            if limits is not None or background is not None or light is not None:
                raise ValueError("limits, background and light are for colours, and color is None")
            return draw(still, pinhole, None)
        check_limits(color, limits)
        scale = colour_scale([still], checks.text("color", color), limits)
        return draw(still, pinhole, setting_for([still], color, scale, background, light, ground))

    def point_cloud(self, source: Source, frame: int | None = None) -> Floats:
        """(n, 3) m in the world: a point for each pixel of finite depth, row by row."""
        from ..io.source import still_of
        from .picture import draw

        pinhole = pinhole_of(self._posed(source, still := still_of(source, frame)))
        return pinhole.unprojected(draw(still, pinhole, None).depth)

    def at(self, source: Source, frame: int | None = None) -> Camera:
        """A copy, posed as `render` poses it: in a run, where it was recorded or else where its `Motion` has it."""
        from ..io.source import still_of

        return self._posed(source, still_of(source, frame))

    def _posed(self, source: Source, still: FrameData) -> Camera:
        from ..io.run import Run

        return posed_in(self, still) if isinstance(source, Run) else dataclasses.replace(self)

    def drawing(self) -> Drawing:
        """A run keeps it, to be filmed through. It is not itself drawn."""
        # It will jump to the start of its path, and so would a film after its first picture.
        motion, storage = self.run_state.companion(Motion), self.run_state.storage
        shown: Camera = self
        if motion is not None and storage is not None and not (motion.run_state.begun or _has_carrier(self)):
            shown = _on_path(self, storage.time)
        return Drawing("camera", {name: np.array(getattr(shown, name)) for name in Camera.field_checks})

    def get_pivot(self) -> Floats:
        return np.asarray(self.position)

    def move_about(self, pivot: Floats, turn: Floats) -> None:
        self.target, self.up = _aim_after(self, pivot, turn)
        self.position = pivot


register_newcomer("camera", Camera)


def pinhole_of(camera: Camera) -> Pinhole:
    return Pinhole.aimed(camera.position, camera.target, camera.up, camera.fov, camera.size)


def recorded_camera(values: dict[str, Any]) -> Camera:
    return Camera(**{name: values[name].tolist() for name in Camera.field_checks})


def posed_in(camera: Camera, still: FrameData) -> Camera:
    """A copy, where it was in a frame of a run."""
    state = camera.run_state
    for part in still.of_kind("camera"):
        if part.entity == state.entity:
            return dataclasses.replace(recorded_camera(part.values), fov=camera.fov, size=camera.size)
    if _has_carrier(camera):
        raise ValueError("this Camera is carried by what else is on its entity, and the run did not record it")
    return _on_path(camera, still.time)


def _on_path(camera: Camera, time: float) -> Camera:
    if (motion := (state := camera.run_state).companion(Motion)) is None:
        return dataclasses.replace(camera)
    position, rotation = (motion.value_at(name, time) for name in ("position", "rotation"))
    position = camera.position if position is None else position
    target, up = _aim_after(camera, position, np.eye(3) if rotation is None else matrix_of(rotation) @ state.turned.T)
    return dataclasses.replace(camera, position=position, target=target, up=up)


def _has_carrier(camera: Camera) -> bool:
    return any(isinstance(own, Movable) and own is not camera for own in camera.run_state.companions.values())


def _aim_after(camera: Camera, pivot: Floats, turn: Floats) -> tuple[Floats, Floats]:
    """Its target and its up, once it has been moved."""
    motion = camera.run_state.companion(Motion)
    if motion is not None and motion.rotation is None and not _has_carrier(camera):
        return camera.target, camera.up
    return pivot + turn @ (camera.target - camera.position), turn @ -pinhole_of(camera).axes[1]
