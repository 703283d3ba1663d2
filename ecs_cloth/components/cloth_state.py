"""What a component knows of its world, and a cloth of its rows there."""

from dataclasses import dataclass, field
from typing import Any, TypeVar

import numpy as np

from .. import checks
from ..checks import Bools, Floats, Ints, read_only
from ..core.entities import Components, find
from ..geometry.deformation import Stretches, stretches_of
from ..geometry.grain import nearer_the_warp, upright
from ..geometry.grid import GridShape
from ..geometry.shape import MeshShape, Shape
from ..kernels.damage import DAMAGE, FACE_ROWS, Damage
from ..kernels.motion import inputs_are_sound
from ..kernels.rows import Body
from . import selectors
from .checked import RunState, Shaped, check_form, floats, stored
from .fabric import Fabric
from .labels import Name
from .materials import Drag, Material
from .storage import ClothStorage

_C = TypeVar("_C")
_COTTON = Fabric.preset("cotton")


@dataclass(eq=False)
class BoundState(RunState):
    """The world fills these in."""

    storage: ClothStorage | None = None  # None while it is in no world
    entity: int = 0
    companions: Components = field(default_factory=dict)  # the entity's components, by type
    cloth: "ClothState | None" = None  # that of the entity's cloth
    claimed_by: int = 0  # the entity that it was last given to, which may join only when the frame ends

    def companion(self, kind: type[_C]) -> _C | None:
        """The entity's component of this type, or None."""
        return find(self.companions, kind)

    @property
    def label(self) -> str:
        """What a message should call the entity."""
        return str(self.companion(Name) or f"entity {self.entity}")


