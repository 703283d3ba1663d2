"""What the viewer shows: a world that it steps and may change, or a recording."""

from collections.abc import Sequence

import numpy as np

from ...checks import Floats
from ...components.air import Wind
from ...components.cloth import Cloth
from ...components.cloth_state import ClothState
from ...components.grip import Grip
from ...components.tearing import Tearing
from ...core.history import History
from ...io.run import Run
from ...io.still import FACE_STRESSES, FrameData, FrameTaker
from ...world import World, state_of

SHOWN_FRAMES = 3600  # of a live history
MOST_SPEED = 2.0  # cloth sizes a second; a hand that jumped would rip whatever it held


class _Fingers(Grip):
    """They leave a neighbouring cloth alone."""

    chosen = 0

    def aim_held_particles(self, cloths: Sequence[ClothState]) -> None:
        super().aim_held_particles([cloth for cloth in cloths if cloth.entity == self.chosen])


class Replay:
    def __init__(self, run: Run) -> None:
        self.run, self.index = run, 0
        self.still()  # raises if it has none
        self.times = run._stills.times  # s, of each stored frame  # noqa: SLF001
        self.count = len(self.times)

    @property
    def has_ended(self) -> bool:
        return self.index == self.count - 1

    def still(self, column: str = "strain") -> FrameData:
        return self.run._stills[self.index] if len(self.run.frames) else self.run._still()  # noqa: SLF001

    def histories(self) -> list[History]:
        return list(self.run.history().cloths.values())

    def step(self) -> None:
        self.index = min(self.index + 1, self.count - 1)

    def step_back(self) -> None:
        self.index = max(self.index - 1, 0)

    def seek(self, time: float) -> None:
        self.index = int(np.abs(self.times - time).argmin())

    def reset(self) -> None:
        self.index = 0

    @property
    def dt(self) -> float:
        return float(np.ptp(self.times)) / max(self.count - 1, 1) or 1 / 60


class Live:
    has_ended = False

    def __init__(self, world: World) -> None:
        self.world, self._taker, self._start = world, FrameTaker(), world.snapshot()
        self._hand: tuple[int, Grip, float] | None = None  # its entity, and its speed in m/s
        self._pointer = np.zeros(3)
        self._by_edge: dict[int, Floats] = {}  # by entity: its thresholds over their lowest, to outlast a "never"

    @property
    def dt(self) -> float:
        return self.world.dt

    def still(self, column: str = "strain") -> FrameData:
        """With what it takes to colour it by that column."""
        self._taker.stresses = column in FACE_STRESSES
        return self._taker.take(self.world)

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
            grip = _Fingers(points[np.linalg.norm(points - point, axis=1).argmin()], radius=1.5 * shape.spacing)
            grip.chosen = entity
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
        for cloth in (cloth for _, cloth in self.world.get_component(Cloth) if not cloth.run_state.shape.is_solid):
            first, second = (cloth.positions - eye)[cloth.all_edges.T]
            above, below = first @ normal, second @ normal
            ids = np.flatnonzero((above > 0) != (below > 0))
            met = first[ids] + (second - first)[ids] * (above[ids] / (above - below)[ids])[:, None]
            cloth.break_edges(ids[(np.cross(a - eye, met) @ normal >= 0) & (np.cross(met, b - eye) @ normal >= 0)])

    def threshold(self, entity: int) -> float:
        """The lowest of its own, or 0 if it has none."""
        tearing = self.world.try_component(entity, Tearing)
        return 0.0 if tearing is None else float(np.nan_to_num(np.min(tearing.threshold), posinf=0.0))

    def set_threshold(self, entity: int, threshold: float) -> None:
        """0 is never. Thresholds by edge keep their proportions."""
        if (tearing := self.world.try_component(entity, Tearing)) is None:
            self.world.add_component(entity, Tearing(threshold or np.inf))
            return
        if self.threshold(entity):
            self._by_edge[entity] = np.asarray(tearing.threshold / self.threshold(entity))
        tearing.threshold = self._by_edge.get(entity, 1.0) * threshold if threshold else np.inf

    def _wind(self, entity: int | None) -> Wind | None:
        if entity is not None:
            return self.world.try_component(entity, Wind)
        return next((wind for _, wind in self.world.get_component(Wind) if wind.run_state.cloth is None), None)

    def wind(self, entity: int | None = None) -> Floats:
        """(3,) m/s: an entity's own or, with None, the first that is the whole world's."""
        return np.zeros(3) if (wind := self._wind(entity)) is None else np.array(wind.velocity)

    def set_wind(self, velocity: Floats, entity: int | None = None) -> None:
        if (wind := self._wind(entity)) is None:
            self.world.create_entity(Wind(velocity))
        else:
            wind.velocity = velocity
