"""Sends a voice or a checkpoint to the Hub, with a card."""

import dataclasses
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from huggingface_hub import constants, utils

from engine.checkpoints.checkpoint import MODEL, write_checkpoint
from engine.errors import SwaraError
from engine.evaluation.evaluating import evaluate
from engine.evaluation.material import Material, fixed_prompts, from_dataset
from engine.evaluation.scores import Evaluation
from engine.evaluation.systems import System
from engine.hub import published
from engine.hub.errors import describe_failure
from engine.hub.transfer import hub_client
from engine.models.voice import Reference, write_voice
from engine.publishing.card import make_card
from engine.publishing.contents import Contents, Release, contents_of
from engine.runtime.progress import Progress, progress_span
from engine.storage.leftovers import temporary_folder
from engine.voices.trained import kept_reference

_NUM_PROMPTS = 10


def publish(system: System, release: Release, progress: Progress) -> str:
    """Score a voice or a checkpoint, and upload it with its card. Return a sentence that says where it is."""
    contents = contents_of(system, release)
    utils.disable_progress_bars()
    is_public = _create_repository(release)
    evaluation = _score(system, contents, release, progress_span(progress, 0.0, 0.9))
    with temporary_folder() as scratch:
        folder = scratch / "release"
        _write_files(folder, contents, release)
        published.write_listing(folder)
        make_card(contents, release, evaluation).save(folder / constants.REPOCARD_NAME)
        progress(0.9, f"Uploading to {release.repo}")
        _upload(folder, release.repo)
    visibility = "public" if is_public else "private"
    return f"{system.name} is in {release.repo}, which is {visibility}."


def _create_repository(release: Release) -> bool:
    """Create the repository if it is new, and return whether it is public. Refuse a public one unless that is meant."""
    client = hub_client()
    with _explaining_failure(release.repo):
        client.create_repo(release.repo, private=not release.is_public, exist_ok=True)
        is_public = client.repo_info(release.repo).private is False
    if is_public and not release.is_public:
        raise SwaraError(f"{release.repo} is public. Say that anyone may have this (--public), or use another name.")
    return is_public


def _score(system: System, contents: Contents, release: Release, progress: Progress) -> Evaluation | None:
    """Score the system for its card. Return None if it makes no audio, or there is nothing to judge it on.

    With no dataset, fixed sentences are said, and likeness is judged against the speaker's one recording.
    """
    if contents.task and not contents.task.makes_audio:
        return None
    if release.data_dir:
        return evaluate([system], from_dataset(release.data_dir, "", _NUM_PROMPTS, progress), progress)
    reference = _reference_of(contents)
    if reference is None:
        return None
    prompts = fixed_prompts(contents.model.language_for(reference.language) if contents.model else reference.language)
    if not prompts:
        return None
    return evaluate([system], Material(prompts, reference, [reference.samples]), progress)


def _reference_of(contents: Contents) -> Reference | None:
    if contents.voice:
        return contents.voice.reference
    assert contents.checkpoint
    return kept_reference(contents.checkpoint)


def _write_files(folder: Path, contents: Contents, release: Release) -> None:
    """Write what is to be uploaded. A checkpoint loses its optimisers, and its run's settings, which name folders."""
    if contents.checkpoint:
        manifest = dataclasses.replace(contents.checkpoint.manifest, training={})
        write_checkpoint(folder, manifest, contents.checkpoint.tensors(MODEL), {})
    if contents.voice:
        voice = contents.voice if release.with_reference else dataclasses.replace(contents.voice, reference=None)
        write_voice(voice, folder / published.VOICE)


def _upload(folder: Path, repo: str) -> None:
    """Upload a folder. The listing goes last, so that it never names a file that has not arrived."""
    client = hub_client()
    with _explaining_failure(repo):
        client.upload_folder(repo_id=repo, folder_path=folder, ignore_patterns=published.LISTING)
        client.upload_folder(repo_id=repo, folder_path=folder, allow_patterns=published.LISTING)


@contextmanager
def _explaining_failure(repo: str) -> Iterator[None]:
    """Turn a failed request into a SwaraError that gives its cause."""
    try:
        yield
    except Exception as error:  # The client raises its own, its transport's and the file system's errors.
        raise SwaraError(f"Cannot publish to {repo}: {describe_failure(error)}.") from None
