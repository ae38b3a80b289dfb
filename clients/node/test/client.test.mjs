// clients_test.go runs this beside the installed package. It sets CIRCUITS, and SERVICE and TOKEN for a service.
import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { copyFileSync, mkdtempSync, readdirSync, readFileSync, rmSync, symlinkSync, utimesSync } from "node:fs";
import { createServer, request } from "node:http";
import { createRequire } from "node:module";
import process from "node:process";
import { describe, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";

import { connect, groth16, InputError, local, MachineError, WitnessError, wtns, zKey } from "provegraph";

const { CIRCUITS, SERVICE, TOKEN: token, MODULES, RELEASES, LARGE, FAULTY } = process.env;
const [wasm, zkey, witness] = ["circuit.wasm", "circuit.zkey", "witness.wtns"].map((name) => `${CIRCUITS}/multiplier-bn254/${name}`);
const json = (path) => JSON.parse(readFileSync(path, "utf8"));
const key = json(`${CIRCUITS}/multiplier-bn254/verification_key.json`);
const input = json(`${CIRCUITS}/multiplier-bn254/input.json`);
const expected = json(`${CIRCUITS}/multiplier-bn254/public.json`);
const tool = createRequire(`${MODULES}/`);

async function api(method, body) {
  const headers = { "content-type": "application/json", authorization: `Bearer ${token}` };
  return (await globalThis.fetch(`${SERVICE}/provegraph.v1.ProverService/${method}`, { method: "POST", headers, body: JSON.stringify(body) })).json();
}

async function until(condition) {
  while (!(await condition())) await sleep(20);
}

for (const [name, prover] of Object.entries({ "a private process": groth16, "a service": connect(SERVICE, { token }) })) {
  describe(name, () => {
    test("proves inputs and witnesses, several at once", async () => {
      const { fullProve, prove, verify } = prover;
      const results = await Promise.all([
        fullProve({ ...input, a: BigInt(input.a) }, wasm, zkey), prove(zkey, witness), prove(zkey, { type: "mem", data: readFileSync(witness) }),
      ]);
      for (const { proof, publicSignals } of results) {
        assert.deepEqual(publicSignals, expected);
        assert.equal(await verify(key, publicSignals, proof), true);
        assert.equal(await verify(key, publicSignals.slice(1), proof), false);
        assert.equal(await verify(key, publicSignals.map((signal) => BigInt(signal) + 1n), proof), false);
      }
    });

    test("says what was at fault", async () => {
      const wrong = Buffer.from(readFileSync(witness));
      wrong[wrong.length - 32] ^= 1;
      await assert.rejects(prover.prove(zkey, wrong), WitnessError);
      await assert.rejects(prover.fullProve({ ...input, z: 1 }, wasm, zkey), { name: "InputError", fault: "input", message: /"z"/ });
      await assert.rejects(prover.fullProve({ ...input, a: 2 ** 60 }, wasm, zkey), /rounded/);
      await assert.rejects(prover.prove("missing.zkey", witness), InputError);
      await assert.rejects(prover.prove(zkey, "missing.wtns"), InputError);
      await assert.rejects(prover.prove(zkey, new Uint8Array(3 << 20)), InputError);
      await assert.rejects(prover.verify({}, expected, {}), InputError);
    });

    test("is cancelled, and works again after that and after closing", async () => {
      const controller = new AbortController();
      const call = prover.fullProve(input, wasm, zkey, { signal: controller.signal });
      controller.abort();
      await assert.rejects(call, { name: "AbortError" });
      await prover.close();
      assert.deepEqual((await prover.prove(zkey, witness)).publicSignals, expected);
    });
  });
}

test("a key may be in memory, or be replaced on disk", async () => {
  assert.deepEqual((await groth16.fullProve(input, readFileSync(wasm), new Uint8Array(readFileSync(zkey)))).publicSignals, expected);
  for (const circuit of ["multiplier-bn254", "nested-bn254"]) {
    copyFileSync(`${CIRCUITS}/${circuit}/circuit.zkey`, "replaced.zkey");
    const { publicSignals } = await groth16.prove("replaced.zkey", `${CIRCUITS}/${circuit}/witness.wtns`);
    assert.deepEqual(publicSignals, json(`${CIRCUITS}/${circuit}/public.json`));
  }
});

test("only values whose meaning is certain are taken", async () => {
  for (const a of [3, 3n, "3", "0x3", [3], Uint8Array.of(3), BigInt64Array.of(3n)]) {
    assert.deepEqual((await groth16.fullProve({ a, b: 5 }, wasm, zkey)).publicSignals, ["15"]);
  }
  const { proof, publicSignals } = await groth16.fullProve(new (class { a = -0; b = true; })(), wasm, zkey);
  assert.deepEqual(publicSignals, ["0"]);
  class BN { toJSON = () => "64"; }
  const cycle = [];
  cycle.push(cycle);
  for (const value of [
    new BN(), { toJSON: () => 0 }, new Date(0), Buffer.from("0"), Float32Array.of(0), new DataView(new ArrayBuffer(1)), new ArrayBuffer(1), new Map(), new Set(),
    Object(0), Object(0n), Object("0"), undefined, NaN, Infinity, 0.5, 2 ** 53, new Array(1), () => 0, Symbol(), Promise.resolve(0), cycle,
  ]) {
    const refusal = (name) => ({ name: "InputError", message: new RegExp(`^${name} has a|contains itself`) });
    await assert.rejects(groth16.fullProve({ a: value, b: 5 }, wasm, zkey), refusal("input.a"));
    await assert.rejects(groth16.verify(key, [value], proof), refusal("publicSignals"));
    await assert.rejects(groth16.verify(key, publicSignals, { ...proof, pi_a: [value] }), refusal("proof.pi_a"));
    await assert.rejects(groth16.verify({ ...key, IC: [value] }, publicSignals, proof), refusal("verificationKey.IC"));
  }
});

test("a private process that dies or writes garbage fails its calls, and another starts", async () => {
  for (const commands of [
    `printf '{"id":1,"proofJ'; kill -9 $$`, "echo garbage; exec sleep 600", "echo null; exec sleep 600", "exec sleep 600 >&-",
    `echo '{"id":1,"fault":"other"}'; exit 2`, `echo '{"id":1}'`,
  ]) {
    const prover = local({ command: FAULTY, args: [`${mkdtempSync("faulty")}/once`, commands] });
    await Promise.all([1, 2].map(() => assert.rejects(prover.prove(zkey, witness), MachineError)));
    assert.deepEqual((await prover.prove(zkey, witness)).publicSignals, expected);
    await prover.close();
  }
  await assert.rejects(local({ args: ["--no-such-flag"] }).prove(zkey, witness), InputError);
});

test("a path means what it does to the system", async () => {
  symlinkSync(`${RELEASES}/second`, "link");
  assert.deepEqual((await groth16.fullProve({ a: 3, b: 5 }, "link/../first/circuit.wasm", "link/../first/circuit.zkey")).publicSignals, ["16"]);
});

test("the caller's files must be the service's", async () => {
  const prover = connect(SERVICE, { token });
  const prove = async (calculator) => (await prover.fullProve({ a: 3, b: 5 }, calculator, "release.zkey")).publicSignals;
  const install = async (release) => {
    copyFileSync(`${RELEASES}/${release}/circuit.zkey`, "release.zkey");
    utimesSync("release.zkey", 1, 1);
    await sleep(50); // after which a digest is kept
  };
  assert.deepEqual(await prove("only-a-name.wasm"), ["16"]);
  await install("first");
  assert.deepEqual(await prove(readFileSync(`${RELEASES}/first/circuit.wasm`)), ["16"]);
  for (const other of [`${RELEASES}/second/circuit.wasm`, readFileSync(`${RELEASES}/second/circuit.wasm`), new Uint8Array()]) {
    await assert.rejects(prove(other), { name: "InputError", message: /the calculators differ/ });
  }
  await install("second");
  await assert.rejects(prove(""), { name: "InputError", message: /the keys differ/ });

  const bytesRead = () => Number(/rchar: (\d+)/.exec(readFileSync("/proc/self/io", "utf8"))[1]);
  await prover.prove(LARGE, witness);
  const before = bytesRead();
  assert.deepEqual((await prover.prove(LARGE, witness)).publicSignals, expected);
  assert.ok(bytesRead() - before < 1 << 20);
});

test("a missing program or service is the machine's fault", async () => {
  await assert.rejects(local({ command: "./missing" }).prove(zkey, witness), MachineError);
  await assert.rejects(connect("unix:missing", { retryFor: 100 }).prove(zkey, witness), MachineError);
  for (const host of ["prover.example", "127.0.0.1.example", "localhost@prover.example"]) {
    assert.throws(() => connect(`http://${host}`, { token }), { name: "InputError", message: /needs an https URL/ }); // which connects to nothing
  }
  await assert.rejects(connect(SERVICE).prove(zkey, witness), { name: "InputError", message: /token/ });
});

test("the private process ends with its parent, and leaves no file", async () => {
  const TMPDIR = mkdtempSync("tmp");
  const script = `require("provegraph").groth16.prove(require("fs").readFileSync("${zkey}"), "${witness}").then(() => console.log("proved"));`;
  const env = { ...process.env, TMPDIR };
  assert.equal(execFileSync(process.execPath, ["-e", script], { env, encoding: "utf8" }), "proved\n");
  const parent = spawn(process.execPath, ["-e", script + "setInterval(() => {}, 1000)"], { env });
  await once(parent.stdout, "data");
  assert.equal(readdirSync(TMPDIR).length, 1);
  parent.kill("SIGKILL");
  await once(parent, "close"); // the child shares its standard error
  assert.deepEqual(readdirSync(TMPDIR), []);
});

test("a lost answer is retried, and makes no second job", async () => {
  const seen = new Set();
  const proxy = createServer((from, to) => {
    const first = !seen.has(from.url);
    seen.add(from.url);
    from.pipe(request(SERVICE + from.url, { method: "POST", headers: from.headers }, (answer) => {
      if (first) answer.resume().on("end", () => to.destroy());
      else answer.pipe(to.writeHead(answer.statusCode, answer.headers));
    }));
  }).listen(0, "127.0.0.1");
  await once(proxy, "listening");
  const before = (await api("Status", {})).results;
  const prover = connect(`http://127.0.0.1:${proxy.address().port}`, { token });
  assert.deepEqual((await prover.prove(zkey, witness)).publicSignals, expected);
  await until(async () => !(await api("Status", {})).unfinished);
  assert.equal((await api("Status", {})).results, before + 1);
  await prover.close();
  proxy.close();
});

test("an abort cancels the service's job", async () => {
  const controller = new AbortController();
  const call = connect(SERVICE, { token }).fullProve(input, "", "endless", { signal: controller.signal });
  let id;
  await until(async () => (id = (await api("ListJobs", { key: "endless" })).jobs?.[0].id));
  controller.abort();
  await assert.rejects(call, { name: "AbortError" });
  assert.equal((await api("GetJob", { id })).job.state, "STATE_CANCELLED");
});

test("an aborted call does not block a retry under its idempotency key", async () => {
  const prover = connect(SERVICE, { token });
  const attempt = () => {
    const controller = new AbortController();
    const call = prover.fullProve(input, "", "endless", { signal: controller.signal, idempotencyKey: "again" });
    return { controller, aborted: assert.rejects(call, { name: "AbortError" }) };
  };
  const unfinished = async () => (await api("ListJobs", { key: "endless" })).jobs?.[0].id;
  const first = attempt();
  let id;
  await until(async () => (id = await unfinished()));
  first.controller.abort();
  const second = attempt(); // before the first has cancelled its job
  await until(async () => ![undefined, id].includes(await unfinished()));
  second.controller.abort();
  await Promise.all([first.aborted, second.aborted]);
  assert.equal(await unfinished(), undefined);
});

test("Semaphore's own verifier accepts a proof", async () => {
  const { verifyProof, packGroth16Proof } = tool("@semaphore-protocol/proof");
  const hash = (value) => BigInt(tool("ethers").keccak256(tool("ethers").toBeHex(value, 32))) >> 8n;
  const files = `${MODULES}/@zk-kit/semaphore-artifacts/semaphore-20`;
  const member = { secret: 12345n, merkleProofLength: 20, merkleProofIndex: 77777, merkleProofSiblings: new Uint8Array(20).fill(7) };
  const { proof, publicSignals } = await groth16.fullProve({ ...member, scope: hash(1), message: hash(2) }, `${files}.wasm`, `${files}.zkey`);
  const [merkleTreeRoot, nullifier] = publicSignals;
  const claim = { merkleTreeDepth: 20, merkleTreeRoot, nullifier, scope: "1", message: "2", points: packGroth16Proof(proof) };
  assert.equal(await verifyProof(claim), true);
  assert.equal(await verifyProof({ ...claim, message: "3" }), false);
  await globalThis.curve_bn128.terminate(); // snarkjs's threads
});

test("takes a key too large for one string, in bigMem's pages, and again after a cleaner", async () => {
  const padding = 400 << 20, header = Buffer.alloc(12), start = Buffer.from(readFileSync(zkey));
  start[8]++; // one more section, which readers skip
  header.writeUInt32LE(99);
  header.writeUInt32LE(padding, 4);
  const [before, dir] = [process.env.TMPDIR, mkdtempSync(`${process.cwd()}/tmp`)];
  process.env.TMPDIR = dir;
  const prover = local();
  try {
    for (const pages of [[start, header, new Uint8Array(padding)], [readFileSync(zkey)], [readFileSync(zkey)]]) {
      assert.deepEqual((await prover.prove({ type: "bigMem", data: pages }, witness)).publicSignals, expected);
      assert.equal(readdirSync(dir).length, 1);
      rmSync(`${dir}/${readdirSync(dir)[0]}`, { recursive: true });
    }
  } finally {
    if (before === undefined) delete process.env.TMPDIR;
    else process.env.TMPDIR = before;
    await prover.close();
  }
});

test("has snarkjs's other calls, with its results", async () => {
  const snarkjs = tool("snarkjs"), r1cs = `${CIRCUITS}/multiplier-bn254/circuit.r1cs`;
  try {
    const calculated = { type: "mem" };
    await wtns.calculate(input, readFileSync(wasm), calculated);
    assert.deepEqual(calculated.data, readFileSync(witness));
    await wtns.calculate(input, wasm, "calculated.wtns"); // which a command writes
    assert.deepEqual(readFileSync("calculated.wtns"), calculated.data);
    await assert.rejects(wtns.calculate({}, wasm, { type: "mem" }), InputError);
    const tooWide = wtns.calculate({ seed: 1, word: 1n << 200n }, `${process.env.CIRCUITS}/chain-bn254/circuit.wasm`, { type: "mem" });
    await assert.rejects(tooWide, { name: "WitnessError", message: /Chain/ });
    assert.equal(await wtns.check(r1cs, calculated), true);
    calculated.data[calculated.data.length - 32] ^= 1;
    assert.equal(await wtns.check(r1cs, calculated), false);
    await assert.rejects(wtns.calculate({}, wasm, "none.wtns"), InputError);

    for (const step of ["new bn128 2 0.ptau", "contribute 0.ptau 1.ptau", "prepare phase2 1.ptau 2.ptau"]) execFileSync("provegraph", ["powersoftau", ...step.split(" ")]);
    const [fresh, theirs, second] = [{ type: "mem" }, { type: "mem" }, { type: "bigMem" }];
    assert.deepEqual(await zKey.newZKey(r1cs, "2.ptau", fresh), new Uint8Array(await snarkjs.zKey.newZKey(r1cs, "2.ptau", theirs)));
    assert.equal((await zKey.contribute(fresh, second, "--first: one", "words")).length, 64);
    assert.deepEqual(await zKey.beacon(second, "final.zkey", "last", "c0ffee", 10), new Uint8Array(await snarkjs.zKey.beacon(second, { type: "mem" }, "last", "c0ffee", 10)));
    assert.equal(await zKey.verifyFromR1cs(r1cs, "2.ptau", "final.zkey"), true);
    assert.equal(await zKey.verifyFromR1cs(r1cs, "2.ptau", zkey), false);
    assert.deepEqual(await zKey.exportVerificationKey("final.zkey"), await snarkjs.zKey.exportVerificationKey("final.zkey"));
    assert.match(await zKey.exportSolidityVerifier("final.zkey"), /function verifyProof/);

    const { proof, publicSignals } = await groth16.prove("final.zkey", witness);
    assert.equal(await groth16.exportSolidityCallData(proof, publicSignals), await snarkjs.groth16.exportSolidityCallData(proof, publicSignals));
  } finally {
    await (await snarkjs.curves.getCurveFromName("bn128")).terminate();
  }
});
