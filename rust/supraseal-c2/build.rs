//! Links the archive that `make lib` builds.

use std::{env, path::PathBuf};

// Not PROVEGRAPH_..., which the library would take for one of its settings.
const DIRECTORY: &str = "LIBPROVEGRAPH_DIR";

fn main() {
    let directory = env::var_os(DIRECTORY)
        .map_or_else(|| PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("../../bin"), PathBuf::from);
    let archive = directory.join("libprovegraph.a");
    assert!(
        archive.is_absolute() && archive.is_file(),
        "cannot find {}: run `make lib`, or set {DIRECTORY} to the absolute path of its directory",
        archive.display()
    );
    println!("cargo:rerun-if-env-changed={DIRECTORY}");
    println!("cargo:rerun-if-changed={}", archive.display());
    println!("cargo:rustc-link-search=native={}", directory.display());
    println!("cargo:rustc-link-lib=static=provegraph");
    for system in ["dl", "pthread", "resolv"] {
        println!("cargo:rustc-link-lib={system}");
    }
}
