"""What has been published on the Hub, fetched by its name. `swara.json` lists a repository's files."""

import hashlib
from contextlib import suppress
from pathlib import Path
from typing import Annotated

from pydantic import BaseModel, Field

from engine.errors import SwaraError
from engine.hub.downloads import download_file
from engine.hub.errors import explaining_failure
from engine.hub.names import is_repo_id
from engine.runtime.progress import Progress, ignore_progress
from engine.storage.stored_json import parse_json, read_json
from engine.storage.workspace import workspace_root

FORMAT_VERSION = 1
LISTING = "swara.json"
VOICE = "voice.safetensors"
_KNOWN_FILES = {VOICE, "checkpoint.json", "model.safetensors", "training.safetensors"}


class Listing(BaseModel):
    """What `swara.json` holds."""

    format_version: int = FORMAT_VERSION
    release: Annotated[str, Field(pattern="^[0-9a-f]{16}$")]  # A digest of the files. It names their folder here.
    files: list[str]


def write_listing(folder: Path) -> None:
    """List the files that a folder holds now, in its `swara.json`."""
    paths = sorted(folder.iterdir())
    digest = hashlib.sha256()
    for path in paths:
        with path.open("rb") as file:
            hashlib.file_digest(file, lambda: digest)
    listing = Listing(release=digest.hexdigest()[:16], files=[path.name for path in paths])
    (folder / LISTING).write_text(listing.model_dump_json(), encoding="utf-8")


def published_folder() -> Path:
    """Return the folder that fetched releases are kept in."""
    return workspace_root() / "published"


def repo_of(folder: Path) -> str | None:
    """Return the repository that a folder is a fetched release of, if it is one."""
    return _repo_in(folder.parent) if (folder.parent / LISTING).is_file() else None


def _repo_in(folder: Path) -> str:
    return folder.name.replace("--", "/")


def fetched_releases() -> dict[str, Path]:
    """Return the folder of the release that was last fetched from each repository. It never uses the network."""
    releases = {}
    for path in sorted(published_folder().glob(f"*/{LISTING}")):
        with suppress(SwaraError):
            listing = read_json(Listing, path, FORMAT_VERSION)
            folder = path.parent / listing.release
            if all((folder / name).is_file() for name in _KNOWN_FILES.intersection(listing.files)):
                releases[_repo_in(path.parent)] = folder
    return releases


def is_hub_name(path: Path) -> bool:
    """Return whether a path that a user gave means a repository. `owner/name` is a path if `owner` exists here."""
    if path.suffix == ".safetensors" or path.parent.exists():
        return False
    return is_repo_id(path.as_posix())


def fetch_published(repo: str, progress: Progress = ignore_progress) -> Path:
    """Return a folder with the newest release, or with the last that was fetched if the Hub does not answer.

    Each release has its own folder, since a saved voice may need an older one's weights.
    """
    if not is_repo_id(repo):
        raise SwaraError(f"{repo[:100]!r} is not the name of a Hub repository, which is written owner/name.")
    home = published_folder() / repo.replace("/", "--")
    failure = f"{repo} is no file here, and nothing of Swara's could be fetched from the Hub under that name"
    with explaining_failure(failure):
        stored = download_file(repo, LISTING, local_dir=home).read_bytes()
        listing = parse_json(Listing, stored, f"its {LISTING}", FORMAT_VERSION)
        folder = home / listing.release
        # The manifest sorts first and so comes last: a checkpoint is not found before its weights are here.
        for name in sorted(_KNOWN_FILES.intersection(listing.files), reverse=True):
            if not (folder / name).is_file():
                download_file(repo, name, progress, f"Downloading {repo}", local_dir=folder)
    return folder
