"""The HTTP API."""

from medkg.api.app import create_app

__all__ = ["create_app"]
