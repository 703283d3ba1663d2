"""How a component is written in a scene file. Its own signature is the schema."""

import copy
import enum
import functools
import inspect
import os
import sys
import types
import typing
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import numpy as np

from .. import checks
from ..components.cloth import Cloth
from ..components.fabric import Fabric
from ..components.pins import Pins
from ..components.selectors import TABLES
from ..components.tearing import Tearing
from ..core.registry import Entity
from ..geometry.reading import read_array

_FILE_KEYS = ("file", "texture", "pattern")

if sys.version_info >= (3, 14):
    from annotationlib import Format

    # Annotations are evaluated when they are read, and may name what is imported for type checkers only.
    signature = functools.partial(inspect.signature, annotation_format=Format.FORWARDREF)
    _own_annotations = functools.partial(inspect.get_annotations, format=Format.FORWARDREF)
else:
    signature = inspect.signature
    _own_annotations = inspect.get_annotations


class BadKey(ValueError):
    def __init__(self, key: str, problem: str) -> None:
        super().__init__(problem)
        self.key = key


class Form(NamedTuple):
    make: Callable[..., Any]
    fields: dict[str, inspect.Parameter]
    lead: str | None = None  # the key that chose this form
    spread: int = 0  # the number of leading arguments that it gives


def _pins(select: Any) -> Pins:
    """One selector, or a list of them."""
    if isinstance(select, list) and (any(isinstance(part, str | dict) for part in select) or _depth(select) > 2):
        return Pins(*select)
    return Pins(select)


def _depth(value: Any) -> int:
    return 1 + max(map(_depth, value), default=0) if isinstance(value, list) else 0


def fields_of(function: Callable[..., Any], skipped: int = 0) -> dict[str, inspect.Parameter]:
    parameters = list(signature(function).parameters.values())[skipped:]
    return {p.name: p for p in parameters if p.kind in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY)}


def _forms(kind: type) -> Iterator[Form]:
    for key, (name, spread) in getattr(kind, "scene_forms", {}).items():
        if issubclass(kind, Fabric | Tearing) and key in fields_of(kind):  # a subclass has a field of that name
            continue
        make = getattr(kind, name)
        takes_any = any(p.kind is p.VAR_KEYWORD for p in signature(make).parameters.values())
        yield Form(make, fields_of(make, spread) | (fields_of(kind) if takes_any else {}), key, spread)
    if kind is Pins:
        yield Form(_pins, fields_of(_pins))
    elif not any(p.kind is p.POSITIONAL_ONLY for p in signature(kind).parameters.values()):
        yield Form(kind, fields_of(kind))


def as_table(kind: type, value: Any) -> dict[str, Any] | None:
    """`true` stands for the defaults, `false` for no component, and any other bare value for the first field."""
    if isinstance(value, dict):
        return {"select": value} if kind is Pins and value and value.keys() <= set(TABLES) else dict(value)
    if isinstance(value, bool):
        return {} if value else None
    forms = list(_forms(kind))
    leads = {form.lead for form in forms}
    if issubclass(kind, Tearing) and (not isinstance(value, str) or value.lower().endswith(".npy")):
        return {"threshold": value}
    if isinstance(value, str) and "file" in leads and ("preset" not in leads or Path(value).suffix):
        return {"file": value}
    if (key := forms[0].lead or next(iter(forms[0].fields), None)) is None:
        raise ValueError(f"it has no settings, so write true, not {value!r}")
    return {key: value}


def form_of(kind: type, table: dict[str, Any]) -> Form:
    """The form that the table is written in. Raises for a key that does not belong, or one that is missing."""
    forms = list(_forms(kind))
    form = next((form for form in forms if form.lead is None or form.lead in table), None)
    every = [key for other in forms for key in (other.lead, *other.fields) if key] + ["cuts"] * (kind is Cloth)
    for key in table:
        if key not in every:
            raise BadKey(key, f"unknown key {key!r}; {checks.nearest(key, every)}")
    if form is None:
        raise ValueError(f"it needs one of the keys {', '.join(repr(form.lead) for form in forms)}")
    for key in table.keys() - {form.lead, *form.fields} - ({"cuts"} if kind is Cloth else set()):
        raise BadKey(key, f"{key!r} does not go with {form.lead or next(iter(form.fields))!r}")
    if missing := [name for name, field in form.fields.items() if field.default is field.empty and name not in table]:
        raise ValueError(f"it needs {' and '.join(map(repr, missing))}")
    return form


def is_file(kind: type, form: Form, key: str, value: Any) -> bool:
    if not isinstance(value, str):
        return False
    named = key in _FILE_KEYS if _checks_itself(kind) else _mentions(_annotation(kind, form, key), Path)
    return named or value.lower().endswith(".npy")


