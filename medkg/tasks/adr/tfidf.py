"""The baseline: logistic regression on the TF-IDF of words and characters."""

from collections.abc import Sequence
from dataclasses import dataclass

from medkg.learning.calibration import Floats
from medkg.learning.saving import Arrays
from medkg.progress import Progress
from medkg.tasks.adr.settings import Settings
from medkg.tasks.social.bags import TFIDF, Bag
from medkg.tasks.social.labelled import Labelled
from medkg.tasks.social.posts import Post
from medkg.text.english import plain


@dataclass(frozen=True)
class Tfidf:
    bag: Bag
    settings: Settings

    def scores(self, items: Sequence[Post]) -> Floats:
        return self.bag.scores(texts(items, self.settings))

    def arrays(self) -> Arrays:
        return self.bag.arrays()


def texts(posts: Sequence[Post], settings: Settings) -> list[str]:
    return [plain(post.blinded if "graph" in settings.features else post.text) for post in posts]


def fit(
    settings: Settings, train: Labelled[Post], dev: Labelled[Post], device: str | None, progress: Progress
) -> Tfidf:
    return Tfidf(Bag.fit(TFIDF, texts(train.items, settings), train.labels), settings)


def restore(settings: Settings, arrays: Arrays, device: str | None) -> Tfidf:
    return Tfidf(Bag.from_arrays(TFIDF, arrays), settings)
