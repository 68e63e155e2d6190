//! Which indices of the scene's lists are in use, and by how much.

use kawara_scene::{Instance, Material, Scene};

use crate::Error;

/// The state of every list that a host can edit.
pub struct Ledger {
    pub meshes: Slots,
    pub materials: Slots,
    pub textures: Slots,
    pub instances: Slots,
    pub lights: Slots,
}

impl Ledger {
    pub fn new(scene: &Scene) -> Self {
        let mut ledger = Self {
            meshes: Slots::new("mesh", scene.meshes.len()),
            materials: Slots::new("material", scene.materials.len()),
            textures: Slots::new("texture", scene.textures.len()),
            instances: Slots::new("instance", scene.instances.len()),
            lights: Slots::new("light", scene.lights.len()),
        };
        scene.instances.iter().for_each(|instance| ledger.count_instance(instance, 1));
        scene.materials.iter().for_each(|material| ledger.count_material(material, 1));
        ledger
    }

    /// Counts an instance as a user of its mesh and material, or with -1 as one no more.
    pub fn count_instance(&mut self, instance: &Instance, change: isize) {
        self.meshes.count_users(instance.mesh, change);
        self.materials.count_users(instance.material, change);
    }

    /// The same for a material and its textures.
    pub fn count_material(&mut self, material: &Material, change: isize) {
        material.textures.values().for_each(|binding| self.textures.count_users(binding.texture, change));
    }
}

pub struct Slots {
    kind: &'static str,
    /// `None` where the item was removed.
    users: Vec<Option<usize>>,
    removed_count: usize,
    free: Vec<usize>,
    /// Indices below this are never given out again, since the scene's animations and variants name them.
    first_added: usize,
}

impl Slots {
    fn new(kind: &'static str, length: usize) -> Self {
        Self { kind, users: vec![Some(0); length], removed_count: 0, free: Vec::new(), first_added: length }
    }

    pub fn live_count(&self) -> usize {
        self.users.len() - self.removed_count
    }

    pub fn is_live(&self, index: usize) -> bool {
        self.users(index).is_ok()
    }

    /// Fails if there is no such item.
    pub fn users(&self, index: usize) -> Result<usize, Error> {
        match self.users.get(index) {
            Some(&Some(users)) => Ok(users),
            _ => Err(Error::NotFound { kind: self.kind, index }),
        }
    }

    fn count_users(&mut self, index: usize, change: isize) {
        self.users[index] = self.users[index].map(|users| users.saturating_add_signed(change));
    }

    /// The free place that [`add`](Self::add) would fill.
    pub fn next_free(&self) -> Option<usize> {
        self.free.last().copied()
    }

    /// Puts `item` into a free place of `list`, or at its end.
    pub fn add<T>(&mut self, list: &mut Vec<T>, item: T) -> usize {
        let index = self.free.pop().unwrap_or(list.len());
        self.removed_count -= usize::from(index < list.len());
        put(list, index, item);
        put(&mut self.users, index, Some(0));
        index
    }

    /// Fails if there is no such item, or if it has users.
    pub fn check_unused(&self, index: usize) -> Result<(), Error> {
        if self.users(index)? == 0 { Ok(()) } else { Err(Error::InUse { kind: self.kind, index }) }
    }

    pub fn remove(&mut self, index: usize) -> Result<(), Error> {
        self.check_unused(index)?;
        self.users[index] = None;
        self.removed_count += 1;
        self.free.extend((index >= self.first_added).then_some(index));
        Ok(())
    }

    /// Follows a list that the host has changed at will. A removed item stays so unless `is_revived`.
    pub fn follow(&mut self, length: usize, is_revived: impl Fn(usize) -> bool) {
        self.removed_count -= self.users.iter().skip(length).filter(|users| users.is_none()).count();
        self.users.resize(length, Some(0));
        let removed = self.users.iter_mut().enumerate().filter(|(_, users)| users.is_none()).take(self.removed_count);
        for (_, users) in removed.filter(|(index, _)| is_revived(*index)) {
            *users = Some(0);
            self.removed_count -= 1;
        }
        self.free.retain(|&index| self.users.get(index) == Some(&None));
    }
}

/// Replaces an item, or adds the next.
pub fn put<T>(list: &mut Vec<T>, index: usize, item: T) {
    match list.get_mut(index) {
        Some(old) => *old = item,
        None => list.push(item),
    }
}
