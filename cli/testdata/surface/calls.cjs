// Makes one call five times: node calls.cjs provegraph|service|snarkjs CALL
const assert = require("node:assert");
const { readFileSync } = require("node:fs");

const [from, name] = process.argv.slice(2);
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
};

(async () => {
  for (let i = 0; i < 5; i++) await calls[name]();
  await groth16.close?.();
  process.exit(); // snarkjs keeps its threads
})();
