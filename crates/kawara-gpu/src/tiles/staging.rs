//! Staging memory, in chunks that are used again and again.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

use crate::native::CopyLane;
use crate::{Gpu, GpuError, UploadPath, lock};

/// Sixteen tiles: a batch of one wastes little, and a large one needs few allocations.
const CHUNK_BYTES: u64 = 1 << 20;

/// Direct3D 12 wants each copy's source on this boundary.
const PLACEMENT_ALIGNMENT: u64 = 512;

/// Chunks that nobody is using.
#[derive(Debug, Default)]
pub(super) struct StagingPool {
    free: Mutex<Vec<Chunk>>,
    allocated_bytes: Arc<AtomicU64>,
}

/// Memory that one thread writes, and a buffer from which wgpu's queue later reads the same bytes.
#[derive(Debug)]
pub(super) struct Chunk {
    pub buffer: wgpu::Buffer,
    /// Without one, `buffer` itself is mapped.
    pub lane: Option<Box<dyn CopyLane>>,
    pub used_bytes: u64,
    allocated_bytes: Arc<AtomicU64>,
}

impl StagingPool {
    pub fn take(&self, gpu: &Gpu, least_bytes: u64) -> Result<Chunk, GpuError> {
        if least_bytes <= CHUNK_BYTES
            && let Some(chunk) = lock(&self.free).pop()
        {
            return Ok(chunk);
        }
        let size = least_bytes.max(CHUNK_BYTES);
        let (buffer, lane) = match gpu.native().filter(|_| gpu.policy().tiles.path == UploadPath::CopyQueue) {
            Some(native) => native.copy_lane(size).map(|(buffer, lane)| (buffer, Some(lane)))?,
            None => {
                let usage = wgpu::BufferUsages::MAP_WRITE | wgpu::BufferUsages::COPY_SRC;
                let label = Some("tile staging");
                let descriptor = wgpu::BufferDescriptor { label, size, usage, mapped_at_creation: true };
                (gpu.allocate(|device| device.create_buffer(&descriptor))?, None)
            }
        };
        let chunk = Chunk { buffer, lane, used_bytes: 0, allocated_bytes: self.allocated_bytes.clone() };
        self.allocated_bytes.fetch_add(chunk.footprint(), Ordering::Relaxed);
        Ok(chunk)
    }

    /// Takes `chunk` back when the work submitted so far is done.
    pub fn recycle(self: &Arc<Self>, mut chunk: Chunk, queue: &wgpu::Queue) {
        let (buffer, mapped, pool) = (chunk.buffer.clone(), chunk.lane.is_none(), Arc::downgrade(self));
        let give_back = move |usable: bool| {
            chunk.used_bytes = 0;
            if let Some(pool) = pool.upgrade().filter(|_| usable && chunk.buffer.size() == CHUNK_BYTES) {
                lock(&pool.free).push(chunk);
            }
        };
        if mapped {
            buffer.map_async(wgpu::MapMode::Write, .., |result| give_back(result.is_ok()));
        } else {
            queue.on_submitted_work_done(|| give_back(true));
        }
    }

    pub fn trim(&self) {
        lock(&self.free).clear();
    }

    pub fn allocated_bytes(&self) -> u64 {
        self.allocated_bytes.load(Ordering::Relaxed)
    }
}

impl Chunk {
    pub fn has_room(&self, bytes: u64) -> bool {
        self.used_bytes.next_multiple_of(PLACEMENT_ALIGNMENT) + bytes <= self.buffer.size()
    }

    /// Writes the rows of `bytes` `pitch` apart, and returns where the first one starts.
    pub fn append(&mut self, bytes: &[u8], row_bytes: usize, pitch: usize) -> Result<u64, GpuError> {
        let start = self.used_bytes.next_multiple_of(PLACEMENT_ALIGNMENT);
        self.used_bytes = start + (bytes.len() / row_bytes * pitch) as u64;
        let write = |mut memory: wgpu::WriteOnly<'_, [u8]>| {
            for (index, row) in bytes.chunks(row_bytes).enumerate() {
                memory.slice(index * pitch..index * pitch + row_bytes).copy_from_slice(row);
            }
        };
        match &mut self.lane {
            Some(lane) => write(lane.memory().slice(start as usize..)),
            None => {
                let view = self.buffer.get_mapped_range_mut(start..self.used_bytes);
                write(view.map_err(|error| GpuError::DeviceLost(error.to_string()))?.slice(..));
            }
        }
        Ok(start)
    }

    /// A lane has a buffer on each side of the bus.
    fn footprint(&self) -> u64 {
        self.buffer.size() * if self.lane.is_some() { 2 } else { 1 }
    }
}

impl Drop for Chunk {
    fn drop(&mut self) {
        self.allocated_bytes.fetch_sub(self.footprint(), Ordering::Relaxed);
    }
}
