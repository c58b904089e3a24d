"""The layouts of well-known corpora and tools, each of which has a list in a form of its own."""

import functools
import posixpath
import re
from pathlib import Path

from engine.corpus.layouts.folder import Folder, Layout, Rows
from engine.corpus.layouts.generic import CLIPS, read_any_table, row_with_sidecar
from engine.corpus.readers.columns import Columns
from engine.corpus.readers.lines import numbered_lines, split_cells
from engine.corpus.readers.rows import Locator, Rejected, Row
from engine.corpus.readers.tables import SAMPLE_LINES, read_table
from engine.errors import SwaraError
from engine.text.languages.ko import KOREAN

# The raw text serves where the normalised one is blank.
_LJSPEECH_COLUMNS = Columns("|", 3, {"audio": [0], "text": [2, 1]})
_COMMON_VOICE_COLUMNS = {"client_id", "path", "sentence"}  # Every release has these. The others have changed.
_VCTK_AUDIO = ("wav48_silence_trimmed", "wav48", "wav", "wavs")
_FESTVOX_LIST = "txt.done.data"
_FESTVOX_ROW = re.compile(r'\s*\(\s*(\S+)\s+"(.*)"\s*\)\s*')
_MIMIC_ENDING = "-metadata.txt"
_MIMIC_ROW = re.compile(r'[^|\t;,]+([|\t;,]).*\1[\s"]*[\d.]+[\s"]*\1?')
_SOVITS_ROW = re.compile(r"([^|]+)\|([^|]*)\|([A-Za-z]{2,3})\|(.*)")


def _has_no_other_list(folder: Folder) -> bool:
    """Return whether to read a corpus's own files. A table that someone has put beside them is read in their place."""
    return bool(folder.chosen_file) or not folder.usual_tables


def _pairs(path: Path) -> dict[str, str]:
    """Return the rest of each line of a file, by its first word. A file that is missing has none."""
    rows = (line.split(maxsplit=1) for _, line in numbered_lines(path)) if path.is_file() else ()
    return {key: "".join(rest).strip() for key, *rest in rows}


# LJSpeech: a `metadata.csv` of `id|raw text|normalised text` with no header, beside `wavs/ID.wav`.


def _recognise_ljspeech(folder: Folder) -> list[str]:
    return folder.usual_tables_if(lambda name: _is_ljspeech(folder, name))


def _is_ljspeech(folder: Folder, name: str) -> bool:
    """Look for rows of three cells that say their text twice, as normalising leaves most texts unchanged."""
    rows = [split_cells(line, "|") for line in folder.lines(name, SAMPLE_LINES)]
    if not rows or any(len(row) != _LJSPEECH_COLUMNS.count for row in rows) or folder.header(name):
        return False
    num_unchanged = sum(raw == normalised and " " in raw.strip() for _, raw, normalised in rows)
    return num_unchanged >= len(rows) / 2


def _read_ljspeech(locator: Locator, folder: Folder, name: str) -> Rows:
    return read_table(locator, folder.source(name), _LJSPEECH_COLUMNS)


# Mozilla's Common Voice: `validated.tsv`, or else the tables of its splits, beside a folder of clips.


def _recognise_common_voice(folder: Folder) -> list[str]:
    def has_its_columns(name: str) -> bool:
        columns = folder.header(name)
        return columns is not None and _COMMON_VOICE_COLUMNS.issubset(columns.header)

    return folder.usual_tables_if(has_its_columns)


# LibriSpeech and LibriTTS: folders of subset, speaker and chapter.


def _recognise_librispeech(folder: Folder) -> list[str]:
    names = [name for name in folder.files if name.lower().endswith(".trans.txt")]
    return names if names and (folder.chosen_file or not folder.tables) else []


def _read_librispeech(locator: Locator, folder: Folder, name: str) -> Rows:
    genders = _libri_genders(locator, folder)
    for number, line in numbered_lines(folder.path / name):
        clip_id, *text = line.split(maxsplit=1)
        speaker = clip_id.partition("-")[0]
        fields = {"audio": clip_id, "text": "".join(text), "speaker": speaker, "gender": genders.get(speaker, "")}
        yield locator.row(folder.source(name), number, fields)


def _recognise_libritts(folder: Folder) -> list[str]:
    is_chapter = any(re.fullmatch(r"\d+_\d+_.*\.normalized\.txt", name) for name in folder.files)
    return folder.audio_files if is_chapter and not folder.usual_tables else []


