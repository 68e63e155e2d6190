//! Edits of lights and the environment.

use glam::{DVec3, Vec3};
use kawara_scene::{Environment, Light, LightKind};

use crate::{Error, Renderer};

/// # Lights and the environment
impl Renderer {
    /// Adds a light.
    pub fn add_light(&mut self, light: Light) -> Result<usize, Error> {
        light.validate()?;
        let index = self.ledger.lights.add(&mut self.scene.lights, light);
        self.world.update_light(&self.scene, index);
        Ok(index)
    }

    /// Moves or changes a light. A directional one costs as much as [`edit_lights`](Self::edit_lights).
    pub fn set_light(&mut self, index: usize, light: Light) -> Result<(), Error> {
        self.ledger.lights.users(index)?;
        light.validate()?;
        if std::mem::replace(&mut self.scene.lights[index], light) != light {
            self.world.update_light(&self.scene, index);
        }
        Ok(())
    }

    /// Removes a light.
    pub fn remove_light(&mut self, index: usize) -> Result<(), Error> {
        self.ledger.lights.remove(index)?;
        let light = &mut self.scene.lights[index];
        // What is left stays where the light was, so that it widens no box of the light tree.
        let position = match light.kind {
            LightKind::Point { position, .. } | LightKind::Spot { position, .. } => position,
            LightKind::Directional { .. } => DVec3::ZERO,
        };
        *light = Light { kind: LightKind::Point { position, range: Some(1e-6) }, intensity: Vec3::ZERO };
        self.world.update_light(&self.scene, index);
        Ok(())
    }

    /// Changes the whole list of lights and uploads it again, which is quickest where most of them change.
    /// Removed lights are in it as black ones.
    pub fn edit_lights(&mut self, edit: impl FnOnce(&mut Vec<Light>)) -> Result<(), Error> {
        let lights = &mut self.spare_lights;
        lights.clone_from(&self.scene.lights);
        edit(lights);
        lights.iter().try_for_each(Light::validate)?;
        self.ledger.lights.follow(lights.len(), |index| lights[index].intensity != Vec3::ZERO);
        std::mem::swap(&mut self.scene.lights, lights);
        self.world.update_lights(&self.scene);
        Ok(())
    }

    /// Replaces the light from infinitely far away, and the background. `None` is black.
    pub fn set_environment(&mut self, environment: Option<Environment>) -> Result<(), Error> {
        environment.iter().try_for_each(Environment::validate)?;
        self.scene.environment = environment;
        self.world.update_environment(&self.graph.gpu, &self.scene);
        Ok(())
    }
}
