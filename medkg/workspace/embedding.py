"""The embeddings of a workspace: `Workspace.embed`. Torch is imported only by the methods that run a model."""

from __future__ import annotations

import time
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from medkg.embeddings.placed import Placed
from medkg.embeddings.results import MissingLink, Similar
from medkg.embeddings.settings import PYKEEN, Settings, settings_for
from medkg.embeddings.split import Split, among, distinct, hold_out, number, renumber
from medkg.embeddings.trained import Trained
from medkg.errors import InputError
from medkg.graph import catalog
from medkg.graph.lexicon import Lexicon
from medkg.graph.schema import EdgeKey, NodeKey
from medkg.graph.snapshot import Snapshot
from medkg.learning.saving import Stored
from medkg.learning.settings import check_top

if TYPE_CHECKING:
    from medkg.embeddings.features import Featuriser
    from medkg.embeddings.prediction import Predictor
    from medkg.learning.vector_cache import Vectors
    from medkg.workspace.workspace import PathLike, Workspace

_MISSING = "there are no embeddings in this workspace; run `medkg embed train`"
_TOO_SMALL = "the graph is so small that too little can be held out to evaluate"


@dataclass(frozen=True)
class TrainingReport:
    model: str
    device: str
    nodes: int
    triples: int
    features: list[str]
    epochs: int
    valid_mrr: float | None
    seconds: float
    notes: list[str]


