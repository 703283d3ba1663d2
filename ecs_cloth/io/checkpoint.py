"""A whole world in a file."""

import os
from collections import deque
from typing import Any

import numpy as np

from .. import checks
from ..components.base import Bound
from ..components.binding import bound_in
from ..components.cloth import Cloth
from ..components.labels import Name
from ..components.tables import Retired
from ..core.entities import Components, find
from ..core.memento import attributes_of, glance
from ..core.schedule import System
from ..core.store import Store
from ..errors import CheckpointWarning, FileError, warn
from ..systems.base import BuiltIn, is_built_in
from ..world import World
from .archive import Arrays, read_archive, reading, stamp, write_archive
from .components import make_component, pack_component, put_back
from .plugins import Plugins, add_plugins, with_water
from .values import Missing, Packer, Unpacker

VERSION = 1
_FROM_SHAPES = ("i", "j", "owner")  # columns that adding the cloths fills in
_SETTINGS = ("dt", "substeps", "tolerance", "gravity", "threads", "debug")


def save_checkpoint(world: World, path: str | os.PathLike[str]) -> None:
    """Store the world, so that it goes on bit for bit. A `CheckpointWarning` names what cannot be stored."""
    if lost := write_checkpoint(world, path, {}):
        warn_of_loss(path, lost)


def load_checkpoint(path: str | os.PathLike[str], plugins: Plugins = ()) -> World:
    """The world as it was saved. `plugins` must add the systems and register the components that are yours."""
    return read_checkpoint(path, plugins)[0]


def warn_of_loss(path: object, lost: list[str]) -> None:
    warn(f"{path} does not hold: {'; '.join(dict.fromkeys(lost))}", CheckpointWarning)


def write_checkpoint(world: World, path: str | os.PathLike[str], notes: dict[str, Any]) -> list[str]:
    """Returns what was left out."""
    if not isinstance(world, World):
        raise TypeError(f"expected a World, not {world!r}")
    world._between_frames("save a checkpoint")
    world._tables.refresh()
    table, tables = dict(sorted(world._entities.table().items())), world._tables
    owners = {id(component): (entity, component) for entity, own in table.items() for component in own.values()}
    numbers = {key: number for number, key in enumerate(owners)}
    packer = Packer({**{key: str(n) for key, n in numbers.items()}, **{id(v): k for k, v in _parts_of(world).items()}})
    content = {
        "settings": {name: getattr(world, name) for name in _SETTINGS},
        "frame": world.frame,
        "epoch": world._epoch,
        "random": world.rng.bit_generator.state,
        "names": {entity: name.value for entity, name in world._binding.names.items()},
        "cloths": [cloth._entity for cloth in tables.cloths],
        "stores": {name: _columns_of(store) for name, store in _stores(world).items()},
        "retired": [batch._asdict() for batch in tables.retired if id(batch.cloth) in numbers],
        "history": world._log.export(world.frame),
    }
    systems = []
    for rank, system in world._schedule.entries:
        name = type(system).__name__
        state = (
            system._to_checkpoint(world) if isinstance(system, BuiltIn) and is_built_in(system) else system.get_state()
        )
        if type(system).get_state is System.get_state and not is_built_in(system):
            now, added = glance(system), world._schedule.as_added.get(id(system))
            changed = (key for key in now if added is not None and now[key] != added.get(key))
            packer.lost += [
                f"{name}.{key} (it has changed, and {name} has no get_state and set_state)" for key in changed
            ]
        systems.append({"name": name, "priority": int(rank), "state": packer.pack(state, f"{name}'s state")})
    header = {
        **stamp("checkpoint", VERSION),
        "notes": notes,
        "plugin_entities": [entity for entity in world._plugin_entities if entity <= world._entities.last_id],
        "seeds": {name: getattr(world.rng.bit_generator.seed_seq, name) for name in ("entropy", "n_children_spawned")},
        "last_entity": world._entities.last_id,
        "entities": [[entity, [numbers[id(c)] for c in own.values()]] for entity, own in table.items()],
        "components": [pack_component(c, packer, world._label(e), world.time) for e, c in owners.values()],
        "systems": systems,
        "world": packer.pack_named(content, "world"),
    }
    write_archive(path, {**header, "objects": packer.objects, "lost": packer.lost}, packer.arrays)
    return packer.lost + [f"the handlers of {kind.__name__}" for kind in world._events.not_renewable()]


def read_checkpoint(path: str | os.PathLike[str], plugins: Plugins) -> tuple[World, dict[str, Any]]:
    header, arrays = read_archive(path, "checkpoint", VERSION)
    world = World()
    with reading(path, "checkpoint"):
        world._rng = np.random.default_rng(np.random.SeedSequence(**header["seeds"]))
        world._entities.replace_table(
            {}, min(header["plugin_entities"], default=1) - 1
        )  # so that they get the same ids
        plugins = with_water(plugins, ["fluid"] * any(system["name"] == "PaceWater" for system in header["systems"]))
    add_plugins(world, plugins)
    # The checkpoint has the entities that plug-ins made. Their objects are filled from it, as a system may hold them.
    made = list(world._entities.table().values())
    for entity in world._entities.table():
        world.delete_entity(entity)
    with reading(path, "checkpoint"):
        try:
            world._plugin_entities = dict.fromkeys(header["plugin_entities"])
            _Loader(world, header, arrays, path, dict(zip(world._plugin_entities, made, strict=False))).load()
        except Missing as error:
            raise FileError(f"{path}: it needs {error.args[0]}; name the plug-in that brings it") from None
    if header["lost"]:
        warn_of_loss(path, header["lost"])
    return world, header["notes"]


