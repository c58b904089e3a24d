"""Makes a Space: the demo's code, with the checkpoint or the voices that it serves."""

import importlib.metadata
import shutil
from collections.abc import Sequence
from pathlib import Path

from huggingface_hub import RepoCard, SpaceCardData, constants

from engine.errors import SwaraError
from engine.evaluation.systems import System
from engine.hub import published
from engine.hub.downloads import hub_client
from engine.hub.errors import explaining_failure
from engine.publishing.card import describe_consent, escape_markdown
from engine.publishing.contents import Contents, Release
from engine.publishing.repository import check_card, create_repository, is_public
from engine.runtime.progress import Progress
from engine.storage.files import temporary_folder
from engine.storage.workspace import shipped

_MAX_SERVED = 20
_HARDWARE = "zero-a10g"  # The Hub's name for ZeroGPU, whatever card that has.
_FOLDERS = ("engine", "studio", "assets", "presets", "served")
_APP = '''"""Starts Swara's demo, with what this Space serves."""

import os
import sys
from pathlib import Path

from studio.server.main import main

if __name__ == "__main__":
    os.chdir(Path(__file__).parent)
    sys.exit(main([*{flags!r}, *sys.argv[1:]]))
'''


def check_space(systems: Sequence[System], release: Release) -> list[Contents]:
    """Return what a Space of these systems would hold. Refuse what it could not serve, or the Hub would not take."""
    served = [Contents.of(system, release) for system in systems]
    if not 1 <= len(served) <= _MAX_SERVED or sum(contents.voice is None for contents in served) > 1:
        raise SwaraError(f"A Space serves up to {_MAX_SERVED} voices, and at most one checkpoint.")
    for system, contents in zip(systems, served, strict=True):
        if contents.model is None:
            raise SwaraError(f"{system.name} does not speak text, so a Space cannot serve it.")
        if contents.model.extra:
            raise SwaraError(f"{system.name} speaks with {contents.model.title}, which a Space does not install.")
    check_card(_make_card(served, release), release.repo, "space")
    return served


def publish_space(served: Sequence[Contents], release: Release, progress: Progress, model_repo: str = "") -> str:
    """Upload a Space, and return a sentence that says where it is.

    `model_repo` is a public repository of the one thing that is served. The Space then fetches that, and holds no copy.
    """
    create_repository(release, "space", space_sdk="gradio", space_hardware=_HARDWARE)
    client = hub_client()
    failure = f"Cannot publish to {release.repo}"
    with explaining_failure(failure):
        files = client.list_repo_files(release.repo, repo_type="space")
    if "app.py" in files and "studio/demo.py" not in files:
        raise SwaraError(f"The Space {release.repo} holds an app that is not Swara's. Use another name.")
    with temporary_folder() as folder:
        progress(0.0, "Packing the Space")
        _write_space(folder, served, release, model_repo)
        progress(0.2, f"Uploading to {release.repo}")
        stale = [f"{name}/**" for name in _FOLDERS]
        with explaining_failure(failure):
            client.upload_folder(repo_id=release.repo, repo_type="space", folder_path=folder, delete_patterns=stale)
    visibility = "public" if is_public(release.repo, "space") else "private"
    return f"The Space is at https://huggingface.co/spaces/{release.repo}, and is {visibility}."


def _write_space(folder: Path, served: Sequence[Contents], release: Release, model_repo: str) -> None:
    root = Path(__file__).resolve().parents[2]
    sources = {"engine": root / "engine", "studio": root / "studio"} | {x: shipped(x) for x in ("assets", "presets")}
    for name, source in sources.items():
        shutil.copytree(source, folder / name, ignore=shutil.ignore_patterns("__pycache__", ".*", "assets", "presets"))
    flags = ["--demo"]
    for number, contents in enumerate(served, start=1):
        place = f"served/{number}"
        if not model_repo:
            contents.write(folder / place, with_reference=False, title=release.repo.partition("/")[2])
        if contents.voice:
            flags += ["--voice", model_repo or f"{place}/{published.VOICE}"]
        else:
            flags += ["--checkpoint", model_repo or place]
    (folder / "app.py").write_text(_APP.format(flags=flags), encoding="utf-8")
    (folder / "requirements.txt").write_text("\n".join([*_requirements(root), "spaces", ""]), encoding="utf-8")
    _make_card(served, release).save(folder / constants.REPOCARD_NAME)


def _requirements(root: Path) -> list[str]:
    """Return what Swara needs, from its checkout or else from its wheel's metadata."""
    if shipped("assets").parent == root:
        return (root / "requirements.txt").read_text(encoding="utf-8").splitlines()
    return [line for line in importlib.metadata.requires("swara") or [] if "extra ==" not in line]


def _make_card(served: Sequence[Contents], release: Release) -> RepoCard:
    title = release.repo.partition("/")[2]
    metadata = SpaceCardData(
        title=title,
        sdk="gradio",
        sdk_version=importlib.metadata.version("gradio"),
        python_version="3.12",
        app_file="app.py",
        license=release.licence,
        short_description="Clone a voice from one clip, and hear it speak",
    )
    lines = []
    for contents in served:
        name = contents.voice.name if contents.voice else "A checkpoint"
        lines.append(f"- {escape_markdown(name)}. **Consent:** {describe_consent(contents, release)}.")
    header = f"---\n{metadata.to_yaml()}\n---\n\n# {escape_markdown(title)}\n\nSwara's demo, which serves:\n"
    return RepoCard("\n".join([header, *lines, ""]))
