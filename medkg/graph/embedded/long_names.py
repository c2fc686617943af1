"""The engine names files after labels. A label too long for that is left half made, and then nothing opens."""

import re
import zlib
from pathlib import Path

import orjson

from medkg.files.atomic import write_bytes
from medkg.graph.schema import check_type_length

_TYPE = r"(?:(?:`[^`]*`)+|\w+)"
_STRING_OR_TYPES = re.compile(
    rf"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*"|`[^`]*`|((?::\s*{_TYPE}(?:\s*&\s*{_TYPE})*\s*)+)"""
)
_LONGEST_BUCKET = 220


def check_labels(query: str) -> None:
    for types in filter(None, _STRING_OR_TYPES.findall(query)):
        check_type_length(re.sub(r"[\s`]", "", types).lstrip(":"))


def shorten_file_names(folder: Path) -> None:
    """Mend what `check_labels` never saw: a computed label, or one written over Bolt. Labels and records are kept."""
    if not (file := folder / "schema.json").exists():
        return
    try:
        schema = orjson.loads(file.read_bytes())
    except orjson.JSONDecodeError:
        return  # The engine falls back on its previous copy.
    renamed = False
    for kind in schema["types"].values():
        for at, bucket in enumerate(kind["buckets"]):
            if len(bucket) > _LONGEST_BUCKET and kind["type"] == "v" and not kind.get("indexes"):
                kind["buckets"][at], renamed = f"_Medkg{zlib.crc32(bucket.encode()):x}", True
                for path in folder.glob(f"{bucket}[._]*"):
                    path.rename(path.with_name(kind["buckets"][at] + path.name.removeprefix(bucket)))
    if renamed:
        write_bytes(file, orjson.dumps(schema))
