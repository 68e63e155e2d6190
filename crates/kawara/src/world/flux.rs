//! How much of all the scene's light an edit changes, which says how far history can still be trusted.
//!
//! Sources of every kind are compared by their flux: lumens, summed over the three channels.

use std::f32::consts::PI;

use glam::Vec3;
use kawara_scene::Scene;

use super::{World, flag};

/// Of a point light of one candela. A spot light counts as one too.
pub const FLUX_PER_CANDELA: f32 = 4.0 * PI;

impl World {
    /// The share of all light that has come or gone since the last frame, from 0 to 1.
    pub fn share_of_light_changed(&mut self, scene: &Scene) -> f32 {
        self.emitted_flux.take_if(|_| self.changes.emitters);
        if self.changes.flux == 0.0 {
            return 0.0;
        }
        let emitted = self.emitted_flux.unwrap_or_else(|| {
            let emissive = |index: usize| scene.materials[scene.instances[index].material].emissive;
            let emitters = (0..scene.instances.len()).filter(|&index| self.has_flag(index, flag::EMITTER));
            emitters.map(|index| self.flux_of_instance(scene, index, emissive(index))).sum()
        });
        self.emitted_flux = Some(emitted);
        // An even sky sends as much into a sphere as a sun of 4π times its radiance does.
        let sky = 4.0 * PI * self.environment.mean_radiance(&self.environment_settings).element_sum();
        let distant = self.flux_per_lux() * (sky + self.lights.summed_illuminance());
        let whole = emitted + distant + FLUX_PER_CANDELA * self.lights.summed_intensity();
        1.0 / (1.0 + whole.max(0.0) / self.changes.flux)
    }

    /// What an instance would give with this radiance.
    pub(super) fn flux_of_instance(&self, scene: &Scene, index: usize, radiance: Vec3) -> f32 {
        let area = self.meshes[scene.instances[index].mesh].area * self.instances.records()[index].stretch.powi(2);
        if self.has_flag(index, flag::HIDDEN) { 0.0 } else { PI * area * radiance.element_sum() }
    }

    /// Of a directional light: the area that the sphere round the scene shows it.
    pub(super) fn flux_per_lux(&self) -> f32 {
        PI * (self.placement.radius as f32).powi(2)
    }

    fn has_flag(&self, index: usize, flag: u32) -> bool {
        self.instances.records()[index].flags & flag != 0
    }
}
