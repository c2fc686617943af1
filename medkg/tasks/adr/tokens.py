"""A post as the two papers' models read it: a row of features a token."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from textblob.en import parser

from medkg.learning.calibration import Labels
from medkg.tasks.social.posts import ANY_DRUG, Post
from medkg.text.english import tokenise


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


def words_of(post: Post, *, blind: bool) -> tuple[list[str], list[bool]]:
    """A post's words, and which are in a drug's name. `blind` puts one word for those, as `Post.blinded` does."""
    tokens = tokenise(post.text)
    drugs = [any(drug.start < token.end and token.start < drug.end for drug in post.drugs) for token in tokens]
    return [ANY_DRUG if blind and drug else token.word for token, drug in zip(tokens, drugs, strict=True)], drugs
