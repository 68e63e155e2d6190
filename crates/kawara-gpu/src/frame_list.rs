//! Lists that the CPU writes whole for each frame that reads them, such as of what has moved.

use wgpu::BufferUsages as Usages;

use crate::{Gpu, UploadPath};

/// Carries a list to a compute shader on the [policy](Gpu::policy)'s path, at most once for each submission.
///
/// Frames in flight must still see their own lists. So a direct write takes a new buffer, which wgpu frees after the
/// frame, and a staged one is copied into the same buffer in the queue's order.
#[derive(Debug)]
pub struct FrameList {
    label: &'static str,
    staged: Option<wgpu::Buffer>,
}

impl FrameList {
    /// It holds no memory until it is written.
    pub fn new(label: &'static str) -> Self {
        Self { label, staged: None }
    }

    /// A storage buffer that starts with `bytes`, whose length is a multiple of 4 above 0.
    pub fn write(&mut self, gpu: &Gpu, bytes: &[u8]) -> wgpu::Buffer {
        self.write_with(gpu, bytes.len() as u64, |mut memory| memory.copy_from_slice(bytes))
    }

    /// As [`write`](Self::write), with a function that writes all `length` bytes straight into the GPU's memory.
    pub fn write_with(
        &mut self,
        gpu: &Gpu,
        length: u64,
        write: impl FnOnce(wgpu::WriteOnly<'_, [u8]>),
    ) -> wgpu::Buffer {
        let create = |size, usage: Usages| {
            gpu.device.create_buffer(&wgpu::BufferDescriptor {
                label: Some(self.label),
                size,
                usage: usage | Usages::STORAGE,
                mapped_at_creation: usage == Usages::MAP_WRITE,
            })
        };
        // On either path there is no memory to write if an allocation failed, which `check` reports.
        let path = gpu.policy().buffers.path;
        gpu.buffer_counters().add(path, length);
        if path == UploadPath::Direct {
            let buffer = create(length, Usages::MAP_WRITE);
            if buffer.get_mapped_range_mut(..).map(|mut memory| write(memory.slice(..))).is_ok() {
                buffer.unmap();
            }
            return buffer;
        }
        let buffer = self.staged.take().filter(|buffer| buffer.size() >= length).unwrap_or_else(|| {
            let most = gpu.device.limits().max_storage_buffer_binding_size & !3;
            create(length.next_power_of_two().min(most).max(length), Usages::COPY_DST)
        });
        let staging = wgpu::BufferSize::new(length).and_then(|length| gpu.queue.write_buffer_with(&buffer, 0, length));
        if let Some(mut staging) = staging {
            write(staging.slice(..));
        }
        self.staged.insert(buffer).clone()
    }
}
