"""The model card of a release, drawn from the records of its model and its task."""

import re
from pathlib import Path

from huggingface_hub import ModelCard, ModelCardData

from engine.evaluation.scores import LABELS, Evaluation
from engine.publishing.contents import NO_LICENCE, Contents, Release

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


def make_card(contents: Contents, release: Release, evaluation: Evaluation | None) -> ModelCard:
    """Return the card: what the release is, how to use it, its terms and its scores."""
    task = contents.task
    weights = contents.model.weights if contents.model else None
    metadata = ModelCardData(
        license=release.licence,
        library_name="swara",
        base_model=weights.repo if weights else None,
        pipeline_tag=task.pipeline_tag if task else "text-to-speech",
    )
    usage = task.usage if task else _VOICE_USAGE
    text = _CARD.format(
        metadata=metadata.to_yaml(),
        title=_escape(release.repo),
        subject=f"A {task.name} checkpoint" if task else "A voice",
        usage=usage.format(repo=release.repo),
        base=_describe_base(contents),
        licence="None is granted here. Ask the publisher" if release.licence == NO_LICENCE else release.licence,
        consent=_describe_consent(contents, release),
        recordings="One is included" if _holds_recording(contents, release) else "None is included",
        scores=_describe_scores(evaluation, release),
    )
    return ModelCard(text)


def _describe_base(contents: Contents) -> str:
    """Name the model, with the source and the licence of its pretrained weights if it has any."""
    model = contents.model
    if model is None:
        assert contents.task
        return f"Swara's own {contents.task.name} model"
    description = model.title
    if model.weights:
        description += f", from {model.weights.repo} at {model.weights.revision[:12]}"
    if model.licence:
        description += f" ({model.licence})"
    return _escape(description)


def _describe_consent(contents: Contents, release: Release) -> str:
    consent = release.consent
    if contents.voice and contents.voice.consent:
        consent = contents.voice.consent
    if consent is None:
        return "Not recorded"
    return _escape(f"“{consent.statement}” Confirmed on {consent.confirmed_at[:10]}")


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
        lines.append(f"| {LABELS[measure]} | {scores.format_value(measure)} | {_escape(judge)} |")
    for alarm in scores.alarms:
        lines += ["", f"Alarm: {_escape(alarm)}"]
    return "\n".join(lines)


def _escape(text: str) -> str:
    """Put text on one line, with whatever Markdown or HTML would act on written as a character reference."""
    return _MARKUP.sub(lambda match: f"&#{ord(match[0])};", " ".join(text.split()))
