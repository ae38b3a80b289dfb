"""clients_test.go runs this with the installed package. It sets CIRCUITS, and SERVICE and TOKEN for a service."""

import array
import asyncio
import decimal
import enum
import fractions
import http.server
import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import time
import types
import unittest
import unittest.mock
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import provegraph

SERVICE, TOKEN = os.environ["SERVICE"], os.environ["TOKEN"]
RELEASES = Path(os.environ["RELEASES"])
CIRCUIT = Path(os.environ["CIRCUITS"]) / "multiplier-bn254"
WASM, ZKEY, WITNESS = CIRCUIT / "circuit.wasm", CIRCUIT / "circuit.zkey", CIRCUIT / "witness.wtns"
KEY, INPUT, EXPECTED = (
    json.loads((CIRCUIT / f"{n}.json").read_text()) for n in ("verification_key", "input", "public")
)


def api(method, **body):
    headers = {"Content-Type": "application/json", "Authorization": f"Bearer {TOKEN}"}
    url = f"{SERVICE}/provegraph.v1.ProverService/{method}"
    with urllib.request.urlopen(urllib.request.Request(url, json.dumps(body).encode(), headers)) as response:
        return json.load(response)


class Calls:
    def test_proves_inputs_and_witnesses_from_several_threads(self):
        with ThreadPoolExecutor() as pool:
            calls = [
                pool.submit(self.prover.full_prove, {**INPUT, "a": int(INPUT["a"])}, WASM, ZKEY),
                pool.submit(self.prover.prove, str(ZKEY), WITNESS),
                pool.submit(self.prover.prove, ZKEY, WITNESS.read_bytes()),
                pool.submit(self.prover.prove, ZKEY, bytearray(WITNESS.read_bytes())),
                pool.submit(self.prover.prove, ZKEY, array.array("I", WITNESS.read_bytes())),
            ]
        for proof, signals in (call.result() for call in calls):
            self.assertEqual(signals, EXPECTED)
            self.assertTrue(self.prover.verify(KEY, signals, proof))
            self.assertFalse(self.prover.verify(KEY, signals[1:], proof))
            self.assertFalse(self.prover.verify(KEY, [int(s) + 1 for s in signals], proof))

    def test_says_what_was_at_fault(self):
        wrong = bytearray(WITNESS.read_bytes())
        wrong[-32] ^= 1
        self.assertRaises(provegraph.WitnessError, self.prover.prove, ZKEY, bytes(wrong))
        self.assertRaisesRegex(provegraph.InputError, '"z"', self.prover.full_prove, {**INPUT, "z": 1}, WASM, ZKEY)
        self.assertRaises(provegraph.InputError, self.prover.prove, "missing.zkey", WITNESS)
        self.assertRaises(provegraph.InputError, self.prover.prove, ZKEY, "missing.wtns")
        self.assertRaises(provegraph.InputError, self.prover.prove, ZKEY, bytes(3 << 20))
        self.assertRaises(provegraph.InputError, self.prover.verify, {}, EXPECTED, {})

    def test_works_again_after_a_cancellation_and_after_closing(self):
        cancel = threading.Event()
        cancel.set()
        self.assertRaises(provegraph.Cancelled, self.prover.prove, ZKEY, WITNESS, cancel=cancel)
        self.prover.close()
        self.assertEqual(self.prover.prove(ZKEY, WITNESS).public_signals, EXPECTED)


