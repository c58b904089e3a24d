"""The names of repositories on the Hub. No function here uses the network."""

import re
from dataclasses import dataclass

_DATASET_URL = "https://huggingface.co/datasets/"
_FOLDER = re.compile(r"[\w./-]+", re.ASCII)


def is_repo_id(text: str) -> bool:
    """Return whether the text is a valid `owner/name`. The Hub also takes a bare name, which Swara does not."""
    if text.count("/") != 1:
        return False

    from huggingface_hub.errors import HFValidationError
    from huggingface_hub.utils import validate_repo_id

    try:
        validate_repo_id(text)
    except HFValidationError:
        return False
    return True


@dataclass(frozen=True)
class DatasetId:
    """A dataset on the Hub, or one folder of a large one. As text it is `owner/name` or `owner/name:folder`."""

    repo: str
    folder: str | None = None

    @property
    def name(self) -> str:
        """Return the repository's name without its owner."""
        return self.repo.partition("/")[2]

    def __str__(self) -> str:
        return f"{self.repo}:{self.folder}" if self.folder else self.repo


def parse_dataset_id(text: str) -> DatasetId | None:
    """Parse `owner/name`, `owner/name:folder` or the address of a dataset's page. Return None for any other text."""
    repo, colon, folder = text.removeprefix(_DATASET_URL).partition(":")
    repo = repo.removesuffix("/")
    if not is_repo_id(repo):
        return None
    if colon and not _FOLDER.fullmatch(folder):
        return None
    return DatasetId(repo, folder or None)
