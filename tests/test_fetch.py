"""`fetch`, against a loopback mirror that serves the real files."""

import csv
import hashlib
import json
import shlex
import threading
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import unquote

import pytest
from typer.main import get_command

from medkg import InputError, MedkgError
from medkg.cli import app
from medkg.loaders.herbs.layouts import read_prescriptions
from medkg.loaders.public import catalogue, downloading
from medkg.qa.pairs import read_pairs
from medkg.tasks.adr.reading import read_posts
from medkg.workspace import fetching
from tests.in_process import output_of
from tests.support import node

SETS = catalogue()


@pytest.fixture(scope="module")
def originals(data):
    with (data / "sources.tsv").open(encoding="utf-8") as table:
        rows = csv.DictReader(table, delimiter="\t")
        return {f"/{row['repository']}/{row['commit']}/{row['path']}": data / row["file"] for row in rows}


class Mirror(BaseHTTPRequestHandler):
    def do_GET(self):
        path = unquote(self.path).removeprefix("/gh").replace("@", "/")
        self.server.asked.append(name := path.rsplit("/", 1)[1])
        content, fault = self.server.files[path].read_bytes(), self.server.faults.pop(name, None)
        self.send_response(404 if fault == "gone" else 200)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write({"cut": content[:1000], "changed": content[::-1], "gone": b""}.get(fault, content))

    def log_message(self, *arguments):
        pass


@pytest.fixture(autouse=True)
def mirror(originals, monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Mirror) as server:
        server.files, server.asked, server.faults = originals, [], {}
        server.url = f"http://127.0.0.1:{server.server_port}"
        monkeypatch.setenv("MEDKG_MIRROR", server.url)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.delenv("MEDKG_DATA", raising=False)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def test_the_catalogue_pins_the_real_files_and_no_posts(originals, data):
    for public in SETS.values():
        assert public.files and public.terms and (public.use == "graph") != bool(public.commands)
        for file in public.files:
            original = originals[f"/{file.repository}/{file.commit}/{file.path}"]
            content = original.read_bytes()
            assert (hashlib.sha256(content).hexdigest(), len(content)) == (file.sha256, file.size)
            assert not {"smm4h2017", "depression"} & set(original.relative_to(data).parts)


def test_the_list_needs_no_workspace(tmp_path, mirror, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text = output_of("fetch")
    assert "xywy (57.9 MB, for the graph)" in text and all(public.terms in text for public in SETS.values())
    assert not list(tmp_path.iterdir()) and not mirror.asked


def test_fetch_then_ask_and_fetch_again(embedded, mirror, monkeypatch, capsys, tmp_path, write):
    # The first of its 18 files, since loading all would be most of this module's time.
    monkeypatch.setattr(fetching, "catalogue", lambda: {"xywy": replace(SETS["xywy"], files=SETS["xywy"].files[:1])})
    monkeypatch.setenv("MEDKG_DATA", str(tmp_path / "数据"))
    shown = []
    embedded.progress = lambda *_: shown.append((capsys.readouterr().err, len(mirror.asked)))
    [fetched] = embedded.fetch("xywy")
    assert "non-commercial" in shown[0][0] and shown[0][1] == 0
    assert fetched.folder == str(tmp_path / "数据" / "xywy") and fetched.loaded.sources == {"xywy": ["xywy"]}
    facts = embedded.ask("百日咳有哪些症状？").facts
    assert facts and all((fact.relation, fact.sources) == ("HAS_SYMPTOM", ["xywy"]) for fact in facts)

    embedded.load(write("ours.csv", "name,label,description\n百日咳,Disease,我们的描述\n"))
    stages = set()
    embedded.progress = lambda stage, *_: stages.add(stage)
    [again] = embedded.fetch("xywy")
    assert stages == {"Fetching xywy"} and again.loaded.merged == fetched.loaded.added and len(mirror.asked) == 1
    assert node(embedded, "百日咳")["description"] == "我们的描述"


def test_a_failure_keeps_whole_files_and_nothing_else(embedded, mirror, monkeypatch, capsys):
    monkeypatch.setattr(downloading, "RETRIES", 0)
    first, second = (file.name for file in SETS["tcm-mkg"].files[:2])
    folder, address = embedded.home.root / "data" / "tcm-mkg", mirror.url.replace("//", "//me:secret@")
    for fault, message in (("cut", "connection failed"), ("changed", "wrong checksum"), ("gone", "status 404")):
        mirror.faults[second] = fault
        with pytest.raises(MedkgError, match=f"no {second} from 127.0.0.1: .*{message}.*--mirror") as caught:
            embedded.fetch("tcm-mkg", mirror=address)
        assert [file.name for file in folder.iterdir()] == [first] and not embedded.sources()
        assert "secret" not in str(caught.value) + capsys.readouterr().err
    (folder / second).write_text("damaged on the disk")
    (folder / "half.tsv").write_text("head\trelation\ttail\na\tb\tc\n")
    [fetched] = embedded.fetch("tcm-mkg", mirror=mirror.url + "/gh/{repository}@{commit}/{path}")
    assert mirror.asked.count(first) == 1 and fetched.loaded.sources == {"tcm-mkg": ["tcm-mkg"]}
    assert node(embedded, "甘草")["meridian"]


def test_mistakes_are_refused_before_any_download(embedded, mirror):
    for names, options, message in (
        (["ade", "xywyy"], {}, "no public set is called 'xywyy'; choose from xywy"),
        (["ade", "sider"], {}, "save it as .*drug_names.tsv"),
        (["ade"], {"mirror": "127.0.0.1"}, "begins with https"),
        (["ade"], {"mirror": mirror.url + "/{path}"}, "all of"),
    ):
        with pytest.raises(InputError, match=message):
            embedded.fetch(*names, **options)
    assert not mirror.asked


def test_the_printed_commands_name_files_that_their_tasks_read(tmp_path):
    readers = {
        "adr": lambda file: list(read_posts([file], None, None, labels=True)),
        "qa": lambda file: read_pairs(file).pairs,
        "herbs": read_prescriptions,
    }
    home, names = tmp_path / "my 工作区", [name for name, public in SETS.items() if public.commands]
    rows, commands = {}, {}
    for fetched in json.loads(output_of("--home", home, "fetch", *names, "--data", tmp_path / "d a", "--json")):
        name = fetched["name"]
        commands[name] = [
            [word.strip("'\"") for word in shlex.split(line, posix=False)] for line in fetched["commands"]
        ]
        files = {Path(word) for words in commands[name] for word in words if word.startswith(str(tmp_path / "d a"))}
        rows[name] = sum(len(readers[SETS[name].use](file)) for file in files)
    assert rows["ptm"] > 90_000 and rows["psytar"] == 6002 and min(rows.values()) > 3000 and len(rows) == 5
    assert not (home / "graph").exists()

    for _, *words in (words for lines in commands.values() for words in lines):
        flag, group, verb, *arguments = words
        assert flag == f"--home={home}"
        get_command(app).commands[group].commands[verb].make_context(verb, arguments)
