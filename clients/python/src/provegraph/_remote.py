"""Proving through a service, with the Connect protocol in JSON over HTTP/1.1."""

import base64
import contextlib
import http.client
import io
import json
import os
import random
import re
import socket
import ssl
import struct
import threading
import time
import urllib.parse
import uuid
from collections.abc import Callable, Iterator, Mapping
from typing import TypedDict

from ._digest import digest_of
from ._errors import InputError, MachineError, ProvegraphError, WitnessError
from ._transport import Call, Source

_PIECE_SIZE = 1 << 20
_LOOPBACK = re.compile(r"localhost|127(\.[0-9]+){3}|::1")
_ENVELOPE = struct.Struct(">BI")  # the flags and the length before each message of a stream
_FAULTS: dict[str, type[ProvegraphError]] = {
    "REASON_UNSATISFIED": WitnessError,
    "REASON_BAD_INPUT": InputError,
    "REASON_BAD_KEY": InputError,
    "invalid_argument": InputError,
    "not_found": InputError,
    "already_exists": InputError,
    "failed_precondition": InputError,
    "unauthenticated": InputError,
    "permission_denied": InputError,
}


class _Job(TypedDict, total=False):
    id: str
    state: str
    reason: str
    message: str
    proofs: list[dict[str, str]]


class _Answer(TypedDict, total=False):
    job: _Job
    joined: bool
    valid: bool
    error: dict[str, str]


class _UnixConnection(http.client.HTTPConnection):
    def __init__(self, path: str) -> None:
        super().__init__("localhost")
        self._path = path

    def connect(self) -> None:
        self.sock = socket.socket(socket.AF_UNIX)
        self.sock.connect(self._path)


