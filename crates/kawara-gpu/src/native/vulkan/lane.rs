//! Staging that crosses the bus on the copy queue.

use std::ptr::NonNull;
use std::sync::Arc;

use ash::vk;
use vk::{BufferUsageFlags as Usage, MemoryPropertyFlags as Memory};

use super::queues::Timeline;
use super::resources::Buffer;
use super::{Api, Context};
use crate::GpuError;
use crate::native::{CopyLane, hal, own};

#[derive(Debug)]
struct Lane {
    context: Arc<Context>,
    source: Buffer,
    mapped: NonNull<[u8]>,
    destination: Arc<Buffer>,
    pool: vk::CommandPool,
    commands: vk::CommandBuffer,
}

// SAFETY: the mapping belongs to the lane alone, and any thread may write it.
unsafe impl Send for Lane {}

pub(super) fn create(
    context: &Arc<Context>,
    family: u32,
    size: u64,
) -> Result<(wgpu::Buffer, Box<dyn CopyLane>), GpuError> {
    let info = vk::BufferCreateInfo::default().size(size).usage(Usage::TRANSFER_SRC);
    let (source, memory) = Buffer::new(context, &info, Memory::HOST_VISIBLE | Memory::HOST_COHERENT)?;
    // Sharing the buffer saves handing it from one queue family to the other and back on every use.
    let families = [0, family];
    let sharing = if family == 0 { vk::SharingMode::EXCLUSIVE } else { vk::SharingMode::CONCURRENT };
    let info =
        info.usage(Usage::TRANSFER_SRC | Usage::TRANSFER_DST).sharing_mode(sharing).queue_family_indices(&families);
    let destination = Arc::new(Buffer::new(context, &info, Memory::DEVICE_LOCAL)?.0);

    // SAFETY: the memory is host-visible and not yet mapped, and the family is one of the device's. wgpu gets a share
    // of the destination, which has `size` bytes and can be copied from.
    unsafe {
        let start = context.raw.map_memory(memory, 0, size, vk::MemoryMapFlags::empty())?;
        let start = NonNull::new(start.cast()).ok_or(vk::Result::ERROR_MEMORY_MAP_FAILED)?;
        let mapped = NonNull::slice_from_raw_parts(start, size as usize);
        let pool_info = vk::CommandPoolCreateInfo::default().queue_family_index(family);
        let pool = context.raw.create_command_pool(&pool_info, None)?;
        let commands = vk::CommandBuffer::null();
        let mut lane = Lane { context: context.clone(), source, mapped, destination, pool, commands };
        let info = vk::CommandBufferAllocateInfo::default().command_pool(pool).command_buffer_count(1);
        lane.commands = context.raw.allocate_command_buffers(&info)?[0];

        let share = lane.destination.clone();
        let lent = wgpu::hal::vulkan::Buffer::from_raw_externally_owned(share.raw, Box::new(move || drop(share)));
        Ok((hal::lane_buffer::<Api>(&context.device, lent, size), Box::new(lane)))
    }
}

pub(super) fn carry(
    context: &Context,
    timeline: &Timeline,
    lanes: &[(&dyn CopyLane, u64)],
    queue: &wgpu::Queue,
) -> Result<(), GpuError> {
    let commands = lanes.iter().map(|&(lane, size)| own::<Lane>(lane).record(size)).collect::<Result<Vec<_>, _>>()?;
    timeline.run(context, queue, |raw_queue, value| {
        let (semaphore, value) = ([timeline.semaphore], [value]);
        let mut values = vk::TimelineSemaphoreSubmitInfo::default().signal_semaphore_values(&value);
        let info =
            vk::SubmitInfo::default().command_buffers(&commands).signal_semaphores(&semaphore).push_next(&mut values);
        // SAFETY: the queue is ours for the call, and the commands are recorded for its family.
        unsafe { context.raw.queue_submit(raw_queue, &[info], vk::Fence::null()) }
    })
}

impl Lane {
    fn record(&self, size: u64) -> Result<vk::CommandBuffer, vk::Result> {
        let device = &self.context.raw;
        let once = vk::CommandBufferBeginInfo::default().flags(vk::CommandBufferUsageFlags::ONE_TIME_SUBMIT);
        // SAFETY: a lane is used again only after both queues are done with it, and by one thread at a time.
        unsafe {
            device.reset_command_pool(self.pool, vk::CommandPoolResetFlags::empty())?;
            device.begin_command_buffer(self.commands, &once)?;
            let region = vk::BufferCopy::default().size(size);
            device.cmd_copy_buffer(self.commands, self.source.raw, self.destination.raw, &[region]);
            device.end_command_buffer(self.commands)?;
        }
        Ok(self.commands)
    }
}

impl CopyLane for Lane {
    fn memory(&mut self) -> wgpu::WriteOnly<'_, [u8]> {
        // SAFETY: the mapping lasts as long as the lane, which is borrowed exclusively, and the GPU isn't reading it.
        unsafe { wgpu::WriteOnly::new(self.mapped) }
    }
}

impl Drop for Lane {
    fn drop(&mut self) {
        // SAFETY: a lane is kept until its commands are done.
        unsafe { self.context.raw.destroy_command_pool(self.pool, None) };
    }
}
