"""Groth16 proofs of circom circuits, from a private provegraph process or from a service."""

import asyncio
import json
import ssl
import threading
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple, TypedDict, TypeVar

from ._errors import Cancelled, InputError, MachineError, ProvegraphError, WitnessError
from ._local import Local
from ._remote import Remote
from ._tools import (
    PROGRAM,
    beacon,
    calculate_witness,
    check_witness,
    contribute,
    export_solidity_call_data,
    export_solidity_verifier,
    export_verification_key,
    new_zkey,
    verify_zkey,
)
from ._transport import Artifact, Call, Priority, Transport, source_of
from ._values import Signal, to_json

__all__ = [
    "AsyncProver",
    "Cancelled",
    "InputError",
    "MachineError",
    "Proof",
    "ProvegraphError",
    "Prover",
    "Result",
    "WitnessError",
    "beacon",
    "calculate_witness",
    "check_witness",
    "connect",
    "contribute",
    "export_solidity_call_data",
    "export_solidity_verifier",
    "export_verification_key",
    "local",
    "new_zkey",
    "verify_zkey",
]


class Proof(TypedDict):
    """A proof, as in snarkjs's proof.json."""

    pi_a: list[str]
    pi_b: list[list[str]]
    pi_c: list[str]
    protocol: str
    curve: str


class Result(NamedTuple):
    """A proof and its public signals, which are decimal strings."""

    proof: Proof
    public_signals: list[str]


class Prover:
    """Makes and verifies proofs. Get one from local() or connect(), and call it from any number of threads.

    A key, calculator or witness is a path, or the file's bytes in any bytes-like value.
    A call and its job are cancelled when
    its `cancel` event is set, its `timeout` in seconds has passed, or a KeyboardInterrupt arrives.
    `priority` and `idempotency_key` apply to a service's job.
    """

    def __init__(self, transport: Transport) -> None:
        self._transport = transport

    def full_prove(
        self,
        inputs: Mapping[str, Signal],
        wasm: Artifact,
        zkey: Artifact,
        *,
        timeout: float | None = None,
        cancel: threading.Event | None = None,
        priority: Priority = "normal",
        idempotency_key: str | None = None,
    ) -> Result:
        """Calculate the witness of an input, and prove it."""
        call = Call(timeout, cancel, priority, idempotency_key)
        text = to_json(inputs, "inputs").encode()
        return _result_of(self._transport.prove(source_of(zkey), source_of(wasm), text, call))

    def prove(
        self,
        zkey: Artifact,
        witness: Artifact,
        *,
        timeout: float | None = None,
        cancel: threading.Event | None = None,
        priority: Priority = "normal",
        idempotency_key: str | None = None,
    ) -> Result:
        """Prove a witness in the .wtns format."""
        call = Call(timeout, cancel, priority, idempotency_key)
        return _result_of(self._transport.prove(source_of(zkey), None, source_of(witness), call))

    def verify(
        self,
        verification_key: Mapping[str, object],
        public_signals: Sequence[int | str],
        proof: Mapping[str, object],
        *,
        timeout: float | None = None,
        cancel: threading.Event | None = None,
    ) -> bool:
        """Report whether a proof is valid. It raises only if an argument is malformed or the prover fails."""
        texts = {
            "verificationKeyJson": to_json(verification_key, "verification_key"),
            "publicJson": to_json(public_signals, "public_signals"),
            "proofJson": to_json(proof, "proof"),
        }
        return self._transport.verify(texts, Call(timeout, cancel))

    def close(self) -> None:
        """End the private process, if there is one. A later call starts another."""
        self._transport.close()

    def __enter__(self) -> "Prover":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


_T = TypeVar("_T")


class AsyncProver:
    """A Prover's calls as coroutines. Cancelling one cancels its job."""

    def __init__(self, prover: Prover) -> None:
        self._prover = prover
        self._threads = ThreadPoolExecutor(512)  # they only wait, and asyncio's own are too few to fill a card

    async def full_prove(
        self,
        inputs: Mapping[str, Signal],
        wasm: Artifact,
        zkey: Artifact,
        *,
        priority: Priority = "normal",
        idempotency_key: str | None = None,
    ) -> Result:
        """Calculate the witness of an input, and prove it."""
        return await self._run(
            lambda cancel: self._prover.full_prove(
                inputs, wasm, zkey, cancel=cancel, priority=priority, idempotency_key=idempotency_key
            )
        )

    async def prove(
        self, zkey: Artifact, witness: Artifact, *, priority: Priority = "normal", idempotency_key: str | None = None
    ) -> Result:
        """Prove a witness in the .wtns format."""
        return await self._run(
            lambda cancel: self._prover.prove(
                zkey, witness, cancel=cancel, priority=priority, idempotency_key=idempotency_key
            )
        )

    async def verify(
        self, verification_key: Mapping[str, object], public_signals: Sequence[int | str], proof: Mapping[str, object]
    ) -> bool:
        """Report whether a proof is valid."""
        return await self._run(
            lambda cancel: self._prover.verify(verification_key, public_signals, proof, cancel=cancel)
        )

    async def close(self) -> None:
        """End the private process, if there is one."""
        await asyncio.to_thread(self._prover.close)

    async def __aenter__(self) -> "AsyncProver":
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def _run(self, call: Callable[[threading.Event], _T]) -> _T:
        cancel = threading.Event()
        try:
            return await asyncio.get_running_loop().run_in_executor(self._threads, call, cancel)
        finally:
            cancel.set()


def local(*args: str, command: str = PROGRAM) -> Prover:
    """Return a prover that starts a private process with its first call. `args` are flags for `provegraph stdio`."""
    return Prover(Local([command, "stdio", *args]))


def connect(url: str, *, token: str | None = None, tls: ssl.SSLContext | None = None, retry_for: float = 30) -> Prover:
    """Return a prover that uses a service, at an http, https or unix: URL.

    The name of a .zkey, without its directory and extension, selects the service's key and calculator.
    If you have those files too, the service refuses a call unless its own have the same contents.
    A call tries again for `retry_for` seconds while the service is full or out of reach.
    """
    return Prover(Remote(url, token, tls, retry_for))


def _result_of(texts: tuple[str, str]) -> Result:
    try:
        return Result(*map(json.loads, texts))
    except (TypeError, ValueError):
        raise MachineError("the prover's answer has no readable proof") from None
