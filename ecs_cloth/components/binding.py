"""Tying the built-in components to the stores, and to each other, as entities change."""

from ..core.entities import Components, Entities, find
from ..core.registry import register, register_newcomer
from .air import Pressure, Wind
from .attach import Attach
from .base import Bound
from .blade import Blade
from .bodies import CountCrossings, Drive, RigidBody, SelfCollision
from .checked import Checked
from .cloth import Cloth
from .colliders import CapsuleCollider, PlaneCollider, SphereCollider
from .curvature import Curvature
from .cylinder import CylinderCollider
from .fabric import Fabric
from .grip import Grip
from .labels import Name, NameIndex, Style
from .links import Link, Seam, Sewing, Tie
from .materials import Drag, Material, Springs
from .mesh_collider import MeshCollider
from .motion import Motion
from .pins import Pins
from .solids import BoxCollider, HeightfieldCollider
from .storage import ClothStorage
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
for _name, _kind in {
    "attach": Attach,
    "count_crossings": CountCrossings,
    "cylinder_collider": CylinderCollider,
    "drive": Drive,
    "sewing": Sewing,
}.items():
    register_newcomer(_name, _kind)


def bound_in(components: Components) -> list[Bound]:
    """The cloth comes first: the others need its rows."""
    found = (component for component in components.values() if isinstance(component, Bound))
    return sorted(found, key=lambda component: not isinstance(component, Cloth))


def link(component: Bound, storage: ClothStorage | None, entity: int, companions: Components) -> None:
    state, cloth = component.run_state, find(companions, Cloth)
    state.storage, state.entity, state.companions = storage, entity, companions
    state.cloth = None if cloth is None else cloth.run_state


class Binding:
    """A check costs the same however many entities there are.

    Who last claimed each name, and each component, is noted; a note counts only while that entity bears it out.
    """

    def __init__(self, storage: ClothStorage, entities: Entities) -> None:
        self._storage, self._entities, self._index = storage, entities, NameIndex()
        self.names: dict[int, Name] = {}  # deleted entities keep theirs, for their history

    def check(self, entity: int, components: Components) -> None:
        for component in bound_in(components) + [c for c in components.values() if not isinstance(c, Bound)]:
            if isinstance(component, Checked):
                component.amend(components)
        for kind in (Cloth, Material, Pins):
            if len(found := [type(c).__name__ for c in components.values() if isinstance(c, kind)]) > 1:
                raise ValueError(f"an entity has one {kind.__name__}, but got {' and '.join(found)}")
        cloth, planned_for = find(components, Cloth), self._entities.planned_for
        for component in (bound := bound_in(components)):
            self._check_free(component, entity)
            component.check_fit(None if cloth is None else cloth.run_state)
            component.check_references(lambda other: cloth if other == entity else find(planned_for(other), Cloth))
        if cloth is not None and (material := find(components, Material)) is not None:
            if material.is_solid != cloth.run_state.shape.is_solid:
                made_for = "solids" if material.is_solid else "sheets and ropes"
                raise ValueError(f"{type(material).__name__} is a material for {made_for}, not for {cloth!r}")
            material.check_shape(cloth.run_state.shape)
        if (name := find(components, Name)) is not None:
            if (other := self._bearers().get(name.value, 0)) != entity and find(planned_for(other), Name) == name:
                raise ValueError(f"the name {name.value!r} is taken by another entity")
            self._note(self._bearers(), name, entity)
        for component in bound:
            component.run_state.claimed_by = entity

    def named(self, name: str) -> int | None:
        """The entity that answers to this name now."""
        if self._entities.exists(entity := self._bearers().get(name, 0)):
            label = find(self._entities.of(entity), Name)
            if label is not None and label.value == name:
                return entity
        return next((entity for entity, label in self._entities.with_one(Name) if label.value == name), None)

    def replace_names(self, names: dict[int, Name]) -> None:
        self.names, self._index.bearers = dict(names), None

    def rebind(self, entity: int, old: Components, new: Components) -> None:
        same_cloth = find(old, Cloth) is find(new, Cloth)
        staying = {id(c) for c in old.values()} & {id(c) for c in new.values()} if same_cloth else set()
        self.unbind(old, staying)
        if not same_cloth and (gone := find(old, Cloth)) is not None:
            for _, stitches in self._entities.with_one(Link):
                if gone in stitches.run_state.cloths:
                    stitches.run_state.cloths = ()
        for component in bound_in(new):
            link(component, self._storage, entity, new)
            if id(component) not in staying:
                component.on_attach()
            component.on_companions()
        self._storage.changed()
        if (name := find(new, Name)) is not None:
            self.names[entity] = name

    @staticmethod
    def unbind(components: Components, staying: set[int]) -> None:
        for component in reversed(bound_in(components)):
            if id(component) not in staying:
                component.on_detach()
                link(component, None, 0, {})

    def label(self, entity: int) -> str:
        return self.names[entity].value if entity in self.names else f"entity {entity}"

    def _bearers(self) -> dict[str, int]:
        if self._index.bearers is None:
            self._index.bearers = {}
            for entity in reversed(self._entities.ids()):
                if (name := find(self._entities.planned_for(entity), Name)) is not None:
                    self._note(self._index.bearers, name, entity)
        return self._index.bearers

    def _note(self, bearers: dict[str, int], name: Name, entity: int) -> None:
        bearers[name.value] = entity
        if self._index not in name.run_state.indexes:
            name.run_state.indexes += (self._index,)

    def _check_free(self, component: Bound, entity: int) -> None:
        state = component.run_state
        held = state.storage is not None and (state.storage, state.entity) != (self._storage, entity)
        claimed = self._entities.planned_for(state.claimed_by).get(type(component)) is component
        if held or (claimed and state.claimed_by != entity):
            kind = type(component).__name__
            raise ValueError(f"this {kind} already belongs to another entity; make a new {kind} for each")
