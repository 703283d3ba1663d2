"""A USD stage as one mesh, with z up and in metres, as the stage itself defines those."""

import math
from pathlib import Path
from typing import Any

import numpy as np

from .. import checks
from ..checks import Floats
from ..errors import require
from .animation import Frames
from .polygons import Polygons

SUFFIXES = (".usd", ".usda", ".usdc", ".usdz")


class UsdFile:
    def __init__(self, path: Path) -> None:
        usd, self._geometry, skeletons, tools = (
            require(f"pxr.{name}", "export", "reading USD") for name in ("Usd", "UsdGeom", "UsdSkel", "Tf")
        )
        try:
            self._stage = stage = usd.Stage.Open(str(path))
            stage.SetEditTarget(stage.GetSessionLayer())  # what is baked stays in memory
            if any(prim.IsA(skeletons.Root) for prim in stage.Traverse()):
                skeletons.BakeSkinning(stage.Traverse())
        except tools.ErrorException as error:
            raise ValueError(f"it is not valid USD ({error.args[-1].commentary.strip()})") from None
        prims = stage.Traverse(usd.TraverseInstanceProxies())
        meshes = (self._geometry.Mesh(prim) for prim in prims if prim.IsA(self._geometry.Mesh))
        self._meshes = [mesh for mesh in meshes if mesh.ComputePurpose() in ("default", "render")]
        self._codes = self._time_codes()
        self._meshes = [mesh for mesh in self._meshes if mesh.ComputeVisibility(self._codes[0]) != "invisible"]
        upright = [[1, 0, 0], [0, 0, 1], [0, -1, 0]] if self._geometry.GetStageUpAxis(stage) == "Y" else np.eye(3)
        self._placement = self._geometry.GetStageMetersPerUnit(stage) * np.array(upright)

    def mesh(self) -> Polygons:
        """As it begins."""
        code, parts = self._codes[0], self._points(self._codes[0])
        corners, sizes, uvs = [], [], []
        for mesh, start, points in zip(self._meshes, np.cumsum([0, *map(len, parts)]), parts, strict=False):
            own = checks.indices(
                f"the faces of {mesh.GetPath()}", _read(mesh.GetFaceVertexIndicesAttr(), code), len(points)
            )
            corners.append(own + start)
            sizes.append(_read(mesh.GetFaceVertexCountsAttr(), code).astype(np.int64))
            if sizes[-1].sum() != len(own) or (sizes[-1] < 0).any():
                raise ValueError(
                    f"the faces of {mesh.GetPath()} have {sizes[-1].sum()} corners, but it lists {len(own)}"
                )
            st = self._geometry.PrimvarsAPI(mesh).GetPrimvar("st")
            uv = np.array((st.ComputeFlattened(code) if st else None) or np.zeros((0, 2)), float)
            by_corner = len(uv) == len(own) and st.GetInterpolation() == "faceVarying"
            uvs.append(uv if by_corner else uv[own] if len(uv) == len(points) else np.zeros((len(own), 2)))
        if not sum(map(len, corners)):
            raise ValueError("it has no visible mesh with faces")
        joined, clips = np.concatenate(uvs), ("0",) * (len(self._codes) > 1)
        return Polygons(
            np.concatenate(parts),
            np.concatenate(corners),
            np.concatenate(sizes),
            joined if joined.any() else None,
            (),
            clips,
        )

    def frames(self, most_bytes: int) -> Frames:
        first = self._points(self._codes[0])
        if len(self._codes) * sum(points.nbytes for points in first) > most_bytes:
            raise ValueError(f"its {len(self._codes):,} frames are over the limit of {most_bytes:,} bytes")
        frames = []
        for code in self._codes:
            for mesh, before, now in zip(self._meshes, first, parts := self._points(code), strict=True):
                if len(now) != len(before):
                    raise ValueError(
                        f"{mesh.GetPath()} has {len(now):,} vertices at time {code:g}, but {len(before):,} at first"
                    )
            frames.append(np.concatenate(parts))
        return Frames((self._codes - self._codes[0]) / self._stage.GetTimeCodesPerSecond(), np.array(frames))

    def _time_codes(self) -> Floats:
        """Every sample, and every frame between, so that a turn between two keys stays a turn."""
        stage, samples = self._stage, set[float]()
        for mesh in self._meshes:
            samples.update(mesh.GetPointsAttr().GetTimeSamples())
            prim = mesh.GetPrim()
            while prim:
                samples.update(own.GetTimeSamples() if (own := self._geometry.Xformable(prim)) else ())
                prim = prim.GetParent()
        if len(samples) < 2:
            return np.array([min(samples, default=0.0)])
        start, end = min(samples), max(samples)
        if stage.HasAuthoredTimeCodeRange():
            start, end = stage.GetStartTimeCode(), stage.GetEndTimeCode()
        count = math.ceil((end - start) / stage.GetTimeCodesPerSecond() * stage.GetFramesPerSecond() - 1e-6)
        codes = np.append(np.linspace(start, end, min(max(count, 0), 10**6) + 1), list(samples))
        return np.unique(codes.clip(start, end).round(6))

    def _points(self, code: float) -> list[Floats]:
        parts = []
        for mesh in self._meshes:
            points, matrix = _read(mesh.GetPointsAttr(), code), np.array(mesh.ComputeLocalToWorldTransform(code))
            parts.append((points.reshape(-1, 3) @ matrix[:3, :3] + matrix[3, :3]) @ self._placement)
        return parts


def _read(attribute: Any, code: float) -> Any:
    return np.array(attribute.Get(code) or [])


def layers_of(path: Path) -> list[Path]:
    """The files that it is composed of."""
    layers = require("pxr.UsdUtils", "export", "reading USD").ComputeAllDependencies(str(path))[0]
    return [Path(layer.realPath) for layer in layers if Path(layer.realPath).is_file()]
