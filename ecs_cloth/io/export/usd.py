"""One animated USD stage. A time code is a frame."""

import functools
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ...checks import Floats
from ...core.files import atomic, write_whole
from ...errors import require
from ...geometry.images import suffix_of
from ..frames import FrameReader
from ..still import ClothPart, FrameData, SolidPart, WaterPart
from .pieces import Names, Piece, pieces_of

ROPE_WIDTH = 0.004  # m


def write(stills: FrameReader, chosen: Sequence[int], path: Path) -> list[Path]:
    require("pxr.Usd", "export", "USD export")
    from pxr import Usd, UsdGeom

    stage = Usd.Stage.CreateInMemory()
    stage.SetDefaultPrim(UsdGeom.Xform.Define(stage, "/Scene").GetPrim())
    UsdGeom.SetStageUpAxis(stage, UsdGeom.Tokens.z)
    UsdGeom.SetStageMetersPerUnit(stage, 1.0)
    first, last = (int(stills.frames[index]) for index in (chosen[0], chosen[-1]))
    stage.SetStartTimeCode(first)
    stage.SetEndTimeCode(last)
    duration = float(stills.times[-1] - stills.times[0])
    rate = round(int(stills.frames[-1] - stills.frames[0]) / duration, 6) if duration else 60.0
    stage.SetTimeCodesPerSecond(rate)
    stage.SetFramesPerSecond(rate)

    names, around, tracks, textures = Names(), stills[0].framed(), dict[str, _Track](), dict[Path, bytes]()
    still_at, before = functools.lru_cache(3)(stills.__getitem__), first
    for index in chosen:
        nearby = [still_at(near) for near in range(max(index - 1, 0), min(index + 2, len(stills)))]
        still = still_at(index)
        present = {names(piece.part): piece for piece in pieces_of(still, around)}
        for name, piece in present.items():
            if name not in tracks:
                texture = None
                if (image := piece.part.style.run_state.image) and piece.uv is not None:
                    textures[texture := path.with_name(f"{path.stem}_{name}{suffix_of(image)}")] = image
                tracks[name] = _Track(stage, f"/Scene/{name}", piece, texture, {first, before} - {still.frame})
            tracks[name].add(piece, _velocities(piece, still.time, nearby, around), still.frame)
        for name in tracks.keys() - present.keys():
            tracks[name].hide(still.frame)
        before = still.frame
    for target, image in textures.items():
        write_whole(target, image)
    with atomic(path) as draft:
        try:
            stage.GetRootLayer().Export(str(draft))
        except Exception as error:  # USD's own type, with its own wording
            raise OSError(f"cannot write {path.name}: {str(error).strip().splitlines()[0]}") from None
    return [path, *textures]


def _velocities(piece: Piece, time: float, nearby: list[FrameData], around: Floats) -> Floats:
    """(v, 3) m/s. Water's are stored. The others' come from the stored frames `nearby`, which include this one."""
    part, times, places = piece.part, [], []
    if isinstance(part, WaterPart):
        return np.array(part.values["water.velocity"][piece.particles])
    for still in nearby:
        others: list[ClothPart | SolidPart] = [*still.cloths, *still.solids]
        for other in others:
            if (other.entity, other.kind) == (part.entity, part.kind) and other.fixed is part.fixed:
                points = other.mesh(around)[0] if isinstance(other, SolidPart) else other.positions[piece.particles]
                if points.shape == piece.vertices.shape:
                    times.append(still.time)
                    places.append(points)
    if len(set(times)) < max(len(times), 2):  # it is in one frame only, or its entity has two such parts
        return np.zeros_like(piece.vertices)
    at = times.index(time)
    return np.array(np.gradient(np.array(places) - places[at], times, axis=0)[at])


def _emptied(name: str, value: Any) -> Any:
    return "invisible" if name == "visibility" else np.zeros_like(value) if name == "extent" else value[:0]