class Remote:
    """Makes a connection for each request, so it holds nothing between calls."""

    def __init__(self, url: str, token: str | None, tls: ssl.SSLContext | None, retry_for: float) -> None:
        self._url = urllib.parse.urlsplit(url)
        if self._url.scheme not in ("http", "https", "unix"):
            raise InputError("a service's URL starts with http://, https:// or unix:")
        if token and self._url.scheme == "http" and not _LOOPBACK.fullmatch(self._url.hostname or ""):
            raise InputError("beyond loopback a token needs an https URL, or it would cross the network in the clear")
        self._headers = {"Authorization": f"Bearer {token}"} if token else {}
        self._tls, self._retry_for = tls, retry_for

    def prove(self, key: Source, calculator: Source | None, source: Source, call: Call) -> tuple[str, str]:
        if isinstance(key, bytes):
            raise InputError("a service has its own keys: give the key's name or path, and not its contents")
        request: dict[str, object] = {
            "key": re.sub(r"\.(ark)?zkey$", "", os.path.basename(key)),
            "keySha256": digest_of(key, call),
            "calculatorSha256": digest_of(calculator, call),
            "idempotencyKey": call.idempotency_key or uuid.uuid4().hex,
            "priority": f"PRIORITY_{call.priority.upper()}",
            "firstTry": not call.idempotency_key,
        }

        def submit() -> _Answer:
            try:
                return self._post("SubmitStream", _upload(request, source, call), Call())
            finally:
                request["firstTry"] = False

        # Cancellation stops the upload but not the wait for its answer, which has the id of the job to cancel.
        accepted = self._retry(submit, call)
        named = json.dumps({"id": accepted["job"]["id"]}).encode()
        # Only the call that made a job cancels it, and the calls that had joined it then start again.
        borrowed = accepted.get("joined") and call.idempotency_key
        try:
            job = self._retry(lambda: self._post("Await", named, call), call)["job"]
        except BaseException as error:
            if not borrowed and not isinstance(error, MachineError):
                with contextlib.suppress(OSError, http.client.HTTPException, ProvegraphError):
                    self._post("Cancel", named, Call(timeout=5))
            raise
        if borrowed and job["state"] == "STATE_CANCELLED":
            return self.prove(key, calculator, source, call)
        if proofs := job.get("proofs"):
            return proofs[0]["proofJson"], proofs[0]["publicJson"]
        raise _FAULTS.get(job.get("reason", ""), MachineError)(job.get("message") or f"job {job['id']} was cancelled")

    def verify(self, texts: dict[str, str], call: Call) -> bool:
        return self._retry(lambda: self._post("Verify", json.dumps(texts).encode(), call), call).get("valid", False)

    def close(self) -> None:
        pass

    def _retry(self, attempt: Callable[[], _Answer], call: Call) -> _Answer:
        """The time to retry counts from the first failure, and anew after a call that waited longer than that."""
        pause, give_up = 0.05, None
        while True:
            call.check()
            start = time.monotonic()
            try:
                return attempt()
            except (OSError, http.client.HTTPException) as cause:
                now = time.monotonic()
                if give_up is None or (now - start > self._retry_for and not isinstance(cause, TimeoutError)):
                    give_up = now + self._retry_for
                if now >= give_up or isinstance(cause, ssl.SSLCertVerificationError):
                    raise MachineError(f"the service: {cause}") from cause
            (call.cancel or threading.Event()).wait(pause * (0.5 + random.random()))
            pause = min(2 * pause, 2)

    def _connection(self) -> http.client.HTTPConnection:
        if self._url.scheme == "unix":
            return _UnixConnection(self._url.path)
        if self._url.scheme == "https":
            return http.client.HTTPSConnection(self._url.netloc, context=self._tls, timeout=30)
        return http.client.HTTPConnection(self._url.netloc, timeout=30)

    def _post(self, method: str, body: bytes | Iterator[bytes], call: Call) -> _Answer:
        streaming = not isinstance(body, bytes)
        prefix = "" if self._url.scheme == "unix" else self._url.path.rstrip("/")
        headers = {**self._headers, "Content-Type": "application/connect+json" if streaming else "application/json"}
        with contextlib.closing(self._connection()) as connection:
            connection.connect()
            with contextlib.suppress(ConnectionError):  # a refusal may come before the upload has ended
                connection.request("POST", f"{prefix}/provegraph.v1.ProverService/{method}", body, headers)
            response, data = _receive(connection, call)
        if "json" not in response.getheader("Content-Type", ""):
            message = f"the URL answers with HTTP status {response.status}, and not as a service does"
            raise ConnectionError(message) if response.status == 429 or response.status >= 500 else InputError(message)
        if streaming and response.status == 200:
            data = data[_ENVELOPE.size :][: _ENVELOPE.unpack_from(data)[1]]
        answer: _Answer = json.loads(data) if response.status == 200 else _Answer(error=json.loads(data))
        if (refusal := answer.get("error")) is None:
            return answer
        code, message = refusal.get("code", ""), refusal.get("message", "the service refused the request")
        if code in ("unavailable", "resource_exhausted"):
            raise ConnectionError(message)
        raise _FAULTS.get(code, MachineError)(message)


def _receive(connection: http.client.HTTPConnection, call: Call) -> tuple[http.client.HTTPResponse, bytes]:
    """Wait for a response on another thread, since a blocked read cannot notice a cancellation."""
    outcome: list[tuple[http.client.HTTPResponse, bytes] | Exception] = []
    sock, done = connection.sock, threading.Event()
    sock.settimeout(None)  # a proof may take minutes

    def read() -> None:
        try:
            response = connection.getresponse()
            outcome.append((response, response.read()))
        except Exception as error:
            outcome.append(error)
        done.set()

    threading.Thread(target=read, daemon=True).start()
    try:
        call.wait(done.wait)
    except BaseException:
        with contextlib.suppress(OSError):
            sock.shutdown(socket.SHUT_RDWR)
        raise
    if isinstance(outcome[0], Exception):
        raise outcome[0]
    return outcome[0]


def _envelope(message: Mapping[str, object]) -> bytes:
    text = json.dumps(message).encode()
    return _ENVELOPE.pack(0, len(text)) + text


def _upload(request: Mapping[str, object], source: Source, call: Call) -> Iterator[bytes]:
    """A small input goes in one message, for which the service has a short path."""
    message: dict[str, object] = {"request": request}
    try:
        with io.BytesIO(source) if isinstance(source, bytes) else open(source, "rb") as file:
            while piece := file.read(_PIECE_SIZE):
                if "data" in message:
                    yield _envelope(message)
                    message = {}
                call.check()
                message["data"] = base64.b64encode(piece).decode()
    except OSError as cause:
        raise InputError(f"cannot read the witness: {cause}") from cause
    yield _envelope({**message, "last": True})
