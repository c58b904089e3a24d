"""The espeak-ng library that espeakng-loader bundles, called through ctypes."""

import atexit
import ctypes
import functools
import locale
import os
import shutil
import sys
import tempfile
import threading
from pathlib import Path

import espeakng_loader

from engine.errors import SwaraError
from engine.text.phonemes.notation import TIE, Accent

# From espeak-ng's speak_lib.h.
_OUTPUT_SYNCHRONOUS = 2
_DO_NOT_EXIT = 0x8000
_TEXT_UTF8 = 1
_IPA_WITH_TIES = 0x02 | 0x80 | ord(TIE) << 8

# espeak-ng builds file names in buffers of about 160 bytes, and cuts off a path that does not fit.
_MAX_PATH_BYTES = 130
# Every voice needs these. espeak-ng turns to English for what a voice cannot read.
_SHARED_FILES = ("phontab", "phonindex", "phondata", "intonations", "en_dict")
_VOICES_FOLDER = "lang"

# The library keeps the accent and its output buffer in globals.
_lock = threading.Lock()


def transcribe(texts: list[str], accent: Accent) -> list[str]:
    """Return the IPA of each text, with `TIE` between the letters of one sound. Safe to call from any thread."""
    with _lock:
        library, folder = _load_library()
        has_dictionary = _provide_file(accent.dictionary, folder)
        if not has_dictionary or library.espeak_SetVoiceByName(accent.voice.encode()) != 0:
            raise SwaraError(f"espeak-ng has no data for '{accent.voice}'. Reinstall the espeakng-loader package.")
        return [_transcribe_one(library, text) for text in texts]


def _transcribe_one(library: ctypes.CDLL, text: str) -> str:
    encoded = text.encode()
    cursor = ctypes.c_char_p(encoded)
    clauses = []
    while cursor.value is not None:
        clause = library.espeak_TextToPhonemes(ctypes.byref(cursor), _TEXT_UTF8, _IPA_WITH_TIES)
        if clause is None:
            break
        clauses.append(clause.decode(errors="ignore"))
    return " ".join(clauses)


@functools.cache
def _load_library() -> tuple[ctypes.CDLL, Path]:
    """Start espeak-ng, and return it with the folder that it reads its data from."""
    try:
        library = ctypes.CDLL(espeakng_loader.get_library_path())
        folder = _readable_folder(Path(espeakng_loader.get_data_path()))
    except (OSError, RuntimeError) as error:
        raise SwaraError(f"espeak-ng could not be loaded ({error}). Reinstall the espeakng-loader package.") from error
    library.espeak_TextToPhonemes.restype = ctypes.c_char_p
    # Starting espeak-ng changes the process's locale, and with it Python's default file encoding.
    previous_locale = locale.setlocale(locale.LC_CTYPE)
    sample_rate = library.espeak_Initialize(_OUTPUT_SYNCHRONOUS, 0, os.fsencode(folder), _DO_NOT_EXIT)
    locale.setlocale(locale.LC_CTYPE, previous_locale)
    if sample_rate <= 0:
        raise SwaraError(f"espeak-ng could not read its data in {folder}. Reinstall the espeakng-loader package.")
    return library, folder


def _readable_folder(installed: Path) -> Path:
    """Return the data folder, or a temporary copy (1 MB) where espeak-ng cannot open the installed path."""
    if _can_open(installed):
        return installed
    parent = Path(tempfile.mkdtemp(prefix="swara-"))
    atexit.register(shutil.rmtree, parent, ignore_errors=True)
    copy = parent / installed.name
    if not _can_open(copy):
        raise SwaraError(
            f"espeak-ng can open neither {installed} nor {copy}. Set TMPDIR to a folder with a short, plain path."
        )
    shutil.copytree(installed / _VOICES_FOLDER, copy / _VOICES_FOLDER)
    for name in _SHARED_FILES:
        shutil.copyfile(installed / name, copy / name)
    return copy


@functools.cache
def _provide_file(name: str, folder: Path) -> bool:
    """Copy a data file into `folder` if that is a temporary copy without it. Say whether the file exists."""
    installed = Path(espeakng_loader.get_data_path()) / name
    if installed.is_file() and not (folder / name).exists():
        shutil.copyfile(installed, folder / name)
    return installed.is_file()


def _can_open(folder: Path) -> bool:
    # On Windows the library reads paths in the ANSI code page.
    return len(os.fsencode(folder)) <= _MAX_PATH_BYTES and (sys.platform != "win32" or str(folder).isascii())
