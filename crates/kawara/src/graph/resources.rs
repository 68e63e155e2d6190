//! The frame's buffers and textures, by the names that shaders declare them under.
//!
//! A pass declares what it needs in every frame. What is declared again in the same shape is kept, and what a
//! frame doesn't declare is freed. In WGSL, `name_out` is `name` bound for writing, and `previous_name` is the
//! last frame's `name` if that was declared with [`Resources::history`].

use std::collections::HashMap;

/// Anything that can be bound.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Resource {
    Buffer(wgpu::Buffer),
    /// So many bytes of a buffer.
    BufferStart(wgpu::Buffer, u64),
    /// A range of the frame's uniform buffer, in bytes.
    Uniform {
        offset: u64,
        size: u64,
    },
    Texture(wgpu::TextureView),
    Sampler(wgpu::Sampler),
    /// The scene's top-level acceleration structure, which can't be cloned, by its hash.
    Structure(u64),
}

impl From<&wgpu::Buffer> for Resource {
    fn from(buffer: &wgpu::Buffer) -> Self {
        Self::Buffer(buffer.clone())
    }
}

impl From<&wgpu::TextureView> for Resource {
    fn from(view: &wgpu::TextureView) -> Self {
        Self::Texture(view.clone())
    }
}

/// The size of a texture: width and height, and for an array its layers.
pub trait Shape: Copy {
    fn extent(self) -> (wgpu::Extent3d, wgpu::TextureViewDimension);
}

impl Shape for [u32; 2] {
    fn extent(self) -> (wgpu::Extent3d, wgpu::TextureViewDimension) {
        ([self[0], self[1], 1].extent().0, wgpu::TextureViewDimension::D2)
    }
}

impl Shape for [u32; 3] {
    fn extent(self) -> (wgpu::Extent3d, wgpu::TextureViewDimension) {
        let [width, height, depth_or_array_layers] = self;
        (wgpu::Extent3d { width, height, depth_or_array_layers }, wgpu::TextureViewDimension::D2Array)
    }
}

struct Entry {
    current: Resource,
    previous: Option<Resource>,
    declared: bool,
    is_new: bool,
}

/// What a WGSL variable is bound to, in a form that is quicker to look up than its name.
#[derive(Clone, Copy)]
pub struct Slot {
    index: usize,
    is_previous: bool,
}

pub struct Resources {
    device: wgpu::Device,
    /// Of each name that there has been, in `entries`.
    indices: HashMap<String, usize>,
    entries: Vec<Option<Entry>>,
}

impl Resources {
    pub fn new(device: &wgpu::Device) -> Self {
        Self { device: device.clone(), indices: HashMap::new(), entries: Vec::new() }
    }

    /// Declares a resource that its owner made.
    pub fn set(&mut self, name: &'static str, resource: impl Into<Resource>) {
        let (current, entry) = (resource.into(), self.entry_mut(name));
        let is_new = entry.as_ref().is_none_or(|old| old.current != current);
        *entry = Some(Entry { current, previous: None, declared: true, is_new });
    }

    /// Declares a storage buffer, zeroed when new.
    pub fn buffer(&mut self, name: &'static str, bytes: u64) -> wgpu::Buffer {
        let size = bytes.max(16).next_multiple_of(16);
        let buffer = match self.get(name) {
            Some(Resource::Buffer(buffer)) if buffer.size() == size => buffer.clone(),
            _ => {
                use wgpu::BufferUsages as Usage;
                let usage = Usage::STORAGE | Usage::INDIRECT | Usage::COPY_SRC | Usage::COPY_DST;
                let descriptor = wgpu::BufferDescriptor { label: Some(name), size, usage, mapped_at_creation: false };
                self.device.create_buffer(&descriptor)
            }
        };
        self.set(name, &buffer);
        buffer
    }

    /// Declares a texture that compute shaders read and write, zeroed when new.
    pub fn texture(&mut self, name: &'static str, format: wgpu::TextureFormat, shape: impl Shape) -> wgpu::TextureView {
        self.texture_for(name, format, shape, wgpu::TextureUsages::STORAGE_BINDING | wgpu::TextureUsages::COPY_SRC)
    }

