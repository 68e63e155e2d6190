//! The scene as it is on the GPU.

mod array;
mod edit;
mod far_field;
mod flux;
mod instances;
mod lights;
mod marks;
mod materials;
mod mesh;
mod pool;
mod ranges;
pub mod spatial;

use glam::{DVec3, Vec3};
use kawara_gpu::Gpu;
use kawara_scene::Scene;

use crate::Error;
use crate::environment::EnvironmentLight;
use crate::graph::{Graph, Resource};
use crate::settings::EnvironmentSettings;
pub use array::{GpuArray, binding_limit, declare_computed};
use instances::Instances;
pub use instances::flag;
use lights::Lights;
pub use lights::{Lamp, LocalLights, UNLIMITED};
pub use materials::Materials;
pub use mesh::{CLUSTER_TRIANGLES, GeometryId, PosedArrays, StoredMesh};
use pool::GeometryPool;

/// The farthest that the camera gets from the anchor, in metres. Single precision resolves 0.06 mm out there.
const LARGEST_ANCHOR_STEP: f64 = 1024.0;

/// How the world's double-precision positions become single-precision ones.
pub struct Placement {
    /// What stored positions are relative to. It follows the camera in steps.
    anchor: DVec3,
    /// Of the sphere round the scene, in metres. Default distances scale with it, so it holds still while the scene
    /// plays; see [`World::survey`].
    pub radius: f64,
}

impl Placement {
    pub fn stored(&self, position: DVec3) -> Vec3 {
        (position - self.anchor).as_vec3()
    }

    fn step(&self) -> f64 {
        (16.0 * self.radius).log2().ceil().exp2().min(LARGEST_ANCHOR_STEP)
    }
}

/// What differs from the last frame.
#[derive(Clone, Copy, Debug, Default)]
pub struct Changes {
    /// Instances, materials or the environment.
    pub surfaces: bool,
    /// Emissive instances.
    pub emitters: bool,
    pub lights: bool,
    /// What stored positions are relative to.
    pub anchor: bool,
    /// History was dropped, as it is after a frame that failed and so never ran its steps.
    pub history: bool,
    /// By how much the sources of light differ; see `flux.rs`.
    flux: f32,
}

impl Changes {
    pub fn any(&self) -> bool {
        self.surfaces || self.lights
    }
}

pub struct World {
    pub placement: Placement,
    pub pool: GeometryPool,
    pub meshes: Vec<StoredMesh>,
    pub instances: Instances,
    pub materials: Materials,
    pub lights: Lights,
    pub environment: EnvironmentLight,
    pub changes: Changes,
    /// Whether the host has changed anything that the radius depends on since it was measured.
    pub is_resized: bool,
    /// Of all emissive instances, if it has been summed since they changed.
    emitted_flux: Option<f32>,
    environment_settings: EnvironmentSettings,
    clamp_sampler: wgpu::Sampler,
}

impl World {
    pub fn new(gpu: &Gpu, scene: &Scene, materials: Materials, settings: &EnvironmentSettings) -> Result<Self, Error> {
        let placement = Placement { anchor: DVec3::ZERO, radius: radius(scene) };
        let mut pool = GeometryPool::new(gpu);
        let meshes = mesh::store(&mut pool, &scene.meshes)?;
        let linear = wgpu::FilterMode::Linear;
        let mut world = Self {
            placement,
            pool,
            meshes,
            instances: Instances::new(binding_limit(gpu)),
            materials,
            lights: Lights::default(),
            environment: EnvironmentLight::new(gpu, scene.environment.as_ref()),
            changes: Changes::default(),
            is_resized: false,
            emitted_flux: None,
            environment_settings: *settings,
            clamp_sampler: gpu.device.create_sampler(&wgpu::SamplerDescriptor {
                mag_filter: linear,
                min_filter: linear,
                ..Default::default()
            }),
        };
        world.attach(scene, &Vec::from_iter(0..scene.instances.len()))?;
        world.update_lights(scene, &[]);
        Ok(world)
    }

    /// Forgets what the scene once had, so that a fresh start gives the picture that a new renderer would.
    pub fn survey(&mut self, scene: &Scene) {
        self.instances.survey_flags(scene);
        if std::mem::take(&mut self.is_resized) {
            self.placement.radius = radius(scene);
        }
    }

    pub fn set_environment_settings(&mut self, scene: &Scene, settings: &EnvironmentSettings) {
        self.environment_settings = *settings;
        self.update_directional_lights(scene);
    }

    pub fn has_ambient_light(&self) -> bool {
        !self.environment.is_black(&self.environment_settings)
    }

    /// Keeps the anchor near the camera. A fresh start puts it where the camera alone says, so that the same
    /// picture comes out wherever the camera has been before.
    pub fn follow(&mut self, scene: &Scene, eye: DVec3, starts_afresh: bool) {
        self.changes.history = starts_afresh;
        let step = self.placement.step();
        let anchor = (eye / step).round() * step;
        let has_strayed = (eye - self.placement.anchor).abs().max_element() > step;
        if anchor != self.placement.anchor && (starts_afresh || has_strayed) {
            let shift = self.placement.stored(anchor);
            self.placement.anchor = anchor;
            self.instances.move_anchor(scene, &self.placement, shift);
            self.changes.anchor = true;
            self.lights.upload_all();
            self.changes.lights = true;
            self.changes.emitters = true;
        }
    }

    /// Uploads what changed, and declares the scene for the frame, all but its lights.
    pub fn declare(&mut self, graph: &mut Graph) -> Result<(), Error> {
        self.pool.declare(graph);
        self.instances.declare(graph)?;
        self.materials.declare(graph)?;
        self.environment.declare(graph, &self.environment_settings);
        graph.resources.set("clamp_sampler", Resource::Sampler(self.clamp_sampler.clone()));

        // Shaders leave out what the scene doesn't have.
        let has = |flags: u32| self.instances.flags_in_use & flags != 0;
        let features = [
            ("TEXTURES", !self.materials.textures.is_empty()),
            ("LAYERS", self.materials.has_layers),
            ("SHEEN", self.materials.has_sheen),
            ("ANISOTROPY", self.materials.has_anisotropy),
            ("IRIDESCENCE", self.materials.has_iridescence),
            ("THIN_PRIMITIVES", has(flag::LINES | flag::POINTS)),
            ("SEE_THROUGH", has(flag::MASKED | flag::TRANSPARENT)),
            ("FAR_FIELD", self.lights.has_stand_ins()),
            ("EMITTERS", has(flag::EMITTER)),
            ("SPOT_LIGHTS", self.lights.has_had_spots),
            ("LISTED_DIRECTIONAL_LIGHTS", self.lights.directional_count() > 0),
        ];
        graph.generate(
            "generated/features",
            &features.map(|(name, has)| format!("const HAS_{name} = {has};\n")).concat(),
        );
        Ok(())
    }

    pub fn end_frame(&mut self) {
        self.instances.end_frame();
        self.lights.end_frame();
        self.changes = Changes::default();
    }
}

fn radius(scene: &Scene) -> f64 {
    scene.bounds().map(|bounds| bounds.radius()).filter(|&radius| radius > 0.0).unwrap_or(1.0)
}
