"""The models, and every option of a training run. A trained model records them all."""

import re
from dataclasses import dataclass, replace
from typing import Any

from medkg.errors import InputError
from medkg.tasks.social.options import Options, choose

DEFAULT = "eiam-graph"
BAGS = ("naive-bayes", "tfidf")
LEAST_POSTS = 3
_PAPER = ("posts", "emotion", "scores", "habits")
_DIAGNOSIS = r"diagno.{0,80}depress|depress.{0,80}diagno|\bdx(?:'?e?d)?\b.{0,40}depress"


@dataclass(frozen=True)
class Settings(Options):
    min_posts: int = 10
    max_posts: int = 100
    """A user's latest are kept."""
    labelling_posts: str = _DIAGNOSIS
    """A pattern for the posts by which users were given their label. They are dropped."""
    labelling_words: str = r"\w*depress\w*"
    """A pattern for the words that the controls were chosen never to use. They are cut from the other posts."""

    @property
    def module(self) -> str:
        name = "bag_of_posts" if self.model in BAGS else "blend" if "tfidf" in self.features else "networks"
        return f"{__package__}.{name}"


_EIAM = Settings("eiam-dr", _PAPER, epochs=20, batch_size=20, learning_rate=0.001, dimension=200)
MODELS = {
    DEFAULT: replace(_EIAM, model=DEFAULT, features=(*_PAPER, "graph", "tfidf")),
    "eiam-dr": _EIAM,
    "eiam-dr-p": replace(_EIAM, model="eiam-dr-p", features=_PAPER[:3]),
    "eiam-dr-ep": replace(_EIAM, model="eiam-dr-ep", features=_PAPER[:2]),
    "eiam-dr-sep": replace(_EIAM, model="eiam-dr-sep", features=_PAPER[:1]),
    **{name: replace(_EIAM, model=name, features=()) for name in ("textcnn", "gru", *BAGS)},
}


def model_name(written: str | None) -> str | None:
    return {"default": DEFAULT, "nb": "naive-bayes", "bayes": "naive-bayes"}.get(written or "", written)


def settings_for(model: str | None, without: Any = None, **options: Any) -> Settings:
    settings = choose(MODELS, model_name(model) or DEFAULT, without, **options)
    if MODELS[settings.model].features and not set(settings.features) - {"habits", "tfidf"}:
        raise InputError(f"{settings.model} needs a feature that reads the posts in order")
    if not LEAST_POSTS <= settings.min_posts <= settings.max_posts <= 2000:
        raise InputError(f"min_posts must be at least {LEAST_POSTS}, and max_posts from that to 2,000")
    for pattern in (settings.labelling_posts, settings.labelling_words):
        try:
            re.compile(pattern)
        except re.error as error:
            raise InputError(f"{pattern!r} is not a regular expression: {error}") from None
    return settings
