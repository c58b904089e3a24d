"""Publishes a voice or a checkpoint as a model repository, with samples, scores and a card."""

from pathlib import Path

from huggingface_hub import RepoCard, constants, utils

from engine.audio.io.encode import write_speech
from engine.checkpoints.checkpoint import MODEL
from engine.errors import SwaraError
from engine.evaluation.evaluating import evaluate, sample_reference, speak_prompts
from engine.evaluation.material import Material, Prompt, fixed_prompts, from_dataset
from engine.evaluation.scores import Evaluation
from engine.evaluation.systems import System
from engine.hub import published
from engine.hub.downloads import hub_client
from engine.hub.errors import explaining_failure
from engine.publishing.card import make_card
from engine.publishing.contents import Contents, Release
from engine.runtime.progress import Progress, progress_span
from engine.storage.files import temporary_folder
from engine.text.languages.registry import get_language
from engine.voices.cloning import kept_reference

_NUM_PROMPTS = 10


def publish(system: System, release: Release, progress: Progress) -> str:
    """Score a voice or a checkpoint, and upload it with its card. Return a sentence that says where it is."""
    contents = Contents.of(system, release)
    if contents.checkpoint:
        contents.checkpoint.fetch(MODEL, progress)
    check_card(make_card(contents, release, None, {}), release.repo, "model")
    create_repository(release)
    evaluation = _score(system, contents, release, progress_span(progress, 0.0, 0.7))
    with temporary_folder() as scratch:
        folder = scratch / "release"
        contents.write(folder, release.with_reference)
        published.write_listing(folder)
        samples = _write_samples(system, contents, release, folder, progress_span(progress, 0.7, 0.9))
        make_card(contents, release, evaluation, samples).save(folder / constants.REPOCARD_NAME)
        progress(0.9, f"Uploading to {release.repo}")
        _upload(folder, release.repo)
    return f"{system.name} is in {release.repo}, which is {'public' if is_public(release.repo) else 'private'}."


def check_card(card: RepoCard, repo: str, repo_type: str) -> None:
    """Ask the Hub whether it would take a card's metadata, such as its licence."""
    # `RepoCard.validate` asks the endpoint that was set at import, and the client's own check is private.
    address = f"{hub_client().endpoint}/api/validate-yaml"
    with explaining_failure(f"Cannot publish to {repo}"):
        answer = utils.get_session().post(address, json={"content": str(card), "repoType": repo_type})
        if answer.status_code == 400:
            causes = " ".join(error["message"][:200] for error in answer.json().get("errors", []))
            raise SwaraError(f"the Hub refuses its card, so check the licence. {causes}")
        utils.hf_raise_for_status(answer)


def create_repository(release: Release, repo_type: str = "model", **options: str) -> None:
    """Create the repository if it is new. Refuse a public one unless that is meant."""
    utils.disable_progress_bars()
    is_private = not release.is_public
    with explaining_failure(f"Cannot publish to {release.repo}"):
        hub_client().create_repo(release.repo, private=is_private, repo_type=repo_type, exist_ok=True, **options)
    if is_private and is_public(release.repo, repo_type):
        raise SwaraError(f"{release.repo} is public. Say that anyone may have this (--public), or use another name.")


def is_public(repo: str, repo_type: str = "model") -> bool:
    with explaining_failure(f"Cannot tell whether {repo} is public"):
        return hub_client().repo_info(repo, repo_type=repo_type).private is False


def _score(system: System, contents: Contents, release: Release, progress: Progress) -> Evaluation | None:
    """Score the system for its card. Return None if it makes no audio, or there is nothing to judge it on.

    With no dataset, fixed sentences are said, and speaker similarity is judged against the speaker's one recording.
    """
    if contents.task and not contents.task.makes_audio:
        return None
    if release.data_dir:
        return evaluate([system], from_dataset(release.data_dir, "", _NUM_PROMPTS, progress), progress)
    reference = contents.voice.reference if contents.voice else kept_reference(system.checkpoint())
    if reference is None:
        return None
    prompts = fixed_prompts(contents.model.language_for(reference.language) if contents.model else reference.language)
    if not prompts:
        return None
    return evaluate([system], Material(prompts, reference, [reference.samples]), progress)


def _write_samples(
    system: System, contents: Contents, release: Release, folder: Path, progress: Progress
) -> dict[str, str]:
    """Write a fixed sentence in each language, and return the sentences by their files.

    A model that clones is given its run's reference only if there is consent, and else a starting voice's speech.
    """
    texts = {code: get_language(code).sentences.golden_prompt for code in contents.languages}
    prompts = [Prompt(text, code) for code, text in texts.items() if text]
    if contents.model is None or not prompts:
        return {}
    progress(0.0, "Speaking the samples")
    kept = kept_reference(contents.checkpoint) if contents.checkpoint and contents.consent(release) else None
    takes = speak_prompts(system, prompts, kept or sample_reference(progress), 0, progress)
    samples = {}
    for prompt, take in zip(prompts, takes, strict=True):
        if not isinstance(take, str):  # A young model may say nothing.
            file = f"samples/{prompt.language}.wav"
            write_speech(folder / file, [take])
            samples[file] = prompt.text
    return samples


def _upload(folder: Path, repo: str) -> None:
    """Upload a folder. The listing goes last, so that it never names a file that has not arrived."""
    client = hub_client()
    with explaining_failure(f"Cannot publish to {repo}"):
        client.upload_folder(repo_id=repo, folder_path=folder, ignore_patterns=published.LISTING)
        client.upload_folder(repo_id=repo, folder_path=folder, allow_patterns=published.LISTING)
