//! Support for the tests of Kawara's crates.

use std::path::PathBuf;

use crate::{Gpu, GpuError, GpuOptions};

/// A new device under the validation layer, where that is installed, or `None` after a [`skip`].
///
/// The layer's errors fail [`Gpu::check`], [`Gpu::wait`] and [`Gpu::read_buffer`].
#[track_caller]
pub fn gpu() -> Option<Gpu> {
    gpu_with(GpuOptions::default())
}

/// [`gpu`] with other options.
#[track_caller]
pub fn gpu_with(options: GpuOptions) -> Option<Gpu> {
    match Gpu::open(&GpuOptions { validation: true, ..options }) {
        Ok(gpu) => Some(gpu),
        Err(GpuError::NoAdapter) => {
            skip("no graphics adapter");
            None
        }
        Err(error) => panic!("{error}"),
    }
}

/// Says that the running test can't be done here. Under `CI=true` that is a failure.
#[track_caller]
pub fn skip(reason: impl std::fmt::Display) {
    use std::io::Write;
    assert!(std::env::var_os("CI").is_none_or(|value| value != "true"), "CI may not skip a test: {reason}");
    // Unlike `eprintln!`, this gets past the capture that hides a passing test's output.
    _ = writeln!(std::io::stderr(), "skipped {}: {reason}", std::thread::current().name().unwrap_or("a test"));
}

/// The folder of outside models and pictures that `KAWARA_ASSETS` names, or `None` after a [`skip`].
#[track_caller]
pub fn assets() -> Option<PathBuf> {
    let folder = std::env::var_os("KAWARA_ASSETS").map(PathBuf::from).filter(|folder| folder.is_dir());
    if folder.is_none() {
        skip("KAWARA_ASSETS names no folder");
    }
    folder
}
