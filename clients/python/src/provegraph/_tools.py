"""The calls that need no prover. They run on this machine."""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from ._errors import InputError, MachineError, WitnessError
from ._local import Local
from ._transport import Artifact, Source, absolute, source_of
from ._values import Signal, to_json

_BUNDLED = Path(__file__).parent / "bin" / "provegraph"
PROGRAM = str(_BUNDLED) if _BUNDLED.exists() else "provegraph"
_resident = Local([PROGRAM, "stdio"])  # for the calls whose work is less than the start of a command
_SMALL = 2 << 20  # a larger calculator's witness is quicker through a command's pipe than in base64

Output = str | os.PathLike[str]


class _File(NamedTuple):
    """A secret's contents travel through a pipe, and other contents through a private directory."""

    artifact: Artifact
    secret: bool = False


def _run(*args: str | _File) -> bytes:
    """Run the command once, and return its standard output."""
    words, piped = [PROGRAM], b""
    with tempfile.TemporaryDirectory(prefix="provegraph-") as private:
        for arg in args:
            if isinstance(arg, str):
                words.append(arg)
            elif not isinstance(source := source_of(arg.artifact), bytes):
                words.append(absolute(source))
            elif arg.secret:
                words.append("-")
                piped = source
            else:
                words.append(os.path.join(private, str(len(words))))
                Path(words[-1]).write_bytes(source)
        try:
            done = subprocess.run(words, input=piped, capture_output=True, check=False)
        except OSError as cause:
            raise MachineError(f"cannot start {PROGRAM}: {cause.strerror}") from cause
    messages = done.stderr.decode(errors="replace")
    if done.returncode != 0:
        error = {1: WitnessError, 2: InputError}.get(done.returncode, MachineError)
        raise error(messages.strip() or f"{PROGRAM} ended with {done.returncode}")
    sys.stderr.write(messages)  # warnings, and the circuit's log()
    return done.stdout


def _holds(*args: str | _File) -> bool:
    try:
        _run(*args)
    except WitnessError:
        return False
    return True


def _hash_of(*args: str | _File) -> bytes:
    """Return the hash that a command prints under a heading."""
    return bytes.fromhex(_run(*args).decode().rpartition(":")[2])


def _is_small(calculator: Source) -> bool:
    if isinstance(calculator, bytes):
        return len(calculator) <= _SMALL
    return os.path.isfile(calculator) and os.path.getsize(calculator) <= _SMALL


def calculate_witness(inputs: Mapping[str, Signal], wasm: Artifact) -> bytes:
    """Return the witness of an input, in the .wtns format."""
    source, text = source_of(wasm), to_json(inputs, "inputs").encode()
    if _is_small(source):
        return _resident.witness(source, text)
    return _run("witness", _File(source), _File(text, secret=True), "-")


def check_witness(r1cs: Artifact, witness: Artifact) -> bool:
    """Report whether a witness satisfies every constraint."""
    return _holds("check", _File(r1cs), _File(witness, secret=True))


def export_solidity_call_data(proof: Mapping[str, object], public_signals: Sequence[int | str]) -> str:
    """Write a proof as the arguments of a Solidity verifier."""
    texts = {"publicJson": to_json(public_signals, "public_signals"), "proofJson": to_json(proof, "proof")}
    return _resident.calldata(texts)


def new_zkey(r1cs: Artifact, ptau: Artifact, zkey: Output) -> bytes:
    """Start a circuit's ceremony, and return the circuit's hash. No step replaces a file of a ceremony."""
    return _hash_of("zkey", "new", _File(r1cs), _File(ptau), absolute(zkey))


def contribute(old: Artifact, zkey: Output, name: str = "", entropy: str = "") -> bytes:
    """Add a contribution, and return its hash. Its secrets are the system's randomness, mixed with the entropy."""
    text = _File(entropy.encode(), secret=True)
    return _hash_of("zkey", "contribute", f"--name={name}", "--entropy-file", text, _File(old), absolute(zkey))


def beacon(old: Artifact, zkey: Output, name: str, value: str, exponent: int) -> bytes:
    """Add a contribution that follows from a public value in hex, and return its hash."""
    return _hash_of("zkey", "beacon", f"--name={name}", "--", _File(old), absolute(zkey), value, str(exponent))


def verify_zkey(r1cs: Artifact, ptau: Artifact, zkey: Artifact) -> bool:
    """Report whether a key belongs to the circuit and the powers, and whether its contributions are valid."""
    return _holds("zkey", "verify", _File(r1cs), _File(ptau), _File(zkey))


def export_verification_key(zkey: Artifact) -> dict[str, object]:
    """Return a key's verification key, as in verification_key.json."""
    return dict(json.loads(_run("zkey", "export", "verificationkey", _File(zkey), "-")))


def export_solidity_verifier(zkey: Artifact) -> str:
    """Return a contract that verifies a BN254 key's proofs."""
    return _run("zkey", "export", "solidityverifier", _File(zkey), "-").decode()
