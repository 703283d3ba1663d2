"""Water within cloth."""

from ecs_cloth.ext.checks import Floats, Ints
from ecs_cloth.ext.simd import dot, get, kernel, norm, vector


@kernel
def wick(
    position: Floats,
    edges: Ints,
    room: Floats,
    held: Floats,
    down: Floats,
    rates: tuple[float, float, float],
    dt: float,
) -> None:
    """Move `held` (kg) along live edges, between particles with this much `room`. Nothing is lost or goes below 0.

    `rates` are the diffusivity, the wetness that is kept against gravity, and the speed at which the rest runs.
    """
    spread, retention, seep = rates
    for edge in range(len(edges)):
        i, j = edges[edge, 0], edges[edge, 1]
        span = get(position, j) - get(position, i)
        length, pair = norm(span) + 1e-12, room[i] * room[j] / (room[i] + room[j])
        flow = (held[i] / room[i] - held[j] / room[j]) * pair * min(2.0 * spread * dt / length**2, 1.0)
        held[i], held[j] = held[i] - flow, held[j] + flow
        fall = dot(span, vector(down[0], down[1], down[2])) / length
        upper, lower = (i, j) if fall > 0.0 else (j, i)
        flow = max(held[upper] - retention * room[upper], 0.0) * min(abs(fall) * seep * dt / length, 1.0)
        held[upper], held[lower] = held[upper] - flow, held[lower] + flow
