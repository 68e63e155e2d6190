//! Filling buffers on the path that the memory policy chose.

use std::sync::atomic::{AtomicU64, Ordering};

use serde::Serialize;
use wgpu::BufferUsages as Usages;

use crate::{Gpu, GpuError, UploadPath};

/// What has gone into a device's buffers through [`Gpu::upload`], [`Gpu::buffer_with`], [`Gpu::new_buffer`] and
/// [`FrameList`](crate::FrameList).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct BufferUploads {
    /// Bytes that the CPU wrote in place.
    pub direct_bytes: u64,
    /// Bytes that the CPU wrote to staging memory, for the GPU to copy.
    pub staged_bytes: u64,
}

#[derive(Debug, Default)]
pub(crate) struct BufferCounters {
    direct_bytes: AtomicU64,
    staged_bytes: AtomicU64,
}

impl BufferCounters {
    pub fn add(&self, path: UploadPath, bytes: u64) {
        let counter = if path == UploadPath::Direct { &self.direct_bytes } else { &self.staged_bytes };
        counter.fetch_add(bytes, Ordering::Relaxed);
    }

    pub fn reset(&self) {
        [&self.direct_bytes, &self.staged_bytes].iter().for_each(|bytes| bytes.store(0, Ordering::Relaxed));
    }
}

/// A buffer that no frame has seen yet, so that the CPU may write it in place. What is not written is zero.
#[derive(Debug)]
#[must_use = "the buffer can be used only when it is finished"]
pub struct NewBuffer {
    gpu: Gpu,
    /// Without one, each write is staged by itself.
    mapping: Option<wgpu::BufferViewMut>,
    buffer: wgpu::Buffer,
}

impl Gpu {
    /// Writes `bytes` into `buffer` before the next submission. `offset` and the length are multiples of 4.
    ///
    /// It is staged on every adapter, since frames in flight must still see the old contents.
    pub fn upload(&self, buffer: &wgpu::Buffer, offset: u64, bytes: &[u8]) {
        self.buffer_counters().add(UploadPath::Staged, bytes.len() as u64);
        self.queue.write_buffer(buffer, offset, bytes);
    }

    /// A buffer that holds `bytes`, padded with zeros to a multiple of 4.
    ///
    /// Where the [policy](Gpu::policy) is direct, they are written in place with no staging copy.
    pub fn buffer_with(&self, label: &str, usage: Usages, bytes: &[u8]) -> wgpu::Buffer {
        let mut new = NewBuffer::create(self, label, self.with_policy(usage), bytes.len() as u64, true);
        // There is no mapping if the allocation failed, which `check` reports.
        if new.mapping.is_some() {
            new.put(0, bytes);
        }
        new.finish()
    }

    /// A buffer to fill part by part, on the [policy](Gpu::policy)'s path. `size` is rounded up to a multiple of 4.
    pub fn new_buffer(&self, label: &str, usage: Usages, size: u64) -> Result<NewBuffer, GpuError> {
        let usage = self.with_policy(usage | Usages::COPY_DST);
        self.allocate(|_| NewBuffer::create(self, label, usage, size, usage.contains(Usages::MAP_WRITE)))
    }

    /// Totals since the device was opened.
    pub fn buffer_uploads(&self) -> BufferUploads {
        let BufferCounters { direct_bytes, staged_bytes } = self.buffer_counters();
        let [direct_bytes, staged_bytes] = [direct_bytes, staged_bytes].map(|bytes| bytes.load(Ordering::Relaxed));
        BufferUploads { direct_bytes, staged_bytes }
    }

    /// wgpu maps a buffer's own memory only if it has `MAP_WRITE`, and else a staging buffer of the same size.
    fn with_policy(&self, usage: Usages) -> Usages {
        let is_direct = self.policy().buffers.path == UploadPath::Direct && !usage.contains(Usages::MAP_READ);
        if is_direct { usage | Usages::MAP_WRITE } else { usage }
    }
}

impl NewBuffer {
    fn create(gpu: &Gpu, label: &str, usage: Usages, size: u64, maps: bool) -> Self {
        let size = size.checked_next_multiple_of(wgpu::COPY_BUFFER_ALIGNMENT).unwrap_or(size);
        let mapped_at_creation = maps && size > 0;
        let buffer =
            gpu.device.create_buffer(&wgpu::BufferDescriptor { label: Some(label), size, usage, mapped_at_creation });
        let mapping = mapped_at_creation.then(|| buffer.get_mapped_range_mut(..).ok()).flatten();
        Self { gpu: gpu.clone(), mapping, buffer }
    }

    /// Writes `bytes` at `offset`. Both are multiples of 4, and lie within the buffer.
    ///
    /// Staging memory is held until the GPU has finished the next submission.
    pub fn write(&mut self, offset: u64, bytes: &[u8]) -> Result<(), GpuError> {
        let (length, size) = (bytes.len() as u64, self.buffer.size());
        if !(offset | length).is_multiple_of(wgpu::COPY_BUFFER_ALIGNMENT) || offset.saturating_add(length) > size {
            return Err(GpuError::Validation(format!("can't write {length} bytes at {offset} of a buffer of {size}")));
        }
        self.put(offset, bytes);
        Ok(())
    }

    fn put(&mut self, offset: u64, bytes: &[u8]) {
        let Some(mapping) = &mut self.mapping else { return self.gpu.upload(&self.buffer, offset, bytes) };
        mapping.slice(offset as usize..offset as usize + bytes.len()).copy_from_slice(bytes);
        let path =
            if self.buffer.usage().contains(Usages::MAP_WRITE) { UploadPath::Direct } else { UploadPath::Staged };
        self.gpu.buffer_counters().add(path, bytes.len() as u64);
    }

    /// Hands the buffer to the GPU, which sees all that was written from the next submission on.
    pub fn finish(mut self) -> wgpu::Buffer {
        if self.mapping.take().is_some() {
            self.buffer.unmap();
        }
        self.buffer
    }
}
