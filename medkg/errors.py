"""Errors whose message is meant for the user."""


class MedkgError(Exception):
    """Something that the user can put right; the message says what."""


class InputError(MedkgError):
    """A file, text or option that cannot be used. Nothing was changed."""


class NotTrainedError(InputError):
    """The model that a call needs is not in the workspace. The message names the command that trains it."""


class QueryError(InputError):
    """A query that the engine rejects, or that the limits on Cypher over HTTP refuse or stop."""


class StoreError(MedkgError):
    """The graph store refused a statement, or holds data that medkg must not touch."""


class StoreUnavailableError(StoreError):
    """The graph store cannot be reached now; the same call may work later."""
