"""Turning a checkpoint of format 1 into one of format 2.

This is frozen: it works on JSON and arrays alone, and uses nothing of the package, so that no change there can
alter what an old file means. Format 1 stored attributes under their private names, and solvers' arrays padded.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

Json = Any

# By the public class that had them: each attribute's name in format 2, or None if it is worked out again.
_STATE: dict[str, dict[str, str | None]] = {
    "Wind": {"_waves": "waves", "_drift": "drift"},
    "Pressure": {"_gas": "gas", "_gauge": "gauge"},
    "Blade": {"_last_ends": "last_ends", "_turned": "turned"},
    "Cloth": {"_weighed_as": "weighed_as", "_nominal_masses": "nominal_masses", "_burden": "burden"}
    | dict.fromkeys(("_grips", "_dashpots", "_refinement", "_calm")),
    "Collider": {"_force": "force", "_last_nodes": "last_nodes", "_orientation": "orientation", "_turned": "turned"}
    | dict.fromkeys(("_turn", "_joined")),
    **{name: {"_last_radius": "last_radius"} for name in ("SphereCollider", "CapsuleCollider")},
    "PlaneCollider": {"_across": "across"},
    "MeshCollider": {"_origin": "origin"},
    "Curvature": {"_active": "active"},
    "Fabric": {"_given": "given"},
    "Grip": {"_held": "held", "_closing": "closing", "_place": "start", "_turn": "turn", "_turned": "turned"}
    | {"_carrier_was": "carrier_start", "_carrier": None},
    "Style": {"_image": "image"},
    **{
        name: {"_ends": "cloths", "_first": "first_particles", "_second": "second_particles", "_intact": "intact"}
        | {"_forces": "forces", "_slack": "slack", "_widths": "widths", "_found": None}
        for name in ("Seam", "Tie")
    },
    "Motion": {"_begun": "begun"},
    "Pins": {"_selectors": "selectors", "_indices": "indices", "_targets": "targets", "_forces": "forces"}
    | {"_cloth": None},
    "Tearing": {"_broken_total": "broken_total", "_last_scan": "last_scan", "_cloth": None},
    "Fluid": {f"_{name}": name for name in ("loose", "begun", "poured", "drained", "sediment_out")},
    "Emitter": {"_advance": "advance", "_warned": "warned"},
    "Rain": {"_owed": "owed"},
    "Absorbent": {f"_{name}": name for name in ("taken", "gathered", "source", "absorbed")},
    "Erodible": {"_change": "change"},
}
_WIRING = ("_tables", "_entity", "_companions")
# The default systems and water's, with their priorities.
_DRY = {"Move": 800, "ApplyCurvature": 700, "Blow": 700, "Inflate": 700, "Integrate": 600, "Relax": 500, "Sew": 450}
_DRY |= {"Collide": 400, "Cut": 300, "Tear": 300, "SuppressCurvature": 200, "Measure": 100}
_WET = {"PaceWater": 590, "Pour": 585, "FindNeighbours": 580, "Viscosity": 570, "SolvePressure": 560, "Erode": 555}
_WET |= {"Advect": 550, "MeetCloth": 350, "Soak": 300, "MeasureWater": 100}
_RECORDS = ("EdgeTorn", "Priority", "Profile", "Suggestion", "Surface")  # this package's, other than components
_GENERATORS = {"generator": "numpy", "legacy_generator": "legacy", "python_generator": "python"}
_LANES = 8


def convert(header: Json, arrays: dict[str, Any], lineage: Callable[[str], list[str]]) -> Json:
    """The new header; `arrays` gains some. `lineage` names the built-in classes that a component is or extends."""
    return _Converter(header, arrays, lineage).header()


def _snake(name: str) -> str:
    return "".join(f"_{letter.lower()}" if letter.isupper() else letter for letter in name)[1:]


def _node(tag: str, kind: str, **content: Json) -> Json:
    return {"is": tag, "kind": kind, **content}


class _Converter:
    def __init__(self, header: Json, arrays: dict[str, Any], lineage: Callable[[str], list[str]]) -> None:
        self._old, self._arrays, self._lineage = header, arrays, lineage
        self._components: list[Json] = [None] * len(header["components"])
        self._objects: list[Json] = []
        self._converted: dict[int, Json] = {}  # by the object's old number

    def header(self) -> Json:
        old, world = self._old, self._old["world"]
        for number, packed in enumerate(old["components"]):
            self._components[number] = self._component(packed)
        cloths = {
            entity: old["components"][number]
            for entity, own in old["entities"]
            for number in own
            if "Cloth" in self._lineage(old["components"][number]["name"])
        }
        history = self._mapping(world["history"])
        kept = ("format", "notes", "lost", "seeds", "last_entity", "plugin_entities")
        return {
            **{key: old[key] for key in kept},
            **{key: self._plain(world[key]) for key in ("frame", "epoch", "cloths")},
            "version": 2,
            "settings": {name: self._value(value) for name, value in self._mapping(world["settings"]).items()},
            "random": self._value(world["random"]),
            "names": {str(entity): name for entity, name in self._plain(world["names"]).items()},
            "entities": {str(entity): own for entity, own in old["entities"]},
            "components": self._components,
            "solvers": {str(entity): self._solver(packed) for entity, packed in cloths.items()},
            **self._systems(),
            "stores": {
                name: {"rows": rows, "columns": {k: v for k, v in columns.items() if k not in hidden}}
                for name, (rows, columns) in self._plain(world["stores"]).items()
                for hidden in [("_pinned", "_simulated") * (name == "particles")]
            },
            "retired": self._plain(world["retired"]),
            "history": {
                "series": {name: self._plain(history[name]) for name in ("measured", "recorded", "times")},
                "channels": self._plain(history["channels"]),
                "waiting": [(key, self._value(value)) for key, value in self._mapping(history["waiting"]).items()],
            },
            "objects": self._objects,
        }

    def _resolved(self, packed: Json) -> Json:
        return self._old["objects"][packed["object"]] if isinstance(packed, dict) and "object" in packed else packed

    def _mapping(self, packed: Json) -> dict[Any, Json]:
        return {self._plain(key): item for key, item in self._resolved(packed)["dict"]}

    def _plain(self, packed: Json) -> Any:
        """For what the world itself stored. An array becomes its name, and a component its number."""
        match packed := self._resolved(packed):
            case list():
                return [self._plain(item) for item in packed]
            case {"tuple": items}:
                return tuple(self._plain(items))
            case {"dict": _}:
                return {key: self._plain(item) for key, item in self._mapping(packed).items()}
            case {"array": name}:
                return name
            case {"scalar": name}:
                return self._arrays[name].item()
            case {"shared": number}:
                return int(number)
        return packed

    def _value(self, packed: Json) -> Json:
        if isinstance(packed, list):
            return _node("items", "list", items=[self._value(item) for item in packed])
        if not isinstance(packed, dict):
            return packed
        tag, content = next(iter(packed.items()))
        match tag:
            case "float" | "complex" | "path":
                return _node("text", tag, text=content)
            case "array":
                return _node("array", "writable" if packed["writable"] else "read_only", name=content)
            case "scalar" | "bytes":
                return _node("array", tag, name=content)
            case "tuple" | "set" | "frozenset" | "deque" | "slice" | "range":
                return self._value(self._resolved(content)) | {"kind": tag, "most": packed.get("most")}
            case "dict" | "counter" | "ordereddict":
                return _node("pairs", tag, pairs=[[self._value(part) for part in pair] for pair in content])
            case "defaultdict":
                return self._value(self._resolved(content)) | {"kind": tag, "factory": packed["factory"]}
            case _ if tag in _GENERATORS:
                return _node("generator", _GENERATORS[tag], state=self._value(content))
            case "kind":
                return {"is": "kind", "name": content}
            case "record":
                return self._record(content, packed["fields"])
            case "shared" if content.isdigit():
                return _node("reference", "component", key=int(content))
            case "shared":
                kind, _, name = content.partition(".")
                return _node("reference", "store", key=name) if name else _node("reference", kind)
            case "object":
                if content not in self._converted:
                    self._objects.append(self._value(self._resolved(packed)))
                    self._converted[content] = _node("reference", "object", key=len(self._objects) - 1)
                return self._converted[content]
        raise ValueError(f"format 1 has no value of the kind {tag!r}")

    def _record(self, name: str, fields: Json) -> Json:
        module, _, kind = name.partition(":")
        if module.startswith(("ecs_cloth.components.", "ecs_cloth.fluid.")) and kind not in _RECORDS:
            state = {key: value for key, value in fields.items() if key.startswith("_") and key not in _WIRING}
            public = {key: value for key, value in fields.items() if not key.startswith("_")}
            self._components.append(
                self._component({"name": _snake(kind), "version": 1, "fields": public, "state": state})
            )
            return _node("reference", "component", key=len(self._components) - 1)
        own = module.startswith("ecs_cloth.") and kind in _RECORDS
        return {"is": "record", "name": _snake(kind) if own else name, "fields": self._named(fields)}

    def _named(self, values: Json) -> Json:
        return {name: self._value(value) for name, value in values.items()}

    def _component(self, packed: Json) -> Json:
        lineage, old = self._lineage(packed["name"]), dict(packed["state"])
        names = {key: name for base in lineage for key, name in _STATE.get(base, {}).items()}
        nodes, heights = old.get("_last_nodes"), "HeightfieldCollider" in lineage and packed["fields"]["heights"]
        if nodes and heights and len(self._arrays[nodes["array"]]) != self._arrays[heights["array"]].size:
            old["_last_nodes"] = None  # they are of heights that had since been replaced
        return {
            "name": packed["name"],
            "version": packed["version"],
            "fields": self._named(packed["fields"]),
            "state": self._named({names[key]: value for key, value in old.items() if names.get(key)}),
            "attributes": self._named({key: value for key, value in old.items() if key not in names}),
        }

    def _solver(self, cloth: Json) -> Json:
        shape, old = {name: self._arrays[value["array"]] for name, value in cloth["fields"].items()}, cloth["state"]
        state = {"refinement": self._value(old["_refinement"]), "calm": self._value(old["_calm"])}
        if old["_dashpots"] is not None:
            for name, values in _unpadded(self._arrays[old["_dashpots"]["array"]], shape).items():
                self._arrays[key := f"{old['_dashpots']['array']}.{name}"] = values
                state[f"{name}_dashpots"] = _node("array", "writable", name=key)
        return {"id": "fabric", "state": state}

    def _systems(self) -> Json:
        """A default that the file lacks was removed. Of several with its name, it is the nearest in priority."""
        old, removed = self._old["systems"], []
        systems = [{**packed, "id": packed["name"]} for packed in old]
        for prefix, defaults in (("ecs_cloth.", _DRY), ("ecs_cloth.fluid.", _WET)):
            if defaults is _DRY or any(packed["name"] == "PaceWater" for packed in old):
                for name, priority in defaults.items():
                    if named := [system for system in systems if system["name"] == name]:
                        min(named, key=lambda system: abs(system["priority"] - priority))["id"] = prefix + _snake(name)
                    else:
                        removed.append(prefix + _snake(name))
        for system in systems:
            is_contact = system["id"] == "ecs_cloth.collide"
            system["state"] = self._contact(system["state"]) if is_contact else self._value(system["state"])
        return {"systems": systems, "removed_systems": removed}

    def _contact(self, state: Json) -> Json:
        stages: list[Json] = []
        for name, stage in zip(("fabric", "springs"), self._resolved(state), strict=True):
            recipe, memory = stage["tuple"]
            if recipe is not None:
                cloths, solids = map(self._resolved, recipe["tuple"])
                colliders, nodes = ([solid["tuple"][k] for solid in solids] for k in range(2))
                names = ("cloths", "colliders", "nodes", "keys", "forces", "normals")
                recipe = {"dict": list(zip(names, (cloths, colliders, nodes, *memory["tuple"]), strict=True))}
            stages.append((name, recipe))
        return self._value({"dict": stages})


def _unpadded(memory: Any, shape: dict[str, Any]) -> dict[str, Any]:
    def whole(count: int) -> int:
        return -(-count // _LANES) * _LANES

    if "keep" in shape:
        rows, columns = shape["keep"].shape
        counts = dict.fromkeys(("weft", "warp", "shear"), rows * whole(columns))
    elif "triangles" in shape:
        sides = np.sort(shape["triangles"][:, [0, 1, 1, 2, 2, 0]].reshape(-1, 2), axis=1)
        counts = {"edge": len(np.unique(sides, axis=0)), "face": len(shape["triangles"])}
    else:
        counts = {"edge": len(shape["edges"])}
    if memory.shape != (expected := (len(counts), (whole(max(counts.values())) + _LANES) | _LANES)):
        raise ValueError(f"a cloth's dashpots have shape {memory.shape}, and do not fit it; it needs {expected}")
    parts = {name: values[:count] for (name, count), values in zip(counts.items(), memory, strict=True)}
    return {
        name: values.reshape(rows, -1)[:, :columns] if "keep" in shape else values for name, values in parts.items()
    }
