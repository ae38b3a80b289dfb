//! bellperson makes a key and synthesizes, provegraph proves, and bellperson verifies.

use anyhow::{ensure, Result};
use bellperson::gadgets::boolean::{AllocatedBit, Boolean};
use bellperson::gadgets::{multipack, sha256::sha256};
use bellperson::groth16::{self, SuprasealParameters};
use bellperson::{Circuit, ConstraintSystem, SynthesisError};
use blstrs::{Bls12, Scalar};
use rand::rngs::OsRng;
use sha2::{Digest, Sha256};

/// Knowledge of a message whose SHA-256 is public.
#[derive(Clone, Copy)]
struct Preimage([u8; 32]);

impl Preimage {
    fn public(self) -> Vec<Scalar> {
        multipack::compute_multipacking(&multipack::bytes_to_bits(&Sha256::digest(self.0)))
    }
}

impl Circuit<Scalar> for Preimage {
    fn synthesize<CS: ConstraintSystem<Scalar>>(self, cs: &mut CS) -> Result<(), SynthesisError> {
        let mut message = Vec::new();
        for (i, bit) in multipack::bytes_to_bits(&self.0).into_iter().enumerate() {
            message.push(Boolean::from(AllocatedBit::alloc(cs.namespace(|| i.to_string()), Some(bit))?));
        }
        let digest = sha256(cs.namespace(|| "hash"), &message)?;
        multipack::pack_into_inputs(cs.namespace(|| "publish"), &digest)
    }
}

fn main() -> Result<()> {
    let circuits = [1, 2, 3].map(|byte| Preimage([byte; 32]));
    let key = groth16::generate_random_parameters::<Bls12, _, _>(circuits[0], &mut OsRng)?;
    let file = tempfile::NamedTempFile::new()?;
    key.write(std::io::BufWriter::new(file.as_file()))?;

    let params = SuprasealParameters::<Bls12>::new(file.path().to_owned())?;
    let proofs = groth16::create_random_proof_batch(circuits.to_vec(), &params, &mut OsRng)?;
    let verifying = groth16::prepare_verifying_key(&key.vk);
    for (i, proof) in proofs.iter().enumerate() {
        for (j, circuit) in circuits.iter().enumerate() {
            let valid = groth16::verify_proof(&verifying, proof, &circuit.public())?;
            ensure!(valid == (i == j), "proof {i} against statement {j} gives {valid}");
        }
    }
    println!("{} proofs verified", proofs.len());
    Ok(())
}
