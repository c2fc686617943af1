"""Pretrained text and image encoders, by Hugging Face name or local folder. Each loads when first needed."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import torch

from medkg.errors import InputError
from medkg.files.images import open_image
from medkg.learning.devices import fast_dtype
from medkg.learning.vector_cache import Vectors

_MAX_TOKENS = 128
_IMAGES_A_BATCH = 32
_DECODED_SIDE = 512
_REMEDY = "Give {} a local folder, set HF_ENDPOINT to a mirror, or leave this out with --modalities."


@dataclass
class TextEncoder:
    name: str
    device: torch.device

    @cached_property
    def _model(self) -> Any:
        from sentence_transformers import SentenceTransformer

        with downloading(self.name, _REMEDY.format("--text-encoder")):
            model = SentenceTransformer(self.name, device=str(self.device))
            model.max_seq_length = min(model.max_seq_length or _MAX_TOKENS, _MAX_TOKENS)
            model.encode(["a", "a a"], show_progress_bar=False)  # Some models load, and then cannot pad or read text.
        return model.to(fast_dtype(self.device))

    def __call__(self, texts: list[str]) -> Vectors:
        vectors: Vectors = self._model.encode(texts, batch_size=64, normalize_embeddings=True, show_progress_bar=False)
        return vectors


@dataclass
class ImageEncoder:
    name: str
    device: torch.device
    folder: Path

    @cached_property
    def _model(self) -> tuple[Any, Any]:
        """The network as a function from pixels to features, and what prepares a picture for it."""
        from huggingface_hub import hf_hub_download

        local = Path(self.name).is_dir()
        with downloading(self.name, _REMEDY.format("--image-encoder")):
            config = Path(self.name, "config.json") if local else Path(hf_hub_download(self.name, "config.json"))
            if '"pretrained_cfg"' in config.read_text(encoding="utf-8"):
                from timm import create_model
                from timm.data.config import resolve_model_data_config
                from timm.data.transforms_factory import create_transform

                backbone = create_model(f"{'local-dir' if local else 'hf-hub'}:{self.name}", True, num_classes=0)
                transform = create_transform(**resolve_model_data_config(backbone))
                return backbone.eval().to(self.device), transform
            from transformers import AutoImageProcessor, AutoModel

            network = AutoModel.from_pretrained(self.name)
            network = getattr(network, "vision_model", network).eval().to(self.device)
            processor = AutoImageProcessor.from_pretrained(self.name)
        return (
            lambda pixels: _pooled(network(pixel_values=pixels)),
            lambda picture: processor(picture, return_tensors="pt")["pixel_values"][0],
        )

    @torch.inference_mode()
    def __call__(self, files: list[str]) -> Vectors:
        network, prepare = self._model
        pixels = torch.stack([prepare(open_image(self.folder / file, _DECODED_SIDE)) for file in files])
        features = torch.cat([network(batch.to(self.device)) for batch in pixels.split(_IMAGES_A_BATCH)])
        return torch.nn.functional.normalize(features.float()).cpu().numpy()


def _pooled(output: Any) -> Any:
    """A transformer's first token, or the mean of a convolutional network's last map."""
    hidden = output.last_hidden_state
    return hidden[:, 0] if hidden.dim() == 3 else hidden.mean((2, 3))


@contextmanager
def downloading(name: str, remedy: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # Hub clients raise types of their own for each way in which a download can fail.
        cause = str(error).strip().partition("\n")[0]
        raise InputError(f"cannot load the encoder {name!r}: {cause}\n{remedy}") from error
