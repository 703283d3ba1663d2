"""Rotations, written as vectors: the axis, times the angle in radians."""

from typing import Any

import numpy as np

from .. import checks
from ..checks import Floats


def matrix_of(vector: Floats) -> Floats:
    """(3, 3), by Rodrigues' formula."""
    angle, cross = np.linalg.norm(vector), np.cross(np.eye(3), vector)
    matrix: Floats = np.eye(3) + np.sinc(angle / np.pi) * cross + np.sinc(angle / (2 * np.pi)) ** 2 / 2 * cross @ cross
    return matrix


def vector_of(matrix: Floats) -> Floats:
    """For a turn of less than half a circle."""
    sine = (matrix - matrix.T)[[2, 0, 1], [1, 2, 0]] / 2
    angle = np.arctan2(np.linalg.norm(sine), (np.trace(matrix) - 1) / 2)
    vector: Floats = sine / max(np.sinc(angle / np.pi), 1e-9)
    return vector


def basis(axis: Floats) -> tuple[Floats, Floats]:
    """Two unit vectors at right angles to a unit `axis`, and to each other."""
    first = np.cross(axis, np.eye(3)[np.abs(axis).argmin()])
    first /= np.linalg.norm(first)
    return first, np.cross(axis, first)


def check_rotation(name: str, value: Any) -> Floats:
    given = np.eye(3) if value is None else checks.array(name, value)
    if given.shape == (3,):
        return matrix_of(given)
    if (
        given.shape != (3, 3)
        or not (np.abs(given @ given.T - np.eye(3)) <= 1e-4 + 1e-5 * np.eye(3)).all()
        or np.linalg.det(given) < 0
    ):
        raise ValueError(f"{name} must be a rotation matrix, or the axis times the angle in radians")
    return given
