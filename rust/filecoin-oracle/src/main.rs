//! Filecoin's own code, as a judge of provegraph's. A request is cuzk's `SubmitProofRequest`
//! as protobuf JSON. Keys are in the directory that `FIL_PROOFS_PARAMETER_CACHE` names.

mod circuits;
mod digest;
mod request;
mod seal;
mod verify;

use anyhow::{bail, ensure, Result};

use circuits::Task;
use request::Request;

const USAGE: &str =
    "usage: filecoin-oracle digest REQUEST PARTITION   check the vanilla proof, and print its circuit's digest
       filecoin-oracle public REQUEST PARTITION   print the digest of the public inputs alone
       filecoin-oracle setup REQUEST              make a key for the request's circuit
       filecoin-oracle verify REQUEST PROOF       run the network's verifier
       filecoin-oracle seal REGISTERED DIR        seal a sector, and write a request of each kind for it";

fn main() -> Result<()> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    match arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["digest", request, partition] => circuits::run(&Request::read(request)?, Task::Digest(partition.parse()?)),
        ["public", request, partition] => circuits::run(&Request::read(request)?, Task::Public(partition.parse()?)),
        ["setup", request] => circuits::run(&Request::read(request)?, Task::Setup),
        ["verify", request, proof] => {
            ensure!(verify::verify(&Request::read(request)?, &std::fs::read(proof)?)?, "the proof is not valid");
            Ok(())
        }
        ["seal", registered, dir] => seal::write_requests(registered.parse()?, dir.as_ref()),
        _ => bail!(USAGE),
    }
}
