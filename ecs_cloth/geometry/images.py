"""Reading an image file."""

import io
import os
import warnings
from pathlib import Path
from typing import Any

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
    image.convert("RGBA").save(converted := io.BytesIO(), "PNG")
    return converted.getvalue()


def suffix_of(texture: bytes) -> str:
    return ".png" if texture.startswith(b"\x89PNG") else ".jpg"
