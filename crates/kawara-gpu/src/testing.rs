//! Support for the tests of Kawara's crates.

use std::path::PathBuf;

use crate::{AdapterDescription, Gpu, GpuError, GpuOptions, MemoryOverrides, UploadPath};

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
    or_skip(Gpu::open(&GpuOptions { validation: true, ..options }))
}

/// [`gpu`] with tiles on the copy-queue path. On an adapter with one queue, wgpu's stands in for the second.
#[track_caller]
pub fn gpu_with_copy_queue() -> Option<Gpu> {
    let memory = MemoryOverrides { tiles: Some(UploadPath::CopyQueue), ..Default::default() };
    or_skip(Gpu::open_described(&GpuOptions { validation: true, memory, ..Default::default() }, |adapter| {
        let mut description = AdapterDescription::of(adapter);
        description.native.copy_queue |= description.native.reserved_textures;
        description
    }))
}

/// [`gpu_with`] an adapter that is taken for shared memory without coherent caches.
#[track_caller]
pub fn gpu_with_uncached_memory(memory: MemoryOverrides) -> Option<Gpu> {
    or_skip(Gpu::open_described(&GpuOptions { validation: true, memory, ..Default::default() }, |adapter| {
        let mut description = AdapterDescription::of(adapter);
        (description.architecture.uma, description.architecture.cache_coherent_uma) = (true, false);
        description
    }))
}

#[track_caller]
fn or_skip(opened: Result<Gpu, GpuError>) -> Option<Gpu> {
    match opened {
        Ok(gpu) => Some(gpu),
        Err(error @ (GpuError::NoAdapter | GpuError::Unsupported(_))) => {
            skip(error);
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
