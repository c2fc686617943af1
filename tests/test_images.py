"""Images open as a viewer shows them."""

import io

import numpy as np
import pytest
from PIL import Image

from medkg import InputError
from medkg.files import images
from medkg.files.images import open_image

RED, WHITE = (255, 0, 0), (255, 255, 255)


def saved(image, format, **options):
    content = io.BytesIO()
    image.save(content, format, **options)
    return content.getvalue()


@pytest.mark.parametrize(
    ("image", "format", "options", "colour"),
    [
        (Image.new("CMYK", (8, 8), (0, 255, 255, 0)), "JPEG", {}, RED),
        (Image.new("CMYK", (8, 8), (0, 255, 255, 0)), "TIFF", {}, RED),
        (Image.new("RGBA", (8, 8)), "PNG", {}, WHITE),
        (Image.new("LA", (8, 8)), "PNG", {}, WHITE),
        (Image.new("P", (8, 8)), "GIF", {"transparency": 0}, WHITE),
        (Image.new("RGB", (8, 8), RED), "WEBP", {"lossless": True}, RED),
        (Image.fromarray(np.uint16([[2500, 1000, 4000]])), "PNG", {}, (127, 127, 127)),
        (Image.fromarray(np.float32([[0.5, 0, 1]])), "TIFF", {}, (127, 127, 127)),
    ],
    ids=range(8),
)
def test_colours(write, image, format, options, colour):
    opened = open_image(write("a.jpg", saved(image, format, **options)), 64)
    assert opened.getpixel((0, 0)) == pytest.approx(colour, abs=4)


@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP", "TIFF"])
@pytest.mark.parametrize(("working", "size"), [(10**6, (40, 80)), (800, (20, 40))])
def test_a_turned_camera_is_undone_also_where_the_picture_is_thinned(write, monkeypatch, format, working, size):
    monkeypatch.setattr(images, "_WORKING_PIXELS", working)
    image, exif = Image.new("RGB", (80, 40), WHITE), Image.Exif()
    image.paste(RED, (0, 0, 40, 40))
    exif[0x0112] = 6
    opened = open_image(write("a", saved(image, format, exif=exif)), size[0])
    assert opened.size == size and opened.getpixel((15, 5)) == pytest.approx(RED, abs=8)


@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP", "BMP", "GIF", "TIFF"])
def test_a_truncated_image_is_refused(write, format):
    content = saved(Image.fromarray(np.random.default_rng(0).integers(0, 255, (64, 64, 3), np.uint8)), format)
    with pytest.raises(InputError, match="not a readable image"):
        open_image(write("a", content[: len(content) // 2]), 64)
