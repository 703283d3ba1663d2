"""Water within cloth."""

from ecs_cloth.ext.checks import Floats, Ints
from ecs_cloth.ext.simd import dot, get, inline, kernel, norm, vector


@inline
def _pour(held: Floats, dye: Floats, source: int, sink: int, flow: float) -> None:
    if len(dye) and flow > 0.0:
        carried = dye[source] * min(flow / held[source], 1.0)
        dye[source], dye[sink] = dye[source] - carried, dye[sink] + carried
    held[source], held[sink] = held[source] - flow, held[sink] + flow


@kernel
def wick(
    position: Floats,
    edges: Ints,
    room: Floats,
    held: Floats,
    dye: Floats,
    down: Floats,
    rates: tuple[float, float, float],
    dt: float,
) -> None:
    """Move `held` (kg) along live edges, between particles with this much `room`. Nothing is lost or goes below 0.

    `rates` are the diffusivity, the wetness that is kept against gravity, and the speed at which the rest runs.
    `dye` (kg) goes with the water, and diffuses as that wicks. It may be empty.
    """
    spread, retention, seep = rates
    for edge in range(len(edges)):
        i, j = edges[edge, 0], edges[edge, 1]
        span = get(position, j) - get(position, i)
        length, pair = norm(span) + 1e-12, room[i] * room[j] / (room[i] + room[j])
        flow = (held[i] / room[i] - held[j] / room[j]) * pair * min(2.0 * spread * dt / length**2, 1.0)
        _pour(held, dye, i, j, flow) if flow > 0.0 else _pour(held, dye, j, i, -flow)
        if len(dye) and held[i] + held[j] > 0.0:
            flow = (dye[i] * held[j] - dye[j] * held[i]) / (held[i] + held[j]) * min(2.0 * spread * dt / length**2, 1.0)
            dye[i], dye[j] = max(dye[i] - flow, 0.0), max(dye[j] + flow, 0.0)
        fall = dot(span, vector(down[0], down[1], down[2])) / length
        upper, lower = (i, j) if fall > 0.0 else (j, i)
        flow = max(held[upper] - retention * room[upper], 0.0) * min(abs(fall) * seep * dt / length, 1.0)
        _pour(held, dye, upper, lower, flow)
