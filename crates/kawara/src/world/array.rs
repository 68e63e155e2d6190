//! A list on the GPU that uploads only what changed.

use bytemuck::Pod;
use kawara_gpu::{Gpu, NewBuffer};

use super::marks::Marks;
use crate::Error;
use crate::graph::Graph;

/// Changes closer than this many bytes go up together: a copy costs more to start than to lengthen.
const MERGE_GAP: usize = 4096;
/// Past this many copies, one upload and a shader that scatters it are quicker.
const MOST_COPIES: usize = 8;

pub struct GpuArray<T> {
    /// What shaders call it.
    name: &'static str,
    items: Vec<T>,
    buffer: Option<wgpu::Buffer>,
    /// Items below this have been uploaded, except those in `changed`.
    uploaded: usize,
    changed: Marks,
}

impl<T: Pod> GpuArray<T> {
    pub fn new(name: &'static str) -> Self {
        Self { name, items: Vec::new(), buffer: None, uploaded: 0, changed: Marks::default() }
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
        self.items_mut().clear();
        self.extend(items);
    }

    /// For changes to most of the items, all of which go up again.
    pub fn items_mut(&mut self) -> &mut Vec<T> {
        self.uploaded = 0;
        self.changed.take();
        &mut self.items
    }

    pub fn get_mut(&mut self, index: usize) -> &mut T {
        if index < self.uploaded {
            self.changed.mark(index);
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
                let mut new = allocate(&graph.gpu, self.name, bytes, old.is_some())?;
                new.write(0, bytemuck::cast_slice(&self.items))?;
                self.uploaded = self.items.len();
                self.changed.take();
                new.finish()
            }
        };
        let mut changed = self.changed.take();
        changed.sort_unstable();
        let runs = changed.chunk_by(|a, b| (b - a) * size_of::<T>() <= MERGE_GAP);
        let mut runs: Vec<_> = runs.map(|run| run[0]..run[run.len() - 1] + 1).collect();
        if runs.len() > MOST_COPIES && changed.len() < self.uploaded / 2 {
            self.scatter(graph, &changed, &buffer);
            runs.clear();
        }
        runs.push(self.uploaded..self.items.len());
        for range in runs.into_iter().filter(|range| !range.is_empty()) {
            let offset = (range.start * size_of::<T>()) as u64;
            graph.gpu.upload(&buffer, offset, bytemuck::cast_slice(&self.items[range]));
        }
        self.uploaded = self.items.len();
        graph.resources.set(self.name, &buffer);
        self.buffer = Some(buffer);
        Ok(())
    }

    fn scatter(&self, graph: &mut Graph, changed: &[usize], buffer: &wgpu::Buffer) {
        let mut bytes = Vec::with_capacity(changed.len() * (4 + size_of::<T>()));
        for &index in changed {
            bytes.extend((index as u32).to_ne_bytes());
            bytes.extend_from_slice(bytemuck::bytes_of(&self.items[index]));
        }
        let patches = graph.list(self.name, bytes.len(), |mut memory| memory.copy_from_slice(&bytes));
        graph.pass("scene_uploads");
        let step = graph.compute("world/scatter", "scatter").uniform("item_words", &(size_of::<T>() as u32 / 4));
        step.bind("patches", patches).bind("list_out", buffer).items(bytes.len() as u32 / 4);
    }
}

/// The most bytes that one storage buffer can hold.
pub fn binding_limit(gpu: &Gpu) -> u64 {
    let limits = gpu.device.limits();
    limits.max_storage_buffer_binding_size.min(limits.max_buffer_size) & !15
}

/// The binding limit, if a list of so many bytes is within it.
fn limit_for(gpu: &Gpu, name: &str, bytes: u64) -> Result<u64, Error> {
    let limit = binding_limit(gpu);
    if bytes > limit {
        return Err(Error::TooLarge { what: format!("the scene's list of {}", name.replace('_', " ")), bytes, limit });
    }
    Ok(limit)
}

/// Declares a list that the CPU keeps no copy of. It has room for more items, so that it is seldom made anew.
pub fn declare_computed(
    graph: &mut Graph,
    name: &'static str,
    count: u32,
    item_bytes: u64,
) -> Result<wgpu::Buffer, Error> {
    let limit = limit_for(&graph.gpu, name, u64::from(count) * item_bytes)?;
    Ok(graph.resources.buffer(name, (u64::from(count).next_power_of_two() * item_bytes).min(limit)))
}

/// A list that has grown once is given room to grow again.
fn allocate(gpu: &Gpu, name: &'static str, bytes: u64, has_grown: bool) -> Result<NewBuffer, Error> {
    let limit = limit_for(gpu, name, bytes)?;
    let size = if has_grown { (2 * bytes).min(limit) } else { bytes };
    Ok(gpu.new_buffer(name, wgpu::BufferUsages::STORAGE | wgpu::BufferUsages::COPY_SRC, size)?)
}
