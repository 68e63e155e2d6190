//! Edits that the scene's own clips and variants make.

use kawara_scene::Instance;

use crate::{Error, Renderer};

/// # Animations and variants
impl Renderer {
    /// Poses the scene as one of its [animations](kawara_scene::Scene::animations) has it at a time.
    pub fn animate(&mut self, animation: usize, seconds: f64) -> Result<(), Error> {
        if animation >= self.scene.animations().len() {
            return Err(Error::NotFound { kind: "animation", index: animation });
        }
        if seconds.is_nan() {
            return Err(Error::Argument("the time of an animation is NaN".into()));
        }
        self.play(|scene| scene.animate(animation, seconds))
    }

    /// Undoes [`animate`](Self::animate).
    pub fn rest_pose(&mut self) -> Result<(), Error> {
        self.play(kawara_scene::Scene::rest_pose)
    }

    /// Shows the [material variant](kawara_scene::Scene::variants) with this name, or else with this index.
    pub fn select_variant(&mut self, name_or_index: &str) -> Result<(), Error> {
        let old = self.copy_instances(self.scene.rig.varying_instances());
        self.scene.select_variant(name_or_index)?;
        self.accept_instances(old)
    }

    fn play(&mut self, pose: impl FnOnce(&mut kawara_scene::Scene)) -> Result<(), Error> {
        let instances = self.copy_instances(self.scene.rig.animated_instances());
        let lights = self.scene.rig.animated_lights().filter_map(|index| Some((index, *self.scene.lights.get(index)?)));
        let (lights, cameras): (Vec<_>, _) = (lights.collect(), self.scene.cameras.clone());
        pose(&mut self.scene);
        let accepted = self.accept_instances(instances).inspect_err(|_| self.scene.cameras = cameras);
        for (index, old) in lights {
            let new = std::mem::replace(&mut self.scene.lights[index], old);
            if accepted.is_ok() && self.ledger.lights.is_live(index) {
                self.set_light(index, new)?;
            }
        }
        accepted
    }

    fn copy_instances(&self, indices: impl Iterator<Item = usize>) -> Vec<(usize, Instance)> {
        indices.filter_map(|index| Some((index, self.scene.instances.get(index)?.clone()))).collect()
    }
}
