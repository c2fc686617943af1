"""The default: a network's score plus that of TF-IDF, which needs fewer users but cannot see the order of posts."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from sklearn.metrics import roc_auc_score

from medkg.learning.calibration import Floats, Labels
from medkg.learning.saving import Arrays, prefixed, under
from medkg.progress import Progress
from medkg.tasks.depression import bag_of_posts, networks
from medkg.tasks.depression.settings import Settings
from medkg.tasks.depression.timelines import Screened
from medkg.tasks.social.bags import TFIDF
from medkg.tasks.social.labelled import Labelled

_LEAST_SKILL = 0.1


@dataclass(frozen=True)
class Blend:
    network: networks.Reader
    bag: bag_of_posts.BagOfPosts
    shares: Floats

    def scores(self, items: Sequence[Screened]) -> Floats:
        return self.shares @ [self.network.scores(items), self.bag.scores(items)]

    def weights(self, item: Screened) -> Floats:
        # The bag's vector has unit length, so among n posts each counts about 1 / √n of what it does alone.
        bag = self.bag.weights(item) / np.sqrt(len(item.posts))
        return self.shares @ [self.network.weights(item), bag]  # type: ignore[no-any-return]

    def arrays(self) -> Arrays:
        return prefixed("network", self.network.arrays()) | prefixed("bag", self.bag.arrays()) | {"shares": self.shares}


def fit(
    settings: Settings, train: Labelled[Screened], dev: Labelled[Screened], device: str | None, progress: Progress
) -> Blend:
    network = networks.fit(settings, train, dev, device, progress)
    bag = bag_of_posts.fit(replace(settings, model=TFIDF), train, dev, device, progress)
    return Blend(network, bag, np.array([_share(part.scores(dev.items), dev.labels) for part in (network, bag)]))


def restore(settings: Settings, arrays: Arrays, device: str | None) -> Blend:
    bag = bag_of_posts.restore(replace(settings, model=TFIDF), under("bag", arrays), device)
    return Blend(networks.restore(settings, under("network", arrays), device), bag, arrays["shares"])


def _share(scores: Floats, labels: Labels) -> float:
    """A part counts by the square of how far it beats chance. A dozen users are too few to fit a regression on."""
    return float(max(2 * roc_auc_score(labels, scores) - 1, _LEAST_SKILL) ** 2 / (scores.std() or 1))
