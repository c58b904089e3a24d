"""A model card, drawn from the records of the model and its task, with the release's size, scores and samples."""

import math
import re
from collections.abc import Mapping
from pathlib import Path

from huggingface_hub import ModelCard, ModelCardData
from safetensors import safe_open

from engine.checkpoints.checkpoint import MODEL
from engine.evaluation.scores import LABELS, Evaluation
from engine.publishing.contents import NO_LICENCE, Contents, Release
from engine.text.languages.registry import get_language
from engine.text.quoting import counted, in_series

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

{facts}

## Samples

{samples}

## Scores

{scores}
"""


def make_card(
    contents: Contents, release: Release, evaluation: Evaluation | None, samples: Mapping[str, str]
) -> ModelCard:
    """Return the card. `samples` has the text of each sample, by its path in the repository."""
    task = contents.task
    weights = contents.model.weights if contents.model else None
    metadata = ModelCardData(
        language=list(contents.languages) or None,
        license=release.licence,
        library_name="swara",
        base_model=weights.repo if weights else contents.about.get("base_model") or None,
        pipeline_tag=task.pipeline_tag if task else "text-to-speech",
    )
    facts = {
        "Base": _describe_base(contents),
        "Languages": in_series([get_language(code).name for code in contents.languages] or ["Any"], "and"),
        **_describe_training(contents),
        "Licence": "None is granted here. Ask the publisher" if release.licence == NO_LICENCE else release.licence,
        "Consent": describe_consent(contents, release),
        "Recordings": "One is included" if _holds_recording(contents, release) else "None is included",
    }
    address = f"https://huggingface.co/{release.repo}/resolve/main"
    players = [
        f'{escape_markdown(text)}\n\n<audio controls src="{address}/{x}"></audio>' for x, text in samples.items()
    ]
    text = _CARD.format(
        metadata=metadata.to_yaml(),
        title=escape_markdown(release.repo),
        subject=f"A {task.name} checkpoint" if task else "A voice",
        usage=(task.usage if task else _VOICE_USAGE).format(repo=release.repo),
        facts="\n".join(f"- **{label}:** {fact}." for label, fact in facts.items()),
        samples="\n\n".join(players) or "None.",
        scores=_describe_scores(evaluation, release),
    )
    return ModelCard(text)


def _describe_training(contents: Contents) -> dict[str, str]:
    """Return a checkpoint's size, its steps and the amount of its data. The dataset's name is the user's to give."""
    checkpoint = contents.checkpoint
    if checkpoint is None:
        return {}
    with safe_open(checkpoint.folder / MODEL, "numpy") as file:
        num_weights = sum(math.prod(file.get_slice(name).get_shape()) for name in file.keys())  # noqa: SIM118
    size_mb = (checkpoint.folder / MODEL).stat().st_size / 1e6
    amount = "Not recorded"
    if data := checkpoint.manifest.training.get("data"):
        minutes = data["duration_s"] / 60
        duration = f"{minutes:.1f} minutes" if minutes < 120 else f"{minutes / 60:,.1f} hours"
        amount = f"{duration} in {counted(data['num_clips'], 'clip')}, by {counted(data['num_speakers'], 'speaker')}"
    return {
        "Size": f"{num_weights / 1e6:,.1f}M weights, in {size_mb:,.1f} MB",
        "Training": counted(checkpoint.step, "step"),
        "Data": amount,
    }


def _describe_base(contents: Contents) -> str:
    """Name the model, with the source and the licence of its pretrained weights if it has any."""
    model = contents.model
    if model is None:
        assert contents.task
        return f"Swara's own {contents.task.name} model"
    description = model.title
    if model.weights:
        description += f", from {model.weights.repo} at {model.weights.revision[:12]}"
    about = contents.about
    if about.get("base_model"):
        description += f", from {about['base_model']}"
    if licence := model.licence or about.get("licence"):
        description += f" ({licence})"
    return escape_markdown(description)


def describe_consent(contents: Contents, release: Release) -> str:
    consent = contents.consent(release)
    if consent is None:
        return "Not recorded"
    return escape_markdown(f"“{consent.statement}” Confirmed on {consent.confirmed_at[:10]}")


def _holds_recording(contents: Contents, release: Release) -> bool:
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
        lines.append(f"| {LABELS[measure]} | {scores.format_value(measure)} | {escape_markdown(judge)} |")
    for alarm in scores.alarms:
        lines += ["", f"Alarm: {escape_markdown(alarm)}"]
    return "\n".join(lines)


def escape_markdown(text: str) -> str:
    """Put text on one line, with whatever Markdown or HTML would act on written as a character reference."""
    return _MARKUP.sub(lambda match: f"&#{ord(match[0])};", " ".join(text.split()))
