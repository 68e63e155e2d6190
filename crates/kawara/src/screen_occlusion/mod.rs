//! Ambient occlusion without rays, from the depths on the screen.

use bytemuck::{Pod, Zeroable};
use wgpu::TextureFormat as Format;

use crate::graph::Graph;
use crate::plan::Plan;
use crate::view::View;

/// `OcclusionRules` in `horizons.wgsl`.
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct OcclusionRules {
    pub reach: f32,
    pub bounces: u32,
}

/// Leaves `openness`, if the plan has it.
pub fn estimate(graph: &mut Graph, view: &View, plan: &Plan) {
    let Some(rules) = &plan.screen_occlusion else { return };
    graph.pass("screen_occlusion");
    graph.uniform("occlusion_rules", rules);
    graph.resources.texture("noisy_openness", Format::R32Float, view.capacity);
    graph.resources.texture("openness", Format::R32Float, view.capacity);
    for entry in ["search", "smooth_out"] {
        graph.compute("screen_occlusion/horizons", entry).pixels(view.size);
    }
}
