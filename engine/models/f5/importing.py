"""Makes a Swara checkpoint of an F5-TTS one, from a file, a folder or the Hub, so that it works wherever one does.

The copy is kept in the workspace under a digest of its source. So a voice goes on speaking when the source has gone.
"""

import contextlib
import hashlib
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path, PurePosixPath
from typing import Any

from engine.checkpoints.checkpoint import MANIFEST, MODEL, Checkpoint, Manifest, read_checkpoint, write_checkpoint
from engine.errors import Cancelled, SwaraError, file_error
from engine.hub import published
from engine.hub.catalogue import VOCOS
from engine.hub.downloads import download_file, hub_client
from engine.hub.errors import explaining_failure
from engine.hub.names import is_repo_id
from engine.models.f5.catalogue import ENGLISH, HINDI, TASK, Pretrained
from engine.models.f5.sizes import LAYOUTS
from engine.runtime.progress import Progress
from engine.storage.files import remove_folder, temporary_folder
from engine.storage.integrity import file_checksum
from engine.text.languages.registry import languages_with_rules

Say = Callable[[str], None]
_UNKNOWN_LICENCE = "not stated, so ask its maker"
_V1_RELEASED = datetime(2025, 3, 12, tzinfo=UTC)
_V0_REPOSITORIES = ("ai4bharat/indicf5",)  # Their own code has the older layout.
_MAX_CONFIG_BYTES = 100_000
_MIN_ALPHABET_SHARE = 0.6  # Of a language's letters, in the vocabulary of a model that speaks it.
# What a checkpoint's name or config says of its layout. The first that is found holds.
_SIGNS = (
    (r"pe_attn_head\W+1\b", "v0"),
    (r"pe_attn_head\W+(null|None)", "v1"),
    (r"F5TTS_v1", "v1"),
    (r"F5TTS_(Base|Small)", "v0"),
)


@dataclass(frozen=True)
class _Source:
    """A checkpoint's files on this computer, and what is known of it."""

    title: str
    weights: Path
    vocabulary: Path
    layout: str | None
    repo: str = ""
    licence: str = _UNKNOWN_LICENCE
    languages: tuple[str, ...] = ()


def import_checkpoint(name: str, progress: Progress, say: Say) -> Checkpoint | None:
    """Return the checkpoint for `f5`, `f5-hindi`, a path or a Hub name, or None if that is no F5-TTS checkpoint.

    A name that ends in `:v0` or `:v1` has that layout.
    """
    layout = next((layout for layout in LAYOUTS if name.endswith(f":{layout}")), None)
    name = name.removesuffix(f":{layout}")
    path = Path(name).expanduser()
    if path.exists():
        source = _local_source(path, layout)
        return _imported(source, progress, say) if source else None
    name = re.sub("^hf:/+", "", path.as_posix())
    for pretrained in (ENGLISH, HINDI):
        if name.lower() in (pretrained.name, pretrained.files.repo.lower()):
            return _imported(_pretrained_source(pretrained, progress, say), progress, say)
    repo, file = "/".join(name.split("/")[:2]), "/".join(name.split("/")[2:])
    if not is_repo_id(repo) or Path(repo).parent.exists():
        return None
    return _from_hub(repo, file, layout, progress, say)


def _pretrained_source(pretrained: Pretrained, progress: Progress, say: Say) -> _Source:
    files = pretrained.files
    if not files.find():
        say(f"{pretrained.title} is about to be downloaded. Its licence is {pretrained.licence}.")
    folder = files.fetch(progress)
    vocabulary, weights = (folder / file for file in files.files)
    return _Source(
        pretrained.title, weights, vocabulary, pretrained.layout, files.repo, pretrained.licence, pretrained.languages
    )


