"""The baselines that see a user's posts as one text: naive Bayes, and TF-IDF."""

from collections.abc import Sequence
from dataclasses import dataclass

from medkg.learning.calibration import Floats
from medkg.learning.saving import Arrays
from medkg.progress import Progress
from medkg.tasks.depression.settings import Settings
from medkg.tasks.depression.timelines import Screened
from medkg.tasks.social.bags import Bag
from medkg.tasks.social.labelled import Labelled
from medkg.text.english import plain


@dataclass(frozen=True)
class BagOfPosts:
    bag: Bag

    def scores(self, items: Sequence[Screened]) -> Floats:
        return self.bag.scores(list(map(_joined, items)))

    def weights(self, item: Screened) -> Floats:
        """Each post's own score, less that of no text."""
        scores = self.bag.scores(["", *(plain(post.text) for post in item.posts)])
        return scores[1:] - scores[0]  # type: ignore[no-any-return]

    def arrays(self) -> Arrays:
        return self.bag.arrays()


def _joined(item: Screened) -> str:
    """Sorted, or the pairs of words that span two posts would tell their order."""
    return "\n".join(sorted(plain(post.text) for post in item.posts))


def fit(
    settings: Settings, train: Labelled[Screened], dev: Labelled[Screened], device: str | None, progress: Progress
) -> BagOfPosts:
    return BagOfPosts(Bag.fit(settings.model, list(map(_joined, train.items)), train.labels))


def restore(settings: Settings, arrays: Arrays, device: str | None) -> BagOfPosts:
    return BagOfPosts(Bag.from_arrays(settings.model, arrays))