class _Track:
    """One mesh or rope through time. Only what has changed is written. `absent` are frames before it came."""

    def __init__(self, stage: Any, place: str, piece: Piece, texture: Path | None, absent: set[int]) -> None:
        from pxr import Sdf, UsdGeom

        self._absent = absent
        self._last: dict[str, tuple[Any, int, bool]] = {}
        if piece.is_rope:
            self._prim = UsdGeom.BasisCurves.Define(stage, place)
            self._prim.CreateTypeAttr(UsdGeom.Tokens.linear)
            self._prim.CreateWidthsAttr([ROPE_WIDTH])
            self._prim.SetWidthsInterpolation(UsdGeom.Tokens.constant)
        else:
            self._prim = UsdGeom.Mesh.Define(stage, place)
            self._prim.CreateSubdivisionSchemeAttr(UsdGeom.Tokens.none)
            self._prim.CreateDoubleSidedAttr(True)
            self._prim.SetNormalsInterpolation("faceVarying" if piece.part.kind == "mesh" else "vertex")
        self._prim.GetPrim().SetDisplayName(piece.part.name)
        self._prim.CreateDisplayColorAttr([tuple(piece.linear_color)])
        primvars, types = UsdGeom.PrimvarsAPI(self._prim), Sdf.ValueTypeNames
        if piece.uv is not None:
            primvars.CreatePrimvar("st", types.TexCoord2fArray, UsdGeom.Tokens.faceVarying)
        if piece.strain is not None:
            primvars.CreatePrimvar("strain", types.FloatArray, UsdGeom.Tokens.vertex)
        _bind_material(stage, self._prim, piece, texture)

    def hide(self, frame: int) -> None:
        """With no points too, as Blender ignores a visibility that changes."""
        self._set("visibility", "invisible", frame)
        for name, (value, _, _) in list(self._last.items()):
            if name != "visibility":
                self._set(name, _emptied(name, value), frame)

    def add(self, piece: Piece, velocities: Floats, frame: int) -> None:
        from pxr import Sdf, UsdGeom

        order = piece.cells.ravel() if piece.is_rope else slice(None)
        points = piece.vertices[order].astype(np.float32)
        samples: dict[str, Any] = {
            "visibility": "inherited",
            "points": points,
            "velocities": velocities[order].astype(np.float32),
            "extent": np.array(
                [points.min(axis=0), points.max(axis=0)] if len(points) else np.zeros((2, 3)), np.float32
            ),
        }
        counts = np.full(len(piece.cells), piece.cells.shape[1], np.int32)
        if piece.is_rope:
            samples["curveVertexCounts"] = counts
        else:
            samples |= {"faceVertexCounts": counts, "faceVertexIndices": piece.cells.ravel().astype(np.int32)}
            normals = piece.corner_normals() if piece.part.kind == "mesh" else piece.normals()
            samples["normals"] = normals.reshape(-1, 3).astype(np.float32)
        if piece.uv is not None:
            samples["primvars:st"] = piece.uv.reshape(-1, 2).astype(np.float32)
        if piece.sediment is not None:
            primvars = UsdGeom.PrimvarsAPI(self._prim)
            primvars.CreatePrimvar("sediment", Sdf.ValueTypeNames.FloatArray, UsdGeom.Tokens.vertex)
            samples["primvars:sediment"] = piece.sediment.astype(np.float32)
        if piece.strain is not None:
            samples["primvars:strain"] = piece.strain[order].astype(np.float32)
        for name, values in piece.face_fields.items():
            UsdGeom.PrimvarsAPI(self._prim).CreatePrimvar(name, Sdf.ValueTypeNames.FloatArray, UsdGeom.Tokens.uniform)
            samples[f"primvars:{name}"] = values.astype(np.float32)
        # USD uses velocities only if they have the same time samples as the points.
        paired = ("points", "velocities")
        moved = not isinstance(piece.part, SolidPart) or any(
            name not in self._last or not np.array_equal(samples[name], self._last[name][0]) for name in paired
        )
        for name, value in samples.items():
            self._set(name, value, frame, always=moved and name in paired)

    def _set(self, name: str, value: Any, frame: int, always: bool = False) -> None:
        attribute = self._prim.GetPrim().GetAttribute(name)
        before, seen, written = self._last.get(name, (None, frame, True))
        changed = always or not np.array_equal(value, before)
        if before is None:  # also as the default, for programs that do not ask for a time
            attribute.Set(value)
            for earlier in self._absent:
                attribute.Set(_emptied(name, value), earlier)
        if changed and not written:  # or the change would be spread over the whole pause
            attribute.Set(before, seen)
        if changed:
            attribute.Set(value, frame)
        self._last[name] = value, frame, changed


def _bind_material(stage: Any, prim: Any, piece: Piece, texture: Path | None) -> None:
    from pxr import Sdf, UsdShade

    types, material = Sdf.ValueTypeNames, UsdShade.Material.Define(stage, f"{prim.GetPath()}/Material")

    def shader(name: str, kind: str) -> Any:
        made = UsdShade.Shader.Define(stage, f"{material.GetPath()}/{name}")
        made.CreateIdAttr(kind)
        return made

    surface = shader("Surface", "UsdPreviewSurface")
    surface.CreateInput("roughness", types.Float).Set(0.9)
    if piece.part.kind == "water":
        surface.GetInput("roughness").Set(0.05)
        surface.CreateInput("opacity", types.Float).Set(0.6)
        surface.CreateInput("ior", types.Float).Set(1.33)
    color = surface.CreateInput("diffuseColor", types.Color3f)
    color.Set(tuple(piece.linear_color))
    if texture is not None:
        reader, image = shader("UV", "UsdPrimvarReader_float2"), shader("Texture", "UsdUVTexture")
        reader.CreateInput("varname", types.String).Set("st")
        image.CreateInput("file", types.Asset).Set(f"./{texture.name}")
        for way in ("wrapS", "wrapT"):
            image.CreateInput(way, types.Token).Set("repeat")
        image.CreateInput("st", types.Float2).ConnectToSource(reader.CreateOutput("result", types.Float2))
        color.ConnectToSource(image.CreateOutput("rgb", types.Float3))
    material.CreateSurfaceOutput().ConnectToSource(surface.CreateOutput("surface", types.Token))
    UsdShade.MaterialBindingAPI.Apply(prim.GetPrim()).Bind(material)