def _local_source(path: Path, layout: str | None) -> _Source | None:
    folder = path if path.is_dir() else path.parent
    if (path / MANIFEST).is_file() or (path.name == MODEL and (folder / MANIFEST).is_file()):
        return None
    if not (path.is_dir() or _is_f5_file(path)):
        return None
    files = [file.relative_to(folder).as_posix() for pattern in ("*", "*/*") for file in folder.glob(pattern)]
    if path.is_dir() and not _vocabularies(files) and not any(_is_f5_file(folder / file) for file in files):
        return None
    weights, vocabulary, configs = _choose_files(files, "" if path.is_dir() else path.name, str(folder))
    layout = layout or _layout_by_signs(f"{folder.absolute().name}/{weights}", [folder / file for file in configs])
    return _Source(path.absolute().name, folder / weights, folder / vocabulary, layout)


def _is_f5_file(path: Path) -> bool:
    """Return whether a file is a `.pt`, which Swara never writes, or has F5-TTS's keys in its safetensors header."""
    if path.suffix == ".safetensors":
        with contextlib.suppress(OSError), path.open("rb") as file:
            return b"transformer_blocks." in file.read(_MAX_CONFIG_BYTES)
    return path.suffix == ".pt"


def _from_hub(repo: str, file: str, layout: str | None, progress: Progress, say: Say) -> Checkpoint | None:
    """Return a repository's checkpoint, or the one that was last fetched by that name if the Hub does not answer."""
    home = _home(repo, file, layout)
    failure = f"{repo} is no file here, and could not be fetched from the Hub"
    try:
        with explaining_failure(failure):
            info = hub_client().model_info(repo)
    except Cancelled:
        raise
    except SwaraError:
        if kept := sorted(home.glob(f"*/{MANIFEST}"), key=lambda manifest: manifest.stat().st_mtime):
            return read_checkpoint(kept[-1])
        if file:
            raise
        return None  # It may be one of Swara's own, which was fetched before.
    files = [sibling.rfilename for sibling in info.siblings or ()]
    if published.LISTING in files or not (file or _vocabularies(files)):
        return None
    weights, vocabulary, configs = _choose_files(files, file, repo)
    folder = home / _digest(info.sha, weights)
    if kept_checkpoint := _kept(folder):
        return kept_checkpoint

    licence, languages = _card_facts(info.card_data)
    say(f"{repo} is about to be downloaded. Its licence is {licence}.")
    with temporary_folder() as scratch:
        with explaining_failure(failure):
            for name in (*configs, vocabulary, weights):
                download_file(repo, name, progress, f"Downloading {repo}", revision=info.sha, local_dir=scratch)
        layout = layout or _layout_by_signs(weights, [scratch / name for name in configs])
        if not layout and (repo.lower() in _V0_REPOSITORIES or (info.created_at or _V1_RELEASED) < _V1_RELEASED):
            layout = "v0"
        source = _Source(repo, scratch / weights, scratch / vocabulary, layout, repo, licence, languages)
        return _convert(source, folder, progress, say)


def _card_facts(card: Any) -> tuple[str, tuple[str, ...]]:
    """Return the licence and the language codes that a model card states."""
    licence = str((card and card.get("license")) or _UNKNOWN_LICENCE)
    stated = (card and card.get("language")) or []
    codes = [stated] if isinstance(stated, str) else stated
    return licence[:80], tuple(code for code in codes if re.fullmatch("[a-z]{2,3}", str(code)))


def _vocabularies(files: Sequence[str]) -> list[str]:
    return [file for file in files if re.fullmatch(r".*vocab.*\.txt", PurePosixPath(file).name, re.IGNORECASE)]


