// Compiles gnark's PLONK verifier, and prints what it answers in an EVM to each line of standard input: a proof in hex and its one public value.
import { readFileSync } from "node:fs";
import { createEVM } from "@ethereumjs/evm";
import solc from "solc";

const { deployedBytecode, methodIdentifiers } = JSON.parse(solc.compile(JSON.stringify({
  language: "Solidity",
  sources: { verifier: { content: readFileSync(process.argv[2], "utf8") } },
  settings: { optimizer: { enabled: true }, evmVersion: "cancun", outputSelection: { "*": { "*": ["evm.deployedBytecode.object", "evm.methodIdentifiers"] } } },
}))).contracts.verifier.PlonkVerifier.evm;
const word = (value) => BigInt(value).toString(16).padStart(64, "0");

for (const line of readFileSync(0, "utf8").trim().split("\n")) {
  const [proof, value] = line.split(" ");
  const size = proof.length / 2;
  const data = methodIdentifiers["Verify(bytes,uint256[])"] + [64, 96 + size, size].map(word).join("") + proof + word(1) + word(value);
  const result = await (await createEVM()).runCode({ code: Buffer.from(deployedBytecode.object, "hex"), data: Buffer.from(data, "hex"), gasLimit: 10_000_000n });
  const valid = !result.exceptionError && result.returnValue.at(-1) === 1;
  console.log(valid);
  if (!valid) process.exitCode = 1;
}