class PrivateProcess(Calls, unittest.TestCase):
    def setUp(self):
        self.prover = provegraph.local()
        self.addCleanup(self.prover.close)

    def test_takes_a_key_in_memory(self):
        self.assertEqual(self.prover.full_prove(INPUT, WASM.read_bytes(), ZKEY.read_bytes()).public_signals, EXPECTED)

    def test_takes_only_values_whose_meaning_is_certain(self):
        def like_numpy(kind, value):
            return types.SimpleNamespace(dtype=types.SimpleNamespace(kind=kind), tolist=lambda: value)

        for a in (3, "0x3", (3,), range(3, 4), array.array("b", [3]), enum.IntEnum("E", "x y z").z, like_numpy("u", 3)):
            self.assertEqual(self.prover.full_prove({"a": a, "b": 5}, WASM, ZKEY).public_signals, ["15"])
        proof, signals = self.prover.full_prove({"a": 2**200 + 1, "b": True}, WASM, ZKEY)
        self.assertEqual(signals, [str(2**200 + 1)])
        self.assertEqual(provegraph._values.to_json([2**53 - 1, -(2**53)], ""), f'[{2**53 - 1}, "-{2**53}"]')
        cycle = []
        cycle.append(cycle)
        for value in (
            *(3.0, float("nan"), decimal.Decimal(3), fractions.Fraction(3), b"3", bytearray(b"3"), memoryview(b"3")),
            *({3}, {1: 3}, iter([3]), array.array("f", [3]), like_numpy("f", [3.0]), like_numpy("M", 3), cycle),
        ):
            for name, call, *arguments in (
                ("inputs.a", self.prover.full_prove, {"a": value, "b": 5}, WASM, ZKEY),
                ("public_signals", self.prover.verify, KEY, [value], proof),
                ("proof.pi_a", self.prover.verify, KEY, signals, {**proof, "pi_a": [value]}),
                ("verification_key.IC", self.prover.verify, {**KEY, "IC": [value]}, signals, proof),
            ):
                self.assertRaisesRegex(provegraph.InputError, f"^{name} has |contains itself", call, *arguments)

    def test_a_process_that_dies_or_writes_garbage_fails_its_call_and_another_starts(self):
        for commands in (
            """printf '{"id":1,"proofJ'; kill -9 $$""",
            r"printf '\377\n'; exec sleep 600",
            "echo null; exec sleep 600",
            "exec sleep 600 >&-",
            """echo '{"id":9}'; exit 2""",
        ):
            with provegraph.local(
                tempfile.mkdtemp(dir=".") + "/once", commands, command=os.environ["FAULTY"]
            ) as prover:
                self.assertRaises(provegraph.MachineError, prover.prove, ZKEY, WITNESS, timeout=60)
                self.assertEqual(prover.prove(ZKEY, WITNESS).public_signals, EXPECTED)
        self.assertRaises(provegraph.InputError, provegraph.local("--no-such-flag").prove, ZKEY, WITNESS)

    def test_a_path_means_what_it_does_to_the_system(self):
        os.symlink(RELEASES / "second", "link")
        result = self.prover.full_prove({"a": 3, "b": 5}, "link/../first/circuit.wasm", "link/../first/circuit.zkey")
        self.assertEqual(result.public_signals, ["16"])

    def test_a_missing_program_is_the_machines_fault(self):
        self.assertRaises(provegraph.MachineError, provegraph.local(command="./missing").prove, ZKEY, WITNESS)

    def test_ends_with_its_parent_and_leaves_no_file(self):
        script = f"""if True:
            import os, provegraph, sys
            prover = provegraph.local()
            prover.prove(open("{ZKEY}", "rb").read(), "{WITNESS}")
            if os.fork() == 0:
                os.close(2)
            else:
                print("proved", flush=True)
            sys.stdin.read()"""
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        with (
            tempfile.TemporaryDirectory() as directory,
            subprocess.Popen(
                [sys.executable, "-c", script], env={**os.environ, "TMPDIR": directory}, **pipes
            ) as parent,
        ):
            self.assertEqual(parent.stdout.readline(), b"proved\n")
            self.assertEqual(len(os.listdir(directory)), 1)
            parent.kill()
            parent.stderr.read()  # which the prover shares, and the fork does not
            self.assertEqual(os.listdir(directory), [])


