//! Limits that keep a small file from claiming a lot of memory. `docs/gltf.md` lists them.

use std::sync::atomic::{AtomicUsize, Ordering};

use crate::error::{Fault, Result};

/// Larger than any string that a JavaScript tool can write.
pub(super) const MAX_JSON_BYTES: usize = 2 << 30;

/// For a URI that names a file. Linux allows no longer a path.
pub(super) const MAX_URI_BYTES: usize = 4096;

/// Instances of primitives in one scene, after `EXT_mesh_gpu_instancing`.
pub(super) const MAX_INSTANCES: usize = 1 << 24;

/// Elements of an accessor with no buffer view, which cost the file nothing.
pub(super) const MAX_IMPLICIT_ELEMENTS: usize = 1 << 24;

/// What any file may decode to, however small it is.
const BASE_BYTES: usize = 1 << 30;

/// What each byte of the file and its buffers adds to that. Compressed geometry typically expands 10 to 40 times.
const EXPANSION: usize = 256;

/// Counts the memory that a file decodes to, before it is allocated.
pub(super) struct Budget {
    limit: usize,
    left: AtomicUsize,
}

impl Budget {
    pub fn for_input(bytes: usize) -> Self {
        let limit = bytes.saturating_mul(EXPANSION).saturating_add(BASE_BYTES);
        Self { limit, left: limit.into() }
    }

    pub fn left(&self) -> usize {
        self.left.load(Ordering::Relaxed)
    }

    pub fn spend(&self, count: usize, bytes_each: usize) -> Result<()> {
        let take = |left: usize| left.checked_sub(count.checked_mul(bytes_each)?);
        self.left.try_update(Ordering::Relaxed, Ordering::Relaxed, take).map(drop).map_err(|_| {
            Fault::new(format_args!(
                "with {count} more elements the scene decodes to over {} MiB, the limit for a file of its size",
                self.limit >> 20
            ))
        })
    }
}
