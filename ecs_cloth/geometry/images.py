"""Reading an image file."""

import io
import os
import warnings
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import FileError

MAX_IMAGE_BYTES = 2**28
MAX_PIXELS = 8192 * 8192


def read_image(path: object) -> tuple[bytes, Any]:
    """The file's bytes, and its Pillow image."""
    from PIL import Image, UnidentifiedImageError

    if not isinstance(path, str | os.PathLike):
        raise TypeError(f"expected an image file's path, not {path!r}")
    try:
        if (size := Path(path).expanduser().stat().st_size) > MAX_IMAGE_BYTES:
            raise ValueError(f"its {size:,} bytes are over the limit of {MAX_IMAGE_BYTES:,}")
        with warnings.catch_warnings(action="ignore"):  # about its size, which is judged here
            image = Image.open(io.BytesIO(data := Path(path).expanduser().read_bytes()))
        if image.width * image.height > MAX_PIXELS:
            raise ValueError(f"its {image.width} x {image.height} pixels are over the limit of {MAX_PIXELS:,}")
        image.load()
    except UnidentifiedImageError:
        raise FileError(f"{path}: it is not an image") from None
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        raise FileError(f"{path}: {getattr(error, 'strerror', None) or error}") from None
    return data, image


def read_texture(path: object) -> bytes:
    """As PNG or JPEG, the two formats that glTF and USD both take."""
    data, image = read_image(path)
    if image.format in ("PNG", "JPEG") and image.mode in ("RGB", "RGBA"):
        return data
    if image.mode.startswith("I") or image.mode == "F":  # Pillow would clip these at 255, and not scale them
        image = _with_8_bits(image)
    image.convert("RGBA").save(converted := io.BytesIO(), "PNG")
    return converted.getvalue()


def _with_8_bits(image: Any) -> Any:
    """White is 65,535 among whole numbers, and 1 among floats; or their highest, if that is more."""
    from PIL import Image

    levels = np.nan_to_num(np.array(image).astype(float), posinf=0).clip(0)
    white = max(levels.max(), 1 if image.mode == "F" else 65535)
    alpha = np.where(levels == image.info.get("transparency"), 0, 255)
    return Image.fromarray(np.dstack([np.round(levels / white * 255), alpha]).astype(np.uint8))


def suffix_of(texture: bytes) -> str:
    return ".png" if texture.startswith(b"\x89PNG") else ".jpg"
