"""A two-finger gripper folds a towel by friction alone, behind Gymnasium's interface."""

from typing import Any, ClassVar

import gymnasium
import numpy as np
from numpy.typing import NDArray

import ecs_cloth as ec
from scenes.output import parser, save

Floats = NDArray[np.float64]
PERIOD = 0.05  # s between actions
FASTEST = np.array([0.4, 0.4, 0.4, 0.25])  # m/s along x, y and z, and of the opening
LOWEST, HIGHEST = np.array([-0.2, -0.1, 0.0, -0.002]), np.array([0.2, 0.1, 0.3, 0.06])  # m, likewise
PAD = np.array([0.012, 0.12, 0.04])  # m; they close along x, and are wide enough to take the towel's whole end
SQUEEZE = 5.0  # N
COLUMNS, ROWS, THICKNESS = 21, 11, 0.002
FOLDED = 0.045  # m, on average, between the particles that a fold brings together; it starts at 0.16


class TowelFolding(gymnasium.Env[Floats, NDArray[np.float32]]):
    """An action is the velocity of the fingertips, and of their opening, as shares of `FASTEST`.

    An observation is their place and opening in m, each finger's force in N, and the towel's corners in m.
    """

    metadata: ClassVar = {"render_modes": []}  # type: ignore[misc]

    def __init__(self) -> None:
        self.action_space = gymnasium.spaces.Box(-1, 1, (4,), np.float32)
        most = np.r_[np.ones(4), np.full(6, 1000.0), np.full(12, 10.0)]
        self.observation_space = gymnasium.spaces.Box(-most, most, dtype=np.float64)
        self.world = world = ec.World()
        # On a perfect plane a towel could not begin to buckle, and the fingers would only slide it about.
        bumps = np.random.default_rng(0).uniform(-0.0006, 0, (8, 17))
        world.create_entity(ec.HeightfieldCollider(bumps, (0.48, 0.3), (-0.24, -0.15, 0), 0.2), ec.Style("wheat"))
        self.towel = ec.Cloth.grid(COLUMNS, ROWS, (0.3, 0.15), (-0.15, -0.075, THICKNESS / 2), v=(0, 1, 0))
        terry = ec.Fabric(density=0.3, stretch=500, shear=50, bend=2e-6, thickness=THICKNESS, friction=0.6)
        world.create_entity(ec.Name("towel"), self.towel, terry, ec.SelfCollision(), ec.Drag(3), ec.Style("tab:cyan"))
        self.pads = [ec.BoxCollider((side, 0, 1), PAD, friction=2) for side in (-1, 1)]
        self.paths = [ec.Motion([(0, pad.center)]) for pad in self.pads]
        for pad, path in zip(self.pads, self.paths, strict=True):
            world.create_entity(pad, path, ec.RigidBody(mass=0.05), ec.Drive(SQUEEZE))
        self._start, self._aim = world.snapshot(), np.zeros(4)

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Floats, dict[str, Any]]:
        super().reset(seed=seed)
        self.world.restore(self._start)
        self._aim = self.np_random.uniform((-0.1, -0.1, 0.05, 0.05), (0.1, 0.1, 0.1, 0.05))
        for pad, center in zip(self.pads, centers(self._aim), strict=True):
            pad.place(center)
        return self._observe(), {}

    def step(self, action: NDArray[np.float32]) -> tuple[Floats, float, bool, bool, dict[str, Any]]:
        aim, now = np.clip(self._aim + np.clip(action, -1, 1) * FASTEST * PERIOD, LOWEST, HIGHEST), self.world.time
        for path, start, end in zip(self.paths, centers(self._aim), centers(aim), strict=True):
            path.position = [(now, start), (now + PERIOD, end)]
        self._aim = aim
        self.world.run(seconds=PERIOD)
        rows = self.towel.positions.reshape(ROWS, COLUMNS, 3)
        apart = float(np.linalg.norm(rows - rows[:, ::-1], axis=2).mean())
        is_done = apart < FOLDED and self.towel.positions[:, 2].max() < aim[2]
        return self._observe(), -apart, bool(is_done), False, {}

    def _observe(self) -> Floats:
        one, other = (pad.center for pad in self.pads)
        tips, opening = (one + other) / 2 - centers(np.zeros(4)).mean(axis=0), other[0] - one[0] - PAD[0]
        corners = self.towel.positions[self.towel.select("corners")]
        return np.concatenate([tips, [opening], *(pad.force for pad in self.pads), corners.ravel()])


def centers(aim: Floats) -> Floats:
    """(2, 3) m, of the pads. At a height of 0 they press the towel a little."""
    reach = (aim[3] + PAD[0]) / 2
    return np.array([np.add(aim[:3], (side * reach, 0, PAD[2] / 2 + 0.75 * THICKNESS)) for side in (-1, 1)])


def fold(env: TowelFolding, seed: int = 0) -> tuple[float, bool]:
    """By a script: pinch one end, carry it over, and let go. Returns the last reward, and whether it is folded."""
    seen, shut = env.reset(seed=seed)[0], LOWEST[3]
    aim, reward, is_done = seen[:4], 0.0, False

    def go(*goal: float) -> None:
        nonlocal aim, seen, reward, is_done
        steps = int(np.ceil(np.abs((goal - aim) / (FASTEST * PERIOD)).max()))
        for _ in range(steps):
            seen, reward, is_done, *_ = env.step(((goal - aim) / (FASTEST * PERIOD * steps)).astype(np.float32))
        aim = np.array(goal)

    go(start := 0.11, 0, 0.03, 0.04)
    go(start, 0, 0, 0.04)
    for angle in np.linspace(0, 3, 7):
        end = seen[10::3].min() + 0.03  # the far corners may have been dragged
        go(start + (end - start) * (1 - np.cos(angle)) / 2, 0, 0.09 * np.sin(angle), shut)
    go(*aim[:3], 0.04)
    go(aim[0], 0, 0.1, 0.04)
    return reward, is_done


if __name__ == "__main__":
    folder = parser(__doc__).parse_args().out
    print("Reward {:.3f}; folded: {}".format(*fold(env := TowelFolding())))
    camera = ec.Camera((-0.3, -0.42, 0.22), (-0.06, 0, 0.055), fov=28)
    save(folder, folding=ec.plot.picture(env.world, color="style", camera=camera))