class _Loader:
    def __init__(
        self, world: World, header: dict[str, Any], arrays: Arrays, path: object, made: dict[int, Components]
    ) -> None:
        self._world, self._header, self._path = world, header, path
        self._unpacker = Unpacker(arrays, header["objects"], self._shared)
        self._held = {number: made[entity] for entity, own in header["entities"] if entity in made for number in own}
        self._made: dict[int, tuple[Any, dict[str, Any]]] = {}

    def load(self) -> None:
        world, header = self._world, self._header
        content = self._unpacker.unpack_named(header["world"])
        for name in _SETTINGS:
            setattr(world, name, content["settings"][name])
        world._epoch, world._tables.frame = content["epoch"], checks.integer("frame", content["frame"], least=0)
        world.rng.bit_generator.state = content["random"]
        for name in content["stores"].keys() - _stores(world).keys():
            world.add_store(name, {})
        self._load_entities(content["cloths"], content["names"])
        for name, store in _stores(world).items():
            count, columns = content["stores"].get(name, (0, {}))
            _fill(store, count, columns, built_in=name not in world.stores)
        world._tables.layout_changed()
        world._tables.retired = deque(Retired(**batch) for batch in content["retired"])
        world._log = type(world._log)()
        world._log.take(content["history"])
        self._load_systems(header["systems"])

    def _shared(self, name: str) -> Any:
        if name.isdigit():
            return self._component(int(name))
        if name.startswith("stores.") and name not in _parts_of(self._world):
            self._world.add_store(name.removeprefix("stores."), {})
        return _parts_of(self._world)[name]

    def _component(self, number: int) -> Any:
        if number not in self._made:
            self._made[number] = None, {}  # for components whose fields refer to each other
            component, fields = make_component(self._header["components"][number], self._unpacker, self._path)
            if (held := self._held.get(number, {}).get(type(component))) is not None:
                for name, value in attributes_of(component).items():
                    object.__setattr__(held, name, value)
            self._made[number] = component if held is None else held, fields
        return self._made[number][0]

    def _load_entities(self, cloths: list[int], names: dict[int, str]) -> None:
        world, header = self._world, self._header
        table = {entity: {type(c): c for c in map(self._component, own)} for entity, own in header["entities"]}
        for entity in cloths:
            cloth = find(table[entity], Cloth)
            assert cloth is not None
            world._tables.adopt(cloth, entity)
        for entity, own in table.items():
            for component in bound_in(own):
                Bound._attach(component, world._tables, entity, None)
                component._meet(own)
        for number, (component, fields) in list(self._made.items()):
            packed = header["components"][number]
            again = {k: self._unpacker.unpack(packed["fields"].get(k)) for k, v in fields.items() if v is None}
            put_back(component, {**fields, **again, **self._unpacker.unpack_named(packed["state"])})
        world._entities.replace_table(table, header["last_entity"])
        for _, component in world.get_component(Bound):
            component._check_loaded()
        living = dict(world.get_component(Name))
        world._binding.names = {entity: living.get(entity) or Name(name) for entity, name in names.items()}
        world._binding.named = set(living)

    def _load_systems(self, saved: list[dict[str, Any]]) -> None:
        """A built-in system that the checkpoint lacks was removed. A plug-in's is new, and stays."""
        spare, entries = list(self._world._schedule.entries), []
        for packed in saved:
            index = next((k for k, (_, s) in enumerate(spare) if type(s).__name__ == packed["name"]), None)
            if index is None:
                raise Missing(f"the system {packed['name']}")
            system, state = spare.pop(index)[1], self._unpacker.unpack(packed["state"])
            if isinstance(system, BuiltIn) and is_built_in(system):
                system._from_checkpoint(state)
            else:
                system.set_state(state)
            entries.append((packed["priority"], system))
        entries += [entry for entry in spare if not type(entry[1]).__module__.startswith("ecs_cloth.")]
        self._world._schedule.replace(tuple(sorted(entries, key=lambda entry: -entry[0])))


def _stores(world: World) -> dict[str, Store]:
    return {"particles": world.particles, "edges": world.edges, **world.stores}


def _parts_of(world: World) -> dict[str, object]:
    return {"world": world, "rng": world.rng, **{f"stores.{name}": store for name, store in _stores(world).items()}}


def _columns_of(store: Store) -> tuple[int, dict[str, Any]]:
    return len(store), {
        name: (column.data[..., : len(store)], column.default[..., 0])
        for name, column in store._columns.items()
        if column.saved and (column.writable or name not in _FROM_SHAPES)
    }


def _fill(store: Store, count: int, columns: dict[str, Any], built_in: bool) -> None:
    if not built_in:
        store._restore((count, {}))
    for name, (values, default) in columns.items():
        if name not in store._columns or not store._columns[name].hidden:
            store.add_column(name, values.dtype, default)
        target = store._columns[name].data[..., : len(store)]
        if target.shape != values.shape:
            raise ValueError(f"the column {name!r} has shape {values.shape}, not {target.shape}")
        target[...] = values
