"""Sends a voice or a checkpoint to the Hub, with a card."""

import dataclasses
import hashlib
import json
import re
import tempfile
from dataclasses import dataclass
from pathlib import Path

from engine.checkpoints.checkpoint import MODEL, Checkpoint, write_checkpoint
from engine.errors import SwaraError
from engine.evaluation.evaluating import Evaluation, evaluate
from engine.evaluation.material import SENTENCES, Material, Prompt, from_dataset
from engine.evaluation.scores import LABELS, spell_score
from engine.evaluation.systems import System
from engine.hub import published
from engine.hub.catalogue import KOKORO
from engine.hub.errors import describe_failure
from engine.hub.transfer import hub_client
from engine.models.registry import find_checkpoint, needs_checkpoint
from engine.models.voice import Consent, Voice, write_voice
from engine.runtime.progress import Progress, progress_span
from engine.voices.library import resolve_voice
from engine.voices.trained import kept_reference

_NUM_PROMPTS = 10


@dataclass(frozen=True)
class Release:
    repo: str
    licence: str = "other"
    is_public: bool = False
    with_reference: bool = False
    consent: Consent | None = None  # For a checkpoint. A voice has its own.
    data_dir: str = ""

    def __post_init__(self) -> None:
        if not published.REPO.fullmatch(self.repo):
            raise SwaraError("Give the name of a Hub repository, as owner/name.")
        if not re.fullmatch(r"[a-z0-9][a-z0-9.+-]{0,40}", self.licence):
            raise SwaraError(f"{self.licence[:40]!r} is not a licence's name on the Hub. Use one such as cc-by-4.0.")


def publish(system: System, release: Release, progress: Progress) -> str:
    """Return a closing sentence."""
    from huggingface_hub import utils

    if system.kind == "base":
        raise SwaraError("The base is not yours to publish. Give a voice or a checkpoint.")
    voice = resolve_voice(system.source) if system.kind == "voice" else None
    checkpoint = (
        system.checkpoint() if voice is None else find_checkpoint(voice.base) if needs_checkpoint(voice) else None
    )
    if voice and checkpoint and not release.with_reference:
        raise SwaraError(
            f"{voice.name} is a flow voice, which is a recording in all but name. Publish its checkpoint, or agree to "
            "include the recording (--with_reference)."
        )
    api = hub_client()
    utils.disable_progress_bars()
    try:
        api.create_repo(release.repo, private=not release.is_public, exist_ok=True)
        is_public = api.repo_info(release.repo).private is False
    except Exception as error:  # The client raises its own, its transport's and the file system's errors.
        raise SwaraError(f"Cannot publish to {release.repo}: {describe_failure(error)}.") from None
    if is_public and not release.is_public:
        raise SwaraError(f"{release.repo} is public. Say that anyone may have this (--public), or use another name.")

    scores = _scores(system, voice, release, progress_span(progress, 0.0, 0.9))
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch) / "release"
        _stage(folder, voice, checkpoint, release)
        (folder / "README.md").write_text(_card(voice, checkpoint, release, scores), encoding="utf-8")
        progress(0.9, f"Uploading to {release.repo}")
        try:
            for patterns in ({"ignore_patterns": published.LISTING}, {"allow_patterns": published.LISTING}):
                api.upload_folder(repo_id=release.repo, folder_path=folder, **patterns)
        except Exception as error:
            raise SwaraError(f"Cannot publish to {release.repo}: {describe_failure(error)}.") from None
    return f"{system.name} is in {release.repo}, which is {'public' if is_public else 'private'}."


