"""Sending voices and checkpoints to the Hugging Face Hub."""

import dataclasses
from collections.abc import Sequence
from contextlib import ExitStack

from engine.api.calls import ShowProgress, as_list, entry_point, reporter
from engine.api.datasets import AnyDataset, data_dir_of
from engine.api.evaluation import AnySystem, as_system
from engine.errors import SwaraError
from engine.models.voice import Consent


@entry_point
def publish(
    source: AnySystem | Sequence[AnySystem],
    hf_repo: str | None = None,
    *,
    space: str | None = None,
    public: bool = False,
    licence: str = "other",
    with_reference: bool = False,
    consent: bool = False,
    dataset: AnyDataset | None = None,
    progress: ShowProgress = True,
) -> str:
    """Upload a voice, a checkpoint or a run's last one to `owner/name` with a card, and return a sentence on where.

    `space` names a Space whose demo is to serve it, and takes several voices too. Both are private unless `public`.
    The licence "other" grants none. `with_reference` includes a voice's recording, `consent` records that a
    checkpoint's speakers agree, and the card's scores are taken on `dataset`.
    """
    from engine.publishing import repository
    from engine.publishing.contents import TRAINING_CONSENT, Release
    from engine.publishing.space import check_space, publish_space

    if hf_repo is None and space is None:
        raise SwaraError("Say where it goes: a repository with --hf_repo, a Space with --space, or both.")
    if hf_repo is not None and len(as_list(source)) != 1:
        raise SwaraError("A repository holds one voice or one checkpoint. Only --space alone takes several.")
    release = Release(
        repo=(space if hf_repo is None else hf_repo) or "",
        licence=licence.lower(),
        is_public=public,
        with_reference=with_reference,
        consent=Consent.now(TRAINING_CONSENT) if consent else None,
        data_dir=data_dir_of(dataset or ""),
    )
    report = reporter(progress)
    with ExitStack() as held:
        systems = [held.enter_context(as_system(given)) for given in as_list(source)]
        if space is None:
            return repository.publish(systems[0], release, report)
        of_space = dataclasses.replace(release, repo=space)
        served = check_space(systems, of_space)
        if hf_repo is None:
            return publish_space(served, of_space, report)
        where = repository.publish(systems[0], release, report)
        model_repo = hf_repo if public and repository.is_public(hf_repo) else ""
        return f"{where} {publish_space(served, of_space, report, model_repo)}"
