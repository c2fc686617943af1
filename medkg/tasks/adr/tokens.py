"""A post as the two papers' models read it: a row of features a token."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from textblob.en import parser

from medkg.learning.calibration import Labels
from medkg.tasks.posts import Post
from medkg.text.english import Token


@dataclass(frozen=True)
class Tokens:
    ids: Labels
    """[tokens, 2 or more]: the word, its part of speech, and then its characters."""
    values: NDArray[np.float32]

    def __len__(self) -> int:
        return len(self.ids)


def parts_of_speech(words: list[str]) -> list[str]:
    """Penn Treebank tags, from a tagger that comes whole with TextBlob and so downloads nothing."""
    return [tag for _, tag in parser.find_tags(words)]


def in_drug_name(post: Post, tokens: list[Token]) -> list[bool]:
    return [any(drug.start < token.end and token.start < drug.end for drug in post.drugs) for token in tokens]
