//! Seals a small sector, and writes the requests that a storage provider would send for it.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use anyhow::Result;
use filecoin_proofs_api::{
    post, seal, update, Commitment, PaddedBytesAmount, PieceInfo, PrivateReplicaInfo, RegisteredPoStProof,
    RegisteredSealProof, SectorId, UnpaddedBytesAmount,
};
use rand::{rngs::StdRng, RngCore, SeedableRng};

use crate::request::{encode, prover, registered, Envelope, Kind, Request};

const MINER: u64 = 4321;
const NUMBER: u64 = 77;

struct Sector {
    proof: RegisteredSealProof,
    /// The size's place among the five, which is added to each version's first number.
    size: u64,
    replica: PathBuf,
    cache: PathBuf,
    comm_r: Commitment,
}

pub fn write_requests(number: u64, out: &Path) -> Result<()> {
    let work = tempfile::tempdir()?;
    let (sector, porep) = seal_sector(number, work.path())?;
    porep.write(&out.join("porep.json"))?;
    post_request(&sector, Kind::Winning, 0)?.write(&out.join("winning.json"))?;
    post_request(&sector, Kind::Window, 5)?.write(&out.join("window-v1.json"))?;
    post_request(&sector, Kind::Window, 10)?.write(&out.join("window.json"))?;
    update_request(&sector, work.path())?.write(&out.join("snap.json"))
}

fn request(proof_kind: Kind, registered: u64) -> Request {
    Request {
        proof_kind,
        registered_proof: registered.to_string(),
        miner_id: MINER.to_string(),
        sector_number: NUMBER.to_string(),
        ..Default::default()
    }
}

/// Writes a whole sector of random data.
fn stage(proof: RegisteredSealProof, seed: u64, path: &Path) -> Result<Vec<PieceInfo>> {
    let size = UnpaddedBytesAmount::from(PaddedBytesAmount::from(proof.sector_size()));
    let mut data = vec![0; size.into()];
    StdRng::seed_from_u64(seed).fill_bytes(&mut data);
    Ok(vec![seal::add_piece(proof, &data[..], File::create(path)?, size, &[])?.0])
}

fn seal_sector(number: u64, work: &Path) -> Result<(Sector, Request)> {
    let proof: RegisteredSealProof = registered(number)?;
    let (staged, replica, cache) = (work.join("staged"), work.join("replica"), work.join("cache"));
    fs::create_dir(&cache)?;
    File::create(&replica)?;
    let (pieces, id, ticket, seed) = (stage(proof, 1, &staged)?, SectorId::from(NUMBER), [7; 32], [9; 32]);
    let labels = seal::seal_pre_commit_phase1(proof, &cache, &staged, &replica, prover(MINER), id, ticket, &pieces)?;
    let sealed = seal::seal_pre_commit_phase2(labels, &cache, &replica)?;
    if proof.as_v1_config().feature_enabled(filecoin_proofs_api::ApiFeature::SyntheticPoRep) {
        seal::generate_synth_proofs(&cache, &replica, prover(MINER), id, ticket, sealed.clone(), &pieces)?;
    }
    let comm_r = sealed.comm_r;
    let first = seal::seal_commit_phase1(&cache, &replica, prover(MINER), id, ticket, seed, sealed, &pieces)?;
    let envelope = Envelope {
        sector_num: NUMBER,
        phase1_out: encode(serde_json::to_vec(&first)?),
        sector_size: proof.sector_size().into(),
    };
    let porep = Request { vanilla_proof: encode(serde_json::to_vec(&envelope)?), ..request(Kind::PoRep, number) };
    Ok((Sector { proof, size: number % 5, replica, cache, comm_r }, porep))
}

fn post_request(sector: &Sector, kind: Kind, version: u64) -> Result<Request> {
    let (proof, id, randomness): (RegisteredPoStProof, _, _) =
        (registered(version + sector.size)?, SectorId::from(NUMBER), [3; 32]);
    let challenges = post::generate_fallback_sector_challenges(proof, &randomness, &[id], prover(MINER))?;
    let replica = PrivateReplicaInfo::new(proof, sector.comm_r, sector.cache.clone(), sector.replica.clone());
    let vanilla = post::generate_single_vanilla_proof(proof, id, &replica, &challenges[&id])?;
    Ok(Request {
        vanilla_proofs: vec![encode(vanilla)],
        randomness: encode(randomness),
        ..request(kind, version + sector.size)
    })
}

fn update_request(sector: &Sector, work: &Path) -> Result<Request> {
    let (proof, staged, replica, cache) =
        (registered(sector.size)?, work.join("new-staged"), work.join("new-replica"), work.join("new-cache"));
    fs::create_dir(&cache)?;
    File::create(&replica)?.set_len(sector.proof.sector_size().into())?;
    let pieces = stage(sector.proof, 2, &staged)?;
    let new = update::empty_sector_update_encode_into(
        proof,
        &replica,
        &cache,
        &sector.replica,
        &sector.cache,
        &staged,
        &pieces,
    )?;
    let partitions = update::generate_partition_proofs(
        proof,
        sector.comm_r,
        new.comm_r_new,
        new.comm_d_new,
        &sector.replica,
        &sector.cache,
        &replica,
        &cache,
    )?;
    Ok(Request {
        vanilla_proofs: partitions.iter().map(|partition| encode(&partition.0)).collect(),
        comm_r_old: encode(sector.comm_r),
        comm_r_new: encode(new.comm_r_new),
        comm_d_new: encode(new.comm_d_new),
        ..request(Kind::Snap, sector.size)
    })
}
