"""The tuned encoder of a ranker. It has a file of its own, which is opened, and torch imported, only when needed."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from medkg.learning.saving import Stored, load_arrays
from medkg.learning.vector_cache import Vectors, cached_vectors
from medkg.progress import Progress, silent
from medkg.text.folding import fold

if TYPE_CHECKING:
    from medkg.learning.transformer import Transformer

_REMEDY = "run `medkg qa train` again"


@dataclass
class Encoder:
    path: Path
    identity: str
    """The same pairs need not give the same weights twice, so each tuning has its own."""
    device: str | None = None

    def __post_init__(self) -> None:
        self._network = Stored(self.path, self._load, f"the ranker's encoder {self.path} is missing; {_REMEDY}")

    def _load(self, path: Path) -> "Transformer":
        from medkg.learning.devices import choose_device, fast_dtype
        from medkg.learning.transformer import Transformer

        arrays, device = load_arrays(path, _REMEDY)[0], choose_device(self.device)
        return Transformer.from_arrays(arrays, device).to(fast_dtype(device))

    def __call__(self, texts: Sequence[str], progress: Progress = silent) -> Vectors:
        return self._network.current().vectors(list(map(fold, texts)), progress)

    def cached(self, texts: Sequence[str], folder: Path, progress: Progress) -> Vectors:
        """For texts that are kept anyway: a bank's, or a training file's. Never for a question that was asked."""
        return cached_vectors(folder, self.identity, texts, self, "Encoding", progress)
