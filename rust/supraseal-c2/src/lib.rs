//! The API of the `supraseal-c2` crate over provegraph's C library, for
//! bellperson and cuzk to select through `[patch.crates-io]`.
//!
//! A scalar is 32 bytes and a proof 384, both in Montgomery form. As in the
//! original, the proving functions trust the pointers that they are given,
//! though they are not marked `unsafe`, and they panic on an error.

#![allow(clippy::too_many_arguments, clippy::not_unsafe_ptr_arg_deref)]

mod ffi;
mod srs;

use std::ffi::c_void;
use std::mem::size_of;

pub use ffi::Error;
pub use srs::SRS;

/// One partition: `provegraph_assignment` in the header.
#[repr(C)]
pub struct Assignment<Scalar> {
    pub a_aux_density: *const usize,
    pub a_aux_bit_len: usize,
    pub a_aux_popcount: usize,
    pub b_inp_density: *const usize,
    pub b_inp_bit_len: usize,
    pub b_inp_popcount: usize,
    pub b_aux_density: *const usize,
    pub b_aux_bit_len: usize,
    pub b_aux_popcount: usize,
    pub a: *const Scalar,
    pub b: *const Scalar,
    /// Never read.
    pub c: *const Scalar,
    pub abc_size: usize,
    pub inp_assignment_data: *const Scalar,
    pub inp_assignment_size: usize,
    pub aux_assignment_data: *const Scalar,
    pub aux_assignment_size: usize,
}

/// Proves each assignment with its r and s.
pub fn generate_groth16_proofs<S, PR>(batch: &[Assignment<S>], r: &[S], s: &[S], proofs: &mut [PR], srs: &SRS) {
    check_blinding(batch.len(), r, s);
    assert!(proofs.len() == batch.len(), "each assignment needs room for one proof");
    let proofs = proof_room(proofs);
    // SAFETY: the lengths agree, and the caller vouches for the assignments.
    unsafe {
        ffi::generate_groth16_proofs_c(
            batch.as_ptr().cast(),
            batch.len(),
            r.as_ptr().cast(),
            s.as_ptr().cast(),
            proofs,
            srs,
        )
    }
    .or_panic()
}

/// [`generate_groth16_proofs`] for a batch that is given field by field.
pub fn generate_groth16_proof<S, D, PR>(
    a: &[*const S],
    b: &[*const S],
    c: &[*const S],
    rows: usize,
    inputs: &[*const S],
    aux: &[*const S],
    input_count: usize,
    aux_count: usize,
    a_aux: &[D],
    b_input: &[D],
    b_aux: &[D],
    a_aux_ones: usize,
    b_input_ones: usize,
    b_aux_ones: usize,
    count: usize,
    r: &[S],
    s: &[S],
    proofs: &mut [PR],
    srs: &SRS,
    #[cfg(feature = "cuzk")] _mutex: *mut c_void,
    #[cfg(feature = "cuzk")] _gpu: i32,
) {
    let densities = [(a_aux, a_aux_ones), (b_input, b_input_ones), (b_aux, b_aux_ones)];
    let batch = gather(count, [a, b, c, inputs, aux], [rows, input_count, aux_count], densities);
    generate_groth16_proofs(&batch, r, s, proofs, srs)
}

/// Submits a batch, and returns when all that it was given may be freed. Pass
/// the result to [`finish_groth16_proof`] or [`drop_pending_proof`].
pub fn start_groth16_proof<S, D>(
    a: &[*const S],
    b: &[*const S],
    c: &[*const S],
    rows: usize,
    inputs: &[*const S],
    aux: &[*const S],
    input_count: usize,
    aux_count: usize,
    a_aux: &[D],
    b_input: &[D],
    b_aux: &[D],
    a_aux_ones: usize,
    b_input_ones: usize,
    b_aux_ones: usize,
    count: usize,
    r: &[S],
    s: &[S],
    srs: &SRS,
    mutex: *mut c_void,
    gpu: i32,
) -> *mut c_void {
    let densities = [(a_aux, a_aux_ones), (b_input, b_input_ones), (b_aux, b_aux_ones)];
    let batch = gather(count, [a, b, c, inputs, aux], [rows, input_count, aux_count], densities);
    check_blinding(count, r, s);
    let (r, s, mut pending) = (r.as_ptr().cast(), s.as_ptr().cast(), std::ptr::null_mut());
    // SAFETY: the lengths agree, and the caller vouches for the vectors.
    unsafe { ffi::generate_groth16_proofs_start_c(batch.as_ptr().cast(), count, r, s, srs, mutex, gpu, &mut pending) }
        .or_panic();
    pending
}

/// Waits for a batch. `proofs` must have room for all of it.
pub fn finish_groth16_proof<PR>(pending: *mut c_void, proofs: &mut [PR]) {
    // SAFETY: the library checks the handle, and the caller vouches for the room.
    unsafe { ffi::finalize_groth16_proof_c(pending, proof_room(proofs)) }.or_panic()
}

/// Cancels a batch.
///
/// # Safety
/// Any value will do. It is `unsafe` because the original is.
pub unsafe fn drop_pending_proof(pending: *mut c_void) {
    ffi::destroy_pending_proof(pending)
}

/// Returns a token to pass as the mutex. The graph takes turns at the card by itself.
pub fn alloc_gpu_mutex() -> *mut c_void {
    // SAFETY: it has no preconditions.
    unsafe { ffi::create_gpu_mutex() }
}

/// Ends a token from [`alloc_gpu_mutex`].
///
/// # Safety
/// Any value will do. It is `unsafe` because the original is.
pub unsafe fn free_gpu_mutex(mutex: *mut c_void) {
    ffi::destroy_gpu_mutex(mutex)
}

fn check_blinding<S>(count: usize, r: &[S], s: &[S]) {
    assert!(size_of::<S>() == 32, "a scalar must have 32 bytes");
    assert!(r.len() == count && s.len() == count, "each assignment needs one r and one s");
}

fn proof_room<PR>(proofs: &mut [PR]) -> *mut c_void {
    assert!(size_of::<PR>() == 384, "a proof must have 384 bytes: three affine points of BLS12-381");
    proofs.as_mut_ptr().cast()
}

/// Turns a list for each vector into an assignment for each partition.
fn gather<S, D>(
    count: usize,
    vectors: [&[*const S]; 5],
    [rows, input_count, aux_count]: [usize; 3],
    [a_aux, b_input, b_aux]: [(&[D], usize); 3],
) -> Vec<Assignment<S>> {
    assert!(vectors.iter().all(|list| list.len() == count), "each list needs a vector for each partition");
    let words = |density: &[D], bits: usize| -> *const usize {
        assert!(
            size_of::<D>() == 8 && 64 * density.len() >= bits,
            "a density needs a bit for each variable, in 64-bit words"
        );
        density.as_ptr().cast()
    };
    let assignment = |[a, b, c, inputs, aux]: [*const S; 5]| Assignment {
        a,
        b,
        c,
        abc_size: rows,
        inp_assignment_data: inputs,
        inp_assignment_size: input_count,
        aux_assignment_data: aux,
        aux_assignment_size: aux_count,
        a_aux_density: words(a_aux.0, aux_count),
        a_aux_bit_len: aux_count,
        a_aux_popcount: a_aux.1,
        b_inp_density: words(b_input.0, input_count),
        b_inp_bit_len: input_count,
        b_inp_popcount: b_input.1,
        b_aux_density: words(b_aux.0, aux_count),
        b_aux_bit_len: aux_count,
        b_aux_popcount: b_aux.1,
    };
    (0..count).map(|i| assignment(vectors.map(|list| list[i]))).collect()
}