def _read_libritts(locator: Locator, folder: Folder, name: str) -> Rows:
    speaker = name.partition("_")[0]
    fields = {"audio": name, "speaker": speaker, "gender": _libri_genders(locator, folder).get(speaker, "")}
    yield row_with_sidecar(locator, folder.source(name), fields, folder, name)


def _libri_genders(locator: Locator, chapter: Folder) -> dict[str, str]:
    top = chapter.path.parents[min(2, len(chapter.path.parents) - 1)]
    return _read_libri_speakers(top) if top.is_relative_to(locator.root) or not locator.confined else {}


@functools.lru_cache(maxsize=4)
def _read_libri_speakers(top: Path) -> dict[str, str]:
    path = next((top / name for name in ("SPEAKERS.TXT", "SPEAKERS.txt") if (top / name).is_file()), None)
    rows = [line.split("|") for _, line in numbered_lines(path)] if path else []
    return {row[0].strip(): row[1] for row in rows if len(row) > 1}


# VCTK: `txt/p225/p225_001.txt` beside `wav48/p225/p225_001.wav`. Some corpora of one speaker have no folder for them.


def _recognise_vctk(folder: Folder) -> list[str]:
    if folder.chosen_file or "txt" not in folder.subfolders or folder.tables:
        return []
    return [name for name in _VCTK_AUDIO if name in folder.subfolders][:1]


def _read_vctk(locator: Locator, folder: Folder, name: str) -> Rows:
    about = {key.removeprefix("p"): rest.split() for key, rest in _pairs(folder.path / "speaker-info.txt").items()}
    for speaker in ["", *folder.child(name).subfolders]:
        clips = folder.child(name).child(speaker)
        texts = folder.child("txt").child(speaker)
        gender = "".join(about.get(speaker.removeprefix("p"), [])[1:2])
        names = set(clips.audio_files)
        for clip in clips.audio_files:
            if "_mic2." in clip and clip.replace("_mic2.", "_mic1.") in names:
                yield Rejected(clips.source(clip), 1, "It is a second microphone's copy of a clip.")
            else:
                fields = {"audio": clip, "speaker": speaker, "gender": gender}
                own_texts = texts if texts.path.is_dir() else clips
                yield row_with_sidecar(locator, clips.source(clip), fields, own_texts, re.sub(r"_mic\d\.", ".", clip))


# Kaldi: `wav.scp`, `text` and `utt2spk`, each with an utterance's name first on a line.


def _recognise_kaldi(folder: Folder) -> list[str]:
    has_lists = {"wav.scp", "text"}.issubset(folder.files) or folder.chosen_file == "wav.scp"
    return ["wav.scp"] if has_lists and _has_no_other_list(folder) else []


def _read_kaldi(locator: Locator, folder: Folder, name: str) -> Rows:
    source = folder.source(name)
    if (folder.path / "segments").is_file():
        raise SwaraError(
            f"{folder.source('segments')} lists parts of longer files. Slice those with `swara dataset slice`."
        )
    texts, speakers, genders = (_pairs(folder.path / other) for other in ("text", "utt2spk", "spk2gender"))
    for number, line in numbered_lines(folder.path / name):
        utterance, *rest = line.split(maxsplit=1)
        audio = "".join(rest).strip()
        text = texts.pop(utterance, "")
        if audio.endswith("|"):
            yield Rejected(source, number, "The row is a command, which Swara never runs. Give the path of a file.")
            continue
        speaker = speakers.get(utterance, "")
        yield locator.row(
            source, number, {"audio": audio, "text": text, "speaker": speaker, "gender": genders.get(speaker, "")}
        )
    for number, line in numbered_lines(folder.path / "text") if texts else ():
        if line.split()[0] in texts:
            yield Rejected(folder.source("text"), number, f"The row's name is not in {name}.")


# Festvox, as ARCTIC and IndicTTS have it: `( name "text" )`, in `etc/` or beside `wav/`.


def _recognise_festvox(folder: Folder) -> list[str]:
    if not _has_no_other_list(folder):
        return []
    names = [name for name in folder.files if name.lower().startswith(_FESTVOX_LIST)][:1]
    is_in_etc = not folder.chosen_file and (folder.path / "etc" / _FESTVOX_LIST).is_file()
    return names or [f"etc/{_FESTVOX_LIST}"] * is_in_etc


