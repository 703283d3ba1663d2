"""Scene files."""

import contextlib
import copy
import json
import math
import os
import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path, PureWindowsPath
from typing import Any, Self

import numpy as np
import tomli_w

from .. import checks
from ..components.attach import Attach
from ..components.cloth import Cloth
from ..components.labels import Name
from ..components.links import Link
from ..core.files import write_whole
from ..core.registry import REGISTRY
from ..errors import FileError
from ..geometry import usd
from ..geometry.gltf_file import side_file
from ..geometry.moving import names_series, series
from ..geometry.reading import MAX_FILE_BYTES
from ..geometry.shape import MAX_PARTICLES
from ..geometry.text import decode
from ..world import World, state_of
from ..world.frame import check_inputs
from . import forms, toml_text
from .archive import check_version
from .plugins import NEWCOMERS, WATER_COMPONENTS, Plugins, add_plugins, import_newcomers, import_plugins, with_water

VERSION = 1
FILE_NAME = "scene.toml"
_LENGTHS = ("seconds", "frames")
_WORLD_KEYS = (*_LENGTHS, "dt", "substeps", "tolerance", "extra_strain", "gravity", "seed", "threads", "debug")


def load_scene(path: str | os.PathLike[str], plugins: Plugins = ()) -> World:
    """The world that a TOML scene describes. `plugins` bring components and systems of your own."""
    return Scene(path, plugins).build()


