"""Images, as the kernels read them."""

import io
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

LARGEST = 2048  # texels a side; a larger image is shrunk


class Texture(NamedTuple):
    width: int
    height: int
    texels: Any  # (t, 3) uint8: its rows from the top, and then those of each halving


@lru_cache(maxsize=16)
def texture_of(data: bytes) -> Texture:
    image = Image.open(io.BytesIO(data)).convert("RGB")
    image.thumbnail((LARGEST, LARGEST))
    levels = [image]
    while levels[-1].size != (1, 1):
        levels.append(levels[-1].reduce(2))
    return Texture(*image.size, np.concatenate([np.asarray(level).reshape(-1, 3) for level in levels]))
