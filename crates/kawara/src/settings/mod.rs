//! Every setting. One type serves the library, the TOML file and `--set`.

mod auto;
mod describe;
mod text;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::anti_alias::LOWEST_SCALE;
use crate::{Error, shadow_maps};
pub use auto::Auto;
pub use describe::{Description, Kind, Word};
pub use kawara_gpu::MemoryOverrides as MemorySettings;
pub use kawara_stream::Options as TextureSettings;

/// How a scene is drawn. A value that the adapter can't honour is an error; only `auto` falls back.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// Real time, or the reference path tracer.
    pub mode: Mode,
    /// What the picture shows.
    pub show: Show,
    /// What is kept of each pixel's material until it is lit.
    pub gbuffer: GBuffer,
    /// How edges are smoothed.
    pub aa: AntiAliasing,
    /// The share of the picture's width and height that is shaded, from 0.5 to 1. Lower is faster, and softer in
    /// motion. The reference ignores it.
    pub scale: f32,
    /// The GPU milliseconds that a frame should take, held by lowering the scale from `scale` to as little as 0.5.
    /// 0 is off. Still pictures ignore it.
    pub target_ms: f32,
    /// The share of light above white that glows round its source, from 0 (off) to 1. Linear radiance has none.
    pub bloom: f32,
    /// The factor from cd/m² to the tone map's input.
    pub exposure: Auto<f32>,
    /// The curve from exposed light to the screen.
    pub tonemap: ToneMap,
    /// Leaves the background out, and makes alpha the coverage.
    pub transparent: bool,
    /// How many real-time frames a still picture accumulates. `auto` is 48, or 16 on a software adapter.
    pub still_frames: Auto<u32>,
    /// Which effects are on.
    pub effects: Effects,
    /// How rays are traced.
    pub rays: RaySettings,
    /// Shadows where there are no rays.
    pub shadow_maps: ShadowMapSettings,
    /// The reference path tracer.
    pub reference: ReferenceSettings,
    /// Punctual lights.
    pub lights: LightSettings,
    /// Image-based light.
    pub environment: EnvironmentSettings,
    /// Culling and rasterising.
    pub visibility: VisibilitySettings,
    /// Baking and streaming.
    pub textures: TextureSettings,
    /// Changes to the memory policy, which apply when the adapter is opened.
    pub memory: MemorySettings,
    /// The size of the generated scenes.
    pub demo: DemoSettings,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            mode: Mode::default(),
            show: Show::default(),
            gbuffer: GBuffer::default(),
            aa: AntiAliasing::default(),
            scale: 1.0,
            target_ms: 0.0,
            bloom: 0.2,
            exposure: Auto::default(),
            tonemap: ToneMap::default(),
            transparent: false,
            still_frames: Auto::default(),
            effects: Effects::default(),
            rays: RaySettings::default(),
            shadow_maps: ShadowMapSettings::default(),
            reference: ReferenceSettings::default(),
            lights: LightSettings::default(),
            environment: EnvironmentSettings::default(),
            visibility: VisibilitySettings::default(),
            textures: TextureSettings::default(),
            memory: MemorySettings::default(),
            demo: DemoSettings::default(),
        }
    }
}

/// The two renderers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Mode {
    /// Rasterised, with denoised ray effects.
    #[default]
    Realtime,
    /// Path traced, with no denoiser.
    Reference,
}

/// What the picture shows. An EXR file holds the values themselves, and a PNG file colours for them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Show {
    /// The lit scene.
    #[default]
    Color,
    /// Base colour.
    Albedo,
    /// The shading normal, in world axes.
    Normal,
    /// Metres along the camera's axis.
    Depth,
    /// Perceptual roughness.
    Roughness,
    /// How metallic each surface is.
    Metallic,
    /// The materials' occlusion maps.
    Occlusion,
    /// Pixels to where each point was in the last frame.
    Motion,
    /// A colour for each cluster of triangles.
    Clusters,
    /// How many lights each pixel evaluates.
    Lights,
    /// The mip that each surface's first texture is drawn from.
    Mips,
    /// The pool of texture tiles.
    Pool,
    /// The fraction of direct light that arrives.
    Shadows,
    /// The light that matte surfaces gather.
    Indirect,
    /// The light that glossy surfaces mirror.
    Reflections,
    /// `shadows` before the spatial filter.
    NoisyShadows,
    /// `indirect` before the spatial filter.
    NoisyIndirect,
    /// `reflections` before the spatial filter.
    NoisyReflections,
}

impl Show {
    /// Whether it is one of the signals that rays estimate.
    pub(crate) fn is_traced(self) -> bool {
        self as u32 >= Self::Shadows as u32
    }
}

