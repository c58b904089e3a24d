"""Publishes a voice or a checkpoint on the Hugging Face Hub, on the terms that its publisher chose.

Its model card is drawn from the records of its model and its task, and gives its scores.
"""

import dataclasses
import re
from dataclasses import dataclass
from pathlib import Path

from huggingface_hub import ModelCard, ModelCardData, constants, utils

from engine.checkpoints.checkpoint import MODEL, Checkpoint, write_checkpoint
from engine.errors import SwaraError
from engine.evaluation.evaluating import evaluate
from engine.evaluation.material import Material, fixed_prompts, from_dataset
from engine.evaluation.scores import LABELS, Evaluation
from engine.evaluation.systems import System
from engine.hub import published
from engine.hub.downloads import hub_client
from engine.hub.errors import explaining_failure
from engine.hub.names import is_repo_id
from engine.models.record import ModelRecord
from engine.models.registry import find_checkpoint, model_of
from engine.models.voice import Consent, Voice, write_voice
from engine.runtime.progress import Progress, progress_span
from engine.storage.files import temporary_folder
from engine.training.tasks.registry import TaskRecord, task_of
from engine.voices.cloning import kept_reference
from engine.voices.library import resolve_voice

NO_LICENCE = "other"
_LICENCE = re.compile(r"[a-z0-9][a-z0-9.+-]{0,40}")
_NUM_PROMPTS = 10
_VOICE_USAGE = 'swara speak --voice {repo} --text "Hello." --out hello.wav'
_MARKUP = re.compile(r"[<>\[\]|`*_\\&~$]")

_CARD = """\
---
{metadata}
---

# {title}

{subject} made with Swara.

```sh
{usage}
```

- **Base:** {base}.
- **Licence:** {licence}.
- **Consent:** {consent}.
- **Recordings:** {recordings}.

## Scores

{scores}
"""


@dataclass(frozen=True)
class Release:
    """Where something is published, and on what terms."""

    repo: str
    licence: str = NO_LICENCE
    is_public: bool = False
    with_reference: bool = False
    consent: Consent | None = None  # For a checkpoint. A voice has its own.
    data_dir: str = ""  # A dataset whose held-out clips it is scored on.

    def __post_init__(self) -> None:
        if not is_repo_id(self.repo):
            raise SwaraError("Give the name of a Hub repository, as owner/name.")
        if not _LICENCE.fullmatch(self.licence):
            raise SwaraError(f"{self.licence[:40]!r} is not a licence's name on the Hub. Use one such as cc-by-4.0.")


@dataclass(frozen=True)
class _Contents:
    """A voice, a checkpoint, or a voice with the checkpoint that it needs, and the records that describe them."""

    voice: Voice | None
    checkpoint: Checkpoint | None
    model: ModelRecord | None  # None for a checkpoint that does not speak text.
    task: TaskRecord | None  # None unless a checkpoint is published by itself.


def publish(system: System, release: Release, progress: Progress) -> str:
    """Score a voice or a checkpoint, and upload it with its card. Return a sentence that says where it is."""
    contents = _contents_of(system, release)
    utils.disable_progress_bars()
    is_public = _create_repository(release)
    evaluation = _score(system, contents, release, progress_span(progress, 0.0, 0.9))
    with temporary_folder() as scratch:
        folder = scratch / "release"
        _write_files(folder, contents, release)
        published.write_listing(folder)
        _make_card(contents, release, evaluation).save(folder / constants.REPOCARD_NAME)
        progress(0.9, f"Uploading to {release.repo}")
        _upload(folder, release.repo)
    visibility = "public" if is_public else "private"
    return f"{system.name} is in {release.repo}, which is {visibility}."


def _contents_of(system: System, release: Release) -> _Contents:
    """Return what publishing a system sends. Refuse what is not the user's, and a recording that they held back."""
    if system.kind == "base":
        raise SwaraError("A pretrained model is not yours to publish. Give a voice or a checkpoint.")
    if system.kind == "checkpoint":
        checkpoint = system.checkpoint()
        task = task_of(checkpoint)
        return _Contents(None, checkpoint, task.model, task)

    voice = resolve_voice(system.source)
    model = model_of(voice.base)
    if model.voice_is_recording and not release.with_reference:
        remedy = "Publish its checkpoint, or agree" if model.needs_checkpoint else "To publish it, agree"
        raise SwaraError(
            f"{voice.name} is a {model.name} voice, which is a recording in all but name. "
            f"{remedy} to include the recording (--with_reference)."
        )
    needed_checkpoint = find_checkpoint(voice.base) if model.needs_checkpoint else None
    return _Contents(voice, needed_checkpoint, model, None)


