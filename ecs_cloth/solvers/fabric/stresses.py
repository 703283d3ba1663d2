"""What a `Fabric` is carrying now, by edge and by face."""

from typing import Any

import numpy as np

from ...checks import Floats
from ...components.cloth import Cloth
from ...geometry import topology
from ...geometry.deformation import yarns_of
from ...geometry.grid import GridShape
from ...geometry.shape import MeshShape
from ...kernels.damage import DAMAGE
from ...kernels.memory import padded
from .laws import SHORTEST_REST, Give
from .measured import SHEAR, WAYS, WEFT
from .mesh_forces import side_stresses
from .model import sum_at
from .moduli import Moduli, moduli_of
from .softness import KNEE, SOFT
from .steepness import whole_law
from .triangles import rest_triangles, weave_of


def tensions(cloth: Cloth) -> Floats:
    """(m,) N/m. On a mesh, the normal stress along each edge: the mean over its triangles, by area."""
    shape, moduli, strains = cloth.run_state.shape, _moduli(cloth), _strains(cloth)
    if isinstance(shape, MeshShape):
        sides, (scale, shared, left) = shape.triangle_edges.T, _scales(cloth, shape)
        edges = cloth.run_state.damage()
        bars = strains * moduli.mean[moduli.of_edges] * (1 - edges.damage * (edges.onset == 0))
        weighted = _membranes(cloth, shape)[0] * shared + bars[sides] * (scale[sides] - shared)
        return sum_at(sides, weighted * shape.areas * left, len(strains)) / sum_at(sides, shape.areas, len(strains))
    ways = shape.is_warp * 1 if isinstance(shape, GridShape) else WEFT
    own = moduli.tension(moduli.of_edges, ways, strains) * cloth.stiffness_scale * (1 - cloth.damage)
    if isinstance(shape, GridShape) and moduli.poisson:
        yarns, coupling = yarns_of(shape), moduli.coupling[moduli.of_faces] * _cells_left(cloth, shape)
        counts = np.maximum(np.bincount(yarns.ravel(), minlength=len(own)), 1)
        own += sum_at(yarns, coupling * strains[yarns[::-1]], len(own)) / counts
    return own


def face_stresses(cloth: Cloth) -> Floats:
    """(3, f) N/m: what does work on the warp's stretch, on the weft's, and on the cosine between them."""
    shape, moduli, now = cloth.run_state.shape, _moduli(cloth), cloth.run_state.stretches()
    if isinstance(shape, GridShape):
        # A cell's skew is measured by its diagonals, and so grows with its size.
        squares = np.square(shape.step)
        stretches = np.stack([now.warp, now.weft])
        parts = squares[::-1, None] * stretches**2 / squares.sum()
        size = now.warp * now.weft / np.sqrt(parts.sum(axis=0))
        sine = size * (now.cosine - now.rest_cosine) / np.sqrt(1 - now.rest_cosine**2)
        shear = np.copysign(moduli.tension(moduli.of_faces, SHEAR, np.abs(sine)), sine) * size
        shear *= _cells_left(cloth, shape)
        growing = shear * sine / size * (1 - parts / parts.sum(axis=0)) / stretches
        return np.vstack([tensions(cloth)[yarns_of(shape)] + growing, shear])
    assert isinstance(shape, MeshShape)
    _, shared, left = _scales(cloth, shape)
    aa, bb, ab = _membranes(cloth, shape)[1] * shared * left
    twice: Any = 2 * np.asarray(cloth.run_state.warp_angles())
    uneven = (aa - bb) / 2 * np.cos(twice) + ab * np.sin(twice)
    shear = ((aa - bb) / 2 * np.sin(twice) - ab * np.cos(twice)) * now.warp * now.weft
    ways = ((1, now.warp), (-1, now.weft))
    return np.stack([*(((aa + bb) / 2 + k * uneven) * own + shear * now.cosine / own for k, own in ways), shear])


def _moduli(cloth: Cloth) -> Moduli:
    fabric: Any = cloth.run_state.material
    return moduli_of(fabric, cloth.run_state.shape)


def _give(cloth: Cloth) -> Give | None:
    law = cloth.run_state.stretch_law
    softened = law is not None and law[SOFT] < 1 and not _moduli(cloth).needs_law
    return Give(law[SOFT], law[KNEE], np.ones(8)) if softened and law is not None else None


def _strains(cloth: Cloth) -> Floats:
    """(m,) those at which the true fabric would pull as hard."""
    shape, rest = cloth.run_state.shape, cloth.rest_lengths
    least = SHORTEST_REST * np.where(shape.lengths > 0, shape.lengths, 1.0)
    strains = (topology.lengths(cloth.positions, shape.edges) - rest) / np.maximum(rest, least)
    if (give := _give(cloth)) is not None:
        strains = give.soft * strains + (1 - give.soft) * np.maximum(1 + strains - give.knee, 0.0)
    return np.asarray(strains)


def _cells_left(cloth: Cloth, grid: GridShape) -> Floats:
    """(f,) the share of its stiffness that damage has left each triangle's cell."""
    return np.asarray(1 - cloth.damage[yarns_of(grid)].max(axis=0).reshape(-1, 2).max(axis=1).repeat(2))


def _scales(cloth: Cloth, mesh: MeshShape) -> tuple[Floats, Floats, Floats | float]:
    """Each edge's factor on its stiffness; the part of those that each triangle carries; and what its damage leaves."""
    edges, faces = cloth.run_state.damage(), cloth.run_state.face_damage
    scale = cloth.stiffness_scale * (1 - edges.damage * (edges.onset > 0))  # the others soften with their triangles
    intact = rest_triangles(mesh, cloth.rest_lengths, cloth.live).intact
    return scale, scale[mesh.triangle_edges.T].min(axis=0) * intact, 1.0 if faces is None else 1 - faces[DAMAGE]


def _membranes(cloth: Cloth, mesh: MeshShape) -> Floats:
    """(2, 3, f) N/m, as `side_stresses` has them."""
    moduli, rest, law = _moduli(cloth), rest_triangles(mesh, cloth.rest_lengths, cloth.live), None
    regions, stresses = moduli.of_faces, padded(2, 3, len(mesh.triangles))
    if moduli.needs_law:
        angles = cloth.run_state.warp_angles() if moduli.is_woven else None
        weave = weave_of(rest, moduli, regions, angles, np.ones(rest.lengths.shape, bool))
        law = whole_law(moduli, np.tile(regions, (WAYS, 1)), weave)
    points = np.pad(cloth.positions, ((0, 0), (0, 1))).copy("C")
    side_stresses(rest.membranes(moduli, regions, np.ones(len(regions))), points, _give(cloth), law, stresses)
    return np.asarray(stresses[..., : len(regions)] * moduli.mean[regions])
