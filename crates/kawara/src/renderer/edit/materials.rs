//! Edits of materials and textures.

use std::sync::Arc;

use kawara_scene::{ImageSource, Material, Texture};
use kawara_stream::TextureDescription;

use crate::renderer::progress::report_baking;
use crate::world::Materials;
use crate::{Error, Renderer};

/// # Materials and textures
///
/// An edit that brings a texture into use bakes it if the cache lacks it, and fails if it can't be read. The next
/// frame then waits for the GPU and loads the tiles in view again, once for any number of such edits.
impl Renderer {
    /// Adds a material for instances to use.
    pub fn add_material(&mut self, material: Material) -> Result<usize, Error> {
        let index = self.ledger.materials.add(&mut self.scene.materials, Material::default());
        self.world.materials.update(&self.scene, index);
        if let Err(error) = self.set_material(index, material) {
            self.remove_material(index)?;
            return Err(error);
        }
        Ok(index)
    }

    /// Changes a material in all the instances that have it.
    pub fn set_material(&mut self, index: usize, material: Material) -> Result<(), Error> {
        let count = self.ledger.materials.users(index)?;
        material.textures.values().try_for_each(|binding| self.ledger.textures.users(binding.texture).map(drop))?;
        material.validate(&self.scene)?;
        let old = std::mem::replace(&mut self.scene.materials[index], material);
        let known = self.world.materials.textures.len();
        self.world.materials.update(&self.scene, index);
        if self.world.materials.textures.len() > known {
            self.streamer_is_outdated = true;
            if let Err(error) = self.bake(&self.world.materials.textures[known..]) {
                self.scene.materials[index] = old;
                self.renumber_textures();
                return Err(error);
            }
        }
        self.ledger.count_material(&old, -1);
        self.ledger.count_material(&self.scene.materials[index], 1);
        let live = self.scene.instances.iter().enumerate().filter(|&(user, _)| self.ledger.instances.is_live(user));
        let users = live.filter(|(_, user)| user.material == index).map(|(user, _)| user).take(count);
        self.world.update_material(&self.scene, index, &old, users);
        Ok(())
    }

    /// Removes a material that no instance has. Its textures stay.
    pub fn remove_material(&mut self, index: usize) -> Result<(), Error> {
        self.ledger.materials.check_unused(index)?;
        self.set_material(index, Material::default())?;
        self.ledger.materials.remove(index)
    }

    /// Adds a texture for materials to use. It isn't read until one does.
    pub fn add_texture(&mut self, texture: Texture) -> usize {
        self.ledger.textures.add(&mut self.scene.textures, texture)
    }

    /// Replaces a texture in all the materials that have it.
    pub fn set_texture(&mut self, index: usize, texture: Texture) -> Result<(), Error> {
        self.ledger.textures.users(index)?;
        let old = std::mem::replace(&mut self.scene.textures[index], texture);
        if self.world.materials.uses_of(index).is_empty() {
            return Ok(());
        }
        self.renumber_textures();
        self.bake(&self.world.materials.uses_of(index)).inspect_err(|_| {
            self.scene.textures[index] = old;
            self.renumber_textures();
        })
    }

    /// Frees a texture that no material has.
    pub fn remove_texture(&mut self, index: usize) -> Result<(), Error> {
        self.ledger.textures.remove(index)?;
        self.scene.textures[index].source = ImageSource::Encoded(Arc::default());
        if !self.world.materials.uses_of(index).is_empty() {
            self.renumber_textures();
        }
        Ok(())
    }

    /// Gives the streamer the textures that are in use now, and no others, if edits have changed those.
    pub(in crate::renderer) fn follow_texture_edits(&mut self) -> Result<(), Error> {
        if !self.streamer_is_outdated {
            return Ok(());
        }
        self.renumber_textures();
        let changed = self.streamer.set_textures(&self.world.materials.textures, &report_baking(&self.progress));
        self.graph.follow_streamer(&self.streamer);
        changed?;
        self.streamer_is_outdated = false;
        Ok(())
    }

    fn renumber_textures(&mut self) {
        self.world.materials = Materials::new(&self.scene);
        self.world.changes.surfaces = true;
        self.streamer_is_outdated = true;
    }

    fn bake(&self, textures: &[TextureDescription]) -> Result<(), Error> {
        Ok(self.streamer.prepare(textures, &report_baking(&self.progress))?)
    }
}
