import json

import pytest

from engine.errors import SwaraError
from engine.hub.published import LISTING, VOICE, fetch_published

RELEASE = "0123456789abcdef"


def serve(hub, **changes):
    listing = {"format_version": 1, "release": RELEASE, "files": [VOICE, "unknown.bin"]} | changes
    hub.files = {LISTING: json.dumps(listing).encode(), VOICE: b"a voice", "unknown.bin": b"anything"}


def test_a_release_has_its_own_folder_with_only_the_known_files(model_hub):
    serve(model_hub)
    folder = fetch_published("owner/voice")
    assert folder.name == RELEASE
    assert [path.name for path in folder.iterdir() if path.is_file()] == [VOICE]


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"release": "../elsewhere"}, "its swara.json is damaged: release is"),
        ({"files": 3}, "files is 3, and must be a list"),
        ({"format_version": 2}, "format version 2"),
    ],
)
def test_a_listing_that_cannot_be_used_is_refused_with_its_cause(model_hub, changes, cause):
    serve(model_hub, **changes)
    with pytest.raises(SwaraError, match=cause):
        fetch_published("owner/voice")