/// What is kept of each pixel's material until it is lit.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum GBuffer {
    /// All that a plain material has, in 16 bytes with depth.
    #[default]
    Full,
    /// Depth, normal and roughness, in 8 bytes. It is slower, since materials are evaluated again after lighting.
    Thin,
}

/// How edges are smoothed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum AntiAliasing {
    /// Over time. It also smooths shading and thin things, and restores the detail that `scale` leaves out.
    #[default]
    Taa,
    /// From the shapes of edges in one frame. It keeps textures sharp and has no history, but thin things flicker.
    Smaa,
    /// Like `smaa`, but quicker and blurrier.
    Fxaa,
    /// By the host: frames are jittered as for `taa`, and [`Frame::samples`](crate::Frame::samples) is for its upscaler.
    External,
    /// Not at all: each pixel shows its centre.
    None,
}

impl AntiAliasing {
    /// Whether each frame samples other points of its pixels.
    pub(crate) fn is_jittered(self) -> bool {
        matches!(self, Self::Taa | Self::External)
    }
}

/// The curve from exposed light to the screen.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ToneMap {
    /// Khronos PBR Neutral, which keeps base colours true.
    #[default]
    Neutral,
    /// A fit of ACES, with more contrast.
    Aces,
    /// AgX, in which bright colours fade gently to white.
    Agx,
}

/// Which effects are on.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Effects {
    /// Shadows from every light, and the light of emissive triangles.
    pub shadows: bool,
    /// Nearby surfaces block the environment's light. Indirect light includes this.
    pub ao: bool,
    /// How near counts as nearby, in metres. `auto` is an eighth of the scene's radius.
    pub ao_distance: Auto<f32>,
    /// Glossy surfaces mirror the scene, not only the environment.
    pub reflections: bool,
    /// Diffuse indirect light.
    pub gi: bool,
}

impl Effects {
    /// No effect at all.
    pub const NONE: Self = Self { shadows: false, ao: false, ao_distance: Auto::Auto, reflections: false, gi: false };
}

impl Default for Effects {
    fn default() -> Self {
        Self { shadows: true, ao: true, reflections: true, gi: true, ..Self::NONE }
    }
}

/// How rays are traced.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct RaySettings {
    /// The API that rays go through.
    pub backend: RayBackend,
    /// The most bounces; 1 is direct light only. Dim paths end early, so more cost little except in white rooms.
    pub bounces: u32,
    /// Pixels with a stable history skip frames. Off is less noisy in motion, and traces about three times the rays.
    pub adaptive: bool,
    /// Paths end in a world-space cache of light. Off is slower and noisier, and keeps finer detail in bounced light.
    pub cache: bool,
    /// For this many rays in a row, all paths are cast in one step and shaded in another. With 0, one large shader
    /// does both, which saves 136 bytes a pixel and is slower on a GPU. `auto` is 3, 4 for the reference, and 0 on a
    /// software adapter.
    pub waves: Auto<u32>,
}

impl Default for RaySettings {
    fn default() -> Self {
        Self { backend: RayBackend::Auto, bounces: 8, adaptive: true, cache: true, waves: Auto::Auto }
    }
}

/// The API that rays go through.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum RayBackend {
    /// Inline queries if the adapter has them, else a pipeline, else none.
    #[default]
    Auto,
    /// A ray-tracing pipeline. Vulkan only.
    Pipeline,
    /// Ray queries in compute shaders.
    Inline,
    /// No rays: shadow maps and screen-space occlusion take their place.
    Off,
}

/// Shadows where there are no rays.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ShadowMapSettings {
    /// Texels along each of the sun's maps; those of other lights have a third. More give sharper shadows, and cost
    /// time and memory with the square. `auto` is one and a half times the picture's height, from 512 to 2048.
    pub size: Auto<u32>,
    /// How many point and spot lights cast shadows, up to 16. Each draws the scene up to six times when anything moves.
    pub lights: u32,
}

impl Default for ShadowMapSettings {
    fn default() -> Self {
        Self { size: Auto::Auto, lights: 8 }
    }
}

/// The reference path tracer.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ReferenceSettings {
    /// Paths for each pixel of a still picture.
    pub samples: u32,
    /// The most reflections in a path; 1 is direct light only.
    pub bounces: u32,
}

impl Default for ReferenceSettings {
    fn default() -> Self {
        Self { samples: 256, bounces: 8 }
    }
}

/// Punctual lights.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct LightSettings {
    /// Which lights a pixel evaluates.
    pub culling: LightCulling,
    /// What has a list of lights. It changes the speed, and never the picture.
    pub lists: LightLists,
}