def _read_festvox(locator: Locator, folder: Folder, name: str) -> Rows:
    top = (folder.path / name).parent
    own_folder = folder.relative.replace("/", " ") or (top.parent if top.name == "etc" else top).name
    speaker = re.sub(r".*cmu_us_|_arctic$", "", own_folder)
    for number, line in numbered_lines(folder.path / name):
        if row := _FESTVOX_ROW.fullmatch(line):
            audio = posixpath.join("../wav" if top.name == "etc" else "", row[1])
            yield locator.row(
                folder.source(name), number, {"audio": audio, "text": row[2].replace('\\"', '"'), "speaker": speaker}
            )
        else:
            yield Rejected(folder.source(name), number, 'The row is not of the form ( name "text" ).')


# GPT-SoVITS: `path|speaker|EN|text`, in a `.list` file.


def _recognise_sovits(folder: Folder) -> list[str]:
    names = [name for name in folder.files if name.lower().endswith(".list")] if _has_no_other_list(folder) else []
    return [name for name in names if any(map(_SOVITS_ROW.fullmatch, folder.lines(name, 5)))]


def _read_sovits(locator: Locator, folder: Folder, name: str) -> Rows:
    for number, line in numbered_lines(folder.path / name):
        if row := _SOVITS_ROW.fullmatch(line):
            fields = dict(zip(("audio", "speaker", "language", "text"), row.groups(), strict=True))
            yield locator.row(folder.source(name), number, fields)
        else:
            yield Rejected(folder.source(name), number, "The row is not of the form path|speaker|language|text.")


# Mimic Recording Studio: `file|text|length`, in `SPEAKER-metadata.txt`.


def _recognise_mimic(folder: Folder) -> list[str]:
    names = (name for name in folder.files if name.lower().endswith(_MIMIC_ENDING))
    return [name for name in names if _has_no_other_list(folder) and _mimic_separator(folder, name)]


def _mimic_separator(folder: Folder, name: str) -> str:
    return next((row[1] for row in map(_MIMIC_ROW.fullmatch, folder.lines(name, 5)) if row), "")


def _read_mimic(locator: Locator, folder: Folder, name: str) -> Rows:
    columns = Columns(_mimic_separator(folder, name), 3, {"audio": [0], "text": [1]})
    for row in read_table(locator, folder.source(name), columns):
        yield row._replace(speaker=name[: -len(_MIMIC_ENDING)]) if isinstance(row, Row) else row


# AI Hub's Korean corpora: a folder of clips for each speaker, and zips of JSON labels anywhere in the dataset.


def _recognise_ai_hub(folder: Folder) -> list[str]:
    if folder.labels is None or not any(_label_of(folder, name) is not None for name in folder.audio_files):
        return []
    return [] if folder.tables else folder.audio_files


def _read_ai_hub(locator: Locator, folder: Folder, name: str) -> Rows:
    text = _label_of(folder, name)
    if text is None:
        yield from CLIPS.read(locator, folder, name)
        return
    fields = {"audio": name, "text": text, "speaker": posixpath.basename(folder.relative), "language": KOREAN.code}
    yield locator.row(folder.source(name), 1, fields)


def _label_of(folder: Folder, name: str) -> str | None:
    if folder.labels is None:
        return None
    return folder.labels.text_of(f"{folder.root.name}/{folder.source(name)}")


AI_HUB = Layout("AI Hub", _recognise_ai_hub, _read_ai_hub, covers_subfolders=False)
PUBLISHED = (
    Layout("LJSpeech", _recognise_ljspeech, _read_ljspeech),
    Layout("Common Voice", _recognise_common_voice, read_any_table),
    Layout("LibriSpeech", _recognise_librispeech, _read_librispeech, covers_subfolders=False),
    Layout("LibriTTS", _recognise_libritts, _read_libritts, covers_subfolders=False),
    Layout("Kaldi", _recognise_kaldi, _read_kaldi),
    Layout("Festvox (ARCTIC, IndicTTS)", _recognise_festvox, _read_festvox),
    Layout("VCTK", _recognise_vctk, _read_vctk),
    Layout("GPT-SoVITS", _recognise_sovits, _read_sovits),
    Layout("Mimic Recording Studio", _recognise_mimic, _read_mimic),
)
