"""Making a world from a checkpoint."""

import contextlib
from collections import deque
from collections.abc import Iterator
from typing import Any

import msgspec
import numpy as np

from .. import checks
from ..components.base import Bound
from ..components.binding import bound_in, link
from ..components.checked import check_form, floats
from ..components.cloth import Cloth
from ..components.labels import Name
from ..components.storage import Retired
from ..components.stores import LASTING_DAMAGE
from ..components.tearing import Tearing
from ..core.entities import Components, find
from ..core.history import Log
from ..core.memento import attributes_of
from ..core.schedule import id_of
from ..core.store import Store, table_of
from ..errors import FileError
from ..world import World, state_of
from . import format_1, schema
from .archive import Arrays, reading
from .components import make_component, put_back, put_back_state
from .plugins import Plugins, add_plugins, import_newcomers, with_water
from .values import Missing, Unpacker, registered

FROM_SHAPES = ("i", "j", "owner")  # columns that adding the cloths fills in
_STATE_COLUMNS = ("position", "previous", "velocity", "force", "mass", "rest_length", "stiffness_scale", "live")


def stores_of(world: World) -> dict[str, Store]:
    return {"particles": world.particles, "edges": world.edges, **world.stores}


def load_world(
    header: dict[str, Any], arrays: Arrays, plugins: Plugins, path: object
) -> tuple[World, schema.Checkpoint]:
    """The plug-ins come first, from keys that every format has: the rest cannot be read without their classes."""
    world = World()
    with reading(path, "checkpoint"):
        state_of(world).rng = np.random.default_rng(np.random.SeedSequence(**header["seeds"]))
        state_of(world).entities.replace_table(
            {}, min(header["plugin_entities"], default=1) - 1
        )  # so they get the same ids
        wet = any(s["name"] == "PaceWater" or s.get("id", "").startswith("ecs_cloth.fluid.") for s in header["systems"])
    add_plugins(world, with_water(plugins, ["fluid"] * wet))
    # The checkpoint has the entities that plug-ins made. Their objects are filled from it, as a system may hold them.
    made = list(state_of(world).entities.table().values())
    for entity in state_of(world).entities.table():
        world.delete_entity(entity)
    with reading(path, "checkpoint"):
        if header["version"] > 1:
            import_newcomers(component["name"] for component in header["components"])
        try:
            current = format_1.convert(header, arrays, _lineage) if header["version"] == 1 else header
            saved = msgspec.convert(current, schema.Checkpoint, str_keys=True)
            state_of(world).plugin_entities = dict.fromkeys(saved.plugin_entities)
            _Loader(world, saved, arrays, path, dict(zip(saved.plugin_entities, made, strict=False))).load()
            if header["version"] < 3:
                _keep_frame_rule(world)
        except Missing as error:
            raise FileError(f"{path}: it needs {error.args[0]}; name the plug-in that brings it") from None
    return world, saved


def _keep_frame_rule(world: World) -> None:
    """Before format 3 edges tore only as a frame ended, and when each had gone was not kept."""
    for _, tearing in world.get_component(Tearing):
        tearing.timing = "frame"
    retired, d = np.flatnonzero(~world.edges["live"]), state_of(world).storage.d
    d.damage[retired], d.torn_at[retired] = 1.0, np.nan


def _lineage(name: str) -> list[str]:
    return [base.__name__ for base in registered(name).kind.__mro__ if base.__module__.startswith("ecs_cloth.")]


