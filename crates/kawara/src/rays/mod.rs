//! Ray-traced shadows, reflections and indirect light, and the reference path tracer.
//!
//! Each effect is one shader over `trace.wgsl`, which runs in a ray pipeline or through inline queries.

mod bottoms;
mod cache;
mod light_tree;
mod structures;

use bytemuck::{Pod, Zeroable};
use kawara_gpu::Gpu;
use kawara_scene::Scene;

use crate::Error;
use crate::denoise::Denoiser;
use crate::graph::{Graph, Run};
use crate::material::RADIANCE;
use crate::plan::Plan;
use crate::settings::RayBackend;
use crate::view::View;
use crate::world::World;
use light_tree::LightTrees;
use structures::Structures;

const PIPELINE_FEATURES: wgpu::Features =
    wgpu::Features::EXPERIMENTAL_RAY_TRACING_PIPELINES.union(wgpu::Features::PRIMITIVE_INDEX);
const INLINE_FEATURES: wgpu::Features = wgpu::Features::EXPERIMENTAL_RAY_QUERY;

/// `PATHS_PER_WORKER` in `workers.wgsl`.
const PATHS_PER_WORKER: u32 = 64;

/// `PathRules` in `path.wgsl`.
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct PathRules {
    pub bounces: u32,
    pub sky_distance: f32,
    pub open_distance: f32,
    pub is_real_time: u32,
}

pub fn is_supported(gpu: &Gpu) -> bool {
    choose_backend(gpu, RayBackend::Auto).is_ok_and(|backend| backend != RayBackend::Off)
}

/// Never `Auto`.
pub fn choose_backend(gpu: &Gpu, wanted: RayBackend) -> Result<RayBackend, Error> {
    let has = |features| gpu.device.features().contains(features);
    match wanted {
        RayBackend::Auto | RayBackend::Inline if has(INLINE_FEATURES) => Ok(RayBackend::Inline),
        RayBackend::Auto | RayBackend::Pipeline if has(PIPELINE_FEATURES) => Ok(RayBackend::Pipeline),
        RayBackend::Auto | RayBackend::Off => Ok(RayBackend::Off),
        RayBackend::Inline => Err(Error::Unsupported("ray queries, which `rays.backend=inline` needs".into())),
        RayBackend::Pipeline => Err(Error::Unsupported("ray pipelines, which `rays.backend=pipeline` needs".into())),
    }
}

/// The scene as rays see it. It exists only while some effect traces them.
pub struct RayScene {
    structures: Structures,
    light_trees: Option<LightTrees>,
    /// Whether lights or emitters have changed since the last fresh start.
    have_lights_changed: bool,
}

impl RayScene {
    pub fn new(gpu: &Gpu) -> Self {
        Self { structures: Structures::new(gpu), light_trees: None, have_lights_changed: false }
    }

    pub fn structure(&self) -> &wgpu::Tlas {
        self.structures.top()
    }

    pub fn update(
        &mut self,
        graph: &mut Graph,
        encoder: &mut wgpu::CommandEncoder,
        scene: &Scene,
        world: &World,
        plan: &Plan,
    ) -> Result<(), Error> {
        let backend =
            if plan.backend == RayBackend::Pipeline { "#import rays/pipeline" } else { "#import rays/inline" };
        graph.generate("generated/ray_backend", backend);
        // A refitted tree depends on where the lights have been, and a fresh start must not.
        self.have_lights_changed |= world.changes.lights || world.changes.emitters;
        if !plan.follows_paths() || (plan.starts_afresh && std::mem::take(&mut self.have_lights_changed)) {
            self.light_trees = None;
        }
        if plan.follows_paths() {
            self.light_trees.get_or_insert_with(LightTrees::new).declare(graph, scene, world)?;
        }
        self.structures.update(graph, encoder, scene, world, plan.starts_afresh)
    }
}

/// Leaves `signals_filtered`, with the shadows, matte light and glossy light that the plan has.
pub fn trace_effects(graph: &mut Graph, view: &View, plan: &Plan, denoiser: &Denoiser) {
    let pixels = view.size[0] * view.size[1];
    denoiser.estimate(graph, view, plan, |graph, queues| {
        if plan.shadows {
            graph.pass("shadows");
            let workers = pixels.div_ceil(4);
            let rays = graph.rays("rays/shadows").constant("COUNTS", plan.counts).uniform("worker_count", &workers);
            rays.bind("ray_queue", &queues.shadows).items(workers);
        }
        if plan.follows_paths() {
            graph.pass("indirect");
            cache::update(graph, plan, denoiser);
        }
        if plan.matte.or(plan.glossy).is_some() {
            let rules = [plan.matte, plan.glossy].map(|rules| rules.unwrap_or(PathRules::zeroed()));
            let rays = path_workers(graph, plan, "rays/indirect").constant("CACHES", plan.radiance_cache);
            rays.uniform("signal_rules", &rules).bind("ray_queue", &queues.paths).items(worker_count(2 * pixels));
        }
    });
}

/// Begins a step of a shader that imports `workers.wgsl`.
fn path_workers<'a>(graph: &'a mut Graph, plan: &Plan, shader: &'static str) -> Run<'a> {
    let taken = graph.resources.buffer("paths_taken", 4);
    graph.clear(&taken);
    graph.rays(shader).constant("COUNTS", plan.counts)
}

/// Enough to fill a large GPU. A worker that starts after the paths have run out ends at once.
fn worker_count(most_paths: u32) -> u32 {
    most_paths.div_ceil(PATHS_PER_WORKER).max(most_paths.min(1 << 18))
}

/// Adds a sample to the reference picture, and gives that.
pub fn trace_reference(
    graph: &mut Graph,
    view: &View,
    plan: &Plan,
    rules: &PathRules,
    samples_before: u32,
) -> wgpu::TextureView {
    graph.pass("reference");
    let picture = graph.resources.texture("reference", RADIANCE, view.capacity);
    let rays = path_workers(graph, plan, "rays/reference").constant("ANTI_ALIASED", plan.anti_aliased);
    rays.uniform("rules", rules).uniform("samples_before", &samples_before).items(worker_count(view.pixel_items()));
    picture
}
