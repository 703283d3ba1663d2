"""A solid's shape at rest."""

from functools import cached_property
from typing import Any

import numpy as np

from ..checks import Bools, Floats, Ints, read_only
from .shape import MeshShape, check_size


class VolumeShape(MeshShape):
    """Points throughout a solid, each standing for one of `volumes` (n,) in m³. Its edges are those of its surface.

    The `triangles` (f, 3) close it, and `uv` (f, 3, 2) is by their corners. It may have `tetrahedra` (t, 4).
    """

    is_solid = True

    def __init__(
        self,
        points: Floats,
        triangles: Ints,
        volumes: Floats,
        tetrahedra: Ints | None = None,
        uv: Floats | None = None,
        repairs: tuple[str, ...] = (),
    ) -> None:
        check_size(len(points))
        super().__init__(points, triangles, uv, repairs)
        self.volumes = read_only(volumes)
        self.tetrahedra = read_only(np.zeros((0, 4), np.int64) if tetrahedra is None else tetrahedra)

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state | {name: read_only(state[name]) for name in ("volumes", "tetrahedra")})

    def shares(self) -> Floats:
        return self.volumes.copy()

    @cached_property
    def balanced_shares(self) -> Floats:
        return self.volumes

    @cached_property
    def exposed(self) -> Bools:
        return np.asarray(self.degrees > 0)

    def side(self, name: str) -> Bools:
        return super().side(name) & self.exposed

    @cached_property
    def interior(self) -> Bools:
        return self.exposed
