"""Heights in files."""

import io
import os
from pathlib import Path

import numpy as np

from ..checks import Floats
from ..errors import FileError
from .images import read_image
from .reading import read_array

_RANGE = "heights in metres"  # a PNG's own note of what black and white stand for


def read_heights(path: str | os.PathLike[str], height: float | None) -> Floats:
    """From `.npy`, in units of `height`; or from a grey image, whose white is `height` and whose top is far along y."""
    if Path(path).suffix.lower() == ".npy":
        if (values := read_array(Path(path).expanduser())).dtype.kind not in "iuf":
            raise FileError(f"{path}: it must hold numbers, not {values.dtype}")
        return np.array(values.astype(float) * (1.0 if height is None else height))
    data, image = read_image(path)
    if image.mode in ("I", "F"):
        raise FileError(f"{path}: its pixels have no fixed range; save it as .npy, or as an 8- or 16-bit grey PNG")
    if image.mode not in ("L", "I;16", "I;16B") or "transparency" in image.info:
        pixels = np.array(image.convert("RGBA"))
        if "transparency" in image.info or (pixels[..., :3] != pixels[..., :1]).any() or (pixels[..., 3] < 255).any():
            raise FileError(f"{path}: it has colour or transparency; heights need an 8- or 16-bit grey image")
        if image.format == "PNG" and data[24] == 16:
            raise FileError(f"{path}: its 16 bits would be cut to 8; save it as grey, with no alpha")
        image = image.convert("L")
    shares = np.array(image)[::-1] / (255 if image.mode == "L" else 65535)
    if height is None and _RANGE not in image.info:
        raise FileError(f"{path}: an image does not say how high white is; give height, in metres")
    low, high = map(float, image.info[_RANGE].split()) if height is None else (0.0, height)
    return np.array(low + shares * (high - low))


def as_png(heights: Floats) -> bytes:
    """16 bits, from the lowest height to the highest."""
    from PIL import Image, PngImagePlugin

    low, high, notes = float(heights.min()), float(heights.max()), PngImagePlugin.PngInfo()
    notes.add_text(_RANGE, f"{low!r} {high!r}")
    levels = np.round((heights[::-1] - low) / (high - low or 1.0) * 65535).astype(np.uint16)
    Image.fromarray(levels).save(data := io.BytesIO(), "PNG", pnginfo=notes)
    return data.getvalue()
