"""A collider of any triangles, which may deform."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np

from .. import checks
from ..checks import Floats, Ints, read_only
from ..errors import warn
from ..geometry import polygons
from ..geometry.animation import Animation, Frames, Rig
from ..geometry.decimation import Decimated
from ..geometry.moving import names_series, read_moving
from ..geometry.placement import Placement
from ..geometry.reading import read_mesh
from .checked import Shaped, StateOf, check_form, floats, stored
from .colliders import DEFAULT_FRICTION, Collider, ColliderState
from .solids import skeleton_of

LEAP = 0.2  # of its size: a loop whose ends are further apart is no cycle


@dataclass(eq=False)
class MeshState(ColliderState):
    animation: Animation | None = stored(None, Frames, Rig, None, optional=True)  # about `origin`, before `orientation`
    loop: bool = stored(False, bool, optional=True)
    proxy: Decimated | None = stored(None, Decimated, None, optional=True)  # what cloth meets in its place
    proxies: int = stored(0, int, optional=True)  # how many it has had


class MeshCollider(Collider):
    """Any mesh, concave or open. Cloth stays on whichever side of it it starts.

    Write to `vertices` to move or deform it, or give it an animation. A `Motion` moves the origin of its coordinates.
    """

    vertices: Floats  # (n, 3) m
    field_checks: ClassVar = {
        "vertices": lambda name, value: checks.array(name, value, (None, 3)),
        "friction": checks.non_negative,
    }
    scene_forms: ClassVar = {"file": ("from_file", 1), "frames": ("from_frames", 1)}
    run_state = StateOf(MeshState)

    def __init__(self, vertices: Any, faces: Any, friction: float = DEFAULT_FRICTION) -> None:
        mesh = polygons.from_arrays(vertices, faces, None)
        self.vertices, self.friction = mesh.vertices, friction
        self.run_state.skeleton = skeleton_of(mesh.corners[polygons.triangulate(mesh)], len(mesh.vertices))

    @classmethod
    def from_file(
        cls,
        path: str | os.PathLike[str],
        scale: float = 1,
        up: str = "z",
        friction: float = DEFAULT_FRICTION,
        origin: Any = (0, 0, 0),
        *,
        rotation: Any = None,
        size: float | None = None,
        animation: int | str | bool | None = None,
        loop: bool = False,
        fps: float | None = None,
    ) -> Self:
        """Read and placed as by `Cloth.from_file`. `animation` is a clip's name or number, or False for none.

        A name such as `walk_####.obj` stands for a numbered series of files, `fps` to the second.
        """
        placement, loop = Placement(scale, up, origin, rotation, size), checks.flag("loop", loop)
        clip, fps = _clip(animation), checks.optional(checks.positive)("fps", fps)
        is_series = isinstance(path, str | os.PathLike) and names_series(Path(path).expanduser())
        if clip is not None or fps is not None or is_series:
            moving, triangles = read_moving(path, placement, clip, fps)
            collider = cls(moving.at(0.0), triangles, friction)
            collider.run_state.origin = read_only(placement.origin)
            _play(collider, moving, loop)
            return collider
        if loop:
            raise ValueError("loop needs an animation to repeat, such as animation=0")
        shape, clips = read_mesh(path, placement)
        if clips and animation is None:
            advice = "give animation=0, or a name, to play one; or animation=False to keep it still"
            warn(f"{path} has animation that is not used ({', '.join(clips)}): {advice}", UserWarning)
        collider = cls(shape.points, shape.triangles, friction)
        collider.run_state.origin = read_only(placement.origin)
        return collider

    @classmethod
    def from_frames(
        cls, vertices: Any, faces: Any, fps: float, loop: bool = False, friction: float = DEFAULT_FRICTION
    ) -> Self:
        """`vertices` (frames, n, 3) are joined by straight lines. The last frame holds, or leads to the first."""
        if isinstance(vertices, list | tuple):
            sizes = [len(np.atleast_1d(checks.as_array("vertices", frame))) for frame in vertices]
            for number in (k for k, size in enumerate(sizes) if size != sizes[0]):
                raise ValueError(
                    f"vertices: frame {number} has {sizes[number]:,} vertices, but frame 0 has {sizes[0]:,}"
                )
        if not len(frames := checks.array("vertices", vertices, (None, None, 3))):
            raise ValueError("vertices has no frames")
        moving = Frames(read_only(np.arange(len(frames)) / checks.positive("fps", fps)), read_only(frames))
        _play(collider := cls(frames[0], faces, friction), moving, checks.flag("loop", loop))
        return collider

    @property
    def faces(self) -> Ints:
        """(f, 3) its triangles."""
        assert self.run_state.skeleton is not None
        return self.run_state.skeleton.triangles

    def __setattr__(self, name: str, value: Any) -> None:
        if name == "vertices" and hasattr(self, name):
            if self.run_state.animation is not None:
                raise ValueError("vertices follow its animation; move it by place, or by a Motion")
            value = checks.array(name, value, self.vertices.shape)
        super().__setattr__(name, value)

    def __repr__(self) -> str:
        return f"<MeshCollider of {len(self.vertices)} vertices and {len(self.faces)} faces>"

    def get_nodes(self) -> Floats:
        return self.vertices

    def get_pivot(self) -> Floats:
        return self.run_state.origin

    def place_about(self, pivot: Floats, turn: Floats) -> None:
        state = self.run_state
        self._move_vertices(pivot + (self.vertices - state.origin) @ turn.T)
        state.origin, state.orientation = read_only(pivot.copy()), read_only(turn @ state.orientation)

    def pose_at(self, time: float) -> None:
        """Take the shape that its animation has at this time."""
        if (animation := (state := self.run_state).animation) is not None:
            time = time % animation.duration if state.loop and animation.duration > 0 else time
            self._move_vertices(animation.at(time) @ state.orientation.T + state.origin)

    def on_attach(self) -> None:
        if self.run_state.animation is not None and self.run_state.storage is not None:
            self.pose_at(self.run_state.storage.time)
            self.start_sweep()

    def on_resume(self) -> None:
        super().on_resume()
        if self.run_state.animation is not None:
            check_form("its animation", self.run_state.animation.at(0.0), floats(*self.vertices.shape))
        if (proxy := self.run_state.proxy) is not None:
            check_form("its proxy", proxy.weights, floats(*self.vertices.shape))
            count, kept = len(self.vertices), len(proxy.kept)
            for indices, shape, limit in zip(
                proxy, ((None,), (None, 3), (None, 2), (count, 3)), (count, kept, kept, count), strict=False
            ):
                check_form("its proxy", indices, Shaped(np.int64, shape))
                checks.indices("its proxy", indices, limit)

    def _move_vertices(self, vertices: Floats) -> None:
        if self.run_state.animation is None:
            self.vertices[:] = vertices
        else:  # a write would be lost in the next frame
            vars(self)["vertices"] = read_only(vertices)


def _play(collider: MeshCollider, animation: Animation, loop: bool) -> None:
    first, (before, last) = animation.at(0.0), (animation.at(animation.duration - own) for own in (1 / 24, 0))
    leap = np.linalg.norm(last - first, axis=1).max()
    if loop and leap > LEAP * np.ptp(first, axis=0).max() + 3 * np.linalg.norm(last - before, axis=1).max():
        advice = "Loop a clip that stays in place, and move it by a Motion"
        warn(f"the animation ends {leap:.3g} m from where it began, and will dash back. {advice}", UserWarning)
    collider.run_state.animation, collider.run_state.loop = animation.looped() if loop else animation, loop
    collider.pose_at(0.0)


def _clip(animation: object) -> int | str | None:
    if animation is None or isinstance(animation, bool):
        return 0 if animation else None
    return (
        checks.text("animation", animation) if isinstance(animation, str) else checks.integer("animation", animation, 0)
    )
