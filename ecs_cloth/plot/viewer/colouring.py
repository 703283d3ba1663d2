"""The choice of what colours the cloth, and its colour bar."""

import html
from typing import Any

import numpy as np

from ...io.source import samples_of
from ...io.still import FACE_STRAINS, FACE_STRESSES, FrameData
from ...render.fields import colour_scale, is_strain, title_of
from ...render.shot import COLOUR_SAMPLES
from .bands import COUNT, Bands, as_shown
from .inbox import Inbox
from .markup import alarm, block, percent, swatches
from .session import Live, Replay
from .tuning import read_number


class Colouring:
    def __init__(self, gui: Any, inbox: Inbox, still: FrameData) -> None:
        # Several cloths are told apart best by their own colours.
        is_plain = len(still.cloths) == 1 and not still.cloths[0].style.run_state.image
        self._menu = gui.add_dropdown("Colour", ("style", "strain"), initial_value="strain" if is_plain else "style")
        self._top_box = gui.add_text("Top of bar", "", hint="Leave it empty to follow the cloth")
        self._bar, self._tops = gui.add_html(""), dict[str, str]()
        self._whole_run: dict[str, Any] = {}  # scales, by column
        self.column: str = self._menu.value
        inbox.on(self._menu.on_update, self._choose)
        inbox.on(self._top_box.on_update, lambda _: self._tops.update({self.column: self._top_box.value}), self)

    def _choose(self, _: object) -> None:
        self.column = self._menu.value
        self._top_box.value = self._tops.get(self.column, "")

    def bands(self, session: Live | Replay, still: FrameData) -> Bands | None:
        """For this still, and the bar is redrawn to match."""
        self._offer(session, still)
        self._top_box.visible, column = self.column != "style", self.column
        try:
            if isinstance(session, Replay) and column not in self._whole_run:
                self._whole_run[column] = None
                self._whole_run[column] = colour_scale(samples_of(session.run, COLOUR_SAMPLES), column, None)
            scale = self._whole_run.get(column) or colour_scale([still], column, None)
            for cloth in still.cloths if scale is not None else ():
                cloth.by_particle(column)  # raises if it has none
        except ValueError as error:
            self._bar.content = block(alarm(str(error)))
            return None
        if scale is None:
            self._bar.content = ""
            return None
        least, most = scale.get_clim()
        low, high, problem = -_rounded_up(-least), _rounded_up(most), ""
        high = max(high, 1e-3) if is_strain(column) else high  # not the rounding of a cloth at rest
        if least > high / 2:  # as a temperature in kelvins
            low, high = least, max(most, 1.01 * least)
        how = "for the whole run" if isinstance(session, Replay) else "following the cloth"
        if text := self._tops.get(column, "").strip():
            try:
                if not (top := read_number(text, "3% or 0.03" if is_strain(column) else "2.5")) > low:
                    raise ValueError(f"the top must be above {low:.3g}")
                high, how = top, "as set"
            except ValueError as error:
                problem = str(error)
        colours = scale.get_cmap()((np.arange(COUNT) + 0.5) / COUNT)[:, :3]
        bottom, top_text = (percent(own) if is_strain(column) else f"{own:.4g}" for own in (low + 0.0, high))
        ramp = f"{bottom} {swatches(as_shown(colours), 0.75)} {top_text}"
        meaning = f"The top is {top_text} or more, {how}"
        self._bar.content = block(f"{html.escape(title_of(column))}<br>{ramp}<br>{meaning}{alarm(problem)}", "bar")
        return Bands(column, low, high if high > low else low + 1, colours)

    def _offer(self, session: Live | Replay, still: FrameData) -> None:
        options = ["style", "strain", "damage", "tear_time"]
        options += [column for cloth in still.cloths for column in cloth.columns]
        if faced := [cloth for cloth in still.cloths if cloth.fixed.has_faces]:
            has_stress = isinstance(session, Live) or any("face_stresses" in cloth.values for cloth in faced)
            options += FACE_STRAINS + FACE_STRESSES * has_stress
        self._menu.options = tuple(dict.fromkeys([*options, self.column]))


def _rounded_up(value: float) -> float:
    """To 1, 2 or 5 times a power of ten, so that the colours do not flicker."""
    if value <= 0:
        return 0.0
    power = 10 ** np.floor(np.log10(value := max(value, 1e-12)))
    return float(next(step * power for step in (1, 2, 5, 10) if step * power >= value))
