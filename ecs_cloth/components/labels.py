"""How an entity is named and drawn."""

import os
from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar, TypeAlias

from .. import checks
from ..geometry.images import read_texture
from .checked import Checked, RunState, StateOf, stored

Color: TypeAlias = str | tuple[float, float, float]


def check_color(name: str, value: Any) -> Color:
    """A matplotlib colour, or (r, g, b) from 0 to 1. If any part is above 1, they run from 0 to 255."""
    if isinstance(value, str):
        from matplotlib.colors import is_color_like

        if not is_color_like(value):
            raise ValueError(f"{name}: {value!r} is not a colour that matplotlib knows")
        return value
    parts = checks.array(name, value, (3,))
    if parts.min() < 0 or parts.max() > 255:
        raise ValueError(f"{name} must be (r, g, b) from 0 to 1 or from 0 to 255, not {value!r}")
    red, green, blue = (parts / 255 if parts.max() > 1 else parts).tolist()
    return red, green, blue


class NameIndex:
    bearers: dict[str, int] | None = None  # who last claimed each name; None once any has been given a new value


@dataclass(eq=False)
class NameState(RunState):
    indexes: tuple["NameIndex", ...] = ()  # of the worlds that have had it


@dataclass(eq=False)
class StyleState(RunState):
    image: bytes | None = stored(None, bytes, None)  # the texture, as PNG or JPEG


@dataclass
class Name(Checked):
    """What `world.entity`, plots and errors call an entity. It is unique in its world."""

    value: str
    field_checks: ClassVar = {"value": lambda _, value: checks.text("name", value)}
    run_state = StateOf(NameState)

    def __setattr__(self, name: str, value: Any) -> None:
        renamed = name == "value" and getattr(self, name, value) != value
        super().__setattr__(name, value)
        for index in self.run_state.indexes if renamed else ():
            index.bearers = None

    def __str__(self) -> str:
        return self.value


@dataclass
class Style(Checked):
    """`color` is for a cloth's line in a history plot and for a plain surface; the next three, for wireframes.

    `texture` is an image file, read at once. It follows the cloth's UVs for a camera, the viewer, GLB and USD.
    """

    color: Color | None = None
    link_color: Color | None = None
    node_color: Color | None = None
    line_alpha: float = 1.0
    texture: str | os.PathLike[str] | None = None
    _: KW_ONLY
    clarity: float | None = None  # m of water, that let through 1 / e of what is behind
    meshed: bool = False  # whether a camera draws water as one translucent mesh, and not in layers
    field_checks: ClassVar = {
        **dict.fromkeys(("color", "link_color", "node_color"), checks.optional(check_color)),
        "line_alpha": checks.fraction,
        "clarity": checks.optional(checks.positive),
        "meshed": checks.flag,
    }
    run_state = StateOf(StyleState)

    def __setattr__(self, name: str, value: Any) -> None:
        if name == "texture":
            self.run_state.image = None if value is None else read_texture(value)
        super().__setattr__(name, value)
