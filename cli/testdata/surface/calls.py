"""Makes one call, five times unless told: python3 calls.py local|service CALL [TIMES]"""

import json
import sys
from pathlib import Path

import provegraph

inputs, key, signals, proof = (json.loads(Path(f"{n}.json").read_text()) for n in ("input", "vk", "public", "proof"))
witness = Path("c.wtns").read_bytes()


def ceremony():
    provegraph.new_zkey("less.r1cs", "3.ptau", "python0.zkey")
    provegraph.contribute("python0.zkey", "python1.zkey", "a name", "text")
    provegraph.beacon("python1.zkey", "python2.zkey", "a beacon", "c0ffee", 10)
    return provegraph.verify_zkey("less.r1cs", "3.ptau", "python2.zkey")


with provegraph.connect("unix:socket") if sys.argv[1] == "service" else provegraph.local() as prover:
    calls = {
        "full_prove": lambda: prover.full_prove(inputs, "c.wasm", "c.zkey").public_signals == signals,
        "prove": lambda: prover.prove("c.zkey", witness).public_signals == signals,
        "verify": lambda: prover.verify(key, signals, proof),
        "calculate": lambda: provegraph.calculate_witness(inputs, "c.wasm") == witness,
        "check": lambda: provegraph.check_witness("c.r1cs", witness),
        "calldata": lambda: provegraph.export_solidity_call_data(proof, signals) == Path("calldata").read_text().strip(),
        "export": lambda: provegraph.export_verification_key("c.zkey")["IC"] == key["IC"],
        "solidity": lambda: provegraph.export_solidity_verifier("c.zkey") == Path("c.sol").read_text(),
        "ceremony": ceremony,
    }
    assert all(calls[sys.argv[2]]() for _ in range(int(sys.argv[3]) if sys.argv[3:] else 5))
