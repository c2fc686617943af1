"""Reading all that a path holds into one source, and checking it, before anything is written."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from medkg.errors import InputError
from medkg.files.documents import Document, read_documents
from medkg.files.images import IMAGE_SUFFIXES
from medkg.graph.merging import Contribution
from medkg.graph.provenance import Attributes
from medkg.graph.schema import MANUAL, MAX_NAME_CHARACTERS, NodeKey, check_type_name
from medkg.loaders import foreign
from medkg.loaders.foreign import ForeignGraph
from medkg.loaders.formats import read_records
from medkg.loaders.images import Picture, Subjects, read_picture, readable
from medkg.loaders.records import Edge, Hints, Node, Record, Retraction, Skip, Tally
from medkg.progress import Progress, silent

_DATA_SUFFIXES = {".csv", ".tsv", ".txt", ".json", ".jsonl", ".ndjson", ".parquet", ".xlsx", ".xls", ".ods", ".gz"}
_LITTER = (".", "~$", "__MACOSX", "Thumbs.db", "desktop.ini")
_NOTES = ("readme", "license", "licence", "notice")
_EXAMPLES = 3
_UNKNOWN = "a table needs the columns head, relation and tail, or name; see --format and --column"


@dataclass
class Skipped:
    what: str
    reason: str
    count: int = 0
    examples: list[str] = field(default_factory=list)


class Skips:
    """What was left out, counted by reason."""

    def __init__(self) -> None:
        self._by_reason: dict[tuple[str, str], Skipped] = {}

    def add(self, what: str, reason: str, example: str) -> None:
        skipped = self._by_reason.setdefault((what, reason), Skipped(what, reason))
        skipped.count += 1
        if len(skipped.examples) < _EXAMPLES:
            skipped.examples.append(readable(example))

    def summary(self) -> list[Skipped]:
        return sorted(self._by_reason.values(), key=lambda skipped: -skipped.count)


def source_name(path: Path) -> str:
    """A folder's name, or a file's without its suffixes."""
    path = path.resolve() if path.name in ("", "..") else path
    while not path.is_dir() and path.suffix.lower() in _DATA_SUFFIXES | IMAGE_SUFFIXES:
        path = path.with_suffix("")
    return readable(path.name)


class Reading:
    """One source as it is read. Raises `InputError` at the first thing that is malformed."""

    def __init__(self, source: str, hints: Hints, skips: Skips) -> None:
        if not source.strip() or source == MANUAL:
            raise InputError(f"{source!r} cannot name a source; choose another with --source")
        self.contribution = Contribution(source)
        self.formats: set[str] = set()
        self.pictures: list[Picture] = []
        self._hints, self._skips = hints, skips
        self._types: set[str] = set()

    def read(self, path: Path, progress: Progress = silent) -> None:
        if not path.exists():
            raise InputError(f"{path}: no such file or folder")
        if not path.is_dir():
            if path.suffix.lower() in IMAGE_SUFFIXES:
                self.pictures.append(read_picture(path.absolute(), path.absolute().parent))
            elif not self._read_file(path, alone=True):
                raise InputError(f"{path}: no usable rows; {_UNKNOWN if path.stat().st_size else 'the file is empty'}")
            return
        files = sorted(
            file
            for file in path.rglob("*")
            if file.is_file() and not any(part.startswith(_LITTER) for part in file.relative_to(path).parts)
        )
        usable = 0
        for done, file in enumerate(files, 1):
            usable += self._read_member(file, path)
            progress(f"Reading {source_name(path)}", done, len(files))
        if not usable:
            raise InputError(f"{path}: no usable rows or images in this folder; {_UNKNOWN}")

    def read_graph(self, graph: ForeignGraph) -> None:
        document = Document(graph.name, "node")
        self.formats.add(graph.format)
        if not self._collect(document, foreign.records(graph, self._hints)):
            raise InputError(f"{graph.name}: no node has a usable name; --column name=PROPERTY says where names are")

    def attach_pictures(self, subjects: Subjects) -> list[Picture]:
        """Add each picture to the nodes that it shows, and return the pictures that found one."""
        attached = []
        for picture in self.pictures:
            if keys := subjects.of(picture):
                attached.append(picture)
            else:
                self._skips.add("image", "no node has its name; load it again once one does", str(picture.path))
            for key in keys:
                self._attributes(key).images.add(picture.stored_name)
        return attached

    def _read_member(self, file: Path, folder: Path) -> bool:
        suffix = file.suffix.lower()
        if suffix in IMAGE_SUFFIXES:
            try:
                self.pictures.append(read_picture(folder.resolve() / file.relative_to(folder), folder.resolve()))
            except InputError as error:
                self._skips.add("image", "it cannot be decoded, or is too large", str(error))
                return False
            return True
        if suffix in _DATA_SUFFIXES and file.stem.lower() not in _NOTES and self._hints.format != "images":
            return self._read_file(file, alone=False)
        self._skips.add("file", "not a data file", str(file))
        return False

    def _read_file(self, path: Path, *, alone: bool) -> bool:
        documents = read_documents(path, self._hints.encoding)
        usable = False
        for document in documents:
            if (found := read_records(document, self._hints)) is not None:
                self.formats.add(found[0])
                if self._collect(document, found[1]):
                    usable = True
                elif len(documents) == 1:
                    raise InputError(f"{document.name}: no usable rows")
            elif not alone or len(documents) > 1:
                self._skips.add("file", "in no known format", document.name)
        return usable

    def _collect(self, document: Document, records: Iterable[Record]) -> int:
        given, usable = self.contribution, 0
        for record in records:
            try:
                match record:
                    case Edge():
                        self._add_edge(record, document)
                    case Tally():
                        self._add_tally(record, document)
                    case Node():
                        self._add_node(record)
                    case Retraction():
                        self._check(record.key.head_label, record.key.relation)
                        given.retractions.add(record.key)
                    case Skip():
                        self._skips.add(record.what, record.reason, f"{document.place(record.line)}: {record.value}")
                        continue
            except InputError as error:
                raise document.error(record.line, str(error)) from None
            usable += 1
        return usable

    def _add_edge(self, edge: Edge, document: Document) -> None:
        key, nodes, edges = edge.key, self.contribution.nodes, self.contribution.edges
        if key in edges:
            self._skips.add("edge", "it repeats an earlier one", f"{document.place(edge.line)}: {key.head} {key.tail}")
        elif key.relation not in self._types:
            self._check(key.relation)
        for end in (key[:2], key[3:]):
            if end not in nodes:
                self._declare(NodeKey(*end))
        earlier = edges.setdefault(key, None)
        if edge.properties:
            edges[key] = Attributes(properties=(earlier.properties if earlier else {}) | edge.properties)

    def _add_tally(self, tally: Tally, document: Document) -> None:
        earlier = self.contribution.edges.pop(tally.key, None)
        weight = tally.weight + (earlier.properties.get("weight", 0) if earlier else 0)
        self._add_edge(Edge(tally.line, tally.key, {"weight": weight}), document)

    def _add_node(self, node: Node) -> None:
        self._declare(node.key)
        if node.aliases or node.properties:
            attributes = self._attributes(node.key)
            attributes.aliases.update(_checked_name(alias) for alias in node.aliases if alias != node.key.name)
            attributes.properties.update(node.properties or {})

    def _declare(self, key: NodeKey) -> None:
        self._check(key.label)
        _checked_name(key.name)
        self.contribution.nodes.setdefault(key, None)

    def _attributes(self, key: NodeKey) -> Attributes:
        attributes = self.contribution.nodes[key] = self.contribution.nodes.get(key) or Attributes()
        return attributes

    def _check(self, *types: str) -> None:
        for name in types:
            if name not in self._types:
                check_type_name(name)
                self._types.add(name)


def _checked_name(name: str) -> str:
    if len(name) > MAX_NAME_CHARACTERS:
        raise InputError(f"a name has {len(name):,} characters, and the limit is {MAX_NAME_CHARACTERS:,}")
    return name
