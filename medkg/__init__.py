"""A multimodal medical knowledge graph, its embeddings, and answers drawn from it."""

from typing import TYPE_CHECKING, Any

from medkg.errors import InputError, MedkgError, NotTrainedError, StoreError, StoreUnavailableError

if TYPE_CHECKING:
    from medkg.workspace import Workspace

__all__ = ["InputError", "MedkgError", "NotTrainedError", "StoreError", "StoreUnavailableError", "Workspace"]


def __getattr__(name: str) -> Any:
    # Imported on first use, so that `medkg --help` pays for none of it.
    if name == "Workspace":
        from medkg.workspace import Workspace

        return Workspace
    raise AttributeError(f"module 'medkg' has no attribute {name!r}")
