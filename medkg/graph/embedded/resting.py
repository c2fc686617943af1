"""What the embedded database's files tell with no Java runtime, whose start is most of a short command's time."""

from pathlib import Path

IDENTITY = "medkg-id"


def revision_name(identity: str, transaction: int) -> str:
    return f"{identity}:{transaction}"


def resting_revision(folder: Path) -> str | None:
    """The caller holds the folder's lock. After a kill, the last transaction is known only once it has been opened."""
    if (folder / "database.lck").exists() or any(folder.glob("*.wal")):
        return None
    transaction = int.from_bytes((folder / "last-tx-id.bin").read_bytes(), "big", signed=True)
    return revision_name((folder / IDENTITY).read_text(encoding="ascii"), transaction)
