//! Ray-traced shadows, reflections and indirect light, and the reference path tracer.
//!
//! Each effect is one shader over `trace.wgsl`, which runs in a ray pipeline or through inline queries.

mod bottoms;
mod cache;
mod light_tree;
mod structures;
mod waves;

use bytemuck::{Pod, Zeroable};
use kawara_gpu::Gpu;
use kawara_scene::Scene;

use crate::Error;
use crate::denoise::Denoiser;
use crate::graph::Graph;
use crate::material::RADIANCE;
use crate::plan::Plan;
use crate::settings::RayBackend;
use crate::view::View;
use crate::world::World;
use light_tree::LightTrees;
use structures::Structures;
use waves::Paths;

const PIPELINE_FEATURES: wgpu::Features =
    wgpu::Features::EXPERIMENTAL_RAY_TRACING_PIPELINES.union(wgpu::Features::PRIMITIVE_INDEX);
const INLINE_FEATURES: wgpu::Features = wgpu::Features::EXPERIMENTAL_RAY_QUERY;

/// `PathRules` in `path_state.wgsl`.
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
    denoiser.estimate(graph, view, plan, |graph, queues| {
        if plan.shadows {
            graph.pass("shadows");
            let workers = (view.size[0] * view.size[1]).div_ceil(4);
            let rays = graph.rays("rays/shadows").constant("COUNTS", plan.counts).uniform("worker_count", &workers);
            rays.bind("ray_queue", &queues.shadows).items(workers);
        }
        if plan.follows_paths() {
            graph.pass("indirect");
            cache::update(graph, view, plan, denoiser);
        }
        if plan.matte.or(plan.glossy).is_some() {
            let rules = [plan.matte, plan.glossy].map(|rules| rules.unwrap_or(PathRules::zeroed()));
            let rules_uniform = graph.push_uniform(&rules);
            let paths = Paths {
                shader: "rays/indirect",
                most: view.pixel_capacity() as u32 * plan.matte.iter().chain(&plan.glossy).count() as u32,
                longest: rules[0].bounces.max(rules[1].bounces),
            };
            waves::follow(graph, view, plan, &paths, |step| {
                let step = step.constant("CACHES", plan.radiance_cache);
                step.bind("signal_rules", rules_uniform.clone()).bind("ray_queue", &queues.paths)
            });
        }
    });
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
    let (rules_uniform, samples_before) = (graph.push_uniform(rules), graph.push_uniform(&samples_before));
    // The camera's ray comes before the first bounce.
    let paths = Paths { shader: "rays/reference", most: view.pixel_items(), longest: rules.bounces + 1 };
    waves::follow(graph, view, plan, &paths, |step| {
        let step = step.constant("ANTI_ALIASED", plan.anti_aliased);
        step.bind("rules", rules_uniform.clone()).bind("samples_before", samples_before.clone())
    });
    picture
}