def inner_files(kind: type, value: Any) -> Iterator[dict[str, Any]]:
    """The tables within a field's value that name a `file`, as a curve's may."""
    if issubclass(kind, Fabric) and isinstance(value, dict | list):
        if isinstance(value, dict) and isinstance(value.get("file"), str):
            yield value
        for part in value.values() if isinstance(value, dict) else value:
            yield from inner_files(kind, part)


def make(
    kind: type,
    table: dict[str, Any],
    entity_of: Callable[[str], int],
    cloth_of: Callable[[str], Cloth],
    locate: Callable[[str], Path],
) -> Any:
    form, arguments = form_of(kind, table), {}
    for key, value in table.items():
        try:
            annotation = _annotation(kind, form, key)
            for inner in inner_files(kind, value := copy.deepcopy(value) if issubclass(kind, Fabric) else value):
                inner["file"] = locate(inner["file"])
            if is_file(kind, form, key, value):
                value = locate(value)
                if value.suffix.lower() == ".npy" and key != "file" and not _mentions(annotation, Path):
                    value = read_array(value)
            elif annotation is Cloth:
                value = cloth_of(checks.text("it", value))
            elif _mentions(annotation, Entity):
                value = _with_entities(value, entity_of)
            elif not _checks_itself(kind):
                value = _converted(value, annotation)
            arguments[key] = value
        except (ValueError, TypeError) as error:
            raise BadKey(key, str(error)) from None
    leading = [arguments.pop(form.lead)] if form.lead else []
    if form.spread > 1 and (not isinstance(leading := leading[0], list) or len(leading) != form.spread):
        wanted = ", ".join(list(signature(form.make).parameters)[: form.spread])
        raise BadKey(str(form.lead), f"it must be [{wanted}], not {leading!r}")
    return form.make(*leading, **{key: value for key, value in arguments.items() if (kind, key) != (Cloth, "cuts")})


def make_cuts(cloth: Cloth, cuts: Any) -> None:
    """Once it is in the world, so that they are announced as any other cut is."""
    for a, b in checks.array("cuts", cuts, (None, 2, 3)) if cuts != [] else ():
        if not cloth.cut(a, b):
            raise BadKey("cuts", f"the cut from {a.tolist()} to {b.tolist()} crosses no edge")


def _checks_itself(kind: type) -> bool:
    return bool({"field_checks", "scene_forms"} & vars(kind).keys()) or kind is Pins


def _annotation(kind: type, form: Form, key: str) -> Any:
    parameter = next(iter(fields_of(form.make).values())) if key == form.lead else form.fields.get(key)
    if parameter is None or (annotation := parameter.annotation) is inspect.Parameter.empty:
        return Any
    owner = next((base for base in kind.__mro__ if key in _own_annotations(base)), kind)
    holder = types.SimpleNamespace(__annotations__={key: getattr(annotation, "type", annotation)})
    try:
        names = getattr(sys.modules.get(owner.__module__), "__dict__", {})
        return typing.get_type_hints(holder, names, include_extras=True)[key]
    except (NameError, TypeError):  # imported for type checkers only
        return Any


def _mentions(annotation: Any, wanted: Any) -> bool:
    return annotation == wanted or any(_mentions(part, wanted) for part in typing.get_args(annotation))


def _with_entities(value: Any, entity_of: Callable[[str], int]) -> Any:
    if isinstance(value, list):
        return tuple(_with_entities(item, entity_of) for item in value)
    if not isinstance(value, str):
        raise TypeError(f"it must be an entity's name, not {value!r}")
    return entity_of(value)


def _converted(value: Any, annotation: Any) -> Any:
    options = typing.get_args(annotation) if typing.get_origin(annotation) in (typing.Union, types.UnionType) else ()
    for option in options or (annotation,):
        if _is_array(option) and (isinstance(value, list) or not options):
            return _to_array(option, value)
        if isinstance(option, enum.EnumType) and isinstance(value, str):
            named: dict[str, enum.Enum] = dict(option.__members__)
            members = {str(word).lower(): member for name, member in named.items() for word in (name, member.value)}
            if value.lower() not in members:
                raise ValueError(f"unknown {option.__name__} {value!r}; {checks.nearest(value, members)}")
            return members[value.lower()]
    try:
        return msgspec.convert(value, annotation, dec_hook=_to_array)
    except TypeError:  # a type that msgspec does not know; the component's own code must judge
        return value


def _is_array(annotation: Any) -> bool:
    return "ndarray" in repr(annotation).lower().partition("[")[0]


def _to_array(annotation: Any, value: Any) -> Any:
    if not _is_array(annotation):
        return Path(value) if isinstance(value, str | os.PathLike) and annotation is Path else value
    values = checks.as_array("it", value)
    if values.dtype.kind not in "biuf":
        raise TypeError(f"it must hold numbers, not {value!r}")
    wants = repr(annotation)
    if "int" in wants and values.size and values.dtype.kind == "f":
        raise TypeError(f"it must hold whole numbers, not {value!r}")
    return values.astype(float) if "float" in wants else values.astype(np.int64) if "int" in wants else values
