"""A throwaway Neo4j on a free loopback port, from Maven's artifacts. Tests and benchmarks share it."""

import os
import shutil
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import neo4j
from filelock import FileLock

VERSION = os.environ.get("MEDKG_TEST_NEO4J_VERSION", "5.26.30")
MAIN = "CommunityEntryPoint" if VERSION.startswith("5.") else "Neo4jCommunity"
POM = f"""<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>medkg</groupId><artifactId>test-neo4j</artifactId><version>1</version><packaging>pom</packaging>
  <dependencies>
    <dependency><groupId>org.neo4j</groupId><artifactId>neo4j</artifactId><version>{VERSION}</version></dependency>
  </dependencies>
</project>"""


class NoNeo4jError(Exception):
    pass


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def driver(uri):
    password = os.environ.get("NEO4J_PASSWORD")
    auth = (os.environ.get("NEO4J_USERNAME", "neo4j"), password) if password else None
    return neo4j.GraphDatabase.driver(uri, auth=auth, notifications_min_severity="OFF")


def run(uri, *queries):
    """Run queries as a client other than medkg, and return the last one's rows."""
    with driver(uri) as client, client.session(database=os.environ.get("NEO4J_DATABASE")) as session:
        return [session.run(query).data() for query in queries][-1]


def wipe(uri):
    drops = [f"DROP CONSTRAINT `{row['name']}`" for row in run(uri, "SHOW CONSTRAINTS YIELD name")]
    indexes = run(
        uri, "SHOW INDEXES YIELD name, type, owningConstraint WHERE type <> 'LOOKUP' AND owningConstraint IS NULL"
    )
    drops += [f"DROP INDEX `{row['name']}`" for row in indexes]
    deletes = (
        f"MATCH {pattern} CALL (x) {{ DELETE x }} IN TRANSACTIONS OF 20000 ROWS" for pattern in ("()-[x]->()", "(x)")
    )
    run(uri, *deletes, *drops)


def jars():
    """Resolved once, and then kept."""
    folder = Path.home() / ".cache" / "medkg-tests" / f"neo4j-{VERSION}"
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(folder / "lock"):
        if not (folder / "resolved").exists():
            if not (maven := shutil.which("mvn")):
                raise NoNeo4jError("Maven (mvn) is not installed")
            (folder / "pom.xml").write_text(POM, encoding="utf-8")
            command = [maven, "-q", "-B", "dependency:copy-dependencies", "-DoutputDirectory=lib"]
            done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
            if done.returncode:
                raise NoNeo4jError(f"Maven could not resolve Neo4j {VERSION}: {done.stdout[-500:]}")
            (folder / "resolved").touch()
    return folder / "lib" / "*"


@contextmanager
def empty_neo4j(heap="2g"):
    """The URI of the server that MEDKG_TEST_NEO4J names, or else of one that is started here."""
    if uri := os.environ.get("MEDKG_TEST_NEO4J"):
        try:
            occupied = run(uri, "MATCH (n) RETURN 1 LIMIT 1") or run(uri, "SHOW CONSTRAINTS")
        except (neo4j.exceptions.DriverError, neo4j.exceptions.Neo4jError) as error:
            raise NoNeo4jError(f"MEDKG_TEST_NEO4J cannot be used: {error}") from None
        if occupied:
            raise NoNeo4jError("the database at MEDKG_TEST_NEO4J holds data, and the tests would erase it")
        try:
            yield uri
        finally:
            wipe(uri)
        return
    with own_server(heap) as server:
        yield server.uri


@contextmanager
def own_server(heap="2g"):
    with tempfile.TemporaryDirectory(prefix="neo4j-") as folder:
        server = Server(Path(folder), heap)
        try:
            server.start()
            yield server
        finally:
            server.kill()


class Server:
    def __init__(self, home, heap):
        if not (java := shutil.which("java")):
            raise NoNeo4jError("Java 17 or newer is not installed")
        self.home, self.process, port = home, None, free_port()
        self.uri = f"bolt://127.0.0.1:{port}"
        self._command = [java, f"-Xmx{heap}", "-cp", jars(), f"org.neo4j.server.{MAIN}"]
        settings = [
            f"server.bolt.listen_address=127.0.0.1:{port}",
            f"server.bolt.advertised_address=127.0.0.1:{port}",
            "server.http.enabled=false",
            "dbms.security.auth_enabled=false",
            "dbms.usage_report.enabled=false",
            "server.memory.pagecache.size=512m",
            "db.tx_log.preallocate=false",
        ]
        (home / "neo4j.conf").write_text("\n".join(settings), encoding="utf-8")

    def start(self):
        command = [*self._command, f"--home-dir={self.home}", f"--config-dir={self.home}"]
        with (self.home / "output").open("wb") as output:
            self.process = subprocess.Popen(command, stdout=output, stderr=output)
        wait_for(self.uri, self.process, self.home / "output")

    def kill(self):
        if self.process:
            self.process.kill()
            self.process.wait()


def wait_for(uri, server, output):
    deadline = time.monotonic() + 180
    while server.poll() is None and time.monotonic() < deadline:
        try:
            run(uri, "RETURN 1")
            return
        except (neo4j.exceptions.DriverError, neo4j.exceptions.Neo4jError):
            time.sleep(0.3)
    raise NoNeo4jError(f"Neo4j did not start: {output.read_text(errors='replace')[-500:]}")
