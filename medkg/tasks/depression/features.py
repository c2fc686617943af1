"""A screened timeline as arrays."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

from medkg.learning.calibration import Labels
from medkg.learning.vector_cache import Vectors
from medkg.tasks.depression.timelines import Screened
from medkg.tasks.social.sentiment import valences
from medkg.tasks.social.vocabulary import PADDING, Vocabulary
from medkg.text.english import HANDLE, LINK

HABITS, GRAPH_FEATURES = 8, 5
_WORDS_A_POST = 200
_GAP = [PADDING]


class Words(NamedTuple):
    """All of a user's posts end to end, which needs no padding but a gap that keeps a filter within one post."""

    ids: Labels
    lengths: Labels


@dataclass(frozen=True)
class Features:
    words: Words
    emotion_words: Words
    scores: Vectors
    """[posts, 4]"""
    graph: Vectors
    """[posts, 5]: what each post mentions, and how far through the timeline it is."""
    habits: Vectors

    def __len__(self) -> int:
        return len(self.scores)


def features(item: Screened, vocabulary: Vocabulary) -> Features:
    posts, lexicon = [post.words[:_WORDS_A_POST] for post in item.posts], valences()
    graph = [
        (bool(post.antidepressants), bool(post.symptoms), post.other_drug, post.other_effect, place)
        for post, place in zip(item.posts, np.linspace(-0.5, 0.5, len(posts)), strict=True)
    ]
    return Features(
        _end_to_end(posts, vocabulary),
        _end_to_end([[word for word in words if word in lexicon] for words in posts], vocabulary),
        np.array([post.emotion for post in item.posts], np.float32),
        np.array(graph, np.float32),
        habits(item),
    )


def habits(item: Screened) -> Vectors:
    """Followers (NaN if unknown), posts, and mean words, distinct words, stop words, links, characters, mentions."""
    counts = [
        (len(words), len(set(words)), sum(word in ENGLISH_STOP_WORDS for word in words), words.count(LINK),
         len(post.text), words.count(HANDLE))
        for post in item.posts
        for words in [[word for word in post.words if word == HANDLE or word[:1].isalnum()]]
    ]  # fmt: skip
    # One celebrity would otherwise scale everyone else's followers to nothing.
    followers = np.nan if item.timeline.followers is None else np.log1p(item.timeline.followers)
    return np.array([followers, len(item.posts), *np.mean(counts, 0)], np.float32)


def _end_to_end(posts: list[list[str]], vocabulary: Vocabulary) -> Words:
    ids = np.concatenate([part for words in posts for part in (vocabulary.ids(words), _GAP)])
    return Words(ids, np.array([len(words) + len(_GAP) for words in posts]))
