"""Proving in a private process of `provegraph stdio`."""

import base64
import contextlib
import hashlib
import itertools
import json
import operator
import os
import queue
import subprocess
import threading
import weakref
from dataclasses import dataclass, field
from typing import TypedDict

from ._errors import InputError, MachineError, ProvegraphError, WitnessError
from ._transport import Call, Source, absolute


class _Response(TypedDict, total=False):
    id: int
    proofJson: str
    publicJson: str
    valid: bool
    path: str
    data: str
    calldata: str
    fault: str
    message: str


@dataclass
class _Pending:
    done: threading.Event = field(default_factory=threading.Event)
    response: _Response = field(default_factory=_Response)


class _Child:
    """One process, which ends when its standard input is closed."""

    def __init__(self, command: list[str]) -> None:
        reading, self._pipe = os.pipe()  # unbuffered, so that a fork has nothing to flush
        try:
            # In a session of its own, it does not get the terminal's Ctrl-C.
            self._process = subprocess.Popen(command, stdin=reading, stdout=subprocess.PIPE, start_new_session=True)
        except OSError as cause:
            os.close(self._pipe)
            raise MachineError(f"cannot start {command[0]}: {cause.strerror}") from cause
        finally:
            os.close(reading)
        self.alive, self._finished = True, False
        self.close_input = weakref.finalize(self, os.close, self._pipe)
        self._requests: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
        self._ids = itertools.count(1)
        self._pending: dict[int, _Pending] = {}
        self._stored: dict[bytes, str] = {}
        self._end: tuple[type[ProvegraphError], str] = MachineError, "the prover's response is cut short or unreadable"
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()
        threading.Thread(target=self._write, daemon=True).start()

    def _read(self) -> None:
        assert self._process.stdout is not None
        readable = answered = False
        with self._process.stdout as lines, contextlib.suppress(Exception):  # garbage can fail in many ways
            for line in lines:
                response: _Response = json.loads(line)
                if pending := self._pending.get(operator.index(response["id"])):
                    pending.response = response
                    pending.done.set()
                answered = True
            readable = True
        self._process.terminate()  # if it lives, it can answer no more
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._process.wait(1)
        self._process.kill()
        code = self._process.wait()
        if readable:
            bad_flags = code == 2 and not answered and not self._finished  # a crash may exit 2 as well
            self._end = InputError if bad_flags else MachineError, f"the prover ended with {code}"
        self.alive = False
        self.finish()

    def _write(self) -> None:
        """No caller waits here for a process that has stopped reading, and no Ctrl-C cuts a request in half."""
        with contextlib.suppress(BrokenPipeError):  # the exit code says more
            while line := memoryview(self._requests.get() or b""):
                while line:
                    line = line[os.write(self._pipe, line) :]
        self.close_input()

    def _send(self, request: dict[str, str | int]) -> None:
        self._requests.put(json.dumps(request).encode() + b"\n")

    def finish(self) -> None:
        """End the input after the requests so far."""
        self._finished = True
        self._requests.put(None)

    def ask(self, request: dict[str, str], call: Call) -> _Response:
        number, pending = next(self._ids), _Pending()
        self._pending[number] = pending
        try:
            self._send({"id": number, **request})
            call.wait(lambda seconds: pending.done.wait(seconds) or not self.alive)
        except BaseException:
            self._send({"id": number, "method": "cancel"})
            raise
        finally:
            del self._pending[number]
        if not pending.done.is_set():
            error, cause = self._end
            raise error(f"{cause}: see its standard error")
        if fault := pending.response.get("fault"):
            error = InputError if fault == "input" else WitnessError if fault == "witness" else MachineError
            raise error(pending.response.get("message"))
        return pending.response

    def path_of(self, source: Source, call: Call) -> str:
        """Return a path for a key or a calculator. Bytes are sent only once, unless a cleaner removes their file."""
        if not isinstance(source, bytes):
            return absolute(source)
        digest = hashlib.sha256(source).digest()
        if digest in self._stored and not os.path.exists(self._stored[digest]):
            self._stored.pop(digest, None)
        if (path := self._stored.get(digest)) is None:
            path = self.ask({"method": "store", "data": base64.b64encode(source).decode()}, call)["path"]
            path = self._stored.setdefault(digest, path)
        return path

    def close(self) -> None:
        self.finish()
        self._reader.join()


class Local:
    """Proves in a private process, and starts another if that one ends."""

    def __init__(self, command: list[str]) -> None:
        self._command = command
        self._lock = threading.Lock()
        self._child: _Child | None = None
        _instances.add(self)

    def _running(self) -> _Child:
        with self._lock:
            if self._child is None or not (self._child.alive and self._child.close_input.alive):
                self._child = _Child(self._command)
                weakref.finalize(self, self._child.finish)
            return self._child

    def prove(self, key: Source, calculator: Source | None, source: Source, call: Call) -> tuple[str, str]:
        child = self._running()
        request = {"method": "prove", "key": child.path_of(key, call)}
        if calculator is not None:
            request["calculator"] = child.path_of(calculator, call)
        if isinstance(source, bytes):
            request["data"] = base64.b64encode(source).decode()
        else:
            request["path"] = absolute(source)
        response = child.ask(request, call)
        return response.get("proofJson", ""), response.get("publicJson", "")

    def verify(self, texts: dict[str, str], call: Call) -> bool:
        return self._running().ask({"method": "verify", **texts}, call).get("valid") is True

    def witness(self, calculator: Source, text: bytes) -> bytes:
        child, call = self._running(), Call()
        request = {"calculator": child.path_of(calculator, call), "data": base64.b64encode(text).decode()}
        return base64.b64decode(child.ask({"method": "witness", **request}, call)["data"])

    def calldata(self, texts: dict[str, str]) -> str:
        return self._running().ask({"method": "calldata", **texts}, Call())["calldata"]

    def close(self) -> None:
        with self._lock:
            child, self._child = self._child, None
        if child is not None:
            child.close()

    def disown(self) -> None:
        """After a fork, let go of the parent's process, which must end with the parent alone."""
        if self._child is not None:
            self._child.close_input()
        self._lock, self._child = threading.Lock(), None


_instances: weakref.WeakSet[Local] = weakref.WeakSet()


def _disown_all() -> None:
    for instance in _instances:
        instance.disown()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_disown_all)
