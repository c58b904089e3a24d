"""The names of a zip's members, as the person who made it saw them."""

import struct
import zipfile
import zlib
from contextlib import suppress

_UTF8_FLAG = 0x800
_UNICODE_PATH_FIELD = 0x7075


def member_name(member: zipfile.ZipInfo) -> str:
    """Return a member's name. It starts from the stored bytes, since `filename` differs between Pythons."""
    if member.flag_bits & _UTF8_FLAG:
        return member.filename
    stored = member.orig_filename.encode("cp437")
    with suppress(UnicodeDecodeError):  # Many programs write UTF-8 names without saying so.
        return (_unicode_path(member.extra, stored) or stored).decode().partition("\0")[0]
    return member.filename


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
