"""Taking out of a timeline what would give its label away, and describing the rest."""

import re
from collections import Counter

from medkg.errors import InputError
from medkg.graph.linker import check_text
from medkg.tasks.depression.settings import Settings
from medkg.tasks.depression.timelines import Kept, Screened, Timeline
from medkg.tasks.social.concepts import Concepts
from medkg.tasks.social.posts import MAX_POST_CHARACTERS
from medkg.tasks.social.sentiment import emotion
from medkg.text.english import NOT_ENGLISH, plain, tokenise, why_not_english

NOT_ENOUGH = "not enough posts"
_ANTIDEPRESSANTS = "N06A"
"""Their class in the WHO's ATC."""


class Screen:
    def __init__(self, settings: Settings, concepts: Concepts) -> None:
        self._settings, self._concepts = settings, concepts
        self._posts, self._words = (
            re.compile(pattern or "(?!)", re.IGNORECASE | re.DOTALL)
            for pattern in (settings.labelling_posts, settings.labelling_words)
        )
        self.antidepressants = concepts.drugs_in_class(_ANTIDEPRESSANTS)
        self._symptoms = concepts.treated_by(self.antidepressants)

    def __call__(self, timeline: Timeline) -> Screened:
        usable: list[tuple[int, str]] = []
        dropped: Counter[str] = Counter()
        for number, entry in enumerate(timeline.entries):
            if fault := self._fault(entry.text):
                dropped[fault] += 1
            elif (text := self._words.sub("", entry.text)).strip():
                usable.append((number, text))
        reason = None
        if dropped["foreign"] > len(usable):
            reason = "the posts are not in English, the only language that the model reads"
        # One post sent ten times is still one post.
        elif len(usable) < self._settings.min_posts or len({plain(text) for _, text in usable}) == 1:
            reason = NOT_ENOUGH
        posts = [] if reason else [self._describe(*post) for post in usable[-self._settings.max_posts :]]
        return Screened(timeline, posts, dropped["labelling"], reason)

    def uses_labelling_words(self, timeline: Timeline) -> bool:
        return any(self._words.search(entry.text[:MAX_POST_CHARACTERS]) for entry in timeline.entries)

    def _fault(self, text: str) -> str | None:
        try:
            check_text(text, MAX_POST_CHARACTERS)
        except InputError:
            return "unreadable"
        if self._posts.search(text):
            return "labelling"
        return "foreign" if why_not_english(text) == NOT_ENGLISH else None

    def _describe(self, number: int, text: str) -> Kept:
        post = self._concepts.read(text)
        drugs, effects = ([term for term in terms if not term.negated] for terms in (post.drugs, post.effects))
        taken = [drug.title for drug in drugs if self.antidepressants.issuperset(drug.candidates)]
        felt = [effect.title for effect in effects if self._symptoms.issuperset(effect.candidates)]
        words = [token.word for token in tokenise(text)]
        return Kept(number, text, words, emotion(text), taken, felt, len(drugs) > len(taken), len(effects) > len(felt))
