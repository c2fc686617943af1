"""Linear classifiers on bags of words: the baselines, and models that need no download."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import orjson
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import MultinomialNB

from medkg.errors import InputError
from medkg.learning.calibration import Floats, Labels
from medkg.learning.saving import Arrays

NAIVE_BAYES, TFIDF = "naive-bayes", "tfidf"
_VIEWS: dict[str, list[dict[str, Any]]] = {
    TFIDF: [
        {"ngram_range": (1, 2), "sublinear_tf": True},
        {"analyzer": "char_wb", "ngram_range": (2, 5), "sublinear_tf": True},
    ],
    NAIVE_BAYES: [{"use_idf": False, "norm": None}],
}
_MAX_TERMS = 300_000


@dataclass(frozen=True)
class Bag:
    views: list[Any]
    weights: Floats
    """One for each term, and last the intercept."""

    @classmethod
    def fit(cls, kind: str, texts: Sequence[str], labels: Labels) -> Self:
        views = [TfidfVectorizer(min_df=2, max_features=_MAX_TERMS, **view) for view in _VIEWS[kind]]
        try:
            counts = sparse.hstack([view.fit_transform(texts) for view in views], "csr")
        except ValueError:
            raise InputError("too little text to learn from: no word occurs twice") from None
        if kind == NAIVE_BAYES:
            bayes = MultinomialNB().fit(counts, labels)
            return cls(views, np.append(np.diff(bayes.feature_log_prob_, axis=0), np.diff(bayes.class_log_prior_)))
        line = LogisticRegression(C=4, class_weight="balanced", solver="liblinear", random_state=0).fit(counts, labels)
        return cls(views, np.append(line.coef_, line.intercept_))

    def scores(self, texts: Sequence[str]) -> Floats:
        counts = sparse.hstack([view.transform(texts) for view in self.views], "csr")
        return counts @ self.weights[:-1] + self.weights[-1]  # type: ignore[no-any-return]

    def arrays(self) -> Arrays:
        terms = orjson.dumps([view.get_feature_names_out().tolist() for view in self.views])
        rarities = {f"idf{at}": view.idf_ for at, view in enumerate(self.views) if view.use_idf}
        return {"terms": np.frombuffer(terms, np.uint8), "weights": self.weights, **rarities}

    @classmethod
    def from_arrays(cls, kind: str, arrays: Arrays) -> Self:
        views = []
        for at, (view, terms) in enumerate(zip(_VIEWS[kind], orjson.loads(arrays["terms"].tobytes()), strict=True)):
            # It would warn of letters such as 𝐀, which count as capitals and have no lower case.
            with warnings.catch_warnings(action="ignore"):
                views.append(TfidfVectorizer(vocabulary=terms, **view).fit([""]))
            if views[-1].use_idf:
                views[-1].idf_ = arrays[f"idf{at}"]
        return cls(views, arrays["weights"])
