"""Image files, opened the way a viewer shows them."""

import warnings
from pathlib import Path
from typing import cast

from PIL import Image, ImageOps

from medkg.errors import InputError

IMAGE_SUFFIXES = frozenset({".jpg", ".jpeg", ".png", ".webp", ".bmp", ".gif", ".tif", ".tiff"})
MAX_IMAGE_BYTES = 64 << 20
MAX_IMAGE_PIXELS = 128_000_000
_WORKING_PIXELS = 8_000_000
_FORMATS = ("JPEG", "PNG", "WEBP", "BMP", "GIF", "TIFF")


def open_image(path: Path, side: int) -> Image.Image:
    """An upright RGB picture, on white where the file is transparent. A large one is reduced, down to `side` pixels."""
    too_many = InputError(f"{path}: more than the limit of {MAX_IMAGE_PIXELS // 10**6} million pixels")
    try:
        if path.stat().st_size > MAX_IMAGE_BYTES:
            raise InputError(f"{path}: larger than the limit of {MAX_IMAGE_BYTES >> 20} MB an image")
        with warnings.catch_warnings(action="ignore"), Image.open(path, formats=_FORMATS) as image:
            if image.width * image.height > MAX_IMAGE_PIXELS:
                raise too_many
            image.draft("RGB", (side, side))
            upright = _eight_bits(ImageOps.exif_transpose(_thinned(image, side))).convert("RGBA")
    except Image.DecompressionBombError:
        raise too_many from None
    except (OSError, ValueError, SyntaxError, EOFError) as error:
        raise InputError(f"{path}: not a readable image ({error})") from None
    return Image.alpha_composite(Image.new("RGBA", upright.size, "white"), upright).convert("RGB")


def _thinned(image: Image.Image, side: int) -> Image.Image:
    """Each later step makes a copy, and those of the largest picture would take gigabytes."""
    step = min(round((image.width * image.height / _WORKING_PIXELS) ** 0.5), min(image.size) // side)
    if step < 2:
        return image
    thinned = image.resize((image.width // step, image.height // step), Image.Resampling.NEAREST)
    thinned.info["exif"] = image.getexif().tobytes()
    return thinned


def _eight_bits(image: Image.Image) -> Image.Image:
    """Scans have 12 or 16 bits of grey, which a plain conversion clips to white. Their range is stretched instead."""
    if not image.mode.startswith(("I", "F")):
        return image
    grey = image.convert("F")
    low, high = cast("tuple[float, float]", grey.getextrema())
    scale = 255 / (high - low or 1)
    return grey.point(lambda value: value * scale - low * scale).convert("L")
