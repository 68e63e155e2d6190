//! What a streamer has done so far.

use crate::Store;
use serde::Serialize;

/// What a streamer holds, and what it has done since it was made.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Statistics {
    /// The store in use; never `auto`.
    pub store: Store,
    /// What all mips of all textures would take on the GPU.
    pub virtual_bytes: u64,
    /// The tiles and pinned mips that are on the GPU.
    pub resident_bytes: u64,
    /// The GPU memory that is allocated for them.
    pub pool_bytes: u64,
    /// The most that the pool may grow to.
    pub budget_bytes: u64,
    /// What the latest feedback asked for at full sharpness, with parents and pinned mips.
    pub needed_bytes: u64,
    /// The most that `needed_bytes` has been.
    pub peak_needed_bytes: u64,
    /// The tiles in the second cache, in system memory.
    pub system_cache_bytes: u64,
    /// Tiles that were uploaded.
    pub tiles_loaded: u64,
    /// Tiles that came from the second cache, with no read.
    pub tiles_from_system_cache: u64,
    /// Tiles that gave up their place.
    pub tiles_evicted: u64,
    /// Tiles that are asked for and have not arrived.
    pub tiles_pending: u64,
    /// Tiles that could neither be read nor baked again. A coarser mip stands in for them.
    pub tiles_failed: u64,
    /// By how many mips the picture is blurred so that it fits the budget.
    pub mip_bias: u32,
}
