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

    def scores(self, items: Sequence[Post]) -> Floats:
        return self.bag.scores([plain(post.text) for post in items])

    def arrays(self) -> Arrays:
        return self.bag.arrays()


def fit(
    settings: Settings, train: Labelled[Post], dev: Labelled[Post], device: str | None, progress: Progress
) -> Tfidf:
    return Tfidf(Bag.fit(TFIDF, [plain(post.text) for post in train.items], train.labels))


def restore(settings: Settings, arrays: Arrays, device: str | None) -> Tfidf:
    return Tfidf(Bag.from_arrays(TFIDF, arrays))