def _stage(folder: Path, voice: Voice | None, checkpoint: Checkpoint | None, release: Release) -> None:
    """A checkpoint goes without its optimisers and its run's settings, which name the user's folders."""
    if checkpoint:
        write_checkpoint(folder, dataclasses.replace(checkpoint.manifest, training={}), checkpoint.tensors(MODEL), {})
    if voice:
        shared = voice if release.with_reference else dataclasses.replace(voice, reference=None)
        write_voice(shared, folder / published.VOICE)
    digest, files = hashlib.sha256(), sorted(folder.iterdir())
    for path in files:
        with path.open("rb") as file:
            hashlib.file_digest(file, lambda: digest)
    listing = {"release": digest.hexdigest()[:16], "files": [path.name for path in files]}
    (folder / published.LISTING).write_text(json.dumps({"format_version": published.FORMAT_VERSION, **listing}))


def _scores(system: System, voice: Voice | None, release: Release, progress: Progress) -> Evaluation | None:
    """With no dataset, fixed sentences are said, and likeness is judged against the speaker's one recording."""
    if not voice and system.checkpoint().manifest.task not in ("finetune", "flow", "vocoder"):
        return None
    if release.data_dir:
        return evaluate([system], from_dataset(release.data_dir, "", _NUM_PROMPTS, progress), progress)
    reference = voice.reference if voice else kept_reference(system.checkpoint())
    if reference is None or reference.language not in SENTENCES:
        return None
    prompts = [Prompt(text, reference.language) for text in SENTENCES[reference.language]]
    return evaluate([system], Material(prompts, reference, [reference.samples]), progress)


def _card(voice: Voice | None, checkpoint: Checkpoint | None, release: Release, scores: Evaluation | None) -> str:
    task = checkpoint.manifest.task if checkpoint else "voice"
    is_kokoro, consent = task in ("voice", "finetune"), (voice.consent if voice else None) or release.consent
    header = [f"license: {release.licence}", "library_name: swara", *[f"base_model: {KOKORO.repo}"] * is_kokoro]
    header.append(f"pipeline_tag: {'automatic-speech-recognition' if task == 'ctc' else 'text-to-speech'}")
    uses = {
        "ctc": f"swara dataset check PATH --recogniser {release.repo}",
        "vocoder": f"swara train --preset flow-tiny --data_dir PATH --run NAME --vocoder_from {release.repo}",
        "flow": f'swara speak --checkpoint {release.repo} --reference clip.wav --consent --text "Hello." --out a.wav',
    }
    facts = {
        "Base": f"{KOKORO.repo} at {KOKORO.revision[:12]} (Apache-2.0)" if is_kokoro else f"Swara's own {task} model",
        "Licence": "None is granted here. Ask the publisher" if release.licence == "other" else release.licence,
        "Consent": _plain(f"“{consent.statement}” Confirmed on {consent.confirmed_at[:10]}")
        if consent
        else "Not recorded",
        "Recordings": "One is included" if voice and voice.reference and release.with_reference else "None is included",
    }
    use = uses.get("" if voice else task, f'swara speak --voice {release.repo} --text "Hello." --out hello.wav')
    about = "A voice" if voice else f"A {task} checkpoint"
    lines = [
        "---",
        *header,
        "---",
        "",
        f"# {release.repo}",
        "",
        f"{about} made with Swara.",
        "",
        "```sh",
        use,
        "```",
        "",
    ]
    lines += [*(f"- **{name}:** {value}." for name, value in facts.items()), "", "## Scores", ""]
    if scores is None or all(value is None for value in scores.systems[0].values.values()):
        return "\n".join([*lines, "Not measured.", ""])
    method = "held-out clips" if release.data_dir else "three fixed sentences, against the speaker's reference"
    lines += [f"Judged by models, on {method}.", "", "| Measure | Score | Judge |", "|---|---|---|"]
    for measure, label in LABELS.items():
        value, judge = scores.systems[0].values[measure], _plain(Path(scores.judges[measure]).name)
        lines += [f"| {label} | {spell_score(measure, value)} | {judge} |"] * (value is not None)
    return "\n".join([*lines, "", *(f"Alarm: {_plain(alarm)}" for alarm in scores.systems[0].alarms)])


def _plain(text: str) -> str:
    return re.sub(r"[<>\[\]|`*_\\]", lambda match: f"&#{ord(match[0])};", " ".join(text.split()))
