"""The formulas of `Springs` in plain NumPy. The tests check against it, and the benchmark races it."""

import numpy as np


class NumpySprings:
    def __init__(self, points, edges, pinned, gravity, stiffness=0.04, iterations=6, damping=0.985, threshold=np.inf):
        self.x, self.previous = np.array(points), np.array(points)
        self.i, self.j = np.array(edges).T.copy()
        self.rest = np.linalg.norm(self.x[self.j] - self.x[self.i], axis=1)
        self.free = np.ones((len(points), 1))
        self.free[pinned] = 0
        self.gravity, self.stiffness, self.iterations = np.array(gravity), stiffness, iterations
        self.damping, self.threshold = damping, threshold
        self.torn = []

    def step(self, dt=1 / 60, acceleration=0.0):
        velocity = (self.x - self.previous) * self.damping
        self.previous = self.x.copy()
        self.x += self.free * (velocity + (self.gravity + acceleration) * dt**2)
        for _ in range(self.iterations):
            span = self.x[self.j] - self.x[self.i]
            length = np.linalg.norm(span, axis=1)
            offset = span * ((self.rest - length) / length * self.stiffness / 2)[:, None]
            for axis, part in enumerate(offset.T):
                moves = np.bincount(self.j, part, len(self.x)) - np.bincount(self.i, part, len(self.x))
                self.x[:, axis] += self.free[:, 0] * moves
        strains = (np.linalg.norm(self.x[self.j] - self.x[self.i], axis=1) - self.rest) / self.rest
        over = strains > self.threshold
        if over.any():
            self.torn += zip(self.i[over].tolist(), self.j[over].tolist(), strict=True)
            self.i, self.j, self.rest = self.i[~over], self.j[~over], self.rest[~over]
        self.peak_strain, self.mean_strain = strains[~over].max(), strains[~over].mean()
        self.kinetic_energy = 0.5 * 0.2 * ((self.x - self.previous) ** 2).sum() / dt**2
