//! Edits of lights and the environment.

use glam::{DVec3, Vec3};
use kawara_scene::{Environment, Light, LightKind};

use crate::{Error, Renderer};

/// # Lights and the environment
impl Renderer {
    /// Adds a light.
    pub fn add_light(&mut self, light: Light) -> Result<usize, Error> {
        light.validate()?;
        let old = self.ledger.lights.next_free().map(|index| self.scene.lights[index]);
        let index = self.ledger.lights.add(&mut self.scene.lights, light);
        self.world.update_light(&self.scene, index, old.as_ref());
        Ok(index)
    }

    /// Moves or changes a light.
    pub fn set_light(&mut self, index: usize, light: Light) -> Result<(), Error> {
        self.ledger.lights.users(index)?;
        light.validate()?;
        let old = std::mem::replace(&mut self.scene.lights[index], light);
        if old != light {
            self.world.update_light(&self.scene, index, Some(&old));
        }
        Ok(())
    }

    /// Removes a light.
    pub fn remove_light(&mut self, index: usize) -> Result<(), Error> {
        self.ledger.lights.remove(index)?;
        let old = self.scene.lights[index];
        // What is left stays where the light was, so that it widens no box of the light tree.
        let position = match old.kind {
            LightKind::Point { position, .. } | LightKind::Spot { position, .. } => position,
            LightKind::Directional { .. } => DVec3::ZERO,
        };
        self.scene.lights[index] =
            Light { kind: LightKind::Point { position, range: Some(1e-6) }, intensity: Vec3::ZERO };
        self.world.update_light(&self.scene, index, Some(&old));
        Ok(())
    }

    /// Moves every light to its place in `positions`, at little more than the cost of uploading them. There is one for
    /// each of the scene's lights, and those of directional ones mean nothing.
    pub fn move_lights(&mut self, positions: &[DVec3]) -> Result<(), Error> {
        let (given, count) = (positions.len(), self.scene.lights.len());
        if given != count {
            return Err(Error::Argument(format!("{given} positions were given for {count} lights")));
        }
        if let Some(index) = positions.iter().position(|position| !position.as_vec3a().is_finite()) {
            return Err(Error::Argument(format!("the position of light {index} is NaN or infinite")));
        }
        self.world.move_lights(&mut self.scene, positions);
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
        self.world.update_lights(&self.scene, lights);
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
