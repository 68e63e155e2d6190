//! From the frame's samples to smooth pixels at the output's size.

mod resolution;
mod spatial;
mod temporal;

pub use resolution::{LOWEST_SCALE, Resolution, Timing};
pub use temporal::{Memory, TEXTURE_SCALE, jitter};

use crate::graph::Graph;
use crate::material::RADIANCE;
use crate::settings::AntiAliasing;
use crate::view::View;

/// Gives `color` anti-aliased and at the output's size, still as linear radiance. Needs `exposure`.
pub fn resolve(
    graph: &mut Graph,
    view: &View,
    method: AntiAliasing,
    memory: Memory,
    color: &wgpu::TextureView,
) -> wgpu::TextureView {
    let smooth = match method {
        AntiAliasing::Taa => return temporal::accumulate(graph, view, memory, color),
        AntiAliasing::Smaa => spatial::smaa(graph, view, color),
        AntiAliasing::Fxaa => spatial::fxaa(graph, view, color),
        AntiAliasing::External | AntiAliasing::None => color.clone(),
    };
    if view.size == view.output_size {
        return smooth;
    }
    graph.pass("enlarge");
    let enlarged = graph.resources.texture("enlarged", RADIANCE, view.output_size);
    graph.compute("anti_alias/enlarge", "enlarge").bind("color", &smooth).pixels(view.output_size);
    enlarged
}
