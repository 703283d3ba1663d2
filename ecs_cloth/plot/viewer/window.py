"""The viewer's panel, and its loop."""

import contextlib
import html
import io
import threading
import time
from collections.abc import Callable
from typing import Any

import numpy as np

from ...checks import Floats
from ...errors import describe, require
from ...io.recorder import Section
from ...io.source import samples_of
from ...io.still import FrameData
from ...kernels.jit import COMPILING, on_first_compile
from ...render.camera import AZIMUTH, ELEVATION, recorded_camera
from ...render.framing import MOST_SAMPLES, aim_at, extent_of
from .chart import chart
from .colouring import Colouring
from .hand import Hand
from .inbox import Inbox
from .markup import ARROW_KEYS, alarm, block, note, swatches
from .session import Live, Replay
from .stage import Stage
from .tuning import Tuning
from .watch import SceneFile

HOST = "127.0.0.1"
PICTURE_SECONDS, PLOT_SECONDS = 1 / 30, 0.25
FOV = 40.0  # degrees
_HELP = "Drag to orbit. The arrow keys step."
_LIVE_HELP = (
    "Drag the cloth to pull it, or the background to orbit. Shift-drag cuts, as any drag does with the cut tool."
)


class Window:
    """With a `file`, the world is built again whenever that is saved."""

    def __init__(self, session: Live | Replay, port: int, playing: bool = True, file: SceneFile | None = None) -> None:
        viser = require("viser", "viewer", "the viewer")
        self._session, self._file, self._playing, self._stale = session, file, playing, True
        self._problem = self._file_problem = self._status_text = ""
        self._inbox = Inbox()
        self._hand: Hand | None = None
        self._tuning: Tuning | None = None
        with contextlib.redirect_stdout(io.StringIO()):  # its banner
            self._server = viser.ViserServer(HOST, port, "ecs-cloth", verbose=False)
        self.url = f"http://{HOST}:{self._server.get_port()}"
        self._drawn = session.still()
        around = self._around()
        self._aim(around)
        self._stage = Stage(self._server.scene, around, self._listen_to_cloth)
        self._add_controls(around)
        self._draw()
        self._plot()

    def serve(self, stop: threading.Event, interruptible: Section = contextlib.nullcontext) -> None:
        """Until `stop` is set. It plays in real time, or as near as the world allows."""
        next_step = next_picture = next_plot = time.monotonic()
        plotted = None
        try:
            while not stop.is_set():
                self._answer(max(next_step - time.monotonic(), 0) if self._is_running() else 0.05)
                if self._is_running() and (now := time.monotonic()) >= next_step:
                    with interruptible():
                        self._attempt(self._play_on)
                    next_step = max(next_step + self._session.dt, now - 0.1)
                if (self._stale or not self._stage.settled) and (began := time.monotonic()) >= next_picture:
                    self._draw()
                    next_picture = began + max(PICTURE_SECONDS, 2 * (time.monotonic() - began))
                if time.monotonic() >= next_plot:
                    if plotted is not self._drawn:
                        self._plot()
                        plotted = self._drawn
                    if self._file is not None and self._file.has_changed():
                        self._attempt(self._load_again)
                    next_plot = time.monotonic() + PLOT_SECONDS
        finally:
            with contextlib.redirect_stdout(io.StringIO()):
                self._server.stop()

    def _is_running(self) -> bool:
        is_watched = bool(self._server.get_clients())
        if self._hand is not None and not is_watched:  # a page that is closed sends no end to its drag
            self._hand.let_go()
        return self._playing and is_watched and not (self._hand is not None and self._hand.is_cutting)

    def _answer(self, wait: float) -> None:
        for action in self._inbox.take(wait):
            self._attempt(action)

    def _attempt(self, action: Callable[[], object]) -> None:
        """An error pauses the world and is shown; Reset goes on from there."""
        self._stale = True
        try:
            with on_first_compile(lambda: self._tell(COMPILING)):
                action()
        except Exception as error:
            self._playing, self._problem = False, describe(error)

    def _around(self) -> Floats:
        session = self._session
        points = extent_of(samples_of(session.run, MOST_SAMPLES) if isinstance(session, Replay) else [self._drawn])
        return points if len(points) and np.ptp(points, axis=0).any() else np.eye(3) + points.sum(axis=0)

    def _aim(self, around: Floats) -> None:
        # A live cloth has yet to move, so it gets more room.
        roomy = (around - around.mean(axis=0)) * (1.3 if isinstance(self._session, Live) else 1.1) + around.mean(axis=0)
        view, size = self._server.initial_camera, float(np.ptp(around, axis=0).max())
        view.position, view.look_at, _ = aim_at(roomy, ELEVATION, AZIMUTH, FOV, (100, 100))
        view.fov, view.near, view.far = np.radians(FOV), size / 100, size * 1000
        for part in self._drawn.of_kind("camera")[:1]:
            own = recorded_camera(part.values)
            view.position, view.look_at, view.fov = own.position, own.target, np.radians(own.fov)

    def _add_controls(self, around: Floats) -> None:
        gui, session, on = self._server.gui, self._session, self._inbox.on
        gui.configure_theme(control_layout="fixed", show_logo=False, show_share_button=False)
        self._status, self._play = gui.add_html(""), gui.add_button("Play")
        on(self._play.on_click, self._toggle)
        on(gui.add_button("Step").on_click, self._step)
        if isinstance(session, Replay):
            on(gui.add_button("Back").on_click, self._step_back)
        on(gui.add_button("Reset").on_click, self._reset)
        if isinstance(session, Replay):
            self._decimals = max(3, int(np.ceil(-np.log10(session.dt))) + 1)
            first, last = session.times[[0, -1]].round(self._decimals).tolist()
            step = 10.0**-self._decimals
            self._slider = gui.add_slider("Time (s)", first, max(last, first + step), step, first)
            on(self._slider.on_update, self._scrub)
        self._chart = gui.add_html("")
        self._colouring = Colouring(gui, self._inbox, self._drawn)
        if isinstance(session, Live):
            self._hand = Hand(self._server, self._inbox, session, around)
        self._help = gui.add_html(note(_HELP if isinstance(session, Replay) else _LIVE_HELP) + ARROW_KEYS)
        if isinstance(session, Live):
            self._tuning = Tuning(gui, self._inbox, session, self._help.order + 1)

    def _listen_to_cloth(self, entity: int, node: Any) -> None:
        if self._hand is not None:
            self._hand.listen(entity, node)

    def _toggle(self, _: object) -> None:
        self._playing = not self._playing
        if self._playing and self._session.has_ended:
            self._session.reset()

    def _play_on(self) -> None:
        self._session.step()
        self._playing = not self._session.has_ended

    def _step(self, _: object) -> None:
        self._playing = False
        self._session.step()

    def _step_back(self, _: object) -> None:
        assert isinstance(self._session, Replay)
        self._playing = False
        self._session.step_back()

    def _scrub(self, _: object) -> None:
        assert isinstance(self._session, Replay)
        self._playing = False
        self._session.seek(self._slider.value)

    def _reset(self, _: object) -> None:
        self._problem = ""
        self._session.reset()
        if self._tuning is not None:
            self._tuning.enter_again()

    def _load_again(self) -> None:
        """The old world stays until the new one is whole."""
        assert self._file is not None and self._hand is not None and self._tuning is not None
        try:
            live = Live(self._file.load())
            still = live.still()
        except Exception as error:
            self._file_problem = describe(error)
            return
        self._problem = self._file_problem = ""
        self._hand.let_go()
        self._stage.clear()
        self._tuning.remove()
        self._session = self._hand.live = live
        self._drawn = still
        self._stage = Stage(self._server.scene, around := self._around(), self._listen_to_cloth)
        self._hand.surround(around)
        view = self._server.initial_camera
        before = np.array([view.position, view.look_at])
        self._aim(around)
        # The user's own view stays, so long as it may still show the scene.
        leeway = 0.0 if still.of_kind("camera") else 0.5 * np.linalg.norm(view.position - view.look_at)
        if np.linalg.norm([view.position, view.look_at] - before, axis=1).max() > leeway:
            for client in self._server.get_clients().values():
                for name in ("position", "look_at", "fov", "near", "far"):
                    setattr(client.camera, name, getattr(view, name))
        self._tuning = Tuning(self._server.gui, self._inbox, live, self._help.order + 1)

    def _draw(self) -> None:
        self._stage.settled |= self._stale
        self._attempt(self._draw_scene)
        self._stale, still, colours = False, self._drawn, self._stage.palette.colours
        self._status_text = f"frame {still.frame}, {still.time:.2f} s" + "".join(
            f'<div class="cloth">{swatches([colours[cloth.name]], 0.8)} {html.escape(cloth.name)}: '
            f"{cloth.live.sum()} live edges</div>"
            for cloth in still.cloths
            if cloth.name in colours
        )
        self._tell()
        self._play.label = "Pause" if self._playing else "Play"
        if isinstance(self._session, Replay) and self._inbox.is_empty:
            self._slider.value = round(still.time, self._decimals)

    def _draw_scene(self) -> None:
        still: FrameData = self._session.still(self._colouring.column)
        self._drawn, bands = still, self._colouring.bands(self._session, still)
        with self._server.atomic():
            self._stage.draw(still, bands)

    def _tell(self, busy: str = "") -> None:
        alarms = alarm(busy, "#b56200") + alarm(self._file_problem) + alarm(self._problem)
        self._status.content = block(alarms) + block(self._status_text, "status")

    def _plot(self) -> None:
        self._chart.content = chart(self._session.histories(), self._stage.palette.colours, self._drawn.time)
        if self._tuning is not None and self._inbox.is_empty:
            self._tuning.refresh()