@dataclass(eq=False)
class ClothState(BoundState):
    """A cloth's `run_state`: its `shape` at rest, its `material`, and where its rows are."""

    shape: Shape = field(init=False)
    owner: Any = None  # the `Cloth`
    home: ClothStorage | None = None  # its world's; or one of its own, made when first needed
    rows: slice = field(init=False)
    edge_rows: slice = field(init=False)
    grips: tuple[Any, ...] = ()  # that hold some of it
    live_edges: tuple[Ints, Ints] | None = None  # their ids and ends, until another is retired
    tear_length: float | None = None  # m, until then too
    knows_of_stitches: bool = False  # whether a pattern has had its `Sewing`, or a warning that it has none
    stretch_law: Floats | None = None  # how `extra_strain` left `Fabric`'s, for its tensions
    weighed_as: tuple[type, Any] | None = stored(None, tuple, None)  # its material's class and mass setting
    nominal_masses: Floats | float = stored(1.0, floats(None), float)  # kg: what the material last gave
    # What `Fabric` keeps of each triangle of a mesh that can tear. It outlasts a solver, as the edges' damage does.
    face_damage: Floats | None = stored(None, floats(FACE_ROWS, None), None, optional=True)
    is_troubled: bool = stored(False, bool, optional=True)  # whether it may be crossing cloth
    crossed_for: float = stored(0.0, float, optional=True)  # s
    burden: Floats | float = stored(0.0, floats(None), float)  # kg by particle, that it carries: water, for one

    @property
    def stores(self) -> ClothStorage:
        if self.home is None:
            ClothStorage().adopt(self)
        assert self.home is not None
        return self.home

    @property
    def material(self) -> Material | None:
        """The entity's own or, for a sheet, cotton."""
        return self.companion(Material) or (_COTTON if self.shape.has_faces and not self.shape.is_solid else None)

    @property
    def once_a_frame(self) -> bool:
        """Whether its material has no units, and takes one step a frame."""
        return (material := self.material) is not None and material.once_a_frame

    @property
    def positions(self) -> Floats:
        return self.stores.particles["position"][self.rows]

    @property
    def live(self) -> Bools:
        return self.stores.e.live[self.edge_rows]

    def body(self) -> Body:
        drag, material = self.companion(Drag), self.material
        rows = (self.rows.start, self.rows.stop, self.edge_rows.start, self.edge_rows.stop)
        kept, rate = 1.0 if material is None else material.velocity_kept(), 0.0 if drag is None else drag.rate
        surface = float(getattr(material, "friction", -1.0)), getattr(material, "thickness", 0.0) / 2
        return Body._make([*map(int, rows), self.once_a_frame, float(kept), rate, *surface])

    def select(self, selector: selectors.Selector) -> Ints:
        return selectors.select(self.shape, self.shape.points if self.home is None else self.positions, selector)

    def whole_faces(self) -> Bools:
        """Those with no edge that has failed or is retired."""
        return np.array(
            np.append(self.stores.e.damage[self.edge_rows] < 1, True)[self.shape.triangle_edges].all(axis=1)
        )

    @property
    def is_woven_mesh(self) -> bool:
        return self.material is not None and self.material.warp_angles(self.shape) is not None

    def warp_angles(self) -> Floats | None:
        """(f,) of a mesh: its material's or, if that has none, those of the UVs' v axis."""
        if not isinstance(self.shape, MeshShape):
            return None
        own = None if self.material is None else self.material.warp_angles(self.shape)
        return self.shape.derived(upright) if own is None else own

    def is_warp(self) -> Bools | None:
        """(m,) whether each edge is of the warp, or nearer to it than to the weft. None unless it is woven."""
        if isinstance(self.shape, GridShape):
            return self.shape.is_warp
        if not (isinstance(self.shape, MeshShape) and self.is_woven_mesh):
            return None
        angles = self.warp_angles()
        assert angles is not None
        return self.shape.derived(_nearer_the_warp, angles.tobytes())

    def stretches(self) -> Stretches:
        if not self.shape.has_faces:
            raise ValueError("this Cloth has no faces; its edges have strains and tensions")
        return stretches_of(self.shape, self.positions, self.stores.e.rest_length[self.edge_rows], self.warp_angles())

    def take_yarn_strains(self, strains: Floats) -> None:
        """Give each edge of a woven mesh the strain of the yarn nearest to it in direction, in its sound faces."""
        sound, is_warp, stretches = self.whole_faces(), self.is_warp(), self.stretches()
        assert is_warp is not None
        if self.face_damage is not None:
            sound &= self.face_damage[DAMAGE] == 0
        sides = self.shape.triangle_edges[sound].T
        strains[sides] = np.nan
        np.fmax.at(strains, sides, np.where(is_warp[sides], stretches.warp[sound], stretches.weft[sound]) - 1)

    def face_stresses(self) -> Floats | None:
        """(3, f) as its material's solver gives them."""
        solver = getattr(self.material, "solver_class", None)
        return None if solver is None or not self.shape.has_faces else solver.face_stresses(self.owner)

    def damage(self) -> Damage:
        """Views, by edge id."""
        return Damage._make(getattr(self.stores.d, name)[self.edge_rows] for name in Damage._fields)

    @property
    def tears_in_cycles(self) -> bool:
        """Whether its material's solver can make edges fail."""
        return not self.once_a_frame and getattr(getattr(self.material, "solver_class", None), "judges_edges", False)

    def mass_setting(self, material: Material) -> Any:
        return material.mass_setting()

    def particle_masses(self, material: Material) -> Floats:
        """(n,) kg. A subclass whose density is not the material's overrides this and `mass_setting`."""
        return material.particle_masses(self.shape)

    def update_masses(self) -> None:
        """Follow a change of material, except where the user has written a mass."""
        material = self.material
        if material is None or (self.storage is None and self.weighed_as):  # out of a world it keeps what it had
            return
        if self.weighed_as != (setting := (type(material), self.mass_setting(material))):
            masses, nominal = self.stores.p.mass[self.rows], self.particle_masses(material) + self.burden
            np.copyto(masses, nominal, where=masses == self.nominal_masses)
            self.weighed_as, self.nominal_masses = setting, read_only(nominal)

    def carry(self, burden: Floats) -> None:
        """Let the particles carry these masses (n,) in kg beside their own, in place of any before."""
        self.update_masses()
        self.stores.p.mass[self.rows] += (gain := burden - self.burden)
        self.burden, self.nominal_masses = read_only(burden.copy()), read_only(np.array(self.nominal_masses + gain))

    def pin(self, indices: Ints, pinned: bool) -> None:
        p, rows = self.stores.p, self.rows.start + indices
        p.pinned[rows] = pinned
        if not pinned:
            p.pull[:, rows] = 0.0
        self.stores.changed()

    def resume_hold(self, indices: Any, targets: Any, forces: Any) -> None:
        check_form("indices", indices, Shaped(np.int64, (None,)))
        count = len(checks.indices("held particles", indices, len(self.shape.points)))
        check_form("targets", targets, floats(count, 3))
        check_form("forces", forces, floats(count, 3))
        self.pin(indices, True)

    def slip_from_grips(self, indices: Ints | None = None) -> None:
        for grip in self.grips:
            grip.let_go(self, np.arange(len(self.shape.points)) if indices is None else indices)

    def check_columns(self) -> None:
        """Name the first value written in place that makes no sense."""
        p, e = self.stores.p, self.stores.e
        if inputs_are_sound(p, e, *(n for rows in (self.rows, self.edge_rows) for n in (rows.start, rows.stop))):
            return
        for name, column, in_use, check in (
            ("masses", p.mass[self.rows], self.shape.keep, checks.positive),
            ("rest_lengths", e.rest_length[self.edge_rows], self.live, checks.non_negative),
            ("stiffness_scale", e.stiffness_scale[self.edge_rows], self.live, checks.non_negative),
        ):
            values = column[in_use]
            for suspect in (values.argmin(), values.argmax()) if len(values) else ():  # both find a NaN
                check(f"{name}[{np.flatnonzero(in_use)[suspect]}]", values[suspect])


def _nearer_the_warp(mesh: MeshShape, angles: bytes) -> Bools:
    return nearer_the_warp(mesh, np.frombuffer(angles))
