//! Finds the resources for a kernel's variables, and keeps its bind groups from frame to frame.

use std::collections::VecDeque;

use super::kernel::Kernel;
use super::resources::{Resource, Resources, Slot};
use crate::Error;

/// Textures with history swap every frame, so a bind group is in use if either of the last two used it.
const LIFETIME: u64 = 2;

/// What a frame's steps can bind.
pub struct Bindable<'a> {
    pub device: &'a wgpu::Device,
    pub resources: &'a Resources,
    pub uniforms: &'a wgpu::Buffer,
    pub structure: Option<&'a wgpu::Tlas>,
    pub frame: u64,
}

struct Group {
    resources: Vec<Resource>,
    group: wgpu::BindGroup,
    last_frame: u64,
}

/// The bind groups of one kernel.
pub struct Binder {
    /// For each of the kernel's variables.
    slots: Vec<Slot>,
    /// The least recently used is first. Frames repeat, so that is nearly always the next to be asked for.
    groups: VecDeque<Group>,
}

impl Binder {
    pub fn new(kernel: &Kernel, resources: &mut Resources) -> Self {
        Self { slots: kernel.variables.iter().map(|name| resources.slot(name)).collect(), groups: VecDeque::new() }
    }

    /// The group for a step that binds its `own` resources in place of the frame's.
    pub fn group(
        &mut self,
        kernel: &Kernel,
        own: &[(&str, Resource)],
        bindable: &Bindable,
    ) -> Result<&wgpu::BindGroup, Error> {
        let wanted = || {
            kernel.variables.iter().zip(&self.slots).map(|(name, &slot)| {
                let own = own.iter().find(|(bound, _)| bound == name).map(|(_, resource)| resource);
                own.or_else(|| bindable.resources.in_slot(slot)).ok_or(name)
            })
        };
        let is_wanted =
            |group: &Group| wanted().zip(&group.resources).all(|(new, old)| new.is_ok_and(|new| new == old));
        let known = self.groups.iter().position(is_wanted);
        let (resources, group) = match known.and_then(|place| self.groups.remove(place)) {
            Some(Group { resources, group, .. }) => (resources, group),
            None => {
                let resources = wanted().map(Result::<&Resource, _>::cloned).collect::<Result<Vec<_>, _>>();
                let resources = resources
                    .map_err(|name| Error::shader(kernel.file, format!("no resource is declared for `{name}`")))?;
                let group = create_group(kernel, &resources, bindable);
                (resources, group)
            }
        };
        Ok(&self.groups.push_back_mut(Group { resources, group, last_frame: bindable.frame }).group)
    }

    /// Frees the groups that are no longer in use, and with them their resources.
    pub fn end_frame(&mut self, frame: u64) {
        while self.groups.pop_front_if(|group| group.last_frame + LIFETIME <= frame).is_some() {}
    }
}

fn create_group(kernel: &Kernel, resources: &[Resource], bindable: &Bindable) -> wgpu::BindGroup {
    let entries = (0..).zip(resources).filter_map(|(binding, resource)| {
        let resource = match resource {
            Resource::Buffer(buffer) => buffer.as_entire_binding(),
            Resource::BufferStart(buffer, size) => range(buffer, 0, *size),
            &Resource::Uniform { offset, size } => range(bindable.uniforms, offset, size),
            Resource::Texture(view) => wgpu::BindingResource::TextureView(view),
            Resource::Sampler(sampler) => wgpu::BindingResource::Sampler(sampler),
            Resource::Structure(_) => bindable.structure?.as_binding(),
        };
        Some(wgpu::BindGroupEntry { binding, resource })
    });
    bindable.device.create_bind_group(&wgpu::BindGroupDescriptor {
        label: Some(kernel.file),
        layout: &kernel.layout,
        entries: &entries.collect::<Vec<_>>(),
    })
}

fn range(buffer: &wgpu::Buffer, offset: u64, size: u64) -> wgpu::BindingResource<'_> {
    wgpu::BindingResource::Buffer(wgpu::BufferBinding { buffer, offset, size: wgpu::BufferSize::new(size) })
}
