"""Getting a set's files. Each is checked before it takes its name, so a name always stands for a whole file."""

import logging
import re
from pathlib import Path
from urllib.parse import quote, urlsplit

import pooch

from medkg.errors import InputError, MedkgError
from medkg.files.atomic import write_bytes
from medkg.loaders.public import PinnedFile, PublicSet
from medkg.progress import Progress

GITHUB = "https://raw.githubusercontent.com"
RETRIES = 2
_QUIET_SECONDS = 30
_FIELDS = ("{repository}", "{commit}", "{path}")
_ADVICE = "Finished files are kept, so repeat the command; --mirror or MEDKG_MIRROR names another address"


def address_pattern(mirror: str) -> str:
    """A mirror is the start of an address, or a whole one with the three fields in it."""
    pattern = mirror if "{" in mirror else "/".join([mirror.rstrip("/"), *_FIELDS])
    if not re.match(r"https?://[^\s/?#]+/", pattern) or not all(field in pattern for field in _FIELDS):
        raise InputError(f"a mirror begins with https:// or http://, and has all of {', '.join(_FIELDS)} or none")
    return pattern


def download(public: PublicSet, folder: Path, pattern: str, progress: Progress) -> None:
    """Files that are there and have the right checksum are left alone."""
    pooch.get_logger().setLevel(logging.WARNING)  # It would print each address, and a mirror's may hold a password.
    shelf = pooch.Pooch(
        folder,
        "",
        registry={file.name: f"sha256:{file.sha256}" for file in public.files},
        urls={file.name: _address(pattern, file) for file in public.files},
        retry_if_failed=RETRIES,
    )
    downloader = pooch.HTTPDownloader(timeout=_QUIET_SECONDS, chunk_size=1 << 16)
    host, done = urlsplit(pattern).hostname, 0
    for file in public.files:
        progress(f"Fetching {public.name}", done, public.size)
        try:
            shelf.fetch(file.name, downloader=downloader)
        except (OSError, ValueError) as error:
            raise MedkgError(f"{public.name}: no {file.name} from {host}: {_cause(error)}. {_ADVICE}") from None
        done += file.size
    progress(f"Fetching {public.name}", done, public.size)
    if public.joined:
        write_bytes(folder / public.joined, b"".join((folder / file.name).read_bytes() for file in public.files))


def _address(pattern: str, file: PinnedFile) -> str:
    for field, value in zip(_FIELDS, (file.repository, file.commit, quote(file.path)), strict=True):
        pattern = pattern.replace(field, value)
    return pattern


def _cause(error: OSError | ValueError) -> str:
    """The HTTP client's errors are `OSError`s with a `response`, and their own words hold the whole address."""
    if not isinstance(error, OSError):
        return "what it sent has the wrong checksum, and was thrown away"
    if not hasattr(error, "response"):
        return str(error)
    if error.response is not None:
        return f"it answered with status {error.response.status_code}"
    return f"the connection failed ({type(error).__name__})"