/// What has a list of lights.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum LightLists {
    /// Blocks on a software adapter with subgroups, else tiles.
    #[default]
    Auto,
    /// Each tile of 16x16 pixels.
    Tiles,
    /// Each block of 8x4 pixels, in eight times the memory.
    Blocks,
}

/// Which lights a pixel evaluates.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum LightCulling {
    /// Those that reach its tile. Of hundreds of lights with no range, distant ones are summed in groups.
    #[default]
    Tiled,
    /// All of them, which is slow and serves as a check.
    None,
}

/// Image-based light.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct EnvironmentSettings {
    /// Multiplies its radiance.
    pub intensity: f32,
    /// Turns it about +Y, in degrees, anticlockwise from above.
    pub rotation: f32,
}

impl Default for EnvironmentSettings {
    fn default() -> Self {
        Self { intensity: 1.0, rotation: 0.0 }
    }
}

/// Culling and rasterising.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct VisibilitySettings {
    /// What turns triangles into pixels.
    pub rasterizer: Rasterizer,
    /// Skips clusters that others hide. It never changes the picture, and costs a little where nothing is hidden.
    /// If unset it is on, except where it would split a tile-based GPU's render pass for a scene of under two million
    /// triangles.
    pub occlusion_culling: Option<bool>,
}

/// What turns triangles into pixels.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Rasterizer {
    /// Compute if the adapter has 64-bit atomics, else hardware.
    #[default]
    Auto,
    /// Compute shaders.
    Compute,
    /// Indirect draws.
    Hardware,
}

/// The size of the generated scenes.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct DemoSettings {
    /// The number of lights in `demo:lights`.
    pub lights: u32,
    /// Where the lights of `demo:lights` and `demo:terrain` fall.
    pub seed: u32,
    /// The number of textures in `demo:terrain`.
    pub terrain_textures: u32,
    /// Their side in texels. The defaults take 26 GB of disk.
    pub terrain_size: u32,
    /// The number of moving lights in `demo:terrain`. With any, its sun is setting.
    pub terrain_lights: u32,
}

impl Default for DemoSettings {
    fn default() -> Self {
        Self { lights: 4096, seed: 1, terrain_textures: 72, terrain_size: 16384, terrain_lights: 0 }
    }
}

impl Settings {
    /// Each number's key, value, lowest and highest.
    fn ranges(&self) -> Vec<(&'static str, f64, f64, f64)> {
        vec![
            ("scale", self.scale.into(), LOWEST_SCALE.into(), 1.0),
            ("target_ms", self.target_ms.into(), 0.0, 1e6),
            ("bloom", self.bloom.into(), 0.0, 1.0),
            ("exposure", self.exposure.or(1.0).into(), 1e-12, 1e12),
            ("still_frames", self.still_frames.or(1).into(), 1.0, 65536.0),
            ("effects.ao_distance", self.effects.ao_distance.or(0.0).into(), 0.0, 1e12),
            ("rays.bounces", self.rays.bounces.into(), 1.0, 256.0),
            ("rays.waves", self.rays.waves.or(0).into(), 0.0, 8.0),
            ("shadow_maps.size", self.shadow_maps.size.or(512).into(), 96.0, 8192.0),
            ("shadow_maps.lights", self.shadow_maps.lights.into(), 0.0, shadow_maps::MOST_LIGHTS.into()),
            ("reference.samples", self.reference.samples.into(), 1.0, 16_777_216.0),
            ("reference.bounces", self.reference.bounces.into(), 1.0, 256.0),
            ("environment.intensity", self.environment.intensity.into(), 0.0, 1e12),
            ("environment.rotation", self.environment.rotation.into(), -1e6, 1e6),
            ("textures.anisotropy", self.textures.anisotropy.into(), 1.0, 16.0),
            ("demo.lights", self.demo.lights.into(), 0.0, 1_048_576.0),
            ("demo.terrain_textures", self.demo.terrain_textures.into(), 1.0, 1024.0),
            ("demo.terrain_size", self.demo.terrain_size.into(), 16.0, 32768.0),
            ("demo.terrain_lights", self.demo.terrain_lights.into(), 0.0, 65536.0),
        ]
    }

    /// Fails if a number is out of its range.
    pub fn validate(&self) -> Result<(), Error> {
        // In single precision, a limit itself may round to just outside the range.
        let is_within = |value: f64, limits: [f64; 2]| {
            (limits[0]..=limits[1]).contains(&value) || limits.iter().any(|&limit| value == f64::from(limit as f32))
        };
        match self.ranges().into_iter().find(|&(_, value, lowest, highest)| !is_within(value, [lowest, highest])) {
            Some((key, value, lowest, highest)) => {
                Err(Error::Setting(format!("`{key}` is {}, but must be from {lowest} to {highest}", value as f32)))
            }
            None => Ok(()),
        }
    }
}
