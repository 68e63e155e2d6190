//! Anti-aliasing from one frame alone, which guesses each edge's slope from its steps.

use wgpu::TextureFormat as Format;

use crate::graph::Graph;
use crate::material::RADIANCE;
use crate::view::View;

/// Gives `color` after FXAA.
pub fn fxaa(graph: &mut Graph, view: &View, color: &wgpu::TextureView) -> wgpu::TextureView {
    let smoothed = perceive(graph, view, color);
    graph.compute("anti_alias/fxaa", "blend").bind("color", color).pixels(view.size);
    smoothed
}

/// Gives `color` after SMAA.
pub fn smaa(graph: &mut Graph, view: &View, color: &wgpu::TextureView) -> wgpu::TextureView {
    let smoothed = perceive(graph, view, color);
    graph.resources.texture("edges", Format::R32Uint, view.capacity);
    graph.resources.texture("edge_areas", Format::Rgba8Unorm, view.capacity);
    graph.compute("anti_alias/smaa", "find_edges").pixels(view.size);
    graph.compute("anti_alias/smaa", "measure_areas").pixels(view.size);
    graph.compute("anti_alias/smaa", "blend").bind("color", color).pixels(view.size);
    smoothed
}

/// Leaves `perceived`, in which both look for edges, and gives the texture that both write.
fn perceive(graph: &mut Graph, view: &View, color: &wgpu::TextureView) -> wgpu::TextureView {
    graph.pass("anti_alias");
    graph.resources.texture("perceived", Format::Rgba8Unorm, view.capacity);
    graph.compute("anti_alias/perceive", "perceive").bind("color", color).pixels(view.size);
    graph.resources.texture("smoothed", RADIANCE, view.capacity)
}
