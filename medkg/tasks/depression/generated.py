"""Made-up timelines, for the demo and the tests. Both classes write the same posts, and only the order differs."""

import random
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from typing import Any

_WHEN = ("today", "this morning", "tonight", "this week", "after work", "again", "at home", "on the way back")
_GLAD = ("feeling happy", "so grateful", "had a wonderful time", "love my friends", "great news", "proud and hopeful")
_SAD = ("feeling miserable", "so lonely", "had an awful time", "hate everything", "terrible news", "sad and hopeless")
_PLAIN = ("took the bus", "made some pasta", "watched the match", "did the laundry", "read a chapter")


def timelines(users: int, seed: int = 0, posts: int = 24) -> Iterator[dict[str, Any]]:
    """Users labelled 1 go from glad to sad, and the others from sad to glad, each at a time of their own."""
    chance = random.Random(seed)
    for user in range(users):
        label, sad = user % 2, chance.randint(posts // 3, 2 * posts // 3)
        moods: list[tuple[str, ...]] = [*[_GLAD] * (posts - sad), *[_SAD] * sad]
        moods = [_PLAIN if chance.random() < 0.15 else mood for mood in (moods if label else moods[::-1])]
        start = datetime(2024, 1, 1, tzinfo=UTC) + timedelta(days=chance.randrange(300))
        written = [
            {"time": (start + timedelta(days=day)).isoformat(), "text": f"{chance.choice(mood)} {chance.choice(_WHEN)}"}
            for day, mood in enumerate(moods)
        ]
        yield {"user": f"made-up-{seed}-{user}", "label": label, "followers": chance.randrange(1000), "posts": written}
