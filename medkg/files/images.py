"""Image files, opened the way a viewer shows them."""

import warnings
from pathlib import Path

from PIL import Image, ImageOps

from medkg.errors import InputError

IMAGE_SUFFIXES = frozenset({".jpg", ".jpeg", ".png", ".webp", ".bmp", ".gif", ".tif", ".tiff"})
MAX_IMAGE_BYTES = 64 << 20
MAX_IMAGE_PIXELS = 128_000_000
_FORMATS = ("JPEG", "PNG", "WEBP", "BMP", "GIF", "TIFF")


def open_image(path: Path, side: int) -> Image.Image:
    """An upright RGB picture, on white where the file is transparent. A JPEG may be reduced, down to `side` pixels."""
    try:
        if path.stat().st_size > MAX_IMAGE_BYTES:
            raise InputError(f"{path}: larger than the limit of {MAX_IMAGE_BYTES >> 20} MB an image")
        with warnings.catch_warnings(action="ignore"), Image.open(path, formats=_FORMATS) as image:
            if image.width * image.height > MAX_IMAGE_PIXELS:
                raise InputError(f"{path}: more than the limit of {MAX_IMAGE_PIXELS // 10**6} million pixels")
            image.draft("RGB", (side, side))
            upright = ImageOps.exif_transpose(image).convert("RGBA")
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        raise InputError(f"{path}: not a readable image ({error})") from None
    return Image.alpha_composite(Image.new("RGBA", upright.size, "white"), upright).convert("RGB")
