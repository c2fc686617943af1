"""A classifier with its calibration and its card, and the folder that keeps one of each model."""

import importlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, Generic

import numpy as np

from medkg.errors import InputError
from medkg.files.atomic import write_bytes
from medkg.learning.calibration import Calibration, Floats, Labels
from medkg.learning.saving import Arrays, Stored, load_arrays, prefixed, save_arrays, under
from medkg.progress import Progress
from medkg.tasks.social.labelled import Labelled
from medkg.tasks.social.options import Chosen, Options
from medkg.tasks.social.quality import Quality, measure

_SEED_STEP = 1000


@dataclass(frozen=True)
class Ensemble:
    members: list[Any]

    def scores(self, items: Sequence[Any]) -> Floats:
        return np.mean([member.scores(items) for member in self.members], 0)  # type: ignore[no-any-return]

    def arrays(self) -> Arrays:
        parts = (prefixed(f"member{at}", member.arrays()) for at, member in enumerate(self.members))
        return {name: array for part in parts for name, array in part.items()}


@dataclass(frozen=True)
class Trained(Generic[Chosen]):
    settings: Chosen
    classifier: Ensemble
    calibration: Calibration
    seen: Labels
    """Sorted fingerprints of what it was trained and calibrated on, so that evaluation can tell."""

    def probabilities(self, items: Sequence[Any]) -> Floats:
        return self.calibration.probabilities(self.classifier.scores(items)) if items else np.empty(0)

    def has_seen(self, fingerprints: Iterable[int]) -> bool:
        wanted = np.fromiter(fingerprints, np.int64)
        return len(self.seen) > 0 and bool(
            (self.seen.take(self.seen.searchsorted(wanted), mode="clip") == wanted).any()
        )


def train(
    settings: Chosen,
    data: Labelled[Any],
    dev: Labelled[Any],
    seen: Iterable[int],
    device: str | None,
    progress: Progress,
) -> tuple[Trained[Chosen], Quality]:
    """Also gives the quality on the development data, which chose the threshold and so flatters a little."""
    seeds = [(settings.seed + _SEED_STEP * member) % (1 << 32) for member in range(settings.members)]

    def fitted(known: Labelled[Any]) -> Ensemble:
        fit = _module(settings).fit
        return Ensemble([fit(replace(settings, seed=seed), known, dev, device, progress) for seed in seeds])

    classifier = fitted(data)
    progress("Calibrating", 0, 1)
    calibration = Calibration.fit(scores := classifier.scores(dev.items), dev.labels)
    progress("Calibrating", 1, 1)
    probabilities = calibration.probabilities(scores)
    if settings.refit:
        classifier = fitted(data + dev)
    trained = Trained(settings, classifier, calibration, np.unique(np.fromiter(seen, np.int64)))
    return trained, measure(dev.labels, probabilities, probabilities >= calibration.threshold)


class Shelf(Generic[Chosen]):
    """A task's trained models, a file each. Unless one is named, the last one trained is used."""

    def __init__(self, folder: Path, models: Mapping[str, Chosen]) -> None:
        self._folder, self._models = folder, models
        self._stored: dict[tuple[str, str | None], Stored[Trained[Chosen]]] = {}

    def put(self, trained: Trained[Chosen], about: Mapping[str, Any]) -> Path:
        path = self._folder / f"{trained.settings.model}.safetensors"
        card = {"settings": asdict(trained.settings), "calibration": asdict(trained.calibration), **about}
        save_arrays(path, trained.classifier.arrays() | {"seen": trained.seen}, card)
        write_bytes(self._folder / "latest", trained.settings.model.encode())
        return path

    def latest(self) -> str | None:
        pointer = self._folder / "latest"
        named = pointer.read_text("utf-8", "replace").strip() if pointer.exists() else None
        return next((name for name in (named, *self._models) if name and name in self._models and self.has(name)), None)

    def has(self, model: str) -> bool:
        return (self._folder / f"{model}.safetensors").exists()

    def get(self, model: str | None, device: str | None) -> Trained[Chosen]:
        command = f"medkg {self._folder.name} train FILE" + (f" --model {model}" if model else "")
        model = model or self.latest() or next(iter(self._models))
        if model not in self._models:
            raise InputError(f"unknown model {model!r}; choose from {', '.join(self._models)}")
        stored = Stored(
            self._folder / f"{model}.safetensors",
            partial(self._load, device=device),
            f"no such model has been trained in this workspace; run `{command}`",
        )
        return self._stored.setdefault((model, device), stored).current()

    def _load(self, path: Path, device: str | None) -> Trained[Chosen]:
        arrays, card = load_arrays(path, f"run `medkg {self._folder.name} train` again")
        stored = card["settings"] | {"features": tuple(card["settings"]["features"])}
        settings = replace(self._models[stored["model"]], **stored)
        restore = _module(settings).restore
        classifier = Ensemble(
            [restore(settings, under(f"member{at}", arrays), device) for at in range(settings.members)]
        )
        return Trained(settings, classifier, Calibration(**card["calibration"]), arrays["seen"])


def _module(settings: Options) -> Any:
    """A model is a module whose `fit` and `restore` give something with `scores` and `arrays`. Most import torch."""
    return importlib.import_module(settings.module)
