//! Edits of meshes and instances.

use std::sync::Arc;

use glam::{DAffine3, DMat3};
use kawara_scene::{Instance, Mesh, Pose};

use super::slots::put;
use crate::{Error, Renderer};

/// # Meshes and instances
///
/// An item is named by its index in [`scene`](Self::scene), which stays the same until it is removed. After that a
/// later `add_` may return the same index. An edit that fails changes nothing.
impl Renderer {
    /// Uploads a mesh for instances to draw.
    pub fn add_mesh(&mut self, mesh: impl Into<Arc<Mesh>>) -> Result<usize, Error> {
        let mesh = mesh.into();
        mesh.validate()?;
        let stored = self.world.store_mesh(&mesh)?;
        let index = self.ledger.meshes.add(&mut self.scene.meshes, mesh);
        put(&mut self.world.meshes, index, stored);
        Ok(index)
    }

    /// Replaces a mesh in all the instances that draw it. Their poses must fit the new one.
    pub fn set_mesh(&mut self, index: usize, mesh: impl Into<Arc<Mesh>>) -> Result<(), Error> {
        let mesh = mesh.into();
        let count = self.ledger.meshes.users(index)?;
        mesh.validate()?;
        let live = self.scene.instances.iter().enumerate().filter(|&(user, _)| self.ledger.instances.is_live(user));
        let users: Vec<_> = live.filter(|(_, user)| user.mesh == index).map(|(user, _)| user).take(count).collect();
        let old = std::mem::replace(&mut self.scene.meshes[index], mesh);
        self.world.replace_mesh(&self.scene, index, &users).inspect_err(|_| self.scene.meshes[index] = old)?;
        self.world.is_resized |= count > 0;
        Ok(())
    }

    /// Frees a mesh that no instance draws.
    pub fn remove_mesh(&mut self, index: usize) -> Result<(), Error> {
        self.ledger.meshes.check_unused(index)?;
        self.set_mesh(index, Mesh::default())?;
        self.ledger.meshes.remove(index)
    }

    /// Draws a mesh with a material in one more place.
    pub fn add_instance(&mut self, instance: Instance) -> Result<usize, Error> {
        self.check_instance(&instance)?;
        let index = self.ledger.instances.add(&mut self.scene.instances, instance);
        self.ledger.count_instance(&self.scene.instances[index], 1);
        if let Err(error) = self.world.attach(&self.scene, &[index]) {
            self.remove_instance(index)?;
            return Err(error);
        }
        self.world.is_resized = true;
        Ok(index)
    }

    /// Changes an instance's mesh, material, transform or pose.
    pub fn set_instance(&mut self, index: usize, instance: Instance) -> Result<(), Error> {
        self.ledger.instances.users(index)?;
        let old = std::mem::replace(&mut self.scene.instances[index], instance);
        self.accept_instances(vec![(index, old)])?;
        self.world.is_resized = true;
        Ok(())
    }

    /// Moves an instance. A transform of zero hides it.
    pub fn set_transform(&mut self, index: usize, transform: DAffine3) -> Result<(), Error> {
        self.ledger.instances.users(index)?;
        let instance = &mut self.scene.instances[index];
        if instance.transform != transform {
            Instance::new(instance.mesh, instance.material, transform).validate(&self.scene, 0)?;
            self.scene.instances[index].transform = transform;
            self.world.update_instance(&self.scene, index);
            self.world.is_resized = true;
        }
        Ok(())
    }

    /// Deforms an instance whose mesh has joints or morph targets.
    pub fn set_pose(&mut self, index: usize, pose: Pose) -> Result<(), Error> {
        self.ledger.instances.users(index)?;
        self.set_instance(index, Instance { pose: Some(pose), ..self.scene.instances[index] })
    }

    /// Removes an instance. Its mesh and material stay.
    pub fn remove_instance(&mut self, index: usize) -> Result<(), Error> {
        self.ledger.instances.remove(index)?;
        let instance = &mut self.scene.instances[index];
        (instance.transform.matrix3, instance.pose) = (DMat3::ZERO, None);
        self.ledger.count_instance(instance, -1);
        self.world.detach(&self.scene, index);
        self.world.is_resized = true;
        Ok(())
    }

    /// Takes in instances that have been changed in the scene, given what they were, or else puts those back.
    /// Removed ones are put back either way.
    pub(super) fn accept_instances(&mut self, mut old: Vec<(usize, Instance)>) -> Result<(), Error> {
        for (index, removed) in old.extract_if(.., |(index, _)| !self.ledger.instances.is_live(*index)) {
            self.scene.instances[index] = removed;
        }
        let checked = old.iter().try_for_each(|&(index, _)| self.check_instance(&self.scene.instances[index]));
        let accepted = checked.and_then(|()| self.world.update_instances(&self.scene, &old));
        for (index, old) in old {
            if accepted.is_ok() {
                self.ledger.count_instance(&old, -1);
                self.ledger.count_instance(&self.scene.instances[index], 1);
            } else {
                self.scene.instances[index] = old;
            }
        }
        accepted
    }

    fn check_instance(&self, instance: &Instance) -> Result<(), Error> {
        self.ledger.meshes.users(instance.mesh)?;
        self.ledger.materials.users(instance.material)?;
        Ok(instance.validate(&self.scene, self.world.meshes[instance.mesh].joint_count)?)
    }
}
