//! Requests, and the registered proofs that they name.

use std::path::Path;

use anyhow::{Context, Result};
use base64::prelude::{Engine, BASE64_STANDARD};
use filecoin_proofs_api::seal::SealCommitPhase1Output;
use filecoin_proofs_api::ProverId;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Default, Deserialize, PartialEq, Serialize)]
pub enum Kind {
    #[default]
    #[serde(rename = "POREP_SEAL_COMMIT")]
    PoRep,
    #[serde(rename = "SNAP_DEALS_UPDATE")]
    Snap,
    #[serde(rename = "WINDOW_POST_PARTITION")]
    Window,
    #[serde(rename = "WINNING_POST")]
    Winning,
}

/// Protobuf's JSON has 64-bit numbers in decimal strings and bytes in base64, and leaves out zeros.
#[derive(Default, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Request {
    pub proof_kind: Kind,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub registered_proof: String,
    pub vanilla_proof: String,
    pub vanilla_proofs: Vec<String>,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub sector_number: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub miner_id: String,
    pub randomness: String,
    pub comm_r_old: String,
    pub comm_r_new: String,
    pub comm_d_new: String,
}

/// The envelope in which Curio sends a PoRep's first phase.
#[derive(Deserialize, Serialize)]
#[serde(rename_all = "PascalCase")]
pub struct Envelope {
    pub sector_num: u64,
    pub phase1_out: String,
    pub sector_size: u64,
}

impl Request {
    pub fn read(path: &str) -> Result<Self> {
        Ok(serde_json::from_slice(&std::fs::read(path)?)?)
    }

    pub fn write(&self, path: &Path) -> Result<()> {
        Ok(std::fs::write(path, serde_json::to_vec(self)?)?)
    }

    pub fn registered<T: DeserializeOwned>(&self) -> Result<T> {
        registered(number(&self.registered_proof)?)
    }

    pub fn prover(&self) -> Result<ProverId> {
        Ok(prover(number(&self.miner_id)?))
    }

    pub fn first_phase(&self) -> Result<SealCommitPhase1Output> {
        let envelope: Envelope = serde_json::from_slice(&decode(&self.vanilla_proof)?)?;
        Ok(serde_json::from_slice(&decode(&envelope.phase1_out)?)?)
    }

    /// The vanilla proofs of a PoSt or a sector update.
    pub fn pieces<T: DeserializeOwned>(&self) -> Result<Vec<T>> {
        self.vanilla_proofs.iter().map(|piece| Ok(bincode::deserialize(&decode(piece)?)?)).collect()
    }
}

/// A registered proof's number is its place in its enum, which is also its bincode.
pub fn registered<T: DeserializeOwned>(number: u64) -> Result<T> {
    Ok(bincode::deserialize(&u32::try_from(number)?.to_le_bytes())?)
}

/// A prover's id is its miner's number in LEB128.
pub fn prover(miner: u64) -> ProverId {
    std::array::from_fn(|i| {
        let rest = miner.checked_shr(7 * i as u32).unwrap_or(0);
        rest as u8 & 0x7f | if rest > 0x7f { 0x80 } else { 0 }
    })
}

pub fn number(text: &str) -> Result<u64> {
    Ok(if text.is_empty() { 0 } else { text.parse()? })
}

pub fn encode(bytes: impl AsRef<[u8]>) -> String {
    BASE64_STANDARD.encode(bytes)
}

fn decode(text: &str) -> Result<Vec<u8>> {
    Ok(BASE64_STANDARD.decode(text)?)
}

pub fn node(text: &str) -> Result<[u8; 32]> {
    decode(text)?.try_into().ok().context("a commitment does not have 32 bytes")
}
