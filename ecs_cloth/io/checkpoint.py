"""A whole world in a file."""

import os
from typing import Any

import msgspec

from ..components.checked import Checked
from ..components.cloth import Cloth
from ..components.stores import LASTING_DAMAGE
from ..core.registry import name_of
from ..core.schedule import System, id_of
from ..core.store import Store, table_of
from ..errors import CheckpointWarning, warn
from ..world import World, state_of
from . import schema
from .archive import read_archive, stamp, write_archive
from .components import pack_component
from .loading import FROM_SHAPES, load_world, stores_of
from .plugins import Plugins
from .values import Packer

VERSION = 3


def save_checkpoint(world: World, path: str | os.PathLike[str]) -> None:
    """Store the world, so that it goes on bit for bit. A `CheckpointWarning` names what cannot be stored."""
    if lost := write_checkpoint(world, path, {}):
        warn_of_loss(path, lost)


def load_checkpoint(path: str | os.PathLike[str], plugins: Plugins = ()) -> World:
    """The world as it was saved. `plugins` must add the systems and register the components that are yours."""
    return read_checkpoint(path, plugins)[0]


def warn_of_loss(path: object, lost: list[str]) -> None:
    warn(f"{path} does not hold: {'; '.join(dict.fromkeys(lost))}", CheckpointWarning)


def read_checkpoint(path: str | os.PathLike[str], plugins: Plugins) -> tuple[World, dict[str, Any]]:
    world, saved = load_world(*read_archive(path, "checkpoint", VERSION), plugins, path)
    if saved.lost:
        warn_of_loss(path, saved.lost)
    return world, saved.notes


def write_checkpoint(world: World, path: str | os.PathLike[str], notes: dict[str, Any]) -> list[str]:
    """Returns what was left out."""
    if not isinstance(world, World):
        raise TypeError(f"expected a World, not {world!r}")
    state_of(world).between_frames("save a checkpoint")
    state_of(world).storage.refresh()
    saver = _Saver(world)
    write_archive(path, msgspec.to_builtins(saver.checkpoint(notes), str_keys=True), saver.packer.arrays)
    saver.packer.arrays.clear()  # the saver is in a cycle, and would keep the stores' old memory until it is collected
    return saver.packer.lost + [f"the handlers of {kind.__name__}" for kind in state_of(world).events.not_renewable()]


class _Saver:
    def __init__(self, world: World) -> None:
        self._world, self.packer = world, Packer(self._refer)
        self._components: list[tuple[object, str]] = []  # with whose each is
        self._references = {id(world): schema.Reference("world"), id(world.rng): schema.Reference("rng")}
        self._references |= {id(store): schema.Reference("store", name) for name, store in stores_of(world).items()}

    def checkpoint(self, notes: dict[str, Any]) -> schema.Checkpoint:
        world, packer, storage = self._world, self.packer, state_of(self._world).storage
        entities = {
            entity: [self._number(component, state_of(world).label(entity)) for component in own.values()]
            for entity, own in sorted(state_of(world).entities.table().items())
        }
        systems = [self._system(*entry) for entry in state_of(world).schedule.entries]
        # The list grows as components turn out to hold others.
        components = [pack_component(component, packer, owner, world.time) for component, owner in self._components]
        solvers = state_of(world).solvers.get_state()
        damage = {name: getattr(storage.d, name)[: len(storage.edges)] for name in LASTING_DAMAGE}
        settings: Any = {name: getattr(world, name) for name in schema.SETTINGS}
        log, seeds = state_of(world).log.export(world.frame), world.rng.bit_generator.seed_seq
        return schema.Checkpoint(
            **stamp("checkpoint", VERSION),
            notes=notes,
            lost=packer.lost,
            settings={name: packer.pack(value, name) for name, value in settings.items()},
            frame=world.frame,
            epoch=state_of(world).epoch,
            seeds={name: getattr(seeds, name) for name in ("entropy", "n_children_spawned")},
            random=packer.pack(world.rng.bit_generator.state, "rng"),
            last_entity=state_of(world).entities.last_id,
            plugin_entities=[
                entity for entity in state_of(world).plugin_entities if entity <= state_of(world).entities.last_id
            ],
            names={entity: name.value for entity, name in state_of(world).binding.names.items()},
            entities=entities,
            cloths=[cloth.entity for cloth in storage.cloths],
            components=components,
            solvers={e: schema.Solver(name, packer.pack_named(own, name)) for e, (name, own) in solvers.items()},
            systems=systems,
            removed_systems=state_of(world).schedule.removed(),
            stores={name: self._store(store) for name, store in stores_of(world).items()},
            retired=[
                schema.Retired(self._number(cloth.owner, ""), entity, packer.store(ids), packer.store(strains), frame)
                for cloth, entity, ids, strains, frame in storage.retired
                if id(cloth.owner) in self._references
            ],
            history=schema.History(
                {
                    name: [(first, keys, packer.store(rows)) for first, keys, rows in log[name]]
                    for name in schema.SERIES
                },
                log["channels"],
                [(key, packer.pack(value, "")) for key, value in log["waiting"].items()],
            ),
            objects=packer.objects,
            damage={name: packer.store(values) for name, values in damage.items() if values.any()},
        )

    def _refer(self, value: object) -> schema.Reference | None:
        """A built-in component that is on no entity is stored as a component too. A cloth's state is in the stores."""
        if isinstance(value, Checked) and not isinstance(value, Cloth) and name_of(type(value)):
            self._number(value, "something")
        return self._references.get(id(value))

    def _number(self, component: object, owner: str) -> int:
        if id(component) not in self._references:
            self._references[id(component)] = schema.Reference("component", len(self._components))
            self._components.append((component, owner))
        return int(self._references[id(component)].key or 0)

    def _system(self, priority: int, system: System) -> schema.System:
        name = type(system).__name__
        if type(system).get_state is System.get_state:
            reason = f"it has changed, and {name} has no get_state and set_state"
            self.packer.lost += [
                f"{name}.{key} ({reason})" for key in state_of(self._world).schedule.changes_in(system)
            ]
        return schema.System(
            id_of(system), name, int(priority), self.packer.pack(system.get_state(), f"{name}'s state")
        )

    def _store(self, store: Store) -> schema.Store:
        columns = {
            name: (self.packer.store(column.data[..., : len(store)]), self.packer.store(column.default[..., 0]))
            for name, column in table_of(store).columns.items()
            if column.saved and not column.hidden and (column.writable or name not in FROM_SHAPES)
        }
        return schema.Store(len(store), columns)
