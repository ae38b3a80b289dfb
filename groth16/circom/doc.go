// Package circom reads and writes the files of circom and snarkjs, and makes
// development keys for their circuits.
//
//	.zkey                  [OpenKey]           [WriteKey]
//	.wtns                  [OpenWitness]       [WriteWitness]
//	.r1cs                  [ReadR1CS]
//	verification_key.json  [ReadVerifyingKey]  [WriteVerifyingKey]
//	public.json            [ReadPublic]        [WritePublic]
//	proof.json             [ReadProof]         [WriteProof]
//
// Every reader takes a pipe as well as a file. For a file that it cannot use
// it returns a [*groth16.InputError], which names the file and the cause and
// never quotes a value. A well-formed proof or public signal that is out of
// range gives [groth16.ErrInvalidProof] instead.
//
// No reader allocates more than a small multiple of the file's size. A binary
// file may have up to 4,096 sections, and a JSON file up to 64 MiB.
package circom
