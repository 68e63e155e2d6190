//! A list on the GPU that uploads only what changed.

use bytemuck::Pod;
use kawara_gpu::Gpu;

use crate::Error;
use crate::graph::Graph;

/// Changes closer than this many bytes go up together: a copy costs more to start than to lengthen.
const MERGE_GAP: usize = 4096;

pub struct GpuArray<T> {
    /// What shaders call it.
    name: &'static str,
    items: Vec<T>,
    buffer: Option<wgpu::Buffer>,
    /// Items below this have been uploaded, except those in `changed`.
    uploaded: usize,
    changed: Vec<usize>,
}

impl<T: Pod> GpuArray<T> {
    pub fn new(name: &'static str) -> Self {
        Self { name, items: Vec::new(), buffer: None, uploaded: 0, changed: Vec::new() }
    }

    pub fn items(&self) -> &[T] {
        &self.items
    }

    pub fn len(&self) -> u32 {
        self.items.len() as u32
    }

    pub fn extend(&mut self, items: impl IntoIterator<Item = T>) {
        self.items.extend(items);
    }

    pub fn replace(&mut self, items: impl IntoIterator<Item = T>) {
        self.items.clear();
        self.uploaded = 0;
        self.changed.clear();
        self.extend(items);
    }

    pub fn get_mut(&mut self, index: usize) -> &mut T {
        if index < self.uploaded {
            self.changed.push(index);
        }
        &mut self.items[index]
    }

    /// Brings the GPU's copy up to date and declares it for the frame.
    pub fn declare(&mut self, graph: &mut Graph) -> Result<(), Error> {
        // A binding can't be empty.
        let bytes = (self.items.len().max(1) * size_of::<T>()) as u64;
        let buffer = match self.buffer.take() {
            Some(buffer) if buffer.size() >= bytes => buffer,
            old => {
                self.uploaded = 0;
                allocate(&graph.gpu, self.name, bytes, old.is_some())?
            }
        };
        self.changed.sort_unstable();
        let runs = self.changed.chunk_by(|a, b| (b - a) * size_of::<T>() <= MERGE_GAP);
        let runs = runs.map(|run| run[0]..self.uploaded.min(run[run.len() - 1] + 1));
        for range in runs.chain(std::iter::once(self.uploaded..self.items.len())).filter(|range| !range.is_empty()) {
            let offset = (range.start * size_of::<T>()) as u64;
            graph.gpu.upload(&buffer, offset, bytemuck::cast_slice(&self.items[range]));
        }
        self.changed.clear();
        self.uploaded = self.items.len();
        graph.resources.set(self.name, &buffer);
        self.buffer = Some(buffer);
        Ok(())
    }
}

/// The most bytes that one storage buffer can hold.
pub fn binding_limit(gpu: &Gpu) -> u64 {
    let limits = gpu.device.limits();
    limits.max_storage_buffer_binding_size.min(limits.max_buffer_size) & !15
}

/// A list that has grown once is given room to grow again.
fn allocate(gpu: &Gpu, name: &'static str, bytes: u64, has_grown: bool) -> Result<wgpu::Buffer, Error> {
    let limit = binding_limit(gpu);
    if bytes > limit {
        return Err(Error::TooLarge { what: format!("the scene's list of {}", name.replace('_', " ")), bytes, limit });
    }
    Ok(gpu.device.create_buffer(&wgpu::BufferDescriptor {
        label: Some(name),
        size: if has_grown { (2 * bytes).min(limit) } else { bytes },
        usage: wgpu::BufferUsages::STORAGE | wgpu::BufferUsages::COPY_DST,
        mapped_at_creation: false,
    }))
}
