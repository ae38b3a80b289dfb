// Makes one call, five times unless told: node calls.cjs provegraph|service|snarkjs CALL [TIMES]
const assert = require("node:assert");
const { readFileSync } = require("node:fs");

const [from, name, times = 5] = process.argv.slice(2);
const library = require(from === "snarkjs" ? from : "./provegraph");
const { wtns, zKey } = library, groth16 = from === "service" ? library.connect("unix:socket") : library.groth16;
const [input, key, signals, proof] = ["input", "vk", "public", "proof"].map((file) => JSON.parse(readFileSync(`${file}.json`)));

const calls = {
  fullProve: async () => assert.deepEqual((await groth16.fullProve(input, "c.wasm", "c.zkey")).publicSignals, signals),
  prove: async () => assert.deepEqual((await groth16.prove("c.zkey", readFileSync("c.wtns"))).publicSignals, signals),
  verify: async () => assert.ok(await groth16.verify(key, signals, proof)),
  async calculate() {
    const witness = { type: "mem" };
    await wtns.calculate(input, "c.wasm", witness);
    assert.ok(readFileSync("c.wtns").equals(witness.data));
  },
  check: async () => assert.ok(await wtns.check("c.r1cs", "c.wtns", { info() {} })),
  calldata: async () => assert.equal(await groth16.exportSolidityCallData(proof, signals), readFileSync("calldata", "utf8").trim()),
  exportKey: async () => assert.deepEqual((await zKey.exportVerificationKey("c.zkey")).IC, key.IC),
  solidity: async () => assert.equal(await zKey.exportSolidityVerifier("c.zkey"), readFileSync("c.sol", "utf8")),
  async ceremony() {
    const [first, second, last] = [0, 1, 2].map((step) => `${from}${step}.zkey`);
    await zKey.newZKey("less.r1cs", "3.ptau", first);
    await zKey.contribute(first, second, "a name", "text");
    await zKey.beacon(second, last, "a beacon", "c0ffee", 10);
    assert.ok(await zKey.verifyFromR1cs("less.r1cs", "3.ptau", last));
  },
};

(async () => {
  for (let i = 0; i < times; i++) await calls[name]();
  await groth16.close?.();
  process.exit(); // snarkjs keeps its threads
})();
