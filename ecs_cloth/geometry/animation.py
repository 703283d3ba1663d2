"""A mesh's vertices through time: by frames, or by a rig as glTF 2.0 defines one (section 3.11, appendix C)."""

import functools
import math
from typing import NamedTuple

import numpy as np

from ..checks import Floats, Ints, read_only
from ..kernels.jit import compiled

PATHS = {"translation": slice(0, 3), "rotation": slice(3, 7), "scale": slice(7, 10)}  # within a node's pose


class Frames(NamedTuple):
    """Joined by straight lines."""

    times: Floats  # (k,) s, ascending from 0
    vertices: Floats  # (k, n, 3) m

    @property
    def duration(self) -> float:
        return float(self.times[-1])

    def at(self, time: float) -> Floats:
        before, after, share = _between(self.times, time)
        return np.asarray(self.vertices[before] + (self.vertices[after] - self.vertices[before]) * share)

    def transformed(self, matrix: Floats) -> "Frames":
        return Frames(read_only(self.times), read_only(self.vertices @ matrix.T))

    def looped(self) -> "Frames":
        """The first frame follows the last, unless they are the same."""
        if np.abs(self.vertices[-1] - self.vertices[0]).max() <= 1e-6 * np.ptp(self.vertices[0], axis=0).max():
            return self
        times = np.append(self.times, 2 * self.times[-1] - self.times[-2])
        return Frames(read_only(times), read_only(np.concatenate([self.vertices, self.vertices[:1]])))


class Channel(NamedTuple):
    node: int
    path: str  # one of `PATHS`, or "weights"
    interpolation: str  # "STEP", "LINEAR" or "CUBICSPLINE"
    times: Floats  # (k,) s
    values: Floats  # (k, 1, width); or for a spline (k, 3, width): the slope before, the value, and the slope after

    def at(self, time: float) -> Floats:
        before, after, t = _between(self.times, time)
        first, second = self.values[before], self.values[after]
        if self.interpolation == "CUBICSPLINE":
            span = self.times[after] - self.times[before]
            slopes = span * t * (t - 1) * ((t - 1) * first[2] + t * second[0])
            return np.asarray(first[1] + (second[1] - first[1]) * (t * t * (3 - 2 * t)) + slopes)
        if self.interpolation == "STEP":
            return np.asarray(first[0])
        return _slerp(first[0], second[0], t) if self.path == "rotation" else first[0] + (second[0] - first[0]) * t


class Morph(NamedTuple):
    node: int
    first: int  # of its vertices
    shifts: Floats  # (targets, m, 3)
    weights: Floats  # (targets,) unless a channel sets them


class Rig(NamedTuple):
    """Linear blend skinning. A mesh with no skin has one bone: its node."""

    family: Ints  # (k, 2) each node that has a parent, and that parent; ancestors come first
    matrices: Floats  # (nodes, 4, 4) the part of each one's transform that no channel sets
    poses: Floats  # (nodes, 10)
    channels: tuple[Channel, ...]
    morphs: tuple[Morph, ...]
    bones: Ints  # (b,) nodes
    binds: Floats  # (b, 4, 4) from a mesh's frame to the bone's
    rest: Floats  # (n, 3)
    joints: Ints  # (n, j) bones
    weights: Floats  # (n, j)
    placement: Floats  # (3, 3) from the file's frame

    @property
    def duration(self) -> float:
        return max((float(channel.times[-1]) for channel in self.channels), default=0.0)

    def at(self, time: float) -> Floats:
        poses, morphing, points = self.poses.copy(), {}, self.rest.copy()
        for channel in self.channels:
            if channel.path == "weights":
                morphing[channel.node] = channel.at(time)
            else:
                poses[channel.node, PATHS[channel.path]] = channel.at(time)
        for node, first, shifts, weights in self.morphs:
            points[first : first + shifts.shape[1]] += np.tensordot(morphing.get(node, weights), shifts, 1)
        world = self.matrices @ _matrices_of(poses)
        for node, parent in self.family.tolist():
            world[node] = world[parent] @ world[node]
        _skin(points, self.placement @ (world[self.bones] @ self.binds)[:, :3], self.joints, self.weights)
        return points

    def transformed(self, matrix: Floats) -> "Rig":
        return self._replace(placement=read_only(matrix @ self.placement))

    def looped(self) -> "Rig":
        return self


Animation = Frames | Rig


def _between(times: Floats, time: float) -> tuple[int, int, float]:
    """The keys on each side, and the share of the way. The first and the last are held."""
    after = int(times.searchsorted(time, "right"))
    before, after = max(after - 1, 0), min(after, len(times) - 1)
    return before, after, 0.0 if before == after else float((time - times[before]) / (times[after] - times[before]))


def _slerp(first: Floats, second: Floats, share: float) -> Floats:
    """The short way round. The result is not scaled to unit length."""
    cosine = float(first @ second) / math.sqrt((first @ first) * (second @ second))
    angle = max(math.acos(min(abs(cosine), 1.0)), 1e-9)
    return first * (math.sin((1 - share) * angle) / angle) + second * (
        math.copysign(math.sin(share * angle), cosine) / angle
    )


def _matrices_of(poses: Floats) -> Floats:
    """(nodes, 4, 4) scale, then turn, then move."""
    from scipy.spatial.transform import Rotation

    matrices = np.tile(np.eye(4), (len(poses), 1, 1))
    matrices[:, :3, :3] = Rotation.from_quat(poses[:, PATHS["rotation"]]).as_matrix() * poses[:, None, PATHS["scale"]]
    matrices[:, :3, 3] = poses[:, PATHS["translation"]]
    return matrices


@functools.partial(compiled, boundscheck=True)  # the joints may have come from a checkpoint
def _skin(points: Floats, bones: Floats, joints: Ints, weights: Floats) -> None:
    """In place. `bones` are (b, 3, 4)."""
    for vertex in range(len(points)):
        x, y, z = points[vertex, 0], points[vertex, 1], points[vertex, 2]
        for axis in range(3):
            total = 0.0
            for k in range(joints.shape[1]):
                row = bones[joints[vertex, k], axis]
                total += weights[vertex, k] * (row[0] * x + row[1] * y + row[2] * z + row[3])
            points[vertex, axis] = total