class Embedder:
    """Where a method takes `snapshot`, a file from `medkg snapshot` stands in for the graph, and no store is opened."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self.path = workspace.home.models / "embeddings.safetensors"
        self._stored = Stored(self.path, Trained.load, _MISSING)
        self._lexicon_of, self._grown = lru_cache(1)(Lexicon), lru_cache(1)(self._grow)
        self._predictor_of = lru_cache(1)(_predictor)

    def train(
        self,
        model: str = "transh",
        *,
        valid: PathLike | None = None,
        encoding: str | None = None,
        snapshot: PathLike | None = None,
        device: str | None = None,
        **settings: Any,
    ) -> TrainingReport | None:
        """Train on the graph, with any fields of `Settings`. Under `torchrun`, only the first rank gets a report."""
        started, chosen, graph = time.monotonic(), settings_for(model, **settings), self._graph(snapshot)
        notes, held = [catalog.unfinished_note(graph.unfinished)] if graph.unfinished else [], None
        if valid is not None:
            held, unknown = number(_read_edges(valid, encoding), graph.ids, graph.relations)
            if not len(held):
                raise InputError(f"{valid}: none of its triples names nodes and a relation that the graph has")
            notes += [f"{unknown:,} validation triples name something that the graph lacks"] if unknown else []
        split = hold_out(graph.edges[:, :3], chosen.seed, held)
        if not len(split.valid):
            notes.append(f"{_TOO_SMALL}, so every edge was trained on, with no early stopping")

        from medkg.embeddings.fitting import fit
        from medkg.learning.devices import ranks

        featuriser, checkpoint = self._featuriser(chosen, device), self.path.with_suffix(".checkpoint")
        with ranks(featuriser.device) as team:
            trained = fit(graph, split, featuriser, team, checkpoint)
        if team.rank:
            return None
        trained.save(self.path)
        checkpoint.unlink(missing_ok=True)
        return TrainingReport(
            model=chosen.model,
            device=str(featuriser.device),
            nodes=len(trained.keys),
            triples=len(split.train),
            features=[name.removeprefix("dense.") for name in trained.weights if name.startswith("dense.")],
            epochs=len(trained.history),
            valid_mrr=max((e.valid_mrr for e in trained.history if e.valid_mrr is not None), default=None),
            seconds=round(time.monotonic() - started, 1),
            notes=notes,
        )

    def evaluate(
        self,
        test: PathLike | None = None,
        *,
        encoding: str | None = None,
        classify: bool = False,
        snapshot: PathLike | None = None,
        device: str | None = None,
    ) -> dict[str, float]:
        """Filtered ranks of the held-out triples, or of a file's. `classify` adds triple classification's accuracy.

        Triples that the model trained on (`seen`) or cannot name (`unknown`) are counted, and left out.
        """
        trained, graph = self.trained(), self._graph(snapshot)
        split = trained.split
        given, unknown = (
            (split.test, 0) if test is None else number(_read_edges(test, encoding), trained.ids, trained.relations)
        )
        seen = among(given, split.train)
        if test is None and not len(given):
            reason = "a model trained with --valid holds out no test triples" if len(split.valid) else _TOO_SMALL
            raise InputError(f"{reason}; pass --test with triples that the graph does not hold")
        if seen.all():
            raise InputError(
                f"{test}: nothing to evaluate; {len(given):,} triples were trained on, "
                f"and {unknown:,} name something that the model lacks"
            )
        if classify and not len(split.valid):
            raise InputError("classification chooses its thresholds on validation triples; train with --valid")

        from medkg.embeddings import classification, ranking
        from medkg.embeddings.fitting import scorer_of
        from medkg.embeddings.index import TripleIndex
        from medkg.learning.devices import choose_device

        where, triples = choose_device(device), given[~seen]
        known = distinct(*vars(split).values(), given, renumber(graph.edges, graph, trained.ids, trained.relations))
        scorer, shape = scorer_of(trained, where), (len(trained.keys), len(trained.relations), where)
        result = ranking.metrics(ranking.ranks(scorer, TripleIndex(triples, *shape), TripleIndex(known, *shape)))
        if classify:
            result["accuracy"] = classification.accuracy(trained, scorer, triples, known, where)
        return result | {"triples": len(triples), "seen": int(seen.sum()), "unknown": unknown}

    def similar(self, name: str, *, label: str | None = None, among: str | None = None, top: int = 10) -> list[Similar]:
        """The nodes nearest to one, among those of its own label or of the label `among`."""
        self.trained()
        graph = self._graph(None)
        key = self._find(graph, name, label)
        if not (labels := [kind for kind in graph.labels if kind.lower() == (among or key.label).lower()]):
            raise InputError(f"the graph has no nodes with the label {among!r}")
        return self._covering(graph).similar(graph.ids[key], labels, check_top(top))

    def predict(
        self,
        name: str,
        relation: str | None = None,
        *,
        label: str | None = None,
        top: int = 10,
        device: str | None = None,
    ) -> list[MissingLink]:
        """A node's likeliest missing links, `top` for each relation and direction. They are guesses, not facts."""
        trained, graph = self.trained(), self._graph(None)
        key = self._find(graph, name, label)
        if not trained.settings.model.startswith(PYKEEN):
            placed = self._covering(graph)
        elif key in trained.ids:
            placed = Placed(trained, graph)
        else:
            raise InputError(f"{key.name} was added after training, and a PyKEEN model cannot score it; train again")
        known = [name for name in trained.relations if name in graph.relations]
        if not (wanted := [name for name in known if relation is None or name.lower() == relation.lower()]):
            raise InputError(f"the model has no relation {relation!r}; it has {', '.join(known)}")
        return list(self._predictor_of(placed, device).missing_links(key, wanted, check_top(top)))

    def export(self, path: PathLike, *, format: str | None = None, snapshot: PathLike | None = None) -> list[Path]:
        """Write a vector for every node that the graph has now. Returns the files written."""
        from medkg.embeddings.export import export

        graph = self._graph(snapshot)
        return export(self._covering(graph).trained, graph.keys, Path(path), format)

    def to_graph(self) -> int:
        """Write each node's vector as its `embedding`, with a vector index on Neo4j. Returns the number of nodes."""
        from medkg.graph.writer import set_vectors

        keys, vectors = self.vectors()
        with self._workspace.changing() as store:
            return set_vectors(store, keys, vectors, self._workspace.progress)

    def vectors(self) -> tuple[list[NodeKey], Vectors]:
        """The graph's nodes, and a read-only array with a row for each."""
        graph = self._graph(None)
        return graph.keys, self._covering(graph).vectors

    def plot(self, path: PathLike) -> None:
        """Draw the training curve, and a map of the best-connected nodes."""
        from medkg.embeddings.plots import plot

        graph = self._graph(None)
        keys = [graph.keys[node] for node in np.argsort(-graph.degrees, kind="stable")]
        plot(self._covering(graph).trained, keys, Path(path))

    def triples_factory(self) -> Any:
        """The whole graph as a PyKEEN `TriplesFactory`."""
        from medkg.embeddings.pykeen_data import triples_factory

        graph = self._graph(None)
        return triples_factory(graph.edges[:, :3], graph.keys, graph.relations)

    def dataset(self, seed: int = 0) -> Any:
        """The graph as a PyKEEN `Dataset`, split as `train` splits it."""
        from medkg.embeddings.pykeen_data import dataset

        graph = self._graph(None)
        split: Split = hold_out(graph.edges[:, :3], seed)
        if not len(split.test):
            raise InputError(f"{_TOO_SMALL}; use triples_factory()")
        return dataset(split, graph.keys, graph.relations)

    def features(self, **settings: Any) -> Vectors:
        """Text and image features side by side, a row a node in the snapshot's order; zero where one is missing."""
        graph = self._graph(None)
        blocks = self._featuriser(settings_for("transh", **settings)).blocks(graph.nodes).values()
        parts = [np.zeros((len(graph.keys), vectors.shape[1]), np.float32) for _, vectors in blocks]
        for part, (nodes, vectors) in zip(parts, blocks, strict=True):
            part[nodes] = vectors
        return np.hstack([np.empty((len(graph.keys), 0), np.float32), *parts])

    def hetero_data(self, *, vectors: bool = False) -> Any:
        """The graph as PyTorch Geometric's `HeteroData`, with the trained vectors as `x` if asked."""
        from medkg.embeddings.pyg_data import hetero_data

        return hetero_data(self._graph(None), self.vectors()[1] if vectors else None)

    def trained(self) -> Trained:
        """The saved model, read again only when its file has changed."""
        return self._stored.current()

    def _covering(self, graph: Snapshot) -> Placed:
        """The model, with vectors also for the nodes that joined the graph after training."""
        trained = self.trained()
        if not graph.keys:
            raise InputError("the graph is empty; run `medkg load` first")
        return self._grown(trained, graph)

    def _grow(self, trained: Trained, graph: Snapshot) -> Placed:
        if ((placed := Placed(trained, graph)).rows >= 0).all():
            return placed
        from medkg.embeddings.newcomers import with_newcomers

        featuriser = self._featuriser(trained.settings)
        featuriser.bases = trained.bases
        return Placed(with_newcomers(trained, graph, featuriser), graph)

    def _find(self, graph: Snapshot, name: str, label: str | None) -> NodeKey:
        sense = self._lexicon_of(graph).look_up(name)
        keys = [graph.keys[node] for node in sense.nodes] if sense else []
        keys = [key for key in keys if label is None or key.label.lower() == label.lower()]
        if not keys:
            raise InputError(f"the graph has no {label or 'node'} called {name!r}")
        if sense and sense.ambiguous and len(names := sorted({key.name for key in keys})) > 1:
            raise InputError(f"{name!r} is an alias of {', '.join(names)}; name one of them")
        return keys[0]

    def _graph(self, snapshot: PathLike | None) -> Snapshot:
        return self._workspace.snapshot() if snapshot is None else Snapshot.load(Path(snapshot))

    def _featuriser(self, settings: Settings, device: str | None = None) -> Featuriser:
        from medkg.embeddings.features import Featuriser
        from medkg.learning.devices import choose_device

        home = self._workspace.home
        return Featuriser(settings, choose_device(device), home.images, home.cache, self._workspace.progress)


def _predictor(placed: Placed, device: str | None) -> Predictor:
    from medkg.embeddings.fitting import scorer_of
    from medkg.embeddings.prediction import Predictor
    from medkg.learning.devices import choose_device

    return Predictor(placed, scorer_of(placed.trained, choose_device(device)))


def _read_edges(path: PathLike, encoding: str | None) -> list[EdgeKey]:
    from medkg.loaders.reading import Reading, Skips
    from medkg.loaders.records import Hints

    reading = Reading("held out", Hints(encoding=encoding), Skips())
    reading.read(Path(path))
    return list(reading.contribution.edges)
