//! Finds the nearest triangle at each pixel: culls clusters, then rasterises their ids and depths.

use bytemuck::{Pod, Zeroable};
use kawara_gpu::Gpu;

use crate::graph::{DRAW_COLOR_FORMAT, DRAW_DEPTH_FORMAT, Draw, Graph, Resource, Run};
use crate::plan::Plan;
use crate::view::View;
use crate::world::{World, flag};

/// The features of the compute rasteriser, which writes depth and id in one atomic operation.
pub const COMPUTE_FEATURES: wgpu::Features =
    wgpu::Features::SHADER_INT64.union(wgpu::Features::SHADER_INT64_ATOMIC_MIN_MAX);
pub const BYTES_PER_PIXEL: u64 = 8;

/// The sizes of `Queue` and `Slice`, and where a queue's draw arguments start.
const QUEUE_BYTES: u64 = 32;
const SLICE_BYTES: u64 = 64;
const DRAW_ARGUMENTS: u64 = 12;
/// `PYRAMID_LEVELS` in `pyramid.wgsl`.
const PYRAMID_LEVELS: u32 = 4;
/// Splitting a render pass makes a tiler store and load 16 more bytes a pixel, and a triangle that is culled saves it
/// about as many in its bins. So a scene needs more triangles than a picture, here one of 1080p, has pixels.
const FEWEST_TO_SPLIT: u64 = 1920 * 1080;

/// The `PHASE_` constants of `cull.wgsl`.
#[derive(Clone, Copy, PartialEq)]
enum Phase {
    All,
    WereVisible,
    NewlyVisible,
    Unhidden,
}

/// `Culling` in `cull.wgsl`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Culling {
    cluster_count: u32,
    phase: u32,
    surface: u32,
    lists_backs: u32,
}

/// Leaves `visibility`.
pub fn draw(graph: &mut Graph, view: &View, world: &World, plan: &Plan) {
    let clusters = u64::from(world.instances.cluster_count());
    let visibility = graph.resources.buffer("visibility", BYTES_PER_PIXEL * view.pixel_capacity());
    let were_visible = graph.resources.buffer("clusters_were_visible", 4 * clusters);
    graph.resources.buffer("visible_clusters", if plan.compute_raster { 4 } else { 8 } * clusters);
    graph.resources.buffer(
        "depth_pyramid",
        4 * (0..PYRAMID_LEVELS).map(|level| cells(view.capacity, level)).map(|[x, y]| u64::from(x * y)).sum::<u64>(),
    );

    graph.pass("visibility");
    graph.clear(&visibility);
    if plan.starts_afresh {
        graph.clear(&were_visible);
    }
    let phases: &[Phase] =
        if plan.occlusion_culling { &[Phase::WereVisible, Phase::NewlyVisible] } else { &[Phase::All] };
    for &phase in phases {
        if phase == Phase::NewlyVisible {
            graph.pass("cull");
            for level in 0..PYRAMID_LEVELS {
                graph
                    .compute("visibility/pyramid", "reduce")
                    .uniform("pyramid_level", &level)
                    .pixels(cells(view.size, level));
            }
        }
        if !plan.compute_raster {
            draw_with_hardware(graph, view, world, phase);
            continue;
        }
        for surface in solid_surfaces(world) {
            graph.pass("cull");
            let queue = cull(graph, world, phase, surface, false, |step| step);
            graph.pass("visibility");
            rasterize(graph, view, &queue, "visibility/opaque", |step| {
                step.constant("MASKED", surface == flag::MASKED)
            });
        }
    }
}

/// Whether occlusion culling is worth its second phase, where no setting says.
pub fn repays_two_phases(gpu: &Gpu, world: &World, compute_raster: bool) -> bool {
    compute_raster || !gpu.policy().transient_attachments || world.instances.triangle_count() > FEWEST_TO_SPLIT
}

/// The kinds of surface that hide others, of those that the scene has.
pub fn solid_surfaces(world: &World) -> impl Iterator<Item = u32> {
    [0, flag::MASKED].into_iter().filter(|surface| world.instances.flags_in_use & surface == *surface)
}

/// The size of a level of the depth pyramid.
fn cells(size: [u32; 2], level: u32) -> [u32; 2] {
    size.map(|pixels| pixels.div_ceil(4 << (2 * level)))
}

