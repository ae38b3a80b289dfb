"""What the two ways to reach a prover have in common."""

import mmap
import os
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal, Protocol

from ._errors import Cancelled, InputError

Source = str | os.PathLike[str] | bytes
Artifact = Source | bytearray | memoryview | mmap.mmap
Priority = Literal["low", "normal", "urgent"]


def source_of(artifact: Artifact) -> Source:
    """Return a path as it is, and any bytes-like value as bytes."""
    if isinstance(artifact, str | os.PathLike | bytes):
        return artifact
    try:
        return memoryview(artifact).tobytes()
    except TypeError:
        raise InputError("a key, calculator or witness must be a path or a bytes-like value") from None


def absolute(path: str | os.PathLike[str]) -> str:
    """Unlike abspath, this leaves ".." to the system, for which it may follow a link."""
    return os.fspath(path) if os.path.isabs(path) else os.path.join(os.getcwd(), path)


@dataclass
class Call:
    """The options of one call."""

    timeout: float | None = None
    cancel: threading.Event | None = None
    priority: Priority = "normal"
    idempotency_key: str | None = None
    start: float = field(default_factory=time.monotonic)

    def check(self) -> None:
        """Raise Cancelled if the call should stop."""
        if self.cancel is not None and self.cancel.is_set():
            raise Cancelled("the call was cancelled")
        if self.timeout is not None and time.monotonic() - self.start > self.timeout:
            raise Cancelled(f"the call took over {self.timeout} seconds")

    def wait(self, ready: Callable[[float], object]) -> None:
        """Call `ready`, which waits for at most so many seconds, until it returns a true value."""
        self.check()
        while not ready(0.05):
            self.check()


class Transport(Protocol):
    """A way to reach a prover."""

    def prove(self, key: Source, calculator: Source | None, source: Source, call: Call) -> tuple[str, str]:
        """Return the JSON of the proof and of its public signals. Without a calculator the source is a witness."""

    def verify(self, texts: dict[str, str], call: Call) -> bool:
        """Report whether a proof is valid."""

    def close(self) -> None:
        """Free what it holds."""
