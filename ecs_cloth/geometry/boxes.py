"""Which of many boxes overlap."""

import numpy as np

from ..checks import Floats, Ints


def overlapping(boxes: Floats) -> Ints:
    """The pairs (k, 2) among `boxes` (n, 2, 3), each with its lower number first. A side may be infinite.

    Sweep and prune, along the axis that leaves the fewest to test.
    """
    orders = np.argsort(boxes[:, 0].T, axis=1)
    stops = [np.searchsorted(boxes[own, 0, axis], boxes[own, 1, axis], "right") for axis, own in enumerate(orders)]
    best, nexts = np.argmin([own.sum() for own in stops]), np.arange(1, len(boxes) + 1)
    counts = np.maximum(stops[best] - nexts, 0)
    one = np.repeat(orders[best], counts)
    other = orders[best][np.arange(len(one)) + np.repeat(nexts + counts - np.cumsum(counts), counts)]
    for axis in (best - 1, best - 2):
        low, high = boxes[:, :, axis].T
        near = (low[one] <= high[other]) & (low[other] <= high[one])
        one, other = one[near], other[near]
    return np.stack([np.minimum(one, other), np.maximum(one, other)], axis=1)