class Service(Calls, unittest.TestCase):
    def setUp(self):
        self.prover = provegraph.connect(SERVICE, token=TOKEN)

    def test_needs_the_service_and_its_token(self):
        absent = provegraph.connect("unix:missing", retry_for=0.1)
        self.assertRaises(provegraph.MachineError, absent.prove, ZKEY, WITNESS)
        for host in "prover.example", "127.0.0.1.example", "localhost@prover.example":  # this connects to nothing
            self.assertRaisesRegex(provegraph.InputError, "https", provegraph.connect, f"http://{host}", token=TOKEN)
        self.assertRaisesRegex(provegraph.InputError, "token", provegraph.connect(SERVICE).prove, ZKEY, WITNESS)

    def test_the_callers_files_must_be_the_services(self):
        def prove(calculator):
            return self.prover.full_prove({"a": 3, "b": 5}, calculator, "release.zkey").public_signals

        def install(release):
            shutil.copyfile(RELEASES / release / "circuit.zkey", "release.zkey")
            os.utime("release.zkey", (1, 1))
            time.sleep(0.05)  # after which a digest is kept

        self.assertEqual(prove("only-a-name.wasm"), ["16"])
        install("first")
        self.assertEqual(prove((RELEASES / "first/circuit.wasm").read_bytes()), ["16"])
        for other in (RELEASES / "second/circuit.wasm", (RELEASES / "second/circuit.wasm").read_bytes(), b""):
            self.assertRaisesRegex(provegraph.InputError, "the calculators differ", prove, other)
        install("second")
        self.assertRaisesRegex(provegraph.InputError, "the keys differ", prove, "")

    def test_reads_a_large_key_once(self):
        def bytes_read():
            return int(Path("/proc/self/io").read_text().split()[1])

        self.prover.prove(os.environ["LARGE"], WITNESS)
        before = bytes_read()
        self.assertEqual(self.prover.prove(os.environ["LARGE"], WITNESS).public_signals, EXPECTED)
        self.assertLess(bytes_read() - before, 1 << 20)

    def test_cancelling_ends_the_job(self):
        cancel = threading.Event()
        with ThreadPoolExecutor() as pool:
            call = pool.submit(self.prover.full_prove, INPUT, "", "endless", cancel=cancel)
            while not (jobs := api("ListJobs", key="endless").get("jobs")):
                time.sleep(0.02)
            cancel.set()
        self.assertIsInstance(call.exception(), provegraph.Cancelled)
        self.assertEqual(api("GetJob", id=jobs[0]["id"])["job"]["state"], "STATE_CANCELLED")

    def test_a_cancelled_call_does_not_block_others_under_its_idempotency_key(self):
        def attempt(**options):
            self.assertRaises(
                provegraph.Cancelled, self.prover.full_prove, INPUT, "", "endless", idempotency_key="again", **options
            )

        def job_other_than(known):
            for _ in range(3000):
                if (jobs := api("ListJobs", key="endless").get("jobs")) and jobs[0]["id"] != known:
                    return jobs[0]["id"]
                time.sleep(0.02)
            self.fail("no new job came")

        first, second = threading.Event(), threading.Event()
        with ThreadPoolExecutor() as pool:
            calls = [pool.submit(attempt, cancel=first)]
            made = job_other_than(None)
            calls.append(pool.submit(attempt, cancel=second))
            attempt(timeout=0.3)
            state = api("GetJob", id=made)["job"]["state"]
            first.set()
            job_other_than(made)
            second.set()
        self.assertNotEqual(state, "STATE_CANCELLED")
        self.assertEqual([call.result() for call in calls], [None, None])

    def test_retries_under_one_idempotency_key(self):
        keys = []

        class Unavailable(http.server.BaseHTTPRequestHandler):
            def do_POST(self):
                first = self.rfile.read(int(self.rfile.readline(), 16))
                keys.append(json.loads(first[5:])["request"]["idempotencyKey"])
                self.send_error(503 if len(keys) < 3 else 404)

        with http.server.HTTPServer(("127.0.0.1", 0), Unavailable) as server:
            threading.Thread(target=server.serve_forever, daemon=True).start()
            prover = provegraph.connect(f"http://127.0.0.1:{server.server_port}")
            self.assertRaisesRegex(provegraph.InputError, "404", prover.prove, ZKEY, WITNESS)
            server.shutdown()
        self.assertEqual(keys, [keys[0]] * 3)


