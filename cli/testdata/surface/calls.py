"""Makes one call five times: python3 calls.py local|service CALL"""

import json
import sys
from pathlib import Path

import provegraph

inputs, key, signals, proof = (json.loads(Path(f"{n}.json").read_text()) for n in ("input", "vk", "public", "proof"))
witness = Path("c.wtns").read_bytes()
with provegraph.connect("unix:socket") if sys.argv[1] == "service" else provegraph.local() as prover:
    calls = {
        "full_prove": lambda: prover.full_prove(inputs, "c.wasm", "c.zkey").public_signals == signals,
        "prove": lambda: prover.prove("c.zkey", witness).public_signals == signals,
        "verify": lambda: prover.verify(key, signals, proof),
        "calculate": lambda: provegraph.calculate_witness(inputs, "c.wasm") == witness,
        "check": lambda: provegraph.check_witness("c.r1cs", witness),
    }
    assert all(calls[sys.argv[2]]() for _ in range(5))
