"""The text and image features of nodes. Most nodes lack an image and many a description, so features are sparse."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl
import torch
from scipy.spatial.distance import pdist, squareform

from medkg.embeddings.settings import LEXICAL, Settings
from medkg.errors import InputError
from medkg.graph.snapshot import Ids
from medkg.learning.encoders import ImageEncoder, TextEncoder
from medkg.learning.saving import Arrays, prefixed, under
from medkg.learning.vector_cache import Vectors, cached_vectors
from medkg.progress import Progress, silent

_OUTLIER = 1.25


class Block(NamedTuple):
    """One kind of feature, for the nodes that have it. For the others it is zero."""

    nodes: Ids
    vectors: Vectors


@dataclass
class Featuriser:
    settings: Settings
    device: torch.device
    images: Path
    cache: Path
    progress: Progress = silent
    bases: Arrays = field(default_factory=dict)
    """The lexical bases: fitted on the first nodes seen, then kept, so that later nodes share their space."""

    def blocks(self, nodes: pl.DataFrame, only: Collection[str] | None = None) -> dict[str, Block]:
        """The kinds of feature that the settings ask for, or `only` those, where any node has them."""
        names = nodes.select(pl.concat_str("name", "name_en", separator=" ").str.strip_chars()).to_series()
        makers: dict[str, Callable[[], Block | None]] = {}
        if "text" in self.settings.modalities:
            makers["name"] = lambda: self._lexical("name", names.to_list())
            makers["description"] = lambda: self._lexical("description", nodes["description"].to_list())
            if self.settings.text_encoder != LEXICAL:
                makers["meaning"] = lambda: self._meanings((names + " " + nodes["description"]).to_list())
        if "image" in self.settings.modalities:
            makers["image"] = lambda: self._pictures(nodes["images"].to_list())
        return {kind: block for kind, make in makers.items() if (only is None or kind in only) and (block := make())}

    def _meanings(self, texts: list[str]) -> Block:
        encoder = TextEncoder(self.settings.text_encoder, self.device)
        vectors = cached_vectors(self.cache, encoder.name, texts, encoder, "Encoding text", self.progress)
        return Block(np.arange(len(texts)), vectors)

    def _lexical(self, kind: str, texts: Sequence[str]) -> Block | None:
        from medkg.embeddings.lexical import apply_lexical, fit_lexical

        nodes = np.flatnonzero(list(map(bool, texts)))
        present = [text for text in texts if text]
        if not present:
            return None
        if basis := under(kind, self.bases):
            return Block(nodes, apply_lexical(present, basis))
        self.progress(f"Reading {kind}s", 0, 1)
        vectors, basis = fit_lexical(present)
        self.bases.update(prefixed(kind, basis))
        self.progress(f"Reading {kind}s", 1, 1)
        return Block(nodes, vectors)

    def _pictures(self, lists: Sequence[Sequence[str]]) -> Block | None:
        files = sorted({file for group in lists for file in group})
        if not files:
            return None
        encoder = ImageEncoder(self.settings.image_encoder, self.device, self.images)

        def encode(batch: list[str]) -> Vectors:
            if lost := next(
                (file for file in batch if Path(file).name != file or not (self.images / file).is_file()), None
            ):
                raise InputError(
                    f"{self.images} lacks the image {lost}; load its folder again, or pass --modalities structure,text"
                )
            return encoder(batch)

        vectors = cached_vectors(self.cache, encoder.name, files, encode, "Encoding images", self.progress)
        rows = {file: row for row, file in enumerate(files)}
        nodes = np.flatnonzero(list(map(bool, lists)))
        return Block(
            nodes, np.stack([merge_images(vectors[[rows[file] for file in group]]) for group in lists if group])
        )


def merge_images(vectors: Vectors) -> Vectors:
    """The paper's noise filter. An image's noise is its mean distance to the node's other images.

    Images whose noise is well above the median are dropped, and the rest are weighted by softmax(−noise).
    """
    distances = squareform(pdist(vectors))
    noise = distances.sum(axis=1) / max(len(vectors) - 1, 1)
    weights = np.exp(-noise) * (noise <= _OUTLIER * np.median(noise))
    merged: Vectors = (weights / weights.sum()).astype(np.float32) @ vectors
    return merged
