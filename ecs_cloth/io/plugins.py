"""Finding the plug-ins that a user names."""

import hashlib
import importlib
import inspect
import os
import sys
from collections.abc import Callable, Iterable
from pathlib import Path
from types import ModuleType
from typing import Any, TypeAlias

from ..core.registry import REGISTRY
from ..core.schedule import System
from ..world import World

# A `plugin(world)` function; or a module that may have one, as itself, its name or its file.
Plugin: TypeAlias = Callable[[World], object] | ModuleType | str | os.PathLike[str]
Plugins: TypeAlias = Iterable[Plugin] | Plugin

WATER_COMPONENTS = {"fluid", "emitter", "drain", "periodic", "wall", "absorbent", "erodible", "rain"}
_WET_NEWCOMERS = ("solute", "soluble", "porous", "foam", "eddies", "shallow_water", "flip", "refine")
# The package's components whose names a user's may have had first, with the module that registers each.
NEWCOMERS = {
    **dict.fromkeys(("inflow", "outflow", "flat", "force_gauge", "pressure_solver"), "ecs_cloth.fluid"),
    **dict.fromkeys(("elastic", "elastic_body", *_WET_NEWCOMERS), "ecs_cloth.fluid"),
    **dict.fromkeys(("clamp", "tetrahedra", "neo_hookean"), "ecs_cloth.soft"),
}


class PluginError(ValueError):
    """A plug-in cannot be found, or cannot be used."""


def listed(plugins: Plugins) -> list[Plugin]:
    return list(plugins) if isinstance(plugins, Iterable) and not isinstance(plugins, str) else [plugins]


def import_plugins(plugins: Plugins) -> list[Any]:
    """Modules and functions, each once. Importing a module registers its components."""
    found = [_import(plugin) if isinstance(plugin, str | os.PathLike) else plugin for plugin in listed(plugins)]
    for plugin in found:
        if not isinstance(plugin, ModuleType) and not callable(plugin):
            raise TypeError(f"a plug-in is a function, a module or a module's name, not {plugin!r}")
        if isinstance(plugin, ModuleType) and not hasattr(plugin, "plugin"):
            for name, value in vars(plugin).items():
                if isinstance(value, type) and issubclass(value, System) and value.__module__ == plugin.__name__:
                    raise PluginError(f"{plugin.__name__} defines {name}, but no function plugin(world) that adds it")
    return list(dict.fromkeys(found))


def import_newcomers(components: Iterable[str]) -> None:
    """Register those of these names that are the package's own. A user's plug-ins must be imported already."""
    for name in components:
        if name not in REGISTRY and (module := NEWCOMERS.get(name.removeprefix("ec_"))):
            importlib.import_module(module)


def with_water(plugins: Plugins, components: Iterable[str]) -> list[Any]:
    """Water is part of this package, so a file that uses it need not be told of its plug-in."""
    own = import_plugins(plugins)  # which may have a component of a newcomer's name

    def is_wet(name: str) -> bool:
        is_ours = name not in REGISTRY or REGISTRY[name].kind.__module__.startswith("ecs_cloth.")
        return name in WATER_COMPONENTS or (name.removeprefix("ec_") in _WET_NEWCOMERS and is_ours)

    return import_plugins([*["ecs_cloth.fluid"] * any(map(is_wet, components)), *own])


def add_plugins(world: World, plugins: Plugins) -> None:
    functions = (getattr(p, "plugin", None) if isinstance(p, ModuleType) else p for p in import_plugins(plugins))
    for function in dict.fromkeys(filter(None, functions)):
        world.add_plugin(function)


def plugin_names(plugins: Plugins) -> list[str]:
    return [getattr(plugin, "__name__", type(plugin).__name__) for plugin in import_plugins(plugins)]


def plugin_digests(plugins: Plugins) -> list[str]:
    """Of the source of each one's module, where that can be found, and of its name."""
    digests = []
    for plugin, name in zip(import_plugins(plugins), plugin_names(plugins), strict=True):
        try:
            source = inspect.getsource(inspect.getmodule(plugin) or plugin)
        except (OSError, TypeError):
            source = repr(plugin)
        digests.append(hashlib.sha256(f"{name}\n{source}".encode()).hexdigest()[:16])
    return digests


def _import(given: str | os.PathLike[str]) -> ModuleType:
    name, folder = os.fspath(given).replace("\\", "/"), Path.cwd()
    if is_file := name.lower().endswith(".py"):
        if not (path := Path(name).expanduser().resolve()).is_file():
            raise PluginError(f"the plug-in {given} does not exist")
        # A file in a package under the working folder keeps its dotted name, by which its siblings import it.
        packaged = path.is_relative_to(folder) and (path.parent / "__init__.py").is_file()
        folder = folder if packaged else path.parent
        name = ".".join(path.relative_to(folder).with_suffix("").parts)
    if str(folder) not in sys.path:
        sys.path.append(str(folder))
    importlib.invalidate_caches()
    try:
        module = importlib.import_module(name)
    except ModuleNotFoundError as error:
        if not f"{name}.".startswith(f"{error.name}."):
            raise
        raise PluginError(f"there is no plug-in {name!r} in {folder}, or installed") from None
    own_file = path if is_file else folder / f"{name}.py"
    if own_file.is_file() and not own_file.samefile(getattr(module, "__file__", None) or folder):
        raise PluginError(f"the plug-in {own_file} has the name of another module, {name!r}; rename it")
    return module
