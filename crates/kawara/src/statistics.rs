//! What a frame cost.

use serde::ser::{Serialize, Serializer};

use crate::settings::RayBackend;

/// `COUNTER_WORDS` in `common/counters.wgsl`.
const COUNTER_WORDS: usize = 1024;
/// The size of `counters`.
pub(crate) const COUNTER_BYTES: u64 = 3 * 4 * COUNTER_WORDS as u64;

/// The latest figures of a renderer.
#[derive(Clone, Debug, serde::Serialize)]
#[non_exhaustive]
pub struct Statistics {
    /// The adapter's name.
    pub adapter: String,
    /// GPU milliseconds of each pass of the newest finished frame, in order. Empty if the adapter has no timestamps.
    #[serde(serialize_with = "as_map")]
    pub passes: Vec<(&'static str, f64)>,
    /// With depth.
    pub gbuffer_bytes_per_pixel: u32,
    /// Triangle ids, with the depths that they are sorted by.
    pub visibility_bytes_per_pixel: u32,
    /// Motion vectors.
    pub motion_bytes_per_pixel: u32,
    /// Triangles in the scene, with every instance counted.
    pub triangles: u64,
    /// Punctual lights.
    pub lights: LightStatistics,
    /// Ray tracing.
    pub rays: RayStatistics,
    /// Texture streaming.
    pub textures: kawara_stream::Statistics,
}

/// Punctual lights. The means are known after [`Renderer::count_work`](crate::Renderer::count_work).
#[derive(Clone, Copy, Debug, serde::Serialize)]
#[non_exhaustive]
pub struct LightStatistics {
    /// How many the scene has.
    pub count: usize,
    /// How many a pixel evaluates on average.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub evaluated_per_pixel: Option<f64>,
    /// How many of those give it any light.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub contributing_per_pixel: Option<f64>,
}

/// Ray tracing. The mean is known after [`Renderer::count_work`](crate::Renderer::count_work).
#[derive(Clone, Copy, Debug, serde::Serialize)]
#[non_exhaustive]
pub struct RayStatistics {
    /// The back end in use; never `auto`.
    pub backend: RayBackend,
    /// Rays of all kinds in a frame, over its pixels.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub per_pixel: Option<f64>,
}

/// The means over a frame's pixels of what shaders counted, in the order of the `COUNTER_` constants.
pub(crate) fn counter_means(bytes: &[u8], [width, height]: [u32; 2]) -> [f64; 3] {
    let words = bytemuck::pod_collect_to_vec::<u8, [u32; COUNTER_WORDS]>(bytes);
    std::array::from_fn(|counter| {
        words[counter].iter().map(|&word| f64::from(word)).sum::<f64>() / f64::from(width * height)
    })
}

fn as_map<S: Serializer>(pairs: &[(&'static str, impl Serialize)], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_map(pairs.iter().map(|(name, value)| (name, value)))
}
