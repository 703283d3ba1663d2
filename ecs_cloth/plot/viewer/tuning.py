"""The controls of a live world's thresholds and winds. Each shows what the world has, whoever set it."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from ...components.air import Wind
from ...components.cloth import Cloth
from ...components.tearing import Tearing, lowest_threshold
from ...world import state_of
from .inbox import Inbox
from .markup import alarm, block, note, percent
from .session import Live

MOST_UNFOLDED = 4
FASTEST_WIND = 100.0  # m/s


def read_number(text: str, example: str) -> float:
    """Such as "0.03", "0,03" or "3%"."""
    word = text.strip().replace(",", ".").replace("\N{MINUS SIGN}", "-")
    try:
        value = float(word.removesuffix("%")) / (100 if word.endswith("%") and "%" in example else 1)
    except ValueError:
        value = math.nan
    if not math.isfinite(value) or (word.endswith("%") and "%" not in example):
        raise ValueError(f"{text!r} is not a number; write it as in {example}")
    return value


class _Field:
    """`show` gives the world's value as text, and `describe` what that means. `write` sets it from text."""

    def __init__(
        self, gui: Any, label: str, show: Callable[[], str], write: Callable[[str], None], describe: Callable[[], str]
    ) -> None:
        self._show, self._write, self._describe, self._problem = show, write, describe, ""
        self._known = show()
        self.box, self._remark = gui.add_text(label, self._known), gui.add_html("")

    def enter(self, text: str) -> bool:
        try:
            self._write(text)
        except ValueError as error:
            self._problem = f"{error}. It is still {self._show() or 'unset'}."
        else:
            self._problem, self._known = "", self._show()
        return not self._problem

    def refresh(self) -> None:
        if (shown := self._show()) != self._known:
            self.box.value, self._known, self._problem = shown, shown, ""
        self._remark.content = block(alarm(self._problem)) or note(self._describe())


class Tuning:
    def __init__(self, gui: Any, inbox: Inbox, live: Live, order: float) -> None:
        self._gui, self._inbox, self._live, self._order = gui, inbox, live, order
        self._label = state_of(live.world).label
        self._fields: dict[object, _Field] = {}
        self._folders: list[Any] = []
        self._owners: object = None
        self._entered: dict[object, str] = {}  # the user's, to be entered again after a reset

    def refresh(self) -> None:
        world = self._live.world
        cloths = [entity for entity, _ in world.get_component(Cloth)]
        rules = [entity for entity, _ in world.get_component(Tearing) if entity not in cloths]
        winds = [entity for entity, _ in world.get_component(Wind) if entity in cloths]
        if (owners := (cloths, rules, winds)) != self._owners:
            self._owners = owners
            self.remove()
            solids = [entity for entity, cloth in world.get_component(Cloth) if cloth.run_state.shape.is_solid]
            self._add_thresholds([entity for entity in cloths if entity not in solids], rules)
            self._add_winds([None] * (len(winds) < len(cloths)) + list(winds), has_own=bool(winds))
        for field in self._fields.values():
            field.refresh()

    def enter_again(self) -> None:
        self.refresh()
        for key, text in self._entered.items():
            if key in self._fields:
                self._fields[key].box.value = text
                self._fields[key].enter(text)

    def remove(self) -> None:
        for folder in self._folders:
            folder.remove()
        self._folders, self._fields = [], {}

    def _folder(self, title: str, unfolded: bool) -> Any:
        self._folders.append(
            self._gui.add_folder(title, order=self._order + len(self._folders) / 1e6, expand_by_default=unfolded)
        )
        return self._folders[-1]

    def _add(self, key: object, label: str, show: Any, write: Any, describe: Callable[[], str] = str) -> None:
        def enter(_: object) -> None:
            if self._fields.get(key) is field and field.enter(field.box.value):
                self._entered[key] = field.box.value

        self._fields[key] = field = _Field(self._gui, label, show, write, describe)
        self._inbox.on(field.box.on_update, enter, typed_in=field)

    def _add_thresholds(self, cloths: list[int], rules: list[int]) -> None:
        if cloths:
            with self._folder("Tear threshold (strain, as 3% or 0.03)", len(cloths + rules) <= MOST_UNFOLDED):
                for entity in rules + cloths:
                    show, write = partial(self._threshold, entity), partial(self._set_threshold, entity)
                    self._add(entity, self._label(entity), show, write, partial(self._effect, entity))

    def _threshold(self, entity: int) -> str:
        tearing = self._live.world.try_component(entity, Tearing)
        return "" if tearing is None or (lowest := np.min(tearing.threshold)) == math.inf else percent(float(lowest))

    def _set_threshold(self, entity: int, text: str) -> None:
        threshold = 0.0 if text.strip().lower() in ("", "never", "inf") else read_number(text, "3% or 0.03")
        if threshold < 0:
            raise ValueError("a threshold cannot be negative")
        self._live.set_threshold(entity, threshold)

    def _effect(self, entity: int) -> str:
        world = self._live.world
        if (cloth := world.try_component(entity, Cloth)) is None:
            return (
                f"World-wide: every cloth tears at {own} strain"
                if (own := self._threshold(entity))
                else "World-wide: off"
            )
        covering = [
            (other, own)
            for other, own in world.get_component(Tearing)
            if other == entity or own.run_state.cloth is None
        ]
        acting = [
            (lowest_threshold(own, cloth.edge_rows), other)
            for other, own in covering
            if own.automatic and own.max_breaks_per_step != 0
        ]
        threshold, source = min(acting, default=(math.inf, entity))
        if threshold == math.inf:
            return "Never tears"
        return f"Tears at {percent(threshold)} strain" + f", by {self._label(source)}" * (source != entity)

    def _add_winds(self, owners: list[Any], has_own: bool) -> None:
        for entity in owners:
            whom = ("the other cloths" if has_own else "every cloth") if entity is None else self._label(entity)
            with self._folder(f"Wind on {whom} (m/s)", len(owners) <= 2):
                for axis, label in enumerate(("x", "y", "z (up)")):
                    show = partial(lambda entity, axis: f"{self._live.wind(entity)[axis]:.6g}", entity, axis)
                    self._add((entity, axis), label, show, partial(self._set_wind, entity, axis))

    def _set_wind(self, entity: int | None, axis: int, text: str) -> None:
        velocity = self._live.wind(entity)
        velocity[axis] = read_number(text or "0", "-4.5")
        if abs(velocity[axis]) > FASTEST_WIND:
            raise ValueError(f"the most is {FASTEST_WIND:g} m/s")
        self._live.set_wind(velocity, entity)
