import os
from contextlib import ExitStack
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from medkg import Workspace
from medkg.loaders import STARTER_PACK, STARTER_SOURCE
from tests import neo4j_server
from tests.support import missing

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

for name in ("MEDKG_HOME", "MEDKG_GRAPH", "MEDKG_TOKEN"):
    os.environ.pop(name, None)
if "PYTEST_XDIST_WORKER" in os.environ:
    # Torch's threads would fight the other worker's. OpenBLAS keeps two, as users have, beside the JVM.
    os.environ |= {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "2"}


def pytest_xdist_auto_num_workers():
    """Each worker starts a Neo4j of its own, which a given one cannot stand in for."""
    return 0 if os.environ.get("MEDKG_TEST_NEO4J") else 2


@pytest.fixture(scope="session")
def neo4j_running():
    with ExitStack() as stack:
        try:
            uri = stack.enter_context(neo4j_server.empty_neo4j())
        except neo4j_server.NoNeo4jError as error:
            missing(f"no Neo4j to test on: {error}. Set MEDKG_TEST_NEO4J to an empty one, or install Java and Maven")
        yield uri


@pytest.fixture
def neo4j_uri(neo4j_running):
    neo4j_server.wipe(neo4j_running)
    return neo4j_running


@pytest.fixture(params=["embedded", "neo4j"])
def uri(request):
    return request.getfixturevalue("neo4j_uri") if request.param == "neo4j" else ""


@pytest.fixture
def workspace(uri, tmp_path):
    """An empty workspace, on each store in turn."""
    with Workspace(tmp_path / "home", uri) as opened:
        yield opened


@pytest.fixture
def embedded(tmp_path):
    return Workspace(tmp_path / "embedded", "")


@pytest.fixture(scope="session")
def starter(tmp_path_factory):
    """The starter pack, not to be changed."""
    opened = Workspace(tmp_path_factory.mktemp("starter"), "")
    opened.load(STARTER_PACK, source=STARTER_SOURCE)
    return opened


@pytest.fixture
def write(tmp_path):
    def write(name, content, encoding="utf-8"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode(encoding))
        return path

    return write


@pytest.fixture(scope="session")
def data():
    folder = Path(os.environ.get("MEDKG_TEST_DATA") or Path(__file__).parents[2] / "shared" / "data")
    if not (folder / "kg" / "xywy").is_dir():
        missing(f"no real data in {folder}; set MEDKG_TEST_DATA")
    return folder
