//! The settings of baking and streaming.

use crate::Error;
use kawara_gpu::Gpu;
use serde::{Deserialize, Serialize};
use std::path::PathBuf;

/// The settings of baking and streaming. A value that the device can't honour is an error; only `auto` falls back.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
pub struct Options {
    /// Where tiles live on the GPU.
    pub store: Store,
    /// What finds out which tiles are in use.
    pub feedback: Feedback,
    /// How exactly feedback names tiles.
    pub grain: Grain,
    /// The most GPU memory for tiles, pinned mips included. If unset, it follows the adapter's budget.
    /// The `resident` store loads everything, whatever this says.
    pub budget_mib: Option<u32>,
    /// The most system memory for the second cache of tiles, where the memory policy has one. It never takes more than
    /// a quarter of what is spare. More saves reads when the camera returns; 0 is off.
    pub system_cache_mib: u32,
    /// The most probes along a slanted footprint, 1 to 16. More is sharper, and needs more tiles and time.
    pub anisotropy: u32,
    /// Which missing tiles load first.
    pub ranking: Ranking,
    /// The most tiles that one frame uploads. More sharpens sooner, and makes those frames longer.
    pub uploads_per_frame: u32,
    /// The folder of tile packs. If unset, `kawara/tiles` in the user's cache folder.
    pub cache_dir: Option<PathBuf>,
    /// The size past which the packs that were used longest ago are deleted. Those being opened are always kept.
    pub cache_mib: u32,
    /// The texel format of tiles.
    pub format: TileFormat,
    /// Compresses each tile on disk with LZ4 where that makes it smaller. It helps flat images and slow disks.
    pub lz4: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            store: Store::Auto,
            feedback: Feedback::Auto,
            grain: Grain::Tile,
            budget_mib: None,
            system_cache_mib: 2048,
            anisotropy: 8,
            ranking: Ranking::Balanced,
            uploads_per_frame: 256,
            cache_dir: None,
            cache_mib: 32 * 1024,
            format: TileFormat::Auto,
            lz4: false,
        }
    }
}

impl Options {
    /// These options with the store decided, if the device can honour them.
    pub(crate) fn resolve(&self, gpu: &Gpu) -> Result<Self, Error> {
        let refuse = |key, cause: &str| Err(Error::Option { key, cause: cause.into() });
        if !(1..=16).contains(&self.anisotropy) {
            refuse("anisotropy", "it must be from 1 to 16")
        } else if self.uploads_per_frame == 0 {
            refuse("uploads_per_frame", "it must be at least 1")
        } else if self.feedback == Feedback::Hardware && !gpu.description().native.sampler_feedback {
            refuse("feedback", "the device has no Direct3D 12 sampler feedback; use auto or shader")
        } else if self.feedback == Feedback::Hardware && self.store != Store::Reserved {
            refuse("feedback", "hardware feedback needs textures.store=reserved")
        } else if self.store == Store::Reserved && gpu.reserved_tile_size(wgpu::TextureFormat::Rgba8Unorm).is_none() {
            refuse("store", "the device has no reserved textures; use auto or atlas")
        } else {
            let store = if self.store == Store::Auto { Store::Atlas } else { self.store };
            Ok(Self { store, ..self.clone() })
        }
    }
}

/// Where tiles live on the GPU. All stores give the same settled picture.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum Store {
    /// The atlas, which takes tiles fastest.
    #[default]
    Auto,
    /// A page table over ordinary textures. Runs on any device.
    Atlas,
    /// Hardware sparse textures.
    Reserved,
    /// No streaming: everything is loaded into ordinary textures. Needs binding arrays.
    Resident,
}

/// What finds out which tiles are in use.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum Feedback {
    /// The shader.
    #[default]
    Auto,
    /// The sampling function records what it wanted.
    Shader,
    /// Direct3D 12's sampler feedback, which needs the reserved store. It replays the samples after the frame, so it
    /// costs more than the shader's, and never covers every pixel in one frame.
    Hardware,
}

/// How exactly feedback names tiles.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum Grain {
    /// Every tile that a probe touches.
    #[default]
    Tile,
    /// The finest mip wanted in each region the size of a tile of mip 0, from the middle of each footprint.
    Region,
}

/// How nearness, mip and screen coverage weigh in the order of loading. Parents always go before their children.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum Ranking {
    /// 0.5, 0.3 and 0.2.
    #[default]
    Balanced,
    /// 0.7, 0.2 and 0.1: what is about to be passed comes first.
    Travel,
    /// 0.2, 0.6 and 0.2: the finest detail comes first.
    Inspection,
}

/// The texel format of tiles.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum TileFormat {
    /// Block-compressed, unless the device lacks it or it would visibly harm the texture.
    #[default]
    Auto,
    /// Four bytes a texel, as in the source.
    Plain,
}

/// What the caller knows about the coming frame.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct FrameHints {
    /// The camera is moving fast: one pixel in 64 gives feedback, not one in 16.
    pub moving_fast: bool,
    /// Every pixel gives feedback, so that one frame names all that it needs. For offline rendering.
    pub every_pixel: bool,
}
