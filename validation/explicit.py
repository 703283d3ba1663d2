"""The energies of docs/fabric.md, integrated by velocity Verlet in tiny steps. Shares no code with ecs_cloth."""

import numba
import numpy as np

RELAXATION_TIME = 0.01


@numba.njit(cache=True)
def _span(x, i, j):
    dx, dy, dz = x[j, 0] - x[i, 0], x[j, 1] - x[i, 1], x[j, 2] - x[i, 2]
    length = np.sqrt(dx * dx + dy * dy + dz * dz)
    return (dx / length, dy / length, dz / length), length


@numba.njit(cache=True)
def _pull(force, i, j, direction, amount):
    for axis in range(3):
        force[i, axis] += amount * direction[axis]
        force[j, axis] -= amount * direction[axis]


@numba.njit(cache=True)
def _grid_forces(x, force, sheet, memory, dt):
    n, stretch, shear, bend, viscous = sheet
    h = 1 / (n - 1)
    for a in range(n):
        share = 0.5 if a in (0, n - 1) else 1.0
        for way, (first, step) in enumerate(((a * n, 1), (a, n))):
            for b in range(n - 1):
                i = first + b * step
                t, length = _span(x, i, i + step)
                memory[way, i] += (length - h - memory[way, i]) * dt / RELAXATION_TIME
                _pull(
                    force, i, i + step, t, stretch * share * ((1 + viscous) * (length - h) - viscous * memory[way, i])
                )
                if b < n - 2:  # the energy is bend * share * (1 - t . u)
                    u, next_length = _span(x, i + step, i + 2 * step)
                    cosine = t[0] * u[0] + t[1] * u[1] + t[2] * u[2]
                    _pull(force, i, i + step, u, -bend * share / length)
                    _pull(force, i, i + step, t, bend * share * cosine / length)
                    _pull(force, i + step, i + 2 * step, t, -bend * share / next_length)
                    _pull(force, i + step, i + 2 * step, u, bend * share * cosine / next_length)
    for row in range(n - 1):
        for i in range(row * n, row * n + n - 1):
            falling, one = _span(x, i, i + n + 1)
            rising, other = _span(x, i + 1, i + n)
            memory[2, i] += (one - other - memory[2, i]) * dt / RELAXATION_TIME
            amount = shear / 2 * ((1 + viscous) * (one - other) - viscous * memory[2, i])
            _pull(force, i, i + n + 1, falling, amount)
            _pull(force, i + 1, i + n, rising, -amount)


@numba.njit(cache=True)
def _mesh_forces(x, force, sheet, memory, dt):
    """Plane stress in the principal stretches. The cases keep it taut, so it needs no wrinkling or bending."""
    faces, gradients, areas, modulus = sheet
    deformation = np.empty((3, 2))
    for face in range(len(faces)):
        deformation[:] = 0.0
        for corner in range(3):
            for axis in range(3):
                for k in range(2):
                    deformation[axis, k] += x[faces[face, corner], axis] * gradients[face, corner, k]
        c00 = c11 = c01 = 0.0
        for axis in range(3):
            c00 += deformation[axis, 0] ** 2
            c11 += deformation[axis, 1] ** 2
            c01 += deformation[axis, 0] * deformation[axis, 1]
        # In closed form, U = (C + det) / trace; the stress is 2 mu (F - R) + lambda tr(U - 1) R.
        determinant = np.sqrt(c00 * c11 - c01 * c01)
        trace = np.sqrt(c00 + c11 + 2 * determinant)
        twice_mu, lame = modulus / 1.3, modulus * 0.3 / (1 - 0.09)
        turn = (lame * (trace - 2) - twice_mu) / (trace * determinant)
        for axis in range(3):
            f0, f1 = deformation[axis, 0], deformation[axis, 1]
            p0 = twice_mu * f0 + turn * (f0 * (c11 + determinant) - f1 * c01)
            p1 = twice_mu * f1 + turn * (f1 * (c00 + determinant) - f0 * c01)
            for corner in range(3):
                force[faces[face, corner], axis] -= areas[face] * (
                    p0 * gradients[face, corner, 0] + p1 * gradients[face, corner, 1]
                )


class Explicit:
    """Steps of `dt` seconds, under gravity."""

    def __init__(self, points, masses, pinned, forces, sheet, dt):
        self.x, self.v = np.array(points, float), np.zeros((len(points), 3))
        self.free = np.ones((len(points), 1))
        self.free[pinned] = 0
        self.mobility, self.dt = self.free / masses[:, None], dt
        self._forces, self._sheet, self._memory = forces, sheet, np.zeros((3, len(points)))
        self._acceleration = self._accelerate(0.0)

    @classmethod
    def grid(cls, n, points, pinned, density, stretch, shear, bend, damping, dt):
        """A sheet of 1 m by 1 m."""
        share = np.r_[0.5, np.ones(n - 2), 0.5] / (n - 1)
        sheet = (n, float(stretch), float(shear), float(bend), 2.0 * damping)
        return cls(points, density * np.outer(share, share).ravel(), pinned, _grid_forces, sheet, dt)

    @classmethod
    def mesh(cls, flat, points, faces, pinned, density, modulus, dt):
        corners = np.concatenate([np.ones((len(faces), 3, 1)), flat[faces]], axis=2)
        areas = np.abs(np.linalg.det(corners)) / 2
        gradients = np.linalg.inv(corners)[:, 1:].transpose(0, 2, 1).copy()
        masses = np.bincount(faces.ravel(), np.repeat(density * areas / 3, 3))
        return cls(points, masses, pinned, _mesh_forces, (faces, gradients, areas, float(modulus)), dt)

    def run(self, seconds, drag=0.0):
        steps = int(np.ceil(seconds / self.dt))
        dt = seconds / steps
        for _ in range(steps):
            self.v += 0.5 * dt * self._acceleration
            self.x += dt * self.v
            self._acceleration = self._accelerate(dt)
            self.v += 0.5 * dt * self._acceleration
            self.v *= np.exp(-drag * dt)

    def peak_strain(self, edges, rest):
        return float((np.linalg.norm(self.x[edges[:, 1]] - self.x[edges[:, 0]], axis=1) / rest).max() - 1)

    def _accelerate(self, dt):
        force = np.zeros_like(self.x)
        self._forces(self.x, force, self._sheet, self._memory, dt)
        return force * self.mobility + self.free * [0, 0, -9.81]
