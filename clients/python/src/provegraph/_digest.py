"""The digests by which a service knows a key or a calculator."""

import hashlib
import io
import os
import stat
import threading
import time
from dataclasses import dataclass, field
from typing import BinaryIO

from ._errors import InputError
from ._transport import Call, Source

_PIECE_SIZE = 16 << 20
_TICK = 20_000_000  # a file that changed less than this many nanoseconds ago may change again and keep its time


@dataclass
class _Entry:
    lock: threading.Lock = field(default_factory=threading.Lock)
    stamp: tuple[int, ...] = ()
    digest: str = ""


_known: dict[str, _Entry] = {}

if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_known.clear)  # another thread may hold a lock


def digest_of(source: Source | None, call: Call) -> str:
    """Return a digest, or "" for a mere name. A file is read again only if it has changed."""
    if source is None:
        return ""
    if isinstance(source, bytes):
        return _hash_pieces(io.BytesIO(source), call)
    try:
        return _digest_of_file(os.fspath(source), call)
    except (FileNotFoundError, NotADirectoryError):
        return ""
    except OSError as cause:
        raise InputError(f"cannot compare a file with the service's: {cause}") from cause


def _digest_of_file(path: str, call: Call) -> str:
    now, info = time.time_ns(), os.stat(path)
    if not stat.S_ISREG(info.st_mode):
        return ""
    unsettled = now if now - info.st_ctime_ns < _TICK else 0
    stamp = (info.st_dev, info.st_ino, info.st_size, info.st_mtime_ns, info.st_ctime_ns, unsettled)
    entry = _known.setdefault(path, _Entry())
    call.wait(lambda seconds: entry.lock.acquire(timeout=seconds))
    try:
        if entry.stamp != stamp:
            with open(path, "rb") as file:
                entry.digest, entry.stamp = _hash_pieces(file, call), stamp
        return entry.digest
    finally:
        entry.lock.release()


def _hash_pieces(file: BinaryIO, call: Call) -> str:
    digest = hashlib.sha256(file.read(_PIECE_SIZE)).hexdigest()
    while piece := file.read(_PIECE_SIZE):
        call.check()
        digest += hashlib.sha256(piece).hexdigest()
    return digest
