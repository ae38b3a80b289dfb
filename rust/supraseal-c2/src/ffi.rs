//! The functions of provegraph.h, and their error.

use std::ffi::{c_void, CStr};
use std::fmt;
use std::os::raw::{c_char, c_int};

use crate::SRS;

extern "C" {
    pub fn create_SRS(out: *mut SRS, path: *const c_char, cache: bool) -> Status;
    pub fn clone_SRS(srs: *const SRS) -> SRS;
    pub fn drop_SRS(srs: *mut SRS);
    pub fn evict_SRS(srs: *const SRS);
    pub fn generate_groth16_proofs_c(
        assignments: *const c_void,
        count: usize,
        r: *const c_void,
        s: *const c_void,
        proofs: *mut c_void,
        srs: *const SRS,
    ) -> Status;
    pub fn generate_groth16_proofs_start_c(
        assignments: *const c_void,
        count: usize,
        r: *const c_void,
        s: *const c_void,
        srs: *const SRS,
        mutex: *mut c_void,
        gpu: c_int,
        pending: *mut *mut c_void,
    ) -> Status;
    pub fn finalize_groth16_proof_c(pending: *mut c_void, proofs: *mut c_void) -> Status;
    pub fn destroy_pending_proof(pending: *mut c_void);
    pub fn create_gpu_mutex() -> *mut c_void;
    pub fn destroy_gpu_mutex(mutex: *mut c_void);
    fn free(memory: *mut c_void);
}

#[must_use]
#[repr(C)]
pub struct Status {
    code: c_int,
    message: *mut c_char,
}

impl Status {
    pub fn into_result(self) -> Result<(), Error> {
        if self.code == 0 {
            return Ok(());
        }
        // SAFETY: a failure always has a message, from malloc, which is ours to free.
        let message = unsafe {
            let text = CStr::from_ptr(self.message).to_string_lossy().into_owned();
            free(self.message.cast());
            text
        };
        Err(Error { code: self.code, message })
    }

    /// For the functions that the original API gives no result.
    #[track_caller]
    pub fn or_panic(self) {
        if let Err(error) = self.into_result() {
            panic!("provegraph: {error}");
        }
    }
}

/// A failure that the library reported.
#[derive(Clone, Debug)]
pub struct Error {
    /// 1 if a proof did not verify, 2 for a bad argument, key or setting, and 3 otherwise.
    pub code: i32,
    pub(crate) message: String,
}

impl fmt::Display for Error {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.message)
    }
}

impl std::error::Error for Error {}

impl From<Error> for String {
    fn from(error: Error) -> Self {
        error.message
    }
}

impl From<&Error> for String {
    fn from(error: &Error) -> Self {
        error.message.clone()
    }
}
