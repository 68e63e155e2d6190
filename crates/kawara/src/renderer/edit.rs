//! Changes to the scene between frames.

use glam::DAffine3;
use kawara_scene::Light;

use super::Renderer;

impl Renderer {
    /// Poses the scene as an animation has it at a time.
    pub fn animate(&mut self, animation: usize, seconds: f64) {
        let transforms: Vec<_> = self.scene.instances.iter().map(|instance| instance.transform).collect();
        let lights = self.scene.lights.clone();
        self.scene.animate(animation, seconds);
        for (index, old) in transforms.into_iter().enumerate() {
            if self.scene.instances[index].transform != old {
                self.world.update_instance(&self.scene, index);
            }
        }
        if self.scene.lights != lights {
            self.world.update_lights(&self.scene);
        }
    }

    /// Moves an instance.
    pub fn set_transform(&mut self, instance: usize, transform: DAffine3) {
        self.scene.instances[instance].transform = transform;
        self.world.update_instance(&self.scene, instance);
    }

    /// Adds, moves, changes or removes lights.
    pub fn edit_lights(&mut self, edit: impl FnOnce(&mut Vec<Light>)) {
        edit(&mut self.scene.lights);
        self.world.update_lights(&self.scene);
    }
}
