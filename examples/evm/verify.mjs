// Compiles a Solidity verifier, and calls it in an EVM for each line of `provegraph calldata` on standard input.
//
//   npm install solc @ethereumjs/evm
//   provegraph calldata public.json proof.json | node verify.mjs verifier.sol
//
// It prints each answer with its gas, and exits with 1 unless all are true.
import { readFileSync } from "node:fs";
import { createEVM } from "@ethereumjs/evm";
import solc from "solc";

/** @type {{errors?: {formattedMessage: string}[], contracts: Record<string, Record<string, {evm: {deployedBytecode: {object: string}, methodIdentifiers: Record<string, string>}}>>}} */
const compiled = JSON.parse(solc.compile(JSON.stringify({
  language: "Solidity",
  sources: { verifier: { content: readFileSync(process.argv[2], "utf8") } },
  settings: {
    optimizer: { enabled: true },
    evmVersion: "cancun",
    outputSelection: { "*": { "*": ["evm.deployedBytecode.object", "evm.methodIdentifiers"] } },
  },
})));
for (const { formattedMessage } of compiled.errors ?? []) console.error(formattedMessage);
const { deployedBytecode, methodIdentifiers } = compiled.contracts.verifier.Groth16Verifier.evm;
const [[signature, selector]] = Object.entries(methodIdentifiers);
console.log(signature);

/** @param {string | number} value */
const word = (value) => BigInt(value).toString(16).padStart(64, "0");

for (const line of readFileSync(0, "utf8").trim().split("\n")) {
  /** @type {string[]} */
  const values = JSON.parse(`[${line}]`).flat(2);
  // A verifier without signals takes an empty list, which is an offset and a length.
  const words = signature.endsWith("[])") ? [...values, 9 * 32, 0] : values;
  const evm = await createEVM();
  const result = await evm.runCode({
    code: Buffer.from(deployedBytecode.object, "hex"),
    data: Buffer.from(selector + words.map(word).join(""), "hex"),
    gasLimit: 10_000_000n,
  });
  if (result.exceptionError) throw new Error(`the call failed: ${result.exceptionError.error}`);
  const valid = result.returnValue.at(-1) === 1;
  console.log(`${valid}, ${result.executionGasUsed} gas`);
  if (!valid) process.exitCode = 1;
}
