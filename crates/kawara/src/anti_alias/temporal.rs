//! Temporal anti-aliasing and upscaling: each frame samples other points of its pixels, and history sums them.

use glam::{UVec2, Vec2};

use crate::graph::Graph;
use crate::material::RADIANCE;
use crate::view::View;

/// A texture's footprint in output pixels, which is a bias of half a mip. Jitter filters over the pixel already.
/// A whole mip is hardly sharper, and needs twice the tiles again.
pub const TEXTURE_SCALE: f32 = 0.7;
/// About how many frames history holds in motion at full scale. More are smoother, and fewer are sharper.
const FRAMES_IN_MOTION: f32 = 10.0;
/// Bounds the time that a live picture takes to show a change that nothing announced.
const MOST_LIVE_FRAMES: f32 = 255.0;

/// From a pixel's centre to the point that it samples in a frame.
///
/// These are the first two dimensions of Sobol's sequence, so each aligned run of 4, 16 or 64 frames has one point in
/// each cell of a grid of that many: at half scale, every output pixel gets a sample in four frames.
pub fn jitter(frame: u32) -> Vec2 {
    /// Flips digits, which keeps the strata but moves the points off their borders and the first near the centre.
    const SHIFT: UVec2 = UVec2::new(0x6aaa, 0x9555);
    // Each four come in another order. In a fixed one, a steady pan could keep step and meet the same points again.
    let index = frame ^ (frame >> 2).wrapping_mul(0x9e37_79b9) >> 30;
    let (mut point, mut direction) = (SHIFT, UVec2::splat(0x8000));
    for bit in 0..u16::BITS {
        point ^= direction * (index >> bit & 1);
        direction = UVec2::new(direction.x >> 1, direction.y ^ direction.y >> 1);
    }
    (point.as_vec2() + 0.5) / 65536.0 - 0.5
}

/// A live picture is clamped for this long after it stops, until the outlines that a jump leaves behind have faded.
const FRAMES_TO_CLEAR: u32 = 24;

/// How far history is trusted in a frame.
#[derive(Clone, Copy)]
pub struct Memory {
    /// What is left of the weight of earlier samples.
    kept: f32,
    /// Whether they show the very same scene, so that their plain mean is the answer.
    is_still: bool,
}

impl Memory {
    /// For an offline picture. Where ray effects are still converging, a frame weighs as much as its number.
    pub fn offline(view: &View, is_noisy: bool) -> Self {
        Self { kept: if is_noisy { kept_of(view.frame as f32) } else { 1.0 }, is_still: true }
    }

    /// For a live picture that has shown the same for `still_frames`. History then grows by half a frame in each, so
    /// that what motion left in it fades with the square of time.
    pub fn live(view: &View, still_frames: u32) -> Self {
        let frames = FRAMES_IN_MOTION * view.enlargement() + still_frames as f32;
        Self {
            kept: kept_of(frames.min(view.frame as f32).min(MOST_LIVE_FRAMES)),
            is_still: still_frames > FRAMES_TO_CLEAR,
        }
    }
}

fn kept_of(frames: f32) -> f32 {
    frames / (frames + 1.0)
}

/// Adds this frame's `color` to history, and gives that.
pub fn accumulate(graph: &mut Graph, view: &View, memory: Memory, color: &wgpu::TextureView) -> wgpu::TextureView {
    graph.pass("anti_alias");
    let resolved = graph.resources.history("resolved", RADIANCE, view.output_size);
    graph.resources.history("trail", wgpu::TextureFormat::Rgba32Uint, view.output_size);
    graph
        .compute("anti_alias/temporal", "accumulate")
        .bind("color", color)
        .uniform("memory", &[memory.kept, memory.is_still.into()])
        .pixels(view.output_size);
    resolved
}
