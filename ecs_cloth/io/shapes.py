"""A cloth's shape at rest, as arrays."""

import numpy as np

from .. import checks
from ..geometry.grid import GridShape
from ..geometry.shape import MeshShape, PatternShape, Shape, check_size, network
from ..geometry.volume import VolumeShape
from .archive import Arrays


def shape_arrays(shape: Shape) -> Arrays:
    if isinstance(shape, GridShape):
        settings = {name: np.asarray(value) for name, value in shape.settings.items()}
        return {**settings, "keep": shape.keep.reshape(shape.rows, shape.columns)}
    if isinstance(shape, MeshShape):
        more: Arrays = {} if shape.uv is None else {"uv": shape.uv}
        if isinstance(shape, PatternShape):
            more |= {"panel_names": np.array(shape.names, str), "panels": shape.panels, "stitches": shape.stitches}
        if isinstance(shape, VolumeShape):
            more |= {"volumes": shape.volumes, "tetrahedra": shape.tetrahedra}
        return {"points": shape.points, "triangles": shape.triangles, "repairs": np.array(shape.repairs, str), **more}
    return {"points": shape.points, "edges": shape.edges}


def shape_from(arrays: Arrays) -> Shape:
    if "keep" in arrays:
        rows, columns = arrays["keep"].shape
        return GridShape(columns, rows, *(arrays[name] for name in ("size", "origin", "u", "v", "keep")))
    if "triangles" not in arrays:
        return network(arrays["points"], arrays["edges"])
    check_size(len(points := checks.array("points", arrays["points"], (None, 3))))
    triangles = checks.indices("triangles", arrays["triangles"], len(points)).reshape(-1, 3)
    uv = checks.array("uv", arrays["uv"], (len(triangles), 3, 2), finite=False) if "uv" in arrays else None
    if "stitches" in arrays and uv is not None:
        names = tuple(arrays["panel_names"].tolist())
        panels = checks.indices("panels", arrays["panels"], len(names)).reshape(len(points))
        stitches = checks.indices("stitches", arrays["stitches"], len(points)).reshape(-1, 2)
        return PatternShape(points, triangles, uv, names, panels, stitches)
    repairs = tuple(arrays["repairs"].tolist())
    if "volumes" in arrays:
        volumes = checks.array("volumes", arrays["volumes"], (len(points),))
        tetrahedra = checks.indices("tetrahedra", arrays["tetrahedra"], len(points)).reshape(-1, 4)
        return VolumeShape(points, triangles, volumes, tetrahedra, uv, repairs)
    return MeshShape(points, triangles, uv, repairs)
