//! How the world follows changes to its scene. The scene has been changed already, and is valid.

use std::sync::Arc;

use glam::{DVec3, Vec3};
use kawara_gpu::Gpu;
use kawara_scene::{Instance, Light, Material, Mesh, Scene};

use super::flux::FLUX_PER_CANDELA;
use super::instances::surface_flags;
use super::lights::is_directional;
use super::{StoredMesh, World, flag, mesh};
use crate::Error;
use crate::environment::EnvironmentLight;

impl World {
    /// Takes in instances that are new, or that draw something else than they did: all of them, or none.
    pub fn attach(&mut self, scene: &Scene, indices: &[usize]) -> Result<(), Error> {
        let instances: Vec<_> = indices.iter().map(|&index| &scene.instances[index]).collect();
        let reserved = self.instances.reserve(&instances, &self.meshes, &mut self.pool)?;
        for (&index, geometry) in indices.iter().zip(reserved) {
            let drawn = (geometry, self.meshes[scene.instances[index].mesh].addresses);
            self.note_change(index);
            self.instances.attach(scene, index, drawn, &mut self.pool, &self.placement);
            self.note_change(index);
        }
        Ok(())
    }

    /// Frees what an instance drew.
    pub fn detach(&mut self, scene: &Scene, index: usize) {
        self.note_change(index);
        self.instances.attach(scene, index, Default::default(), &mut self.pool, &self.placement);
    }

    /// Takes in an instance's transform and material.
    pub fn update_instance(&mut self, scene: &Scene, index: usize) {
        self.note_change(index);
        self.instances.update(scene, index, &self.placement);
        self.note_change(index);
    }

    /// Takes in whatever sets instances apart from what they were: all of it, or none.
    pub fn update_instances(&mut self, scene: &Scene, old: &[(usize, Instance)]) -> Result<(), Error> {
        let pairs = || old.iter().map(|(index, old)| (*index, old, &scene.instances[*index]));
        let draws_other =
            |old: &Instance, new: &Instance| old.mesh != new.mesh || old.pose.is_some() != new.pose.is_some();
        let others: Vec<_> = pairs().filter(|(_, old, new)| draws_other(old, new)).map(|(index, ..)| index).collect();
        self.attach(scene, &others)?;
        for (index, old, new) in pairs().filter(|(_, old, new)| old != new) {
            self.update_instance(scene, index);
            if old.pose != new.pose {
                self.instances.update_pose(index);
            }
        }
        Ok(())
    }

    /// Called before and after an instance changes, since either state may be a source of light.
    fn note_change(&mut self, index: usize) {
        self.changes.surfaces = true;
        self.changes.emitters |= self.instances.records().get(index).is_some_and(|old| old.flags & flag::EMITTER != 0);
    }

    /// Uploads a mesh that is to be the scene's.
    pub fn store_mesh(&mut self, mesh: &Arc<Mesh>) -> Result<StoredMesh, Error> {
        Ok(mesh::store(&mut self.pool, std::slice::from_ref(mesh))?.swap_remove(0))
    }

    /// Takes in another mesh at `index`, and the instances that draw it: all of it, or none.
    pub fn replace_mesh(&mut self, scene: &Scene, index: usize, users: &[usize]) -> Result<(), Error> {
        let mut spare = self.store_mesh(&scene.meshes[index])?;
        std::mem::swap(&mut self.meshes[index], &mut spare);
        let joint_count = self.meshes[index].joint_count;
        let fits = users.iter().try_for_each(|&user| scene.instances[user].validate(scene, joint_count));
        let attached = fits.map_err(Error::from).and_then(|()| self.attach(scene, users));
        if attached.is_err() {
            std::mem::swap(&mut self.meshes[index], &mut spare);
        }
        self.pool.free(&spare.blocks);
        attached
    }

    /// Takes in a material that was `old`. Its instances are visited only if they now shine or are drawn in another way.
    pub fn update_material(&mut self, scene: &Scene, index: usize, old: &Material, users: impl Iterator<Item = usize>) {
        // Of a mesh, only whether it has colours bears on what a material does to the flags.
        let meshes = [Mesh::default(), Mesh { colors: vec![glam::Vec4::ONE], ..Default::default() }];
        let flags = |material| meshes.each_ref().map(|mesh| surface_flags(material, mesh));
        self.changes.surfaces = true;
        let new = &scene.materials[index];
        let (change, is_drawn_otherwise) = ((new.emissive - old.emissive).abs(), flags(old) != flags(new));
        self.changes.emitters |= change != Vec3::ZERO;
        if change != Vec3::ZERO || is_drawn_otherwise {
            for user in users {
                self.changes.flux += self.flux_of_instance(scene, user, change);
                if is_drawn_otherwise {
                    self.update_instance(scene, user);
                }
            }
        }
    }

    /// Takes in all of the scene's lights, which were `old`.
    pub fn update_lights(&mut self, scene: &Scene, old: &[Light]) {
        self.changes.flux += FLUX_PER_CANDELA * self.lights.replace(old, &scene.lights);
        self.update_directional_lights(scene);
    }

    /// Moves the scene's lights, and takes that in.
    pub fn move_lights(&mut self, scene: &mut Scene, positions: &[DVec3]) {
        self.lights.move_to(&mut scene.lights, positions, &self.placement);
        self.changes.lights = true;
    }

    /// Takes in one light, which was `old` or is a new last one.
    pub fn update_light(&mut self, scene: &Scene, index: usize, old: Option<&Light>) {
        self.changes.flux += FLUX_PER_CANDELA * self.lights.set(&scene.lights, index, old);
        self.changes.lights = true;
        if is_directional(&scene.lights[index]) || old.is_some_and(is_directional) {
            self.update_directional_lights(scene);
        }
    }

    /// Takes in the scene's directional lights and the environment's sun.
    pub fn update_directional_lights(&mut self, scene: &Scene) {
        let change = self.lights.sort_directional(&scene.lights, self.environment.sun(&self.environment_settings));
        self.changes.lights = true;
        self.changes.flux += self.flux_per_lux() * change;
    }

    pub fn update_environment(&mut self, gpu: &Gpu, scene: &Scene) {
        self.environment = EnvironmentLight::new(gpu, scene.environment.as_ref());
        self.update_directional_lights(scene);
        self.changes.surfaces = true;
        self.changes.flux = f32::INFINITY;
    }
}
