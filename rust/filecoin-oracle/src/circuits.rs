//! Builds the crates' circuit for a request.

use anyhow::{ensure, Result};
use bellperson::{Circuit, ConstraintSystem};
use blstrs::Scalar;
use filecoin_proofs::parameters::{public_params, window_post_public_params, winning_post_public_params};
use filecoin_proofs::{
    as_safe_commitment, single_partition_vanilla_proofs, with_shape, DefaultPieceHasher, DefaultTreeHasher,
    FallbackPoStSectorProof, VanillaSealProof,
};
use filecoin_proofs_api::{RegisteredPoStProof, RegisteredUpdateProof};
use rand::{rngs::StdRng, SeedableRng};
use serde_json::json;
use storage_proofs_core::compound_proof::{CircuitComponent, CompoundProof};
use storage_proofs_core::merkle::MerkleTreeTrait;
use storage_proofs_core::parameter_cache::{get_verifying_key_data, CacheableParameters, ParameterSetMetadata};
use storage_proofs_core::proof::ProofScheme;
use storage_proofs_porep::stacked::{self, StackedCompound, StackedDrg};
use storage_proofs_post::fallback::{self, FallbackPoStCompound};
use storage_proofs_update::{self as update, EmptySectorUpdate, EmptySectorUpdateCompound};

use crate::digest::{self, Digest};
use crate::request::{node, Kind, Request};

#[derive(Clone, Copy)]
pub enum Task {
    /// Print the digest of one partition.
    Digest(usize),
    /// Print the digest of only the public inputs, which need no valid vanilla proof.
    Public(usize),
    /// Write the circuit's keys.
    Setup,
}

impl Task {
    fn partition(self) -> usize {
        match self {
            Task::Digest(partition) | Task::Public(partition) => partition,
            Task::Setup => 0,
        }
    }

    fn run<'a, Compound, Scheme, C>(
        self,
        params: &Scheme::PublicParams,
        inputs: &Scheme::PublicInputs,
        proof: &Scheme::Proof,
    ) -> Result<()>
    where
        Compound: CompoundProof<'a, Scheme, C> + CacheableParameters<C, Scheme::PublicParams>,
        Scheme: ProofScheme<'a>,
        Scheme::Proof: Send + Sync,
        Scheme::PublicParams: ParameterSetMetadata + Send + Sync,
        Scheme::PublicInputs: Clone + Sync,
        C: Circuit<Scalar> + CircuitComponent + Send,
    {
        let partition = Some(self.partition());
        let public = Compound::generate_public_inputs(inputs, params, partition)?;
        let mut output = match self {
            Task::Setup => {
                let mut random = StdRng::seed_from_u64(1);
                Compound::groth_params(Some(&mut random), params)?;
                Compound::verifying_key(Some(&mut random), params)?;
                return Ok(());
            }
            Task::Public(_) => json!({ "public": digest::of_public(&public) }),
            Task::Digest(_) => {
                let mut digest = Digest::new();
                Compound::circuit(inputs, Default::default(), proof, params, partition)?.synthesize(&mut digest)?;
                digest.finish(&public)
            }
        };
        let key = Compound::cache_identifier(params);
        output["official_vk"] = get_verifying_key_data(&key).map(|data| data.digest.clone()).into();
        output["key"] = key.into();
        println!("{output}");
        Ok(())
    }
}

pub fn run(request: &Request, task: Task) -> Result<()> {
    match request.proof_kind {
        Kind::PoRep => with_shape!(request.first_phase()?.registered_proof.sector_size().0, porep, request, task),
        Kind::Snap => with_shape!(request.registered::<RegisteredUpdateProof>()?.sector_size().0, snap, request, task),
        _ => with_shape!(request.registered::<RegisteredPoStProof>()?.sector_size().0, post, request, task),
    }
}

fn porep<Tree: MerkleTreeTrait<Hasher = DefaultTreeHasher> + 'static>(request: &Request, task: Task) -> Result<()> {
    let first = request.first_phase()?;
    let params = public_params::<Tree>(&first.registered_proof.as_v1_config())?;
    let tau = stacked::Tau {
        comm_d: as_safe_commitment(&first.comm_d, "comm_d")?,
        comm_r: as_safe_commitment(&first.comm_r, "comm_r")?,
    };
    let inputs =
        stacked::PublicInputs { replica_id: first.replica_id, seed: Some(first.seed), tau: Some(tau), k: None };
    let proofs: Vec<Vec<VanillaSealProof<Tree>>> = first.vanilla_proofs.try_into()?;
    ensure!(
        matches!(task, Task::Public(_)) || StackedDrg::verify_all_partitions(&params, &inputs, &proofs)?,
        "the vanilla proof is wrong"
    );
    task.run::<StackedCompound<Tree, DefaultPieceHasher>, _, _>(&params, &inputs, &proofs[task.partition()])
}

fn snap<Tree: MerkleTreeTrait<Hasher = DefaultTreeHasher> + 'static>(request: &Request, task: Task) -> Result<()> {
    let params =
        update::PublicParams::from_sector_size(request.registered::<RegisteredUpdateProof>()?.sector_size().into());
    let inputs = update::PublicInputs {
        k: task.partition(),
        comm_r_old: as_safe_commitment(&node(&request.comm_r_old)?, "comm_r_old")?,
        comm_d_new: as_safe_commitment(&node(&request.comm_d_new)?, "comm_d_new")?,
        comm_r_new: as_safe_commitment(&node(&request.comm_r_new)?, "comm_r_new")?,
        h: update::constants::h_default(params.sector_nodes),
    };
    let proofs: Vec<update::PartitionProof<Tree>> = request.pieces()?;
    ensure!(EmptySectorUpdate::verify_all_partitions(&params, &inputs, &proofs)?, "the vanilla proof is wrong");
    task.run::<EmptySectorUpdateCompound<Tree>, _, _>(&params, &inputs, &proofs[task.partition()])
}

fn post<Tree: MerkleTreeTrait + 'static>(request: &Request, task: Task) -> Result<()> {
    let config = request.registered::<RegisteredPoStProof>()?.as_v1_config();
    let pieces: Vec<FallbackPoStSectorProof<Tree>> = request.pieces()?;
    let mut sectors: Vec<_> =
        pieces.iter().map(|p| fallback::PublicSector { id: p.sector_id, comm_r: p.comm_r }).collect();
    let params = if request.proof_kind == Kind::Winning {
        sectors = vec![sectors[0].clone(); config.challenge_count];
        winning_post_public_params::<Tree>(&config)?
    } else {
        window_post_public_params::<Tree>(&config)?
    };
    let inputs = fallback::PublicInputs {
        randomness: as_safe_commitment(&node(&request.randomness)?, "randomness")?,
        prover_id: as_safe_commitment(&request.prover()?, "prover")?,
        sectors,
        k: Some(0),
    };
    let proof = single_partition_vanilla_proofs(&config, &params, &inputs, &pieces)?; // which verifies it
    task.run::<FallbackPoStCompound<Tree>, _, _>(&params, &inputs, &proof)
}