    /// Declares a texture that can be used as `usage` says, and read unless it is transient.
    pub fn texture_for(
        &mut self,
        name: &'static str,
        format: wgpu::TextureFormat,
        shape: impl Shape,
        usage: wgpu::TextureUsages,
    ) -> wgpu::TextureView {
        let (size, dimension) = shape.extent();
        let view_descriptor = wgpu::TextureViewDescriptor { dimension: Some(dimension), ..Default::default() };
        let view = match self.get(name) {
            Some(Resource::Texture(view)) if view.texture().size() == size && view.texture().format() == format => {
                view.clone()
            }
            _ => {
                self.device.create_texture(&texture_descriptor(name, format, size, usage)).create_view(&view_descriptor)
            }
        };
        self.set(name, &view);
        view
    }

    /// Declares a texture whose contents from the last frame stay readable as `previous_name`.
    pub fn history(&mut self, name: &'static str, format: wgpu::TextureFormat, size: impl Shape) -> wgpu::TextureView {
        let spare = self.entry_mut(name).as_mut().and_then(|entry| entry.previous.take());
        let previous = self.texture(name, format, size);
        let is_new = self.is_new(name) || spare.is_none();
        *self.entry_mut(name) = spare.map(|current| Entry { current, previous: None, declared: true, is_new });
        let view = self.texture(name, format, size);
        *self.entry_mut(name) =
            Some(Entry { current: (&view).into(), previous: Some((&previous).into()), declared: true, is_new });
        view
    }

    /// Whether this frame's declaration of `name` made it afresh.
    pub fn is_new(&self, name: &str) -> bool {
        self.entry(name).is_none_or(|entry| entry.is_new)
    }

    /// The texture if this frame has declared it so far, and else one black texel. A shader must have something
    /// bound for each input that it names, also for those that its constants say don't exist.
    pub fn declared_or_black(&mut self, name: &str) -> Resource {
        let declared = self.entry(name).filter(|entry| entry.declared).map(|entry| entry.current.clone());
        declared.unwrap_or_else(|| (&self.texture("black", wgpu::TextureFormat::Rgba16Float, [1, 1])).into())
    }

    /// The resource of this name.
    pub fn get(&self, name: &str) -> Option<&Resource> {
        self.entry(name).map(|entry| &entry.current)
    }

    /// Where the resource for a WGSL variable of this name is, whenever there is one.
    pub fn slot(&mut self, variable: &str) -> Slot {
        let name = variable.strip_suffix("_out").unwrap_or(variable);
        let previous = name.strip_prefix("previous_");
        Slot { index: self.index(previous.unwrap_or(name)), is_previous: previous.is_some() }
    }

    pub fn in_slot(&self, slot: Slot) -> Option<&Resource> {
        let entry = self.entries[slot.index].as_ref()?;
        if slot.is_previous { entry.previous.as_ref() } else { Some(&entry.current) }
    }

    /// A texture that an earlier pass of this frame always declares.
    pub fn declared_texture(&self, name: &str) -> wgpu::TextureView {
        match self.get(name) {
            Some(Resource::Texture(view)) => view.clone(),
            _ => unreachable!("no pass has declared the texture `{name}`"),
        }
    }

    /// Frees what the frame didn't declare.
    pub fn end_frame(&mut self) {
        for entry in &mut self.entries {
            entry.take_if(|entry| !std::mem::take(&mut entry.declared));
        }
    }

    fn index(&mut self, name: &str) -> usize {
        self.indices.get(name).copied().unwrap_or_else(|| {
            self.indices.insert(name.into(), self.entries.len());
            self.entries.push(None);
            self.entries.len() - 1
        })
    }

    fn entry(&self, name: &str) -> Option<&Entry> {
        self.entries[*self.indices.get(name)?].as_ref()
    }

    fn entry_mut(&mut self, name: &str) -> &mut Option<Entry> {
        let index = self.index(name);
        &mut self.entries[index]
    }
}

/// A 2D texture of one mip that shaders can read, unless it is transient, which allows no other usage.
pub fn texture_descriptor(
    label: &str,
    format: wgpu::TextureFormat,
    size: wgpu::Extent3d,
    usage: wgpu::TextureUsages,
) -> wgpu::TextureDescriptor<'_> {
    wgpu::TextureDescriptor {
        label: Some(label),
        size,
        mip_level_count: 1,
        sample_count: 1,
        dimension: wgpu::TextureDimension::D2,
        format,
        usage: match usage.contains(wgpu::TextureUsages::TRANSIENT_ATTACHMENT) {
            true => usage,
            false => usage | wgpu::TextureUsages::TEXTURE_BINDING,
        },
        view_formats: &[],
        texture_binding_view_dimension: None,
    }
}