def _choose_files(files: Sequence[str], wanted: str, where: str) -> tuple[str, str, list[str]]:
    """Return the weights, their vocabulary and the configs beside them, from the files of a folder or repository."""
    by_suffix = [[file for file in files if file.endswith(suffix)] for suffix in (".safetensors", ".pt")]
    candidates = [file for file in files if file == wanted] if wanted else by_suffix[0] or by_suffix[1]
    if len(candidates) != 1:
        listed = ", ".join(sorted(by_suffix[0] + by_suffix[1])[:8]) or "none"
        raise SwaraError(f"Name one file of weights in {where}, as {where}/FILE. It has: {listed}.")
    folder = PurePosixPath(candidates[0]).parent
    vocabularies = _vocabularies(files)
    beside = [file for file in vocabularies if PurePosixPath(file).parent == folder] or vocabularies
    usual = [file for file in beside if PurePosixPath(file).name == "vocab.txt"] or beside
    if len(usual) != 1:
        raise SwaraError(f"{candidates[0]} needs the vocab.txt that it was trained with beside it, in {where}.")
    configs = [file for file in files if PurePosixPath(file).parent == folder and _is_config(file)]
    return candidates[0], usual[0], configs


def _is_config(file: str) -> bool:
    return file.endswith((".yaml", ".yml")) or PurePosixPath(file).name == "setting.json"


def _layout_by_signs(name: str, configs: Sequence[Path]) -> str | None:
    """Return the layout that a checkpoint's name or configs show, if any. Refuse one that was made for BigVGAN."""
    small = [path for path in configs if path.is_file() and path.stat().st_size < _MAX_CONFIG_BYTES]
    text = " ".join([name, *(path.read_text(encoding="utf-8", errors="replace") for path in small)])
    if "bigvgan" in name.lower() or re.search(r"mel_spec_type\W+bigvgan", text):
        raise SwaraError(f"{name} was trained for the BigVGAN vocoder. Swara runs those that were trained for Vocos.")
    return next((layout for sign, layout in _SIGNS if re.search(sign, text)), None)


def _imported(source: _Source, progress: Progress, say: Say) -> Checkpoint:
    progress(0.0, f"Reading {source.title}")
    try:
        contents = file_checksum(source.weights), file_checksum(source.vocabulary)
    except OSError as error:
        raise file_error(error) from error
    folder = _home(source.repo) / _digest(*contents, source.layout)
    return _kept(folder) or _convert(source, folder, progress, say)


def _kept(folder: Path) -> Checkpoint | None:
    """Return the copy in a folder. One that is damaged is removed, to be made again."""
    if not folder.is_dir():
        return None
    with contextlib.suppress(SwaraError):
        checkpoint = read_checkpoint(folder)
        checkpoint.verify(MODEL)
        return checkpoint
    remove_folder(folder)
    return None


def _convert(source: _Source, folder: Path, progress: Progress, say: Say) -> Checkpoint:
    from engine.models.f5.weights import PREFIX, describe, read_published
    from engine.models.vocos import read_vocos

    weights = read_published(source.weights, source.vocabulary, source.layout)
    vocos = read_vocos(VOCOS.repo, progress)
    progress(0.0, f"Copying {source.title} into the workspace")
    if not source.layout and weights.sizes.layout == "v1":
        say(
            f"Nothing says which layout {source.title} has, so it is taken for v1. If it speaks gibberish, or was "
            "trained from F5TTS_Base, add :v0 to its name."
        )
    about = describe(weights) | {
        "title": source.title,
        "base_model": source.repo,
        "licence": source.licence,
        "languages": source.languages or _languages_of(weights.vocabulary.symbols),
        "vocos": vocos.sizes,
    }
    tensors = {PREFIX + name: value for name, value in weights.tensors.items()}
    try:
        return write_checkpoint(folder, Manifest(TASK, 0, None, about, {}), {**tensors, **vocos.tensors}, {})
    except OSError as error:
        if folder.is_dir():  # Another process has just made it.
            return read_checkpoint(folder)
        raise SwaraError(f"Cannot copy {source.title} to {folder}: {error.strerror or error}.") from error


def _languages_of(symbols: Sequence[str]) -> list[str]:
    """Return those of Swara's languages whose letters a vocabulary has."""
    return [
        language.code
        for language in languages_with_rules()
        if len(set(language.alphabet) & set(symbols)) >= _MIN_ALPHABET_SHARE * len(language.alphabet)
    ]


def _home(*name: str | None) -> Path:
    return published.published_folder() / f"f5.{_digest(*name)}"


def _digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]
