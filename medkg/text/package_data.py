"""Word lists and tables that other packages ship."""

from importlib import metadata
from pathlib import Path


def package_file(package: str, path: str) -> Path:
    """Found without importing the package, which would take longer than all the rest of a question."""
    return Path(str(metadata.distribution(package).locate_file(f"{package}/{path}")))
