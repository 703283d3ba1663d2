"""Tying the built-in components to the stores, and to each other, as entities change."""

from collections.abc import Callable

from ..core.entities import Components, find
from ..core.registry import register
from .air import Pressure, Wind
from .base import Bound
from .blade import Blade
from .bodies import RigidBody, SelfCollision
from .cloth import Cloth
from .colliders import CapsuleCollider, PlaneCollider, SphereCollider
from .curvature import Curvature
from .fabric import Fabric
from .grip import Grip
from .labels import Name, Style
from .links import Link, Seam, Tie
from .materials import Drag, Material, Springs
from .motion import Motion
from .pins import Pins
from .solids import BoxCollider, HeightfieldCollider, MeshCollider
from .tables import Tables
from .tearing import Tearing

for _name, _kind in {
    "name": Name,
    "style": Style,
    "cloth": Cloth,
    "springs": Springs,
    "fabric": Fabric,
    "drag": Drag,
    "curvature": Curvature,
    "pins": Pins,
    "tearing": Tearing,
    "blade": Blade,
    "rigid_body": RigidBody,
    "self_collision": SelfCollision,
    "box_collider": BoxCollider,
    "mesh_collider": MeshCollider,
    "heightfield_collider": HeightfieldCollider,
    "motion": Motion,
    "grip": Grip,
    "wind": Wind,
    "pressure": Pressure,
    "seam": Seam,
    "tie": Tie,
    "sphere_collider": SphereCollider,
    "capsule_collider": CapsuleCollider,
    "plane_collider": PlaneCollider,
}.items():
    register(_name, _kind)


def bound_in(components: Components) -> list[Bound]:
    """The cloth comes first: the others need its rows."""
    found = (component for component in components.values() if isinstance(component, Bound))
    return sorted(found, key=lambda component: not isinstance(component, Cloth))


class Binding:
    def __init__(self, tables: Tables, links: Callable[[], list[Link]]) -> None:
        self._tables, self._links = tables, links
        self.names: dict[int, Name] = {}  # deleted entities keep theirs, for their history
        self.named: set[int] = set()  # the entities that answer to their name now

    def check(self, entity: int | None, components: Components, planned: dict[int, Components | None]) -> None:
        for kind in (Cloth, Material, Pins):
            if len(found := [type(c).__name__ for c in components.values() if isinstance(c, kind)]) > 1:
                raise ValueError(f"an entity has one {kind.__name__}, but got {' and '.join(found)}")
        others = {other: theirs or {} for other, theirs in planned.items() if other != entity}
        cloth = find(components, Cloth)

        def cloth_of(wanted: int) -> Cloth | None:
            if wanted == entity or wanted in others:
                return find(others.get(wanted, components), Cloth)
            return next((found for found in self._tables.cloths if found._entity == wanted), None)

        for component in bound_in(components):
            self._check_free(component, entity, others)
            component._check(cloth)
            component._check_references(cloth_of)
        if cloth is not None and (material := find(components, Material)) is not None:
            material._check(cloth._shape)
        if (name := find(components, Name)) is not None:
            names = {other: self.names[other] for other in self.named if other != entity}
            if name in {**names, **{other: find(theirs, Name) for other, theirs in others.items()}}.values():
                raise ValueError(f"the name {name.value!r} is taken by another entity")

    def rebind(self, entity: int, old: Components, new: Components) -> None:
        cloth = find(new, Cloth)
        same_cloth = find(old, Cloth) is cloth
        staying = {id(c) for c in old.values()} & {id(c) for c in new.values()} if same_cloth else set()
        self.unbind(old, staying)
        if not same_cloth and (gone := find(old, Cloth)) is not None:
            for link in self._links():
                if gone in link._ends:
                    link._ends = ()
        for component in bound_in(new):
            if id(component) not in staying:
                component._attach(self._tables, entity, cloth)
            component._meet(new)
        self._tables.entities_changed()
        self.named.discard(entity)
        if (name := find(new, Name)) is not None:
            self.names[entity] = name
            self.named.add(entity)

    @staticmethod
    def unbind(components: Components, staying: set[int]) -> None:
        for component in reversed(bound_in(components)):
            if id(component) not in staying:
                component._detach()

    def label(self, entity: int) -> str:
        return self.names[entity].value if entity in self.names else f"entity {entity}"

    def _check_free(self, component: Bound, entity: int | None, others: dict[int, Components]) -> None:
        held = component._tables is not None and (component._tables, component._entity) != (self._tables, entity)
        if held or any(component is theirs.get(type(component)) for theirs in others.values()):
            kind = type(component).__name__
            raise ValueError(f"this {kind} already belongs to another entity; make a new {kind} for each")
