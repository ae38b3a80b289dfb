use std::ffi::c_void;
use std::path::PathBuf;

use supraseal_c2::*;

type Scalar = [u64; 4];
type Proof = [u64; 48];

fn path(name: &str) -> PathBuf {
    PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("../../testdata/bellman/bits").join(name)
}

fn words(name: &str) -> Vec<u64> {
    let bytes = std::fs::read(path(&format!("{name}.bin"))).unwrap();
    bytes.chunks(8).map(|word| u64::from_le_bytes(word.try_into().unwrap())).collect()
}

fn scalars(name: &str) -> Vec<Scalar> {
    words(name).chunks(4).map(|limbs| limbs.try_into().unwrap()).collect()
}

fn expected() -> [Proof; 2] {
    [words("expected_proof").try_into().unwrap(); 2]
}

fn open() -> SRS {
    SRS::try_new(path("circuit.params"), false).unwrap()
}

/// Calls a function with the fixture as a batch of two, and then frees the vectors.
macro_rules! with_fixture {
    ($function:ident, $($rest:expr),*) => {{
        let [a, b, c, inputs, aux, r, s] = ["a", "b", "c", "inputs", "aux_values", "r", "s"].map(scalars);
        let [a_aux, b_input, b_aux] = ["a_aux_density", "b_input_density", "b_aux_density"].map(words);
        let ones = |density: &[u64]| density.iter().map(|word| word.count_ones() as usize).sum();
        $function(
            &[a.as_ptr(); 2], &[b.as_ptr(); 2], &[c.as_ptr(); 2], a.len(),
            &[inputs.as_ptr(); 2], &[aux.as_ptr(); 2], inputs.len(), aux.len(),
            &a_aux, &b_input, &b_aux, ones(&a_aux), ones(&b_input), ones(&b_aux),
            2, &[r[0]; 2], &[s[0]; 2], $($rest),*
        )
    }};
}

fn start(srs: &SRS, mutex: *mut c_void) -> *mut c_void {
    with_fixture!(start_groth16_proof, srs, mutex, -1)
}

#[test]
fn one_call_gives_the_expected_proofs_from_another_thread() {
    let srs = open().clone();
    let prove = move || {
        let mut proofs = [[0; 48]; 2];
        #[cfg(not(feature = "cuzk"))]
        with_fixture!(generate_groth16_proof, &mut proofs, &srs);
        #[cfg(feature = "cuzk")]
        with_fixture!(generate_groth16_proof, &mut proofs, &srs, std::ptr::null_mut(), 0);
        proofs
    };
    assert_eq!(std::thread::spawn(prove).join().unwrap(), expected());
}

#[test]
fn a_started_batch_outlives_its_vectors_its_key_and_a_cancelled_one() {
    let (srs, mutex) = (SRS::try_new(path("circuit.params"), true).unwrap(), alloc_gpu_mutex());
    let (cancelled, pending) = (start(&srs, mutex), start(&srs, mutex));
    unsafe { drop_pending_proof(cancelled) };
    srs.evict();
    drop(srs);
    let mut proofs = [[0; 48]; 2];
    finish_groth16_proof(pending, &mut proofs);
    unsafe { free_gpu_mutex(mutex) };
    assert_eq!(proofs, expected());
}

#[test]
fn a_missing_key_is_an_error_that_names_it() {
    let error = SRS::try_new(path("missing.params"), false).unwrap_err();
    assert_eq!(error.code, 2);
    assert!(String::from(error).contains("missing.params"));
}

#[test]
#[should_panic(expected = "the key is null")]
fn a_failed_proof_panics_with_the_message() {
    start(&SRS::default(), std::ptr::null_mut());
}
