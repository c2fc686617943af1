"""Starting the Java runtime that the embedded engine bundles."""

import contextlib
import locale
import os
import sys
import tempfile
import threading
from collections.abc import Iterator
from pathlib import Path

import jpype
from arcadedb_embedded import jvm

_STARTING = threading.Lock()


def start_jvm() -> None:
    """Start it once. The engine's own launcher would add a vector module that warns on every command."""
    with _STARTING:
        if jpype.isJVMStarted():
            return
        options = [
            "-Xrs",  # Leaves signals to Python; otherwise SIGTERM crashes the process.
            # The JVM cuts the main thread's stack down to this. At its default of 1 MB, OpenBLAS crashes the process.
            "-Xss8m",
            "-XX:+UseSerialGC",
            "-Xmn256m",
            "-XX:-UsePerfData",
            f"-XX:ErrorFile={Path(tempfile.gettempdir(), 'medkg-jvm-%p.log')}",
            "--enable-native-access=ALL-UNNAMED",
            "--add-opens=java.base/java.lang=ALL-UNNAMED",
            "--add-opens=java.base/java.nio.channels.spi=ALL-UNNAMED",
            "--add-opens=java.base/java.util.concurrent.atomic=ALL-UNNAMED",
            f"-Djava.util.logging.config.file={Path(__file__).with_name('jvm-logging.properties')}",
            "-Darcadedb.txWalFlush=1",  # The default never flushes, so a power cut would lose commits.
            "-Darcadedb.opencypher.loadCsv.allowFileUrls=false",
            "-Darcadedb.opencypher.loadCsv.allowRemoteUrls=false",
            *os.environ.get("ARCADEDB_JVM_ARGS", "").split(),
        ]
        with _utf8_locale():
            jpype.startJVM(
                *options,
                jvmpath=jvm.get_bundled_jre_lib_path(),
                classpath=sorted(map(str, Path(jvm.get_jar_path()).glob("*.jar"))),
                interrupt=False,
            )
        if threading.current_thread() is not threading.main_thread():
            leave_jvm()  # Or the JVM would wait for this thread at exit, for ever. It comes back as a daemon.


def leave_jvm() -> None:
    """The JVM keeps its record of a thread until this is called, also after the thread has ended."""
    jpype.JClass("java.lang.Thread").detach()


@contextlib.contextmanager
def _utf8_locale() -> Iterator[None]:
    """On Linux the JVM takes the encoding of file names from the locale that it starts in."""
    if sys.platform != "linux" or sys.getfilesystemencoding() not in {"utf-8", "ascii"}:
        yield
        return
    variable, current = os.environ.get("LC_ALL"), locale.setlocale(locale.LC_ALL)
    os.environ["LC_ALL"] = "C.UTF-8"
    try:
        yield
    finally:
        del os.environ["LC_ALL"]
        os.environ.update({} if variable is None else {"LC_ALL": variable})
        locale.setlocale(locale.LC_ALL, current)
