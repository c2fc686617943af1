"""Models as one safetensors file: arrays and a JSON card, with no pickles, written whole or not at all."""

import threading
import zlib
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, Generic, TypeVar

import numpy as np
import orjson
from numpy.typing import NDArray
from safetensors import SafetensorError
from safetensors.numpy import load, save

from medkg.errors import InputError, NotTrainedError
from medkg.files.atomic import write_bytes

FORMAT = 1
Arrays = dict[str, NDArray[Any]]
Model = TypeVar("Model")


class Stored(Generic[Model]):
    """A model that is read again only when its file has changed, so that a server picks up new training."""

    def __init__(self, path: Path, load: Callable[[Path], Model], missing: str) -> None:
        """`missing` is the message for when there is no file; it names the command that makes one."""
        self.path, self._load, self._missing = path, load, missing
        self._lock = threading.Lock()
        self._loaded: tuple[tuple[int, int], Model] | None = None

    def current(self) -> Model:
        with self._lock:
            if not self.path.exists():
                raise NotTrainedError(self._missing)
            status = self.path.stat()
            if self._loaded is None or self._loaded[0] != (status.st_mtime_ns, status.st_size):
                self._loaded = (status.st_mtime_ns, status.st_size), self._load(self.path)
            return self._loaded[1]


def save_arrays(path: Path, arrays: Mapping[str, NDArray[Any]], card: Mapping[str, Any]) -> None:
    content = {name: np.asarray(array, order="C") for name, array in arrays.items()}
    content["card"] = np.frombuffer(orjson.dumps(card), np.uint8)
    write_bytes(path, save(content | {"format_and_crc32": np.array([FORMAT, _checksum(content)])}))


def load_arrays(path: Path, remedy: str) -> tuple[Arrays, dict[str, Any]]:
    """`remedy` tells the user what to do about a damaged file."""
    try:
        arrays = load(path.read_bytes())
        found, checksum = arrays.pop("format_and_crc32").tolist()
    except (SafetensorError, OSError, KeyError) as error:
        raise InputError(f"{path} cannot be read ({error}); {remedy}") from None
    if found != FORMAT:
        raise InputError(f"{path} has format {found} and this medkg reads {FORMAT}; upgrade medkg")
    if checksum != _checksum(arrays):
        raise InputError(f"{path} is damaged; {remedy}")
    return arrays, orjson.loads(arrays.pop("card").tobytes())


def prefixed(prefix: str, arrays: Mapping[str, Any]) -> dict[str, Any]:
    return {f"{prefix}.{name}": array for name, array in arrays.items()}


def under(prefix: str, arrays: Mapping[str, Any]) -> dict[str, Any]:
    return {name.removeprefix(f"{prefix}."): array for name, array in arrays.items() if name.startswith(f"{prefix}.")}


def _checksum(arrays: Arrays) -> int:
    checksum = 0
    for name in sorted(arrays):
        checksum = zlib.crc32(arrays[name].reshape(-1).view(np.uint8).data, checksum)
    return checksum
