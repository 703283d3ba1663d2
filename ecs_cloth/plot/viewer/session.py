"""What the viewer shows: a world that it steps and may change, or a recording."""

import numpy as np

from ...checks import Floats
from ...components.air import Wind
from ...components.cloth import Cloth
from ...components.grip import Grip
from ...components.tearing import Tearing
from ...core.history import History
from ...io.run import Run
from ...io.still import Camera, FrameData
from ...world import World, state_of

SHOWN_FRAMES = 3600  # of a live history
MOST_SPEED = 2.0  # cloth sizes a second; a hand that jumped would rip whatever it held


class Replay:
    def __init__(self, run: Run) -> None:
        self._run, self.index = run, 0
        self.still()  # raises if it has none
        self.count = len(run.frames)

    def still(self) -> FrameData:
        return self._run._stills[self.index] if len(self._run.frames) else self._run._still()  # noqa: SLF001

    def histories(self) -> list[History]:
        return list(self._run.history().cloths.values())

    def step(self) -> None:
        self.index = (self.index + 1) % self.count

    def reset(self) -> None:
        self.index = 0

    @property
    def dt(self) -> float:
        return float(np.ptp(self._run._stills.times)) / max(self.count - 1, 1) or 1 / 60  # noqa: SLF001


class Live:
    def __init__(self, world: World) -> None:
        self.world, self._camera, self._start = world, Camera(), world.snapshot()
        self._hand: tuple[int, Grip, float] | None = None  # its entity, and its speed in m/s
        self._pointer = np.zeros(3)

    @property
    def dt(self) -> float:
        return self.world.dt

    def still(self) -> FrameData:
        return self._camera.take(self.world)

    def histories(self) -> list[History]:
        state_of(self.world).log.forget_before(self.world.frame - SHOWN_FRAMES)
        return list(self.world.history().cloths.values())

    def step(self) -> None:
        if self._hand is not None:
            _, grip, speed = self._hand
            way = self._pointer - grip.target
            grip.target += way * min(1.0, speed * self.dt / (float(np.linalg.norm(way)) or 1.0))
        self.world.step()

    def reset(self) -> None:
        self._hand = None
        self.world.restore(self._start)

    def grab(self, entity: int, point: Floats) -> None:
        self.let_go()
        if (cloth := self.world.try_component(entity, Cloth)) is not None:
            shape, points = cloth.run_state.shape, cloth.positions[cloth.run_state.shape.keep]
            grip = Grip(points[np.linalg.norm(points - point, axis=1).argmin()], radius=1.5 * shape.spacing)
            self._hand = self.world.create_entity(grip), grip, MOST_SPEED * np.ptp(shape.points, axis=0).max()
            self._pointer = grip.target.copy()

    def pull(self, point: Floats) -> None:
        self._pointer = point

    def let_go(self) -> None:
        if self._hand is not None:
            self.world.delete_entity(self._hand[0])
        self._hand = None

    def cut(self, eye: Floats, a: Floats, b: Floats) -> None:
        """Through every edge that, seen from `eye`, crosses the stroke from `a` to `b`."""
        normal = np.cross(a - eye, b - eye)
        for _, cloth in self.world.get_component(Cloth):
            first, second = (cloth.positions - eye)[cloth.all_edges.T]
            above, below = first @ normal, second @ normal
            ids = np.flatnonzero((above > 0) != (below > 0))
            met = first[ids] + (second - first)[ids] * (above[ids] / (above - below)[ids])[:, None]
            cloth.break_edges(ids[(np.cross(a - eye, met) @ normal >= 0) & (np.cross(met, b - eye) @ normal >= 0)])

    def threshold(self, entity: int) -> float:
        """The lowest, or 0 if it does not tear."""
        tearing = self.world.try_component(entity, Tearing)
        return 0.0 if tearing is None else float(np.nan_to_num(np.min(tearing.threshold), posinf=0.0))

    def set_threshold(self, entity: int, threshold: float) -> None:
        """Thresholds by edge keep their proportions."""
        tearing, lowest = self.world.try_component(entity, Tearing), self.threshold(entity)
        if tearing is None:
            self.world.add_component(entity, Tearing(threshold or np.inf))
        else:
            tearing.threshold = tearing.threshold / lowest * threshold if lowest and threshold else threshold or np.inf

    def wind(self) -> Floats:
        return next((wind.velocity for _, wind in self.world.get_component(Wind)), np.zeros(3))

    def set_wind(self, velocity: Floats) -> None:
        if not self.world.get_component(Wind):
            self.world.create_entity(Wind())
        for _, wind in self.world.get_component(Wind):
            wind.velocity = velocity
