use std::ffi::CString;
use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;

use crate::{ffi, Error};

/// A counted reference to a `.params` file. The default refers to none.
#[derive(Debug, Default)]
#[repr(C)]
pub struct SRS {
    handle: usize,
}

impl SRS {
    /// Maps the file and starts the device. The first proof loads the points.
    /// With `cache`, they stay loaded after the last reference has gone.
    pub fn try_new(path: PathBuf, cache: bool) -> Result<Self, Error> {
        let path = CString::new(path.into_os_string().into_vec())
            .map_err(|_| Error { code: 2, message: "the key's path has a zero byte".into() })?;
        let mut srs = Self::default();
        // SAFETY: both pointers outlast the call.
        unsafe { ffi::create_SRS(&mut srs, path.as_ptr(), cache) }.into_result()?;
        Ok(srs)
    }

    /// Takes the file out of the cache. References to it stay good.
    pub fn evict(&self) {
        // SAFETY: here and below, the library checks the handle.
        unsafe { ffi::evict_SRS(self) }
    }
}

impl Clone for SRS {
    fn clone(&self) -> Self {
        unsafe { ffi::clone_SRS(self) }
    }
}

impl Drop for SRS {
    fn drop(&mut self) {
        unsafe { ffi::drop_SRS(self) }
    }
}
