"""Sending a voice or a checkpoint to the Hugging Face Hub."""

from engine.api.calls import ShowProgress, entry_point, reporter
from engine.api.datasets import AnyDataset, data_dir_of
from engine.api.evaluation import AnySystem, as_system
from engine.models.voice import Consent


@entry_point
def publish(
    source: AnySystem,
    hf_repo: str,
    *,
    public: bool = False,
    licence: str = "other",
    with_reference: bool = False,
    consent: bool = False,
    dataset: AnyDataset | None = None,
    progress: ShowProgress = True,
) -> str:
    """Upload a voice, a checkpoint or a run's last one to `owner/name` with a card, and return a sentence on where.

    The repository is private unless `public`. The licence "other" grants none. `with_reference` includes a voice's
    recording, `consent` records that a checkpoint's speakers agree, and the card's scores are taken on `dataset`.
    """
    from engine import publishing

    release = publishing.Release(
        repo=hf_repo,
        licence=licence.lower(),
        is_public=public,
        with_reference=with_reference,
        consent=Consent.now() if consent else None,
        data_dir=data_dir_of(dataset or ""),
    )
    with as_system(source) as system:
        return publishing.publish(system, release, reporter(progress))