class Scene:
    """A scene whose keys have been checked, with every component as a table."""

    def __init__(self, path: str | os.PathLike[str], plugins: Plugins = ()) -> None:
        self.plugins = import_plugins(plugins)
        self.path = Path(path).expanduser()
        self._text = toml_text.read_text(self.path)
        self._changed: set[tuple[str, ...]] = set()
        data = toml_text.parse(self._text, path)
        check_version(path, data.get("version", VERSION), "scene", VERSION)
        self._check_keys((), data, ("version", "world", "entities"))
        self.world = self._check_keys(("world",), data.get("world", {}), _WORLD_KEYS)
        if all(key in self.world for key in _LENGTHS):
            raise self._error(("world", "frames"), "give seconds or frames, not both")
        self.entities: dict[str, dict[str, dict[str, Any]]] = {}
        for name, components in self._table(("entities",), data.get("entities", {})).items():
            if (clean := _normal(name)) in self.entities:
                raise self._error(("entities", name), "two entities have this name")
            self.entities[clean] = {}
            for key, value in self._table(("entities", name), components).items():
                self._put(clean, key, value)
        if not self.entities:
            raise FileError(f"{path}: it has no entities; add a table such as [entities.sheet]")

    def changed(self, changes: Mapping[str, Any]) -> Self:
        """A copy with other values for keys such as `sheet.tearing.threshold` or `world.dt`."""
        scene = copy.copy(self)
        scene.world, scene.entities, scene._changed = copy.deepcopy((self.world, self.entities, self._changed))  # noqa: SLF001
        touched: dict[tuple[str, str], Any] = {}
        # A whole component comes before its fields, in whatever order they were given.
        for key, given in sorted(changes.items(), key=lambda item: len(self._split(checks.text("a key", item[0]))[1])):
            owner, path = scene._split(key)  # noqa: SLF001
            value = plain(given)
            scene._changed.add(("world", *path) if owner is None else ("entities", owner, *path))  # noqa: SLF001
            if owner is None:
                scene._check_keys(("world",), {path[0]: value}, _WORLD_KEYS)  # noqa: SLF001
                others = {k: v for k, v in scene.world.items() if path[0] not in _LENGTHS or k not in _LENGTHS}
                scene.world = {**others, path[0]: value}
            elif len(path) == 1:
                touched[owner, path[0]] = value
            else:
                table = touched.get((owner, path[0]), scene.entities[owner].get(path[0], {}))
                if not isinstance(table, dict):
                    table = forms.as_table(scene._kind(owner, path[0]), table) or {}  # noqa: SLF001
                touched[owner, path[0]] = {**table, path[1]: value}
        for (owner, component), value in touched.items():
            scene._put(owner, component, value)  # noqa: SLF001
        return scene

    def frames(self) -> int:
        """How long it runs."""
        if "frames" in self.world:
            with self._at("world", "frames"):
                return checks.integer("frames", self.world["frames"], least=0)
        if "seconds" not in self.world:
            raise FileError(f"{self.path}: it does not say how long to run; give --frames, or seconds under [world]")
        with self._at("world"):
            dt = checks.positive("dt", self.world.get("dt", 1 / 60))
            return math.ceil(checks.non_negative("seconds", self.world["seconds"]) / dt - 1e-9)

    def build(self) -> World:
        if self.world.keys() & _LENGTHS:
            self.frames()
        with self._at("world"):
            world = World(**{key: value for key, value in self.world.items() if key not in _LENGTHS})
        self._check_size()
        add_plugins(world, self.plugins)
        ids = {}
        for name in self.entities:
            with self._at("entities", name):
                ids[name] = world.create_entity(Name(name))

        def entity_of(name: str) -> int:
            if _normal(name) not in ids:
                raise ValueError(f"no entity is named {name!r}; {checks.nearest(name, ids)}")
            return ids[_normal(name)]

        def cloth_of(name: str) -> Cloth:
            if (cloth := world.try_component(entity_of(name), Cloth)) is None:
                raise ValueError(f"{name!r} has no cloth")
            return cloth

        for name, key, table in sorted(self._components(), key=lambda found: _turn_of(REGISTRY[found[1]].kind)):
            with self._at("entities", name, key):
                world.add_component(
                    ids[name], made := forms.make(REGISTRY[key].kind, table, entity_of, cloth_of, self._locate)
                )
                if isinstance(made, Cloth):
                    forms.make_cuts(made, table.get("cuts", []))
                _check_total(len(world.particles))
        with self._at():
            check_inputs(state_of(world))
        return world

    def bundle(self) -> dict[str, bytes]:
        """The files of a folder that holds this scene whole, by relative path."""
        files: dict[str, bytes] = {}
        entities, numbers = copy.deepcopy(self.entities), dict[Path, int]()
        for keys, table, field, source in self._files(entities):
            with self._at("entities", *keys):
                folder = f"assets/{numbers.setdefault(source.resolve(), len(numbers) + 1)}"
                files |= {f"{folder}/{part}": _read(source.parent / part) for part in parts_of(source)}
            table[field] = f"{folder}/{source.name}"
        with self._at():
            text = tomli_w.dumps({"version": VERSION, "world": self.world, "entities": entities})
        return {FILE_NAME: text.encode(), **files}

    def sources(self) -> set[Path]:
        """The files that it reads, resolved."""
        return {
            (source.parent / part).resolve() for *_, source in self._files(self.entities) for part in parts_of(source)
        }

    def _files(self, entities: dict[str, Any]) -> Iterator[tuple[tuple[str, ...], dict[str, Any], str, Path]]:
        """Each with the entity, component and field that name it, and the table and key that hold its name."""
        for name, key, _ in self._components():
            kind, table = REGISTRY[key].kind, entities[name][key]
            for field, value in table.items():
                places = [(table, field)] * forms.is_file(kind, forms.form_of(kind, table), field, value)
                for holder, slot in places + [(inner, "file") for inner in forms.inner_files(kind, value)]:
                    with self._at("entities", name, key, field):
                        source = self._locate(holder[slot])
                    yield (name, key, field), holder, slot, source

    def _components(self) -> Iterator[tuple[str, str, dict[str, Any]]]:
        return ((name, key, table) for name, own in self.entities.items() for key, table in own.items())

    def _kind(self, name: str, key: str) -> type:
        if key == "name":
            raise self._error(("entities", name, key), "an entity's name is the key of its table")
        self.plugins = with_water(self.plugins, [key])
        import_newcomers([key])
        if key not in REGISTRY:
            hint = checks.nearest(key, sorted({*REGISTRY, *WATER_COMPONENTS, *NEWCOMERS} - {"name"}))
            more = "" if hint.endswith("?") else ". A component of your own needs its plug-in"
            raise self._error(("entities", name, key), f"unknown component {key!r}; {hint}{more}")
        return REGISTRY[key].kind

    def _put(self, name: str, key: str, value: Any) -> None:
        kind = self._kind(name, key)
        with self._at("entities", name, key):
            if (table := forms.as_table(kind, value)) is None:
                self.entities[name].pop(key, None)
            else:
                forms.form_of(kind, table)
                self.entities[name][key] = table

    def _split(self, key: str) -> tuple[str | None, list[str]]:
        """The entity, or None for the world, and the keys under it. A name may itself hold dots."""
        key = _normal(key.strip())
        for name in sorted(self.entities, key=len, reverse=True):
            pattern = rf"(entities\.)?([\"']?){re.escape(name)}\2\.([^.]+(\.[^.]+)?)"
            if (found := re.fullmatch(pattern, key)) and key.removeprefix("world.") not in _WORLD_KEYS:
                return name, found[3].split(".")
        first, _, rest = key.removeprefix("entities.").partition(".")
        if first == "world" and rest:
            return None, [rest]
        if first in ("world", *self.entities):
            raise ValueError(f"{key}: a key is ENTITY.COMPONENT.FIELD, ENTITY.COMPONENT or world.FIELD")
        hint = checks.nearest(first, (*self.entities, "world", *(f"world.{key}" for key in _WORLD_KEYS)))
        raise ValueError(f"{key}: {self.path} has no entity {first!r}; {hint}")

    def _locate(self, name: str) -> Path:
        path = self.path.parent / Path(name.replace("\\", "/")).expanduser()
        # macOS and Windows may spell one accent in two ways.
        spellings = (path, *(Path(unicodedata.normalize(form, str(path))) for form in ("NFC", "NFD")))
        if (found := next((own for own in spellings if own.is_file() or _is_series(own)), None)) is None:
            siblings = [other.name for other in path.parent.iterdir()] if path.parent.is_dir() else []
            hint = checks.nearest(path.name, siblings)
            raise ValueError(f"there is no file {path}" + f"; {hint}" * hint.endswith("?"))
        return found.absolute()

    def _check_size(self) -> None:
        """Before any is built."""
        total = 0
        for name, key, table in self._components():
            grid = table.get("grid") if REGISTRY[key].kind is Cloth else None
            if isinstance(grid, list) and all(type(side) is int and side > 0 for side in grid):
                with self._at("entities", name, key, "grid"):
                    _check_total(total := total + math.prod(grid))

    def _table(self, keys: Sequence[str], value: Any) -> dict[str, Any]:
        if not isinstance(value, dict):
            raise self._error(
                keys, f"it must be a table, such as [{'entities.sheet' if keys[0] == 'entities' else keys[0]}]"
            )
        return value

    def _check_keys(self, keys: Sequence[str], value: Any, known: Sequence[str]) -> dict[str, Any]:
        for key in self._table(keys, value):
            if key not in known:
                raise self._error((*keys, key), f"unknown key {key!r}; {checks.nearest(key, known)}")
        return dict(value)

    @contextlib.contextmanager
    def _at(self, *keys: str) -> Iterator[None]:
        try:
            yield
        except (ValueError, TypeError, OverflowError, OSError) as error:
            # The checks begin their messages with the field's name.
            table = self.world if keys == ("world",) else self.entities[keys[1]].get(keys[2], {}) if keys[2:] else {}
            word = error.key if isinstance(error, forms.BadKey) else re.split(r"\W", str(error))[0]
            inner = [word] if len(keys) < 4 and (word in table or isinstance(error, forms.BadKey)) else []
            raise self._error((*keys, *inner), str(error)) from None

    def _error(self, keys: Sequence[str], problem: str) -> FileError:
        changed = any(tuple(keys[: len(change)]) == change[: len(keys)] for change in self._changed) and len(keys) > 1
        line = None if changed else toml_text.line_of(self._text, keys)
        place = ".".join(key if re.fullmatch(r"[\w-]+", key) else json.dumps(key, ensure_ascii=False) for key in keys)
        where = (
            f"{self.path}{f', line {line}' if line else ''}{f', {place}' if keys else ''}{' (as changed)' * changed}"
        )
        return FileError(f"{where}: {problem}")