class _Loader:
    def __init__(
        self, world: World, saved: schema.Checkpoint, arrays: Arrays, path: object, made: dict[int, Components]
    ) -> None:
        self._world, self._saved, self._arrays, self._path = world, saved, arrays, path
        self._unpacker = Unpacker(arrays, saved.objects, self._follow)
        self._held = {
            number: made[entity] for entity, own in saved.entities.items() if entity in made for number in own
        }
        self._made: dict[int, tuple[Any, dict[str, Any]]] = {}

    def load(self) -> None:
        world, saved, unpack = self._world, self._saved, self._unpacker.unpack
        for name in schema.SETTINGS:
            setattr(world, name, unpack(({"extra_strain": 0.0} | saved.settings)[name]))
        state_of(world).epoch, state_of(world).storage.frame = saved.epoch, saved.frame
        state_of(world).storage.time = world.time
        world.rng.bit_generator.state = unpack(saved.random)
        for name in saved.stores:
            self._store(name)
        self._load_entities()
        for name, store in stores_of(world).items():
            with self._fitting(f"the store {name!r}"):
                self._fill(store, saved.stores.get(name, schema.Store(0, {})), built_in=name not in world.stores)
        state_of(world).storage.layout_changed()
        with self._fitting("the edges' damage"):
            self._load_damage()
        state_of(world).storage.retired = deque(map(self._retired, saved.retired))
        self._load_solvers()
        series: dict[str, Any] = {
            name: [(first, keys, self._arrays[rows]) for first, keys, rows in stretches]
            for name, stretches in saved.history.series.items()
        }
        waiting = {key: unpack(value) for key, value in saved.history.waiting}
        state_of(world).log = Log()
        state_of(world).log.take({**series, "channels": saved.history.channels, "waiting": waiting})
        self._load_systems()

    @contextlib.contextmanager
    def _fitting(self, what: str) -> Iterator[None]:
        try:
            yield
        except FileError:
            raise
        except ValueError as error:
            raise FileError(f"{self._path}: the state of {what} does not fit: {error}") from None

    def _follow(self, reference: schema.Reference) -> Any:
        match reference.kind, reference.key:
            case "component", int(number):
                return self._component(number)
            case "store", str(name):
                return self._store(name)
        return {"world": self._world, "rng": self._world.rng}[reference.kind]

    def _store(self, name: str) -> Store:
        stores = stores_of(self._world)
        return stores[name] if name in stores else self._world.add_store(name, {})

    def _component(self, number: int) -> Any:
        if number not in self._made:
            self._made[number] = None, {}  # for components whose fields refer to each other
            component, fields = make_component(self._saved.components[number], self._unpacker, self._path)
            if (held := self._held.get(number, {}).get(type(component))) is not None:
                for name, value in attributes_of(component).items():
                    object.__setattr__(held, name, value)
            self._made[number] = component if held is None else held, fields
        return self._made[number][0]

    def _load_entities(self) -> None:
        world, saved = self._world, self._saved
        table = {entity: {type(c): c for c in map(self._component, own)} for entity, own in saved.entities.items()}
        cloths = {entity: cloth for entity, own in table.items() if (cloth := find(own, Cloth)) is not None}
        if sorted(saved.cloths) != sorted(cloths):
            raise ValueError("its list of cloths is not that of its entities")
        for entity, own in table.items():
            for component in bound_in(own):
                link(component, state_of(world).storage, entity, own)
                component.on_companions()
        for entity in saved.cloths:
            cloths[entity].on_attach()
        for number, packed in enumerate(saved.components):
            component, fields = self._component(number), self._made[number][1]
            again = {k: self._unpacker.unpack(packed.fields.get(k)) for k, v in fields.items() if v is None}
            with self._fitting(f"a {type(component).__name__}"):
                put_back(component, {**fields, **again})
                put_back_state(component, packed, self._unpacker)
        state_of(world).entities.replace_table(table, saved.last_entity)
        living = dict(world.get_component(Name))
        state_of(world).binding.replace_names({e: living.get(e) or Name(name) for e, name in saved.names.items()})
        for entity, component in world.get_component(Bound):
            with self._fitting(f"{state_of(world).label(entity)}'s {type(component).__name__}"):
                component.on_resume()

    def _load_damage(self) -> None:
        storage = state_of(self._world).storage
        for name, key in self._saved.damage.items():
            if name not in LASTING_DAMAGE:
                raise ValueError(f"it has no state called {name!r}")
            check_form(name, self._arrays[key], floats(len(storage.edges)))
            getattr(storage.d, name)[: len(storage.edges)] = self._arrays[key]

    def _load_solvers(self) -> None:
        state = state_of(self._world)
        state.solvers.set_state({})
        for cloth in state.storage.cloths:
            if (saved := self._saved.solvers.get(cloth.entity)) is not None:
                with self._fitting(f"{cloth.label}'s solver"):
                    kind = getattr(cloth.material, "solver_class", None)
                    if kind is not None and id_of(solver := state.solvers.of(cloth)) == saved.id:
                        solver.set_state(self._unpacker.unpack_named(saved.state))
                    elif saved.id != "fabric":  # which files have for every cloth, if only with no dashpots
                        raise ValueError(f"its material has no solver {saved.id!r}")

    def _fill(self, store: Store, saved: schema.Store, built_in: bool) -> None:
        if not built_in:
            table_of(store).restore((saved.rows, {}))
        elif missing := {name for name in _STATE_COLUMNS if name in store} - saved.columns.keys():
            raise ValueError(f"the column {min(missing)!r} is missing")
        for name, (values, default) in saved.columns.items():
            store.add_column(name, self._arrays[values].dtype, self._arrays[default])
            target = table_of(store).columns[name].data[..., : len(store)]
            if target.shape != self._arrays[values].shape:
                raise ValueError(f"the column {name!r} has shape {self._arrays[values].shape}, not {target.shape}")
            target[...] = self._arrays[values]

    def _retired(self, batch: schema.Retired) -> Retired:
        cloth, strains = self._component(batch.cloth), self._arrays[batch.strains]
        edge_ids = checks.indices("retired edges", self._arrays[batch.edge_ids], len(cloth.all_edges))
        check_form("strains", strains, floats(*edge_ids.shape))
        return Retired(cloth.run_state, batch.entity, edge_ids, strains, batch.frame)

    def _load_systems(self) -> None:
        """Each is found by its id or, failing that, its class's name. One that is new to the file stays."""
        schedule, saved = state_of(self._world).schedule, self._saved
        spare, found = list(schedule.entries), {}
        for field, key in (("id", id_of), ("name", lambda system: type(system).__name__)):
            for number, packed in enumerate(saved.systems):
                matches = [k for k, (_, system) in enumerate(spare) if key(system) == getattr(packed, field)]
                if matches and number not in found:
                    found[number] = spare.pop(matches[0])[1]
        for number, packed in enumerate(saved.systems):
            if number not in found:
                raise Missing(f"the system {packed.name}")
            with self._fitting(f"the system {packed.name}"):
                found[number].set_state(self._unpacker.unpack(packed.state))
        entries = [(packed.priority, found[number]) for number, packed in enumerate(saved.systems)]
        entries += [entry for entry in spare if id_of(entry[1]) not in saved.removed_systems]
        schedule.replace(tuple(sorted(entries, key=lambda entry: -entry[0])))
        schedule.ids_seen.update(saved.removed_systems)
