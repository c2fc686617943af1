"""Fonts for charts."""

from matplotlib import font_manager
from matplotlib.ft2font import FT2Font

from medkg.errors import MedkgError
from medkg.text.folding import has_chinese

_DEFAULT = "DejaVu Sans"
_USUAL = ("msyh", "pingfang", "notosanscjk", "notosanssc", "sourcehansans", "wqy", "simhei", "heiti")


def families_for(text: str) -> list[str]:
    """Matplotlib's own font, and an installed Chinese one if the text needs it. Boxes for names would be no chart."""
    if not has_chinese(text):
        return [_DEFAULT]
    paths = sorted(font_manager.findSystemFonts(), key=lambda path: (not any(n in path.lower() for n in _USUAL), path))
    for path in paths:
        try:
            font = FT2Font(path)
        except (OSError, RuntimeError):
            continue
        if all(font.get_char_index(ord(character)) for character in "药症疗"):
            font_manager.fontManager.addfont(path)
            return [_DEFAULT, font.family_name]
    raise MedkgError("no Chinese font is installed; add one, such as the package fonts-wqy-microhei or fonts-noto-cjk")
