"""What has been published on the Hub, fetched by its name. `swara.json` lists a repository's files."""

import json
import re
from pathlib import Path

from engine.errors import SwaraError
from engine.hub.errors import describe_failure
from engine.hub.transfer import download_file
from engine.storage.versions import check_version
from engine.storage.workspace import workspace_root

FORMAT_VERSION = 1
LISTING, VOICE = "swara.json", "voice.safetensors"
REPO = re.compile(r"\w[\w.-]{0,95}/\w[\w.-]{0,95}", re.ASCII)
_KNOWN_FILES = {VOICE, "checkpoint.json", "model.safetensors", "training.safetensors"}


def published_folder() -> Path:
    return workspace_root() / "published"


def is_hub_name(path: Path) -> bool:
    """`owner/name` is a path wherever `owner` is a folder."""
    return bool(REPO.fullmatch(path.as_posix())) and path.suffix != ".safetensors" and not path.parent.exists()


def fetch_published(repo: str) -> Path:
    """Return a folder with the newest release, or with the last that was fetched if the Hub does not answer.

    Each release has its own folder, since a saved voice may need an older one's weights.
    """
    if not REPO.fullmatch(repo):
        raise SwaraError(f"{repo[:100]!r} is not the name of a Hub repository, which is written owner/name.")
    home = published_folder() / repo.replace("/", "--")
    try:
        listing = json.loads(download_file(repo, LISTING, local_dir=home).read_bytes())
        check_version(repo, listing["format_version"], FORMAT_VERSION)
        folder = home / format(int(listing["release"], 16), "016x")
        for name in sorted(_KNOWN_FILES.intersection(listing["files"]), reverse=True):
            if not (folder / name).is_file():
                download_file(repo, name, local_dir=folder)
    except Exception as error:  # The client raises its own, its transport's and the file system's errors.
        raise SwaraError(
            f"{repo} is no file here, and nothing of Swara's could be fetched from the Hub under that name: "
            f"{describe_failure(error)}."
        ) from None
    return folder
