"""A pretrained text encoder that a task tunes. It is saved inside the task's own file, so using it needs no hub."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import orjson
import torch
from tokenizers import Tokenizer
from torch import Tensor, nn

from medkg.errors import InputError
from medkg.learning.devices import to_arrays
from medkg.learning.encoders import downloading
from medkg.learning.saving import Arrays, prefixed, under
from medkg.learning.training import fast_products, length_batches, padded
from medkg.learning.vector_cache import Vectors
from medkg.progress import Progress, silent

_TEXTS_A_BATCH = 32


class Transformer(nn.Module):
    def __init__(self, network: Any, tokenizer: Tokenizer) -> None:
        super().__init__()
        self.network, self.tokenizer = network, tokenizer
        self.width: int = network.config.hidden_size
        tokenizer.no_padding()

    @classmethod
    def pretrained(cls, name: str, max_tokens: int, layers: int | None = None, dropout: bool = True) -> Self:
        """By Hugging Face name or folder. `layers` keeps only so many, from the bottom. The word table is not tuned.

        On a CPU, drawing dropout's masks can take as long as all the rest of a training step.
        """
        from transformers import AutoConfig, AutoModel, AutoTokenizer
        from transformers.utils import logging

        logging.set_verbosity_error()
        logging.disable_progress_bar()
        with downloading(name, "Give --encoder a local folder, or set HF_ENDPOINT to a mirror."):
            config = AutoConfig.from_pretrained(name)
            if config.is_encoder_decoder:
                raise InputError("it has a decoder too, as T5 has; choose a plain encoder such as BERT")
            config.num_hidden_layers = min(layers or config.num_hidden_layers, config.num_hidden_layers)
            if not dropout:
                config.update({key: 0.0 for key, value in config.to_dict().items() if "dropout" in key and value})
            network = AutoModel.from_pretrained(name, config=config, dtype=torch.float32)
            tokenizer = AutoTokenizer.from_pretrained(name).backend_tokenizer
            tokenizer.enable_truncation(max_tokens)
            network.get_input_embeddings().requires_grad_(False)
            encoder = cls(network, tokenizer)
            # A model that cannot read so many tokens fails here, and not at some long text an hour into training.
            encoder.vectors(["a " * max_tokens])
        return encoder

    def tokenise(self, texts: Sequence[str]) -> list[list[int]]:
        return [encoding.ids for encoding in self.tokenizer.encode_batch_fast(list(texts))]

    def states(self, tokens: Sequence[Sequence[int]]) -> tuple[Tensor, Tensor]:
        """The last layer, [texts, tokens, width], and which tokens are real, [texts, tokens]."""
        ids = padded(tokens, self.network.device, fill=-1)
        real = ids >= 0
        ids = ids.where(real, self.network.config.pad_token_id or 0)
        return self.network(input_ids=ids, attention_mask=real).last_hidden_state, real

    def forward(self, tokens: Sequence[Sequence[int]]) -> Tensor:
        """The mean over each text's tokens, [texts, width]."""
        states, real = self.states(tokens)
        return (states.float() * real[..., None]).sum(1) / real.sum(1, keepdim=True).clamp(min=1)

    @torch.no_grad()
    def vectors(self, texts: Sequence[str], progress: Progress = silent) -> Vectors:
        """Unit vectors, a row a text."""
        tokens, vectors, done = self.tokenise(texts), np.empty((len(texts), self.width), np.float32), 0
        with fast_products(self.network.device):
            for rows in length_batches(list(map(len, tokens)), _TEXTS_A_BATCH):
                vectors[rows] = nn.functional.normalize(self([tokens[row] for row in rows])).cpu().numpy()
                progress("Encoding", done := done + len(rows), len(texts))
        return vectors

    def arrays(self) -> Arrays:
        """All that `from_arrays` needs, with the weights in half precision."""
        texts = {"config": self.network.config.to_json_string(use_diff=False), "tokenizer": self.tokenizer.to_str()}
        weights = {name: tensor.half() for name, tensor in self.network.state_dict().items()}
        return prefixed("weights", to_arrays(weights)) | {
            name: np.frombuffer(text.encode(), np.uint8) for name, text in texts.items()
        }

    @classmethod
    def from_arrays(cls, arrays: Arrays, device: torch.device) -> Self:
        from transformers import AutoConfig, AutoModel
        from transformers.initialization import no_init_weights

        with no_init_weights():
            network = AutoModel.from_config(AutoConfig.for_model(**orjson.loads(arrays["config"].tobytes())))
        network.load_state_dict({name: torch.tensor(array) for name, array in under("weights", arrays).items()})
        return cls(network, Tokenizer.from_buffer(arrays["tokenizer"].tobytes())).to(device).eval()
