import json
import os
import subprocess
import sys
from contextlib import contextmanager

import httpx
import numpy as np
import pytest

from medkg import Workspace

TYPED = "head_type,head,relation,tail_type,tail\n"


def missing(reason):
    """A real part is absent: that fails CI, and is a plainly worded skip elsewhere."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def loaded(folder, *tables):
    """An embedded workspace that holds some tables, given as text."""
    files = [folder / f"table-{at}.csv" for at in range(len(tables))]
    for file, table in zip(files, tables, strict=True):
        file.write_text(table, encoding="utf-8")
    workspace = Workspace(folder / "home", "")
    workspace.load(*files)
    return workspace


def dump(workspace):
    """Everything stored, medkg's own records included, in an order that no engine chooses."""

    def ordered(query):
        return sorted(
            json.dumps(row, sort_keys=True, ensure_ascii=False, default=str) for row in workspace.store.read(query)
        )

    nodes = ordered("MATCH (n) RETURN labels(n) AS labels, properties(n) AS properties")
    edges = "RETURN labels(a) AS la, a.name AS a, type(r) AS r, properties(r) AS p, labels(b) AS lb, b.name AS b"
    return nodes, ordered(f"MATCH (a)-[r]->(b) {edges}")


def node(workspace, name):
    [row] = workspace.cypher("MATCH (n) WHERE n.name = $name RETURN n", {"name": name})
    return row["n"]


def edges(workspace):
    rows = workspace.cypher("MATCH (a)-[r]->(b) RETURN a.name AS a, type(r) AS r, b.name AS b, r.sources AS s")
    found = {(row["a"], row["r"], row["b"]): row["s"] for row in rows}
    assert len(rows) == len(found)
    return found


def skipped(report):
    return {(item.what, item.reason): item.count for item in report.skipped}


def command(*arguments):
    return [sys.executable, "-m", "medkg", *map(str, arguments)]


def cli(*arguments, ok=True, cwd=None, **environment):
    done = subprocess.run(
        command(*arguments), capture_output=True, encoding="utf-8", cwd=cwd, env=os.environ | environment
    )
    assert (done.returncode == 0) == ok, done.stderr
    assert "Traceback" not in done.stderr
    return done


@contextmanager
def serving(*arguments, **environment):
    """A client of `medkg serve`, with the `process` and what it printed as `started`."""
    process = subprocess.Popen(
        command("serve", "--port", 0, "--json", *arguments), stdout=subprocess.PIPE, env=os.environ | environment
    )
    with process:
        try:
            started = json.loads(process.stdout.readline())
            headers = {"Authorization": f"Bearer {started['token'] or environment['MEDKG_TOKEN']}"}
            with httpx.Client(base_url=started["url"], headers=headers, timeout=120, trust_env=False) as client:
                client.process, client.started = process, started
                yield client
        finally:
            process.terminate()


def clustered(diseases=120, groups=6, seed=0):
    """A table of typed triples in which a disease draws its symptoms and drugs from those of its group."""
    generator = np.random.default_rng(seed)
    rows = [
        f"Disease,d{disease} of {chr(97 + group) * 3},{relation},{label},{label[0].lower()}{group}-{item}\n"
        for disease in range(diseases)
        for group in [disease % groups]
        for relation, label in (("HAS_SYMPTOM", "Symptom"), ("NEEDS_CHECK", "Check"))
        for item in generator.choice(7, 5, replace=False)
    ]
    return TYPED + "".join(rows)
