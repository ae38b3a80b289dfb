// Package circom reads and writes the files of circom and snarkjs, and makes
// development keys for their circuits. Package groth16/circom is its public part, and
// states the errors and limits of the readers.
//
//	.zkey                  [OpenKey]           [WriteKey]
//	.wtns                  [OpenWitness]       [WriteWitness]
//	.r1cs                  [ReadR1CS]
//	verification_key.json  [ReadVerifyingKey]  [WriteVerifyingKey]
//	public.json            [ReadPublic]        [WritePublic]
//	proof.json             [ReadProof]         [WriteProof]
package circom
