"""One reader per file format, each giving typed records. `formats.FORMATS` lists them."""

from pathlib import Path

STARTER_PACK = Path(__file__).with_name("starter")
STARTER_SOURCE = "starter-pack-model-written"
