"""Tying the built-in components to the stores, and to each other, as entities change."""

from ..core.entities import Components, Entities, find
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
    """A check costs the same however many entities there are.

    Who last claimed each name, and each component, is noted; a note counts only while that entity bears it out.
    """

    def __init__(self, tables: Tables, entities: Entities) -> None:
        self._tables, self._entities = tables, entities
        self.names: dict[int, Name] = {}  # deleted entities keep theirs, for their history
        self._bearers: dict[str, int] = {}
        self._renames = -1  # `Name._renames`, when the bearers were last listed

    def check(self, entity: int, components: Components) -> None:
        for kind in (Cloth, Material, Pins):
            if len(found := [type(c).__name__ for c in components.values() if isinstance(c, kind)]) > 1:
                raise ValueError(f"an entity has one {kind.__name__}, but got {' and '.join(found)}")
        cloth, planned_for = find(components, Cloth), self._entities.planned_for
        for component in (bound := bound_in(components)):
            self._check_free(component, entity)
            component._check(cloth)
            component._check_references(lambda other: cloth if other == entity else find(planned_for(other), Cloth))
        if cloth is not None and (material := find(components, Material)) is not None:
            material._check(cloth._shape)
        if (name := find(components, Name)) is not None:
            if (other := self._bearer(name.value)) != entity and find(planned_for(other), Name) == name:
                raise ValueError(f"the name {name.value!r} is taken by another entity")
            self._bearers[name.value] = entity
        for component in bound:
            component._claimed_by = entity

    def named(self, name: str) -> int | None:
        """The entity that answers to this name now."""

        def answers(entity: int) -> bool:
            label = find(self._entities.of(entity), Name) if self._entities.exists(entity) else None
            return label is not None and label.value == name

        if answers(entity := self._bearer(name)):
            return entity
        return next((entity for entity, label in self._entities.with_one(Name) if label.value == name), None)

    def replace_names(self, names: dict[int, Name]) -> None:
        self.names, self._renames = dict(names), -1

    def rebind(self, entity: int, old: Components, new: Components) -> None:
        cloth = find(new, Cloth)
        same_cloth = find(old, Cloth) is cloth
        staying = {id(c) for c in old.values()} & {id(c) for c in new.values()} if same_cloth else set()
        self.unbind(old, staying)
        if not same_cloth and (gone := find(old, Cloth)) is not None:
            for _, link in self._entities.with_one(Link):
                if gone in link._ends:
                    link._ends = ()
        for component in bound_in(new):
            if id(component) not in staying:
                component._attach(self._tables, entity, cloth)
            component._meet(new)
        self._tables.entities_changed()
        if (name := find(new, Name)) is not None:
            self.names[entity] = name

    @staticmethod
    def unbind(components: Components, staying: set[int]) -> None:
        for component in reversed(bound_in(components)):
            if id(component) not in staying:
                component._detach()

    def label(self, entity: int) -> str:
        return self.names[entity].value if entity in self.names else f"entity {entity}"

    def _bearer(self, name: str) -> int:
        if self._renames != Name._renames:
            names = ((entity, find(self._entities.planned_for(entity), Name)) for entity in self._entities.ids())
            self._bearers = {label.value: entity for entity, label in reversed(list(names)) if label is not None}
            self._renames = Name._renames
        return self._bearers.get(name, 0)

    def _check_free(self, component: Bound, entity: int) -> None:
        held = component._tables is not None and (component._tables, component._entity) != (self._tables, entity)
        other = component._claimed_by
        if held or (other != entity and self._entities.planned_for(other).get(type(component)) is component):
            kind = type(component).__name__
            raise ValueError(f"this {kind} already belongs to another entity; make a new {kind} for each")