def plain(value: Any) -> Any:
    """As TOML would hold it."""
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, Mapping):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    return os.fspath(value) if isinstance(value, os.PathLike) else value


def unpack_bundle(files: Mapping[str, bytes], folder: Path) -> None:
    for name, data in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        write_whole(folder / name, data)


def _turn_of(kind: type) -> int:
    """Cloths are made first, and what refers to one last, so that a seam may be written above what it joins."""
    return 0 if issubclass(kind, Cloth) else 2 if issubclass(kind, Link | Attach) else 1


def _is_series(path: Path) -> bool:
    return names_series(path) and bool(series(path))


def _normal(name: str) -> str:
    return unicodedata.normalize("NFC", name)


def _check_total(particles: int) -> None:
    if particles > MAX_PARTICLES:
        raise ValueError(f"{particles:,} particles are over a scene's limit of {MAX_PARTICLES:,}")


def _read(path: Path) -> bytes:
    if (size := path.stat().st_size) > MAX_FILE_BYTES:
        raise ValueError(f"{path}: its {size:,} bytes are over the limit of {MAX_FILE_BYTES:,}")
    return path.read_bytes()


def parts_of(path: Path) -> list[str]:
    """A file's name, and those of the files beside or below it that it refers to; or the names of a series."""
    if names_series(path):
        return [name for file in series(path).values() for name in parts_of(file)]
    if path.suffix.lower() in usd.SUFFIXES:
        folder, layers = path.resolve().parent, [layer.resolve() for layer in usd.layers_of(path)]
        if outside := [layer for layer in layers if not layer.is_relative_to(folder)]:
            raise ValueError(f"{path} needs {outside[0]}, which is outside its folder; flatten it into one file")
        return [path.name, *(own.relative_to(folder).as_posix() for own in layers if own != path.resolve())]
    if path.suffix.lower() != ".gltf":
        return [path.name]
    document = json.loads(decode(_read(path)))
    links = (part.get("uri", "data:") for kind in ("buffers", "images") for part in document.get(kind, ()))
    names = filter(None, (side_file(path.parent, link) for link in links if not link.startswith("data:")))
    # By Windows' rules, which are the stricter: "..\\a", "C:a" and "/a" would all be copied out of the run folder.
    below = (name for name in names if ".." not in PureWindowsPath(name).parts and not PureWindowsPath(name).anchor)
    return [path.name, *dict.fromkeys(below)]
