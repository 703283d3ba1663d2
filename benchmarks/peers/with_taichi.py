"""A bare small-step XPBD kernel in Taichi: float32, rigid edges and one diagonal a cell, no bending."""

import numpy as np
import taichi as ti


def coloured(edges):
    """Groups of edges that share no particle, so that each can be projected in parallel."""
    span = edges[:, 1] - edges[:, 0]
    side = np.unique(span)[1]
    parity = np.where(span == 1, edges[:, 0] % side, edges[:, 0] // side) % 2
    return [edges[(span == step) & (parity == odd)] for step in (side, 1, side + 1) for odd in (0, 1)]


def build(scene, threads, substeps):
    ti.init(arch=ti.cpu, cpu_max_num_threads=threads, offline_cache=False)
    points, groups, dt = scene["points"], coloured(scene["sides"]), 1 / 60 / substeps
    edges, bounds = np.concatenate(groups), np.cumsum([0, *map(len, groups)]).tolist()
    count, edge_count = len(points), len(edges)
    position, previous, velocity = (ti.Vector.field(3, ti.f32, count) for _ in range(3))
    mobility, rest, ends = ti.field(ti.f32, count), ti.field(ti.f32, edge_count), ti.Vector.field(2, ti.i32, edge_count)
    mobility.from_numpy(np.float32(~np.isin(np.arange(count), scene["pinned"])))  # masses are equal
    rest.from_numpy(np.float32(np.linalg.norm(np.diff(points[edges], axis=1)[:, 0], axis=1)))
    ends.from_numpy(np.int32(edges))

    @ti.func
    def fly(particle):
        previous[particle] = position[particle]
        velocity[particle].z -= 9.81 * dt * mobility[particle]
        position[particle] += dt * velocity[particle]

    @ti.func
    def shorten(edge):
        a, b = ends[edge][0], ends[edge][1]
        first, second, share_a, share_b = position[a], position[b], mobility[a], mobility[b]
        length = (second - first).norm()
        if length * (share_a + share_b) > 0:
            correction = (second - first) * ((length - rest[edge]) / (length * (share_a + share_b)))
            position[a], position[b] = first + share_a * correction, second - share_b * correction

    @ti.kernel
    def whole_frame():
        ti.loop_config(serialize=True)
        for _ in range(substeps):
            for particle in range(count):
                fly(particle)
            for edge in range(edge_count):
                shorten(edge)
            for particle in range(count):
                velocity[particle] = (position[particle] - previous[particle]) / dt

    @ti.kernel
    def threaded_substep():
        for particle in range(count):
            fly(particle)
        for group in ti.static(range(len(groups))):
            for edge in range(bounds[group], bounds[group + 1]):
                shorten(edge)
        for particle in range(count):
            velocity[particle] = (position[particle] - previous[particle]) / dt

    def advance():
        for call in [whole_frame] if threads == 1 else [threaded_substep] * substeps:
            call()
        ti.sync()

    advance()  # compiles
    position.from_numpy(np.float32(points))
    velocity.fill(0)
    return advance, position.to_numpy
