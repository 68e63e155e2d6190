//! Blended and transmissive surfaces: sorted into layers at each pixel, and lit without the G-buffer.
//!
//! Their fully opaque parts are in the visibility buffer already, so foliage and solid things exported as `BLEND` are
//! lit like any other surface, and only what can be seen through comes here.

use wgpu::TextureFormat as Format;

use crate::graph::Graph;
use crate::material::RADIANCE;
use crate::plan::Plan;
use crate::settings::Show;
use crate::view::View;
use crate::world::{World, binding_limit};
use crate::{lighting, visibility};

/// The sizes of a stored stack and of `Layer` in `layers.wgsl`, and of `LayerTotals` in `collect.wgsl`.
const STACK_BYTES: u64 = 8;
const LAYER_BYTES: u64 = 8;
const TOTALS_BYTES: u64 = 32;
/// As in `collect.wgsl`.
const SPAN: u32 = 4;
const MOST_LAYERS: u64 = 64;
const ROUNDS: u32 = 3;
/// All pixels share room for this many layers each, or for `FEWEST_LAYERS` in all if that is more.
const MEAN_LAYERS: u64 = 4;
const FEWEST_LAYERS: u64 = 1 << 22;

/// Blends transparent surfaces into `radiance`, and puts those that dominate their pixels into the G-buffer.
/// `still_frames` is the number of frames before this one in which nothing has moved.
pub fn draw(graph: &mut Graph, view: &View, world: &World, plan: &Plan, show: Show, still_frames: u32) {
    if !plan.transparent || show.is_traced() || show == Show::Lights {
        return;
    }
    collect(graph, view, world, plan);
    if show == Show::Color && plan.reference.is_none() {
        lighting::cull_around(graph, view, world, plan, ("transparency/bounds", "bound_layers"));
        shade(graph, view, plan, still_frames);
    }
    graph.pass("transparent_layers");
    graph.compute("transparency/promote", "promote").constant("SEES_THROUGH", show == Show::Color).pixels(view.size);
}

/// Leaves `stacks` and `layers`.
fn collect(graph: &mut Graph, view: &View, world: &World, plan: &Plan) {
    let pixels = view.pixel_capacity();
    let room = (MEAN_LAYERS * pixels).max(FEWEST_LAYERS).min(MOST_LAYERS * pixels);
    graph.resources.buffer("layers", (LAYER_BYTES * room).min(binding_limit(&graph.gpu)));
    let stacks = graph.resources.buffer("stacks", STACK_BYTES * pixels);
    let totals = graph.resources.buffer("layer_totals", TOTALS_BYTES);

    graph.pass("transparent_layers");
    graph.clear(&stacks);
    graph.clear(&totals);
    let clusters = visibility::cull_transparent(graph, world, plan);
    for round in 0..ROUNDS {
        visibility::rasterize(graph, view, &clusters, "transparency/collect", |step| {
            step.uniform("collecting_round", &round)
        });
        if round == 0 {
            for entry in ["measure", "allocate"] {
                graph.compute("transparency/collect", entry).pixels(view.size.map(|side| side.div_ceil(SPAN)));
            }
        }
    }
}

fn shade(graph: &mut Graph, view: &View, plan: &Plan, still_frames: u32) {
    let traces = plan.traces_rays();
    graph.resources.texture("layered", RADIANCE, view.capacity);
    graph.resources.texture("soft_samples", RADIANCE, view.capacity);
    graph.resources.texture("soft_receivers", Format::Rgba32Uint, view.capacity);
    graph.resources.history("soft_light", RADIANCE, if traces { view.capacity } else { [1, 1] });
    // Temporal anti-aliasing, ours or the host's, moves the samples and does the averaging itself.
    let frames_alike = if plan.aa.is_jittered() { 0 } else { still_frames };

    graph.pass("transparent_lighting");
    let untraced = if plan.shadow_maps.is_some() { "transparency/mapped" } else { "transparency/untraced" };
    let step = if traces { graph.rays("transparency/traced") } else { graph.compute(untraced, "shade") };
    let step = step
        .constant("CULLED", plan.light_culling)
        .constant("AMBIENT", plan.ambient)
        .constant("SHADOWS", plan.shadows)
        .constant("TRACES_MATTE", plan.matte.is_some())
        .constant("TRACES_GLASS", plan.glossy.is_some())
        .constant("CACHES", plan.radiance_cache)
        .constant("COUNTS", plan.counts)
        .uniform("matte_rules", &plan.matte.unwrap_or_else(bytemuck::Zeroable::zeroed))
        .uniform("glossy_rules", &plan.glossy.unwrap_or_else(bytemuck::Zeroable::zeroed))
        .uniform("frames_alike", &frames_alike);
    if traces {
        step.items(view.pixel_items());
    } else {
        step.pixels(view.size);
    }
    let blend = graph.compute("transparency/blend", "blend").constant("TRACES", traces);
    blend.uniform("still_frames", &still_frames).pixels(view.size);
}