def _create_repository(release: Release) -> bool:
    """Create the repository if it is new, and return whether it is public. Refuse a public one unless that is meant."""
    client = hub_client()
    with explaining_failure(f"Cannot publish to {release.repo}"):
        client.create_repo(release.repo, private=not release.is_public, exist_ok=True)
        is_public = client.repo_info(release.repo).private is False
    if is_public and not release.is_public:
        raise SwaraError(f"{release.repo} is public. Say that anyone may have this (--public), or use another name.")
    return is_public


def _score(system: System, contents: _Contents, release: Release, progress: Progress) -> Evaluation | None:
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


def _write_files(folder: Path, contents: _Contents, release: Release) -> None:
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
    with explaining_failure(f"Cannot publish to {repo}"):
        client.upload_folder(repo_id=repo, folder_path=folder, ignore_patterns=published.LISTING)
        client.upload_folder(repo_id=repo, folder_path=folder, allow_patterns=published.LISTING)


def _make_card(contents: _Contents, release: Release, evaluation: Evaluation | None) -> ModelCard:
    """Return the model card: what the release is, how to use it, its terms and its scores."""
    task = contents.task
    weights = contents.model.weights if contents.model else None
    about = contents.checkpoint.manifest.model if contents.checkpoint else {}
    metadata = ModelCardData(
        license=release.licence,
        library_name="swara",
        base_model=weights.repo if weights else about.get("base_model") or None,
        pipeline_tag=task.pipeline_tag if task else "text-to-speech",
    )
    usage = task.usage if task else _VOICE_USAGE
    text = _CARD.format(
        metadata=metadata.to_yaml(),
        title=_escape_markdown(release.repo),
        subject=f"A {task.name} checkpoint" if task else "A voice",
        usage=usage.format(repo=release.repo),
        base=_describe_base(contents),
        licence="None is granted here. Ask the publisher" if release.licence == NO_LICENCE else release.licence,
        consent=_describe_consent(contents, release),
        recordings="One is included" if _holds_recording(contents, release) else "None is included",
        scores=_describe_scores(evaluation, release),
    )
    return ModelCard(text)


def _describe_base(contents: _Contents) -> str:
    """Name the model, with the source and the licence of its pretrained weights if it has any."""
    model = contents.model
    if model is None:
        assert contents.task
        return f"Swara's own {contents.task.name} model"
    description = model.title
    if model.weights:
        description += f", from {model.weights.repo} at {model.weights.revision[:12]}"
    about = contents.checkpoint.manifest.model if contents.checkpoint else {}
    if about.get("base_model"):
        description += f", from {about['base_model']}"
    if licence := model.licence or about.get("licence"):
        description += f" ({licence})"
    return _escape_markdown(description)


def _describe_consent(contents: _Contents, release: Release) -> str:
    consent = contents.voice.consent if contents.voice and contents.voice.consent else release.consent
    if consent is None:
        return "Not recorded"
    return _escape_markdown(f"“{consent.statement}” Confirmed on {consent.confirmed_at[:10]}")


def _holds_recording(contents: _Contents, release: Release) -> bool:
    """Return whether the release holds the speaker's recording, or a voice that it could be rebuilt from."""
    if contents.voice is None or contents.model is None or not release.with_reference:
        return False
    return contents.voice.reference is not None or contents.model.voice_is_recording


def _describe_scores(evaluation: Evaluation | None, release: Release) -> str:
    """Return a table of the measures that could be taken, and the alarms."""
    if evaluation is None:
        return "Not measured."
    (scores,) = evaluation.systems
    measures = [measure for measure in LABELS if scores.values[measure] is not None]
    if not measures:
        return "Not measured."
    method = "held-out clips" if release.data_dir else "fixed sentences, against the speaker's reference"
    lines = [f"Judged by models, on {method}.", "", "| Measure | Score | Judge |", "|---|---|---|"]
    for measure in measures:
        judge = Path(evaluation.judges[measure]).name  # A judge may be named by a folder of the user's.
        lines.append(f"| {LABELS[measure]} | {scores.format_value(measure)} | {_escape_markdown(judge)} |")
    for alarm in scores.alarms:
        lines += ["", f"Alarm: {_escape_markdown(alarm)}"]
    return "\n".join(lines)


def _escape_markdown(text: str) -> str:
    """Put text on one line, with whatever Markdown or HTML would act on written as a character reference."""
    return _MARKUP.sub(lambda match: f"&#{ord(match[0])};", " ".join(text.split()))