class Disturbances(unittest.TestCase):
    def test_a_stopped_process_neither_outlasts_a_timeout_nor_lets_ctrl_c_fail_other_calls(self):
        signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job starts with it ignored
        large = WITNESS.read_bytes() + bytes(1 << 20)  # more than a pipe holds
        with provegraph.local() as prover, ThreadPoolExecutor() as pool:
            prover.prove(ZKEY, WITNESS)
            child = prover._transport._child._process
            child.send_signal(signal.SIGSTOP)
            try:
                other = pool.submit(prover.prove, ZKEY, WITNESS)
                self.assertRaises(provegraph.Cancelled, prover.prove, ZKEY, large, timeout=0.1)
                with self.assertRaises(KeyboardInterrupt):
                    threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT)).start()
                    prover.prove(ZKEY, large)
            finally:
                child.send_signal(signal.SIGCONT)
            self.assertEqual(other.result().public_signals, EXPECTED)

    def test_a_cleaner_may_remove_the_private_directory(self):
        with (
            tempfile.TemporaryDirectory() as top,
            unittest.mock.patch.dict(os.environ, TMPDIR=top),
            provegraph.local() as prover,
        ):
            for _ in range(2):
                self.assertEqual(prover.prove(ZKEY.read_bytes(), WITNESS).public_signals, EXPECTED)
                (private,) = Path(top).iterdir()
                shutil.rmtree(private)


class Tools(unittest.TestCase):
    def test_go_from_a_ceremony_to_call_data(self):
        r1cs, witness = CIRCUIT / "circuit.r1cs", bytearray(provegraph.calculate_witness(INPUT, WASM.read_bytes()))
        self.assertEqual(witness, WITNESS.read_bytes())
        self.assertTrue(provegraph.check_witness(r1cs, witness))
        witness[-32] ^= 1
        self.assertFalse(provegraph.check_witness(r1cs, witness))
        self.assertRaises(provegraph.InputError, provegraph.calculate_witness, {}, WASM)

        for step in "new bn128 2 0.ptau", "contribute 0.ptau 1.ptau", "prepare phase2 1.ptau 2.ptau":
            subprocess.run(["provegraph", "powersoftau", *step.split()], check=True)
        hashes = {
            provegraph.new_zkey(r1cs, "2.ptau", "0.zkey"),
            provegraph.contribute(Path("0.zkey").read_bytes(), "1.zkey", "--first: one"),
            provegraph.beacon("1.zkey", "2.zkey", "last", "c0ffee", 10),
        }
        self.assertEqual([len(h) for h in hashes], [64] * 3)
        self.assertTrue(provegraph.verify_zkey(r1cs, "2.ptau", "2.zkey"))
        self.assertFalse(provegraph.verify_zkey(r1cs, "2.ptau", ZKEY))
        self.assertIn("function verifyProof", provegraph.export_solidity_verifier("2.zkey"))
        with provegraph.local() as prover:
            proof, signals = prover.prove("2.zkey", WITNESS)
            self.assertTrue(prover.verify(provegraph.export_verification_key("2.zkey"), signals, proof))
        last = json.loads(f"[{provegraph.export_solidity_call_data(proof, signals)}]")[-1]
        self.assertEqual([str(int(word, 16)) for word in last], EXPECTED)


class Coroutines(unittest.IsolatedAsyncioTestCase):
    async def test_prove_at_once(self):
        async with provegraph.AsyncProver(provegraph.local()) as prover:
            for proof, signals in await asyncio.gather(
                prover.full_prove(INPUT, WASM, ZKEY), prover.prove(ZKEY, WITNESS)
            ):
                self.assertTrue(await prover.verify(KEY, signals, proof))

    async def test_cancelling_one_cancels_its_job(self):
        async with provegraph.AsyncProver(provegraph.connect(SERVICE, token=TOKEN)) as prover:
            call = asyncio.create_task(prover.full_prove(INPUT, "", "endless"))
            while not (jobs := api("ListJobs", key="endless").get("jobs")):
                await asyncio.sleep(0.02)
            call.cancel()
            while api("ListJobs", key="endless").get("jobs"):
                await asyncio.sleep(0.02)
        self.assertEqual(api("GetJob", id=jobs[0]["id"])["job"]["state"], "STATE_CANCELLED")
