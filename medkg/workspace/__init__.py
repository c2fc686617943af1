"""The Python API. The command line and the HTTP API call nothing else."""

from medkg.workspace.workspace import Workspace

__all__ = ["Workspace"]
