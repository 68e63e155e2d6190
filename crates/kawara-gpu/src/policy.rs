//! How data travels to an adapter: a pure function of its description and the user's overrides.
//!
//! On every path the CPU writes each run of bytes in order and never reads it back, which suits write-combined memory.
//! The GPU only ever sees memory that its driver allocated, so write-watched and read-only pages never reach one that
//! honours page attributes.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::{AdapterDescription, GpuError, PathTimes};

/// Direct writes to uncached memory must measure this much faster, so that noise doesn't change the path between runs.
const DIRECT_ADVANTAGE: f32 = 1.25;

/// A way for bytes to reach the memory that shaders read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum UploadPath {
    /// The CPU writes the destination.
    Direct,
    /// The CPU writes a staging buffer, which the rendering queue copies.
    Staged,
    /// For tiles only: a second queue carries the staging buffer across the bus, leaving the rendering queue a short
    /// copy within the card's memory.
    CopyQueue,
}

impl fmt::Display for UploadPath {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::Direct => "direct",
            Self::Staged => "staged",
            Self::CopyQueue => "copy_queue",
        })
    }
}

/// A path, and why it was taken.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct UploadChoice {
    /// The path.
    pub path: UploadPath,
    /// The reason, for people.
    pub reason: &'static str,
}

/// What Kawara does with an adapter's memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct MemoryPolicy {
    /// How a [new buffer](crate::Gpu::new_buffer) is filled.
    pub buffers: UploadChoice,
    /// How a [`TileUploader`](crate::TileUploader) fills a texture.
    pub tiles: UploadChoice,
    /// Spare system memory is a second cache of tiles. On a discrete card that costs the GPU nothing.
    pub system_tile_cache: bool,
    /// Triangles are drawn in one render pass where that pays, whose depth is never stored. A tiler keeps it on chip.
    pub transient_attachments: bool,
    /// The user's limit on the budget of the pool that holds textures.
    pub budget_limit_bytes: Option<u64>,
}

/// The user's changes to the [`MemoryPolicy`]. What is `None` stays automatic.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
pub struct MemoryOverrides {
    /// `direct` or `staged`.
    pub buffers: Option<UploadPath>,
    /// `direct`, `staged` or `copy_queue`.
    pub tiles: Option<UploadPath>,
    /// Treats the adapter as if its budget were no more than this.
    pub budget_mib: Option<u64>,
    /// Keeps tiles that return after eviction in spare system memory, which saves reading them again. It is automatic on
    /// a discrete card; elsewhere it takes memory that the GPU could use.
    pub system_tile_cache: Option<bool>,
    /// Has the hardware rasteriser draw all but large scenes in one render pass, with a depth buffer that is never
    /// stored. It is automatic on a tile-based GPU.
    pub transient_attachments: Option<bool>,
    /// The same for certain adapters. A matching rule beats the fields above, and a later rule an earlier one.
    pub adapters: Vec<AdapterRule>,
}

/// [`MemoryOverrides`] for one vendor's adapters, or for one model.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct AdapterRule {
    /// The PCI vendor id.
    pub vendor_id: u32,
    /// The PCI device id; `None` matches all of the vendor's.
    pub device_id: Option<u32>,
    /// See [`MemoryOverrides::buffers`].
    pub buffers: Option<UploadPath>,
    /// See [`MemoryOverrides::tiles`].
    pub tiles: Option<UploadPath>,
    /// See [`MemoryOverrides::budget_mib`].
    pub budget_mib: Option<u64>,
    /// See [`MemoryOverrides::system_tile_cache`].
    pub system_tile_cache: Option<bool>,
    /// See [`MemoryOverrides::transient_attachments`].
    pub transient_attachments: Option<bool>,
}

impl MemoryPolicy {
    /// The policy for `adapter`. An override that the adapter can't honour is an error.
    pub fn new(adapter: &AdapterDescription, overrides: &MemoryOverrides) -> Result<Self, GpuError> {
        let MemoryOverrides {
            mut buffers,
            mut tiles,
            mut budget_mib,
            mut system_tile_cache,
            mut transient_attachments,
            ..
        } = *overrides;
        for rule in &overrides.adapters {
            if rule.vendor_id == adapter.vendor_id && rule.device_id.is_none_or(|id| id == adapter.device_id) {
                buffers = rule.buffers.or(buffers);
                tiles = rule.tiles.or(tiles);
                budget_mib = rule.budget_mib.or(budget_mib);
                system_tile_cache = rule.system_tile_cache.or(system_tile_cache);
                transient_attachments = rule.transient_attachments.or(transient_attachments);
            }
        }
        let native = adapter.native;
        let choose = |automatic, wanted: Option<UploadPath>, what, direct: bool, copy_queue: bool| match wanted {
            None => Ok(automatic),
            Some(path @ UploadPath::Direct) if !direct => Err((path, what)),
            Some(path @ UploadPath::CopyQueue) if !copy_queue => Err((path, what)),
            Some(path) => Ok(UploadChoice { path, reason: "set by the user" }),
        };
        let refuse = |(path, what)| GpuError::Unsupported(format!("{path} uploads of {what} on {}", adapter.name));
        let automatic = Self::automatic(adapter);
        Ok(Self {
            buffers: choose(automatic.buffers, buffers, "buffers", native.direct_buffers, false).map_err(refuse)?,
            tiles: choose(automatic.tiles, tiles, "tiles", native.direct_tiles, native.copy_queue).map_err(refuse)?,
            system_tile_cache: system_tile_cache.unwrap_or(automatic.system_tile_cache),
            transient_attachments: transient_attachments.unwrap_or(automatic.transient_attachments),
            budget_limit_bytes: budget_mib.map(|mib| mib.saturating_mul(1 << 20)),
        })
    }

    pub(crate) fn automatic(adapter: &AdapterDescription) -> Self {
        let (architecture, native) = (adapter.architecture, adapter.native);
        let choose = |direct: bool, copy_queue: bool, times: Option<PathTimes>| {
            let is_faster = times.filter(|_| direct).map(|times| DIRECT_ADVANTAGE * times.direct_ms < times.staged_ms);
            let (path, reason) = match (architecture.uma, architecture.cache_coherent_uma) {
                (true, true) if direct => (UploadPath::Direct, "the GPU sees what the CPU writes through its caches"),
                (true, true) => (UploadPath::Staged, "the driver offers no way to write them in place"),
                (true, false) => match is_faster {
                    Some(true) => (UploadPath::Direct, "the CPU's writes are uncached, but measured faster in place"),
                    Some(false) => (UploadPath::Staged, "the CPU's uncached writes measured no clear gain in place"),
                    None => (UploadPath::Staged, "the memory is shared, but the CPU's writes to it are uncached"),
                },
                // Resizable BAR changes nothing: a write in place would hold a CPU core for the whole transfer.
                (false, _) if copy_queue => (UploadPath::CopyQueue, "they cross the bus while frames render"),
                (false, _) => (UploadPath::Staged, "they belong in the card's own memory"),
            };
            UploadChoice { path, reason }
        };
        Self {
            buffers: choose(native.direct_buffers, false, adapter.upload_times.buffers),
            tiles: choose(native.direct_tiles, native.copy_queue, adapter.upload_times.tiles),
            system_tile_cache: !architecture.uma,
            transient_attachments: architecture.tile_based,
            budget_limit_bytes: None,
        }
    }
}
