"""The names of a zip's members, as the person who made it saw them."""

import re
import struct
import zipfile
import zlib
from contextlib import suppress

from engine.text.languages.registry import LANGUAGES

_DEFAULT_CODE_PAGE = "cp437"
_UTF8_FLAG = 0x800
_UNICODE_PATH_FIELD = 0x7075


def code_page_of(archive: zipfile.ZipFile) -> str:
    """Return the encoding of the names that are not Unicode. A zip does not say, so a language's own is tried."""
    stored = [member.orig_filename.encode("cp437") for member in archive.infolist() if _is_legacy(member)]
    for language in LANGUAGES.values():
        if language.code_page:
            with suppress(UnicodeDecodeError):
                names = b"/".join(stored).decode(language.code_page)
                # An accented Latin letter may pair up with the next one, but then it stands alone in its word.
                if re.search(f"[{language.script.characters}]{{2}}|(?<![^/])[{language.script.characters}]\\.", names):
                    return language.code_page
    return _DEFAULT_CODE_PAGE


def _is_legacy(member: zipfile.ZipInfo) -> bool:
    return not member.flag_bits & _UTF8_FLAG and member_name(member) == member.orig_filename


def member_name(member: zipfile.ZipInfo, code_page: str = _DEFAULT_CODE_PAGE) -> str:
    """Return a member's name. It starts from the stored bytes, since `filename` differs between Pythons."""
    if member.flag_bits & _UTF8_FLAG:
        return member.filename
    stored = member.orig_filename.encode("cp437")
    with suppress(UnicodeDecodeError):  # Many programs write UTF-8 names without saying so.
        return (_unicode_path(member.extra, stored) or stored).decode().partition("\0")[0]
    return stored.decode(code_page, errors="replace").partition("\0")[0]


def _unicode_path(extra: bytes, stored_name: bytes) -> bytes | None:
    """Return the UTF-8 name that WinRAR and Info-ZIP put beside a name in the computer's own code page."""
    # The field holds a checksum of the stored name, so it is void once another program has renamed the member.
    expected = struct.pack("<BL", 1, zlib.crc32(stored_name))
    while len(extra) >= 4:
        kind, size = struct.unpack_from("<HH", extra)
        field = extra[4 : 4 + size]
        if kind == _UNICODE_PATH_FIELD and field.startswith(expected):
            return field.removeprefix(expected)
        extra = extra[4 + size :]
    return None