/// Fills `visible_clusters`, and gives the queue that counts them.
fn cull(
    graph: &mut Graph,
    world: &World,
    phase: Phase,
    surface: u32,
    lists_backs: bool,
    bind: impl Fn(Run) -> Run,
) -> wgpu::Buffer {
    let queue =
        graph.resources.buffer(if surface == flag::MASKED { "masked_queue" } else { "cluster_queue" }, QUEUE_BYTES);
    graph.clear(&queue);
    let cluster_count = world.instances.cluster_count();
    let culling = Culling { cluster_count, phase: phase as u32, surface, lists_backs: lists_backs.into() };
    bind(graph.compute("visibility/cull", "cull"))
        .uniform("culling", &culling)
        .bind("queue_out", &queue)
        .items(cluster_count);
    queue
}

/// Lists the clusters of transparent surfaces. The depth pyramid is that of the first phase, so it hides no more than
/// the opaque surfaces do.
pub fn cull_transparent(graph: &mut Graph, world: &World, plan: &Plan) -> wgpu::Buffer {
    let phase = if plan.occlusion_culling { Phase::Unhidden } else { Phase::All };
    cull(graph, world, phase, flag::TRANSPARENT, false, |step| step)
}

/// Lists the clusters of one kind of surface that lie in another `view` than the frame's.
pub fn cull_from(graph: &mut Graph, world: &World, view: &Resource, surface: u32) -> wgpu::Buffer {
    cull(graph, world, Phase::All, surface, false, |step| step.bind("view", view.clone()))
}

/// Draws the listed clusters with a shader that imports `rasterize.wgsl`, and with what `bind` adds to its steps.
pub fn rasterize(
    graph: &mut Graph,
    view: &View,
    clusters: &wgpu::Buffer,
    shader: &'static str,
    bind: impl Fn(Run) -> Run,
) {
    // A slice's box has more than 64 pixels, so this is room for boxes that cover the view at least six times,
    // beside the reserve.
    graph.resources.buffer("slices", SLICE_BYTES * (view.pixel_capacity() / 8).clamp(1 << 14, 1 << 20));
    let slices = graph.resources.buffer("slice_queue", QUEUE_BYTES);
    graph.clear(&slices);
    bind(graph.compute(shader, "draw_clusters"))
        .bind("queue", clusters)
        .bind("queue_out", &slices)
        .indirect(clusters, 0);
    bind(graph.compute(shader, "draw_slices")).bind("queue", &slices).indirect(&slices, 0);
}

/// Culls every kind of surface into a list of its own first, so that one render pass draws them all.
fn draw_with_hardware(graph: &mut Graph, view: &View, world: &World, phase: Phase) {
    graph.pass("cull");
    let list = |surface| {
        let name = if surface == flag::MASKED { "visible_masked_clusters" } else { "visible_clusters" };
        let clusters = graph.resources.buffer(name, 8 * u64::from(world.instances.cluster_count()));
        let queue = cull(graph, world, phase, surface, true, |step| step.bind("visible_clusters_out", &clusters));
        (surface, clusters, queue)
    };
    let lists: Vec<_> = solid_surfaces(world).map(list).collect();

    graph.pass("visibility");
    let usage = wgpu::TextureUsages::RENDER_ATTACHMENT;
    let ids = graph.resources.texture_for("drawn_ids", DRAW_COLOR_FORMAT, view.capacity, usage);
    // A tiler needs no memory for a depth buffer that lasts for one render pass.
    let (name, usage) = match phase == Phase::All && graph.gpu.policy().transient_attachments {
        true => ("transient_depth", usage | wgpu::TextureUsages::TRANSIENT_ATTACHMENT),
        false => ("drawn_depth", usage),
    };
    let depth = graph.resources.texture_for(name, DRAW_DEPTH_FORMAT, view.capacity, usage);
    for (surface, clusters, arguments) in lists {
        let (ids, depth, clear) = (ids.clone(), depth.clone(), phase != Phase::NewlyVisible);
        let step = graph.raster("visibility/hardware").constant("MASKED", surface == flag::MASKED);
        step.bind("visible_clusters", &clusters).draw(Draw {
            ids,
            depth,
            size: view.size,
            clear,
            arguments,
            offset: DRAW_ARGUMENTS,
        });
    }
    graph.compute("visibility/hardware", "gather").constant("MASKED", false).pixels(view.size);
}
