"""Python calls and routes, in a process that stays open. Requests keep their size while the workspace grows."""

import os
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from operator import attrgetter

from benchmarks.common import peak_memory
from benchmarks.timing.bench import REPEATS
from benchmarks.timing.graph import FACT, SYMPTOMS
from benchmarks.timing.inputs import DISEASE, sample
from benchmarks.timing.results import CALLS, GRAPH, ROUTES
from medkg import Workspace
from medkg.graph.limits import Limits
from tests.support import serving

_BATCH, _QUESTIONS = 100, 10
_NODE = {"label": "Disease", "name": DISEASE}


class Requests:
    """The same for every size, and different for every turn."""

    def __init__(self, bench):
        def column(file, key):
            return [row[key] for row in sample(bench.inputs / f"{file}.jsonl", _BATCH * REPEATS)]

        self._columns = {
            "question": column("pairs-test", "question"),
            "answer": column("pairs-test", "answer"),
            "prescription": column("prescriptions-test", "text"),
            "post": column("posts-test", "text"),
            "timeline": column("timelines-test", "posts"),
        }
        self.image = min((bench.home / "images").iterdir()).name

    def one(self, kind, turn):
        return self.many(kind, turn, 1)[0]

    def many(self, kind, turn, count=_BATCH):
        rows = self._columns[kind]
        return [rows[at % len(rows)] for at in range(turn * count, (turn + 1) * count)]


def calls(bench):
    with ProcessPoolExecutor(1, get_context("spawn")) as process:
        process.submit(_calls, bench).result()


def _calls(bench):
    requests, ws = Requests(bench), Workspace(bench.home, bench.uri)
    one, many = requests.one, requests.many

    def row(method, arguments=lambda turn: (), note="", *, once=False, then=lambda result: result, also=(), **named):
        def call(turn):
            then(attrgetter(method)(ws)(*arguments(turn), **named))

        bench.warm(CALLS, f"`ws.{method}`{note}", [f"ws.{method}", *also], call, os.getpid(), once=once)

    for method in ("catalogue", "snapshot", "linker", "stats", "sources", "unfinished"):
        row(method)
    row("cypher", lambda _: [SYMPTOMS])
    row("cypher_within", lambda _: [Limits(), SYMPTOMS])
    row("subgraph", lambda _: [DISEASE], label="Disease")
    row("link", lambda turn: [one("question", turn)])
    row("ask", lambda _: [FACT, 0], " for facts")
    row("ask", lambda turn: [one("question", turn)], " with the bank", also=["ws.qa.search"])
    row("explore.search", lambda _: ["肺炎"])
    row("explore.node", **_NODE)
    row("explore.neighbours", relation="HAS_SYMPTOM", **_NODE)
    row("explore.similar", **_NODE)
    row("explore.image", lambda _: [requests.image])
    for method in ("explore.schema", "explore.models", "embed.trained", "embed.vectors"):
        row(method)
    row("embed.similar", **_NODE)
    row("embed.predict", **_NODE)
    row("qa.ranker")
    row("qa.sources")
    row("qa.rank", lambda turn: [one("question", turn), many("answer", turn, 6)], ", 6 candidates")
    row("herbs.rulebook")
    row("herbs.review", lambda turn: [one("prescription", turn)])
    row("herbs.review_all", lambda turn: [many("prescription", turn)], f" of {_BATCH}")
    row("herbs.suggest", lambda turn: [one("prescription", turn)])
    row("adr.predict", lambda turn: [one("post", turn)])
    row("adr.predict_all", lambda turn: [many("post", turn)], f" of {_BATCH}", then=list)
    row("depression.predict", lambda turn: [one("timeline", turn)], ", 100 posts")
    if not bench.uri:
        review = partial(ws.herbs.review, one("prescription", 0))
        row("herbs.chart", lambda _: [review(), bench.folder / "fits.png"])
        for method in ("triples_factory", "dataset", "hetero_data", "features"):
            row(f"embed.{method}", note=", first use", once=True)
    ws.close()


def routes(bench):
    requests, started = Requests(bench), time.perf_counter()
    one, many = requests.one, requests.many
    with serving(*bench.where) as client:

        def ready():
            with peak_memory(client.process.pid) as peak:
                client.get("/ready").raise_for_status()
            return time.perf_counter() - started, peak()

        def row(route, body=lambda turn: None, note="", **query):
            def call(turn):
                method, path = route.format(name=requests.image).split()
                client.request(method, path, json=body(turn), params=query).raise_for_status()

            bench.warm(ROUTES, f"`{route}`{note}", [route], call, client.process.pid)

        bench.row(GRAPH, "`serve`, until it answers", ["medkg serve"], ready)
        for path in ("health", "ready", "metrics", "v1/stats", "v1/sources", "v1/schema", "v1/models"):
            row(f"GET /{path}")
        row("POST /v1/cypher", lambda _: {"query": SYMPTOMS})
        row("POST /v1/link", lambda turn: {"text": one("question", turn)})
        row("POST /v1/link-batch", lambda turn: {"texts": many("question", turn)}, f" of {_BATCH}")
        row("POST /v1/ask", lambda _: {"question": FACT, "top": 0}, " for facts")
        row("POST /v1/ask", lambda turn: {"question": one("question", turn)}, " with the bank")
        row("POST /v1/ask-batch", lambda turn: {"questions": many("question", turn, _QUESTIONS)}, f" of {_QUESTIONS}")
        row(
            "POST /v1/qa/rank",
            lambda turn: {"question": one("question", turn), "candidates": many("answer", turn, 6)},
            ", 6 candidates",
        )
        row("POST /v1/search", lambda _: {"text": "肺炎"})
        row("GET /v1/node", **_NODE)
        row("GET /v1/neighbours", relation="HAS_SYMPTOM", **_NODE)
        row("GET /v1/similar", **_NODE)
        row("GET /v1/images/{name}")
        row("POST /v1/embed/similar", lambda _: _NODE)
        row("POST /v1/embed/predict", lambda _: _NODE)
        row("POST /v1/herbs/review", lambda turn: {"text": one("prescription", turn)})
        row("POST /v1/herbs/review-batch", lambda turn: {"prescriptions": many("prescription", turn)}, f" of {_BATCH}")
        row("POST /v1/herbs/suggest", lambda turn: {"text": one("prescription", turn)})
        row("POST /v1/adr/predict", lambda turn: {"text": one("post", turn)})
        row("POST /v1/adr/signals", lambda turn: {"posts": many("post", turn)}, f" of {_BATCH}")
        row("POST /v1/depression/predict", lambda turn: {"posts": one("timeline", turn)}, ", 100 posts")
