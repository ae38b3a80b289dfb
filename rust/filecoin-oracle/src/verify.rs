//! The verifiers that the network runs. They see the statement, and nothing of the vanilla proof.

use std::collections::BTreeMap;

use anyhow::Result;
use filecoin_proofs_api::{post, seal, update, Commitment, PublicReplicaInfo, RegisteredPoStProof, SectorId};

use crate::request::{node, number, Kind, Request};

pub fn verify(request: &Request, proof: &[u8]) -> Result<bool> {
    let prover = request.prover()?;
    match request.proof_kind {
        Kind::PoRep => {
            let (first, sector) = (request.first_phase()?, number(&request.sector_number)?.into());
            seal::verify_seal(
                first.registered_proof,
                first.comm_r,
                first.comm_d,
                prover,
                sector,
                first.ticket,
                first.seed,
                proof,
            )
        }
        Kind::Snap => {
            let (old, new, data) = (node(&request.comm_r_old)?, node(&request.comm_r_new)?, node(&request.comm_d_new)?);
            update::verify_empty_sector_update_proof(request.registered()?, proof, old, new, data)
        }
        Kind::Window => post::verify_window_post(
            &node(&request.randomness)?,
            &[(request.registered()?, proof)],
            &replicas(request)?,
            prover,
        ),
        Kind::Winning => post::verify_winning_post(&node(&request.randomness)?, proof, &replicas(request)?, prover),
    }
}

/// Each of a PoSt's vanilla proofs begins with its sector's number and commitment.
fn replicas(request: &Request) -> Result<BTreeMap<SectorId, PublicReplicaInfo>> {
    let registered: RegisteredPoStProof = request.registered()?;
    let heads: Vec<(SectorId, Commitment)> = request.pieces()?;
    Ok(heads.into_iter().map(|(id, comm_r)| (id, PublicReplicaInfo::new(registered, comm_r))).collect())
}
