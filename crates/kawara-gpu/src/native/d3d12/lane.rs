//! Staging that crosses the bus on the copy queue.

use std::ptr::NonNull;

use windows::Win32::Graphics::Direct3D12::*;
use windows::Win32::Graphics::Dxgi::Common::DXGI_SAMPLE_DESC;

use super::queue::CopyQueue;
use super::{Api, Direct3D, created};
use crate::GpuError;
use crate::native::{CopyLane, hal, own};

#[derive(Debug)]
struct Lane {
    source: ID3D12Resource,
    mapped: NonNull<[u8]>,
    destination: ID3D12Resource,
    allocator: ID3D12CommandAllocator,
    commands: ID3D12GraphicsCommandList,
}

// SAFETY: the mapping belongs to the lane alone, and any thread may write it.
unsafe impl Send for Lane {}

pub(super) fn create(native: &Direct3D, size: u64) -> Result<(wgpu::Buffer, Box<dyn CopyLane>), GpuError> {
    let description = D3D12_RESOURCE_DESC {
        Dimension: D3D12_RESOURCE_DIMENSION_BUFFER,
        Width: size,
        Height: 1,
        DepthOrArraySize: 1,
        MipLevels: 1,
        SampleDesc: DXGI_SAMPLE_DESC { Count: 1, Quality: 0 },
        Layout: D3D12_TEXTURE_LAYOUT_ROW_MAJOR,
        ..Default::default()
    };
    let device = &native.raw;
    // SAFETY: plain calls with valid descriptions. An upload heap may stay mapped until it is released. Buffers fall
    // back to `COMMON` after each submission, so the destination passes between queues with no barrier.
    unsafe {
        let buffer = |kind, state| {
            let heap = D3D12_HEAP_PROPERTIES { Type: kind, ..Default::default() };
            created::<ID3D12Resource>(|out| {
                device.CreateCommittedResource(&heap, D3D12_HEAP_FLAG_NONE, &description, state, None, out)
            })
        };
        let source = buffer(D3D12_HEAP_TYPE_UPLOAD, D3D12_RESOURCE_STATE_GENERIC_READ)?;
        let destination = buffer(D3D12_HEAP_TYPE_DEFAULT, D3D12_RESOURCE_STATE_COMMON)?;
        let mut start = std::ptr::null_mut();
        source.Map(0, Some(&D3D12_RANGE::default()), Some(&mut start))?;
        let start = NonNull::new(start.cast()).ok_or(GpuError::OutOfMemory)?;
        let mapped = NonNull::slice_from_raw_parts(start, size as usize);

        let allocator: ID3D12CommandAllocator = device.CreateCommandAllocator(D3D12_COMMAND_LIST_TYPE_COPY)?;
        let commands: ID3D12GraphicsCommandList =
            device.CreateCommandList(0, D3D12_COMMAND_LIST_TYPE_COPY, &allocator, None)?;
        commands.Close()?;
        let lent = wgpu::hal::dx12::Device::buffer_from_raw(destination.clone(), size, None);
        let lane = Lane { source, mapped, destination, allocator, commands };
        Ok((hal::lane_buffer::<Api>(&native.device, lent, size), Box::new(lane)))
    }
}

pub(super) fn carry(queue: &CopyQueue, lanes: &[(&dyn CopyLane, u64)]) -> Result<(), GpuError> {
    let lists = lanes.iter().map(|&(lane, size)| own::<Lane>(lane).record(size).map(Some));
    let lists = lists.collect::<Result<Vec<_>, _>>()?;
    // SAFETY: the lists are closed, and the lanes are borrowed until they have run.
    queue.run(|queue| unsafe { queue.ExecuteCommandLists(&lists) })
}

impl Lane {
    fn record(&self, size: u64) -> windows::core::Result<ID3D12CommandList> {
        // SAFETY: a lane is used again only after both queues are done with it, and by one thread at a time.
        unsafe {
            self.allocator.Reset()?;
            self.commands.Reset(&self.allocator, None)?;
            self.commands.CopyBufferRegion(&self.destination, 0, &self.source, 0, size);
            self.commands.Close()?;
        }
        Ok(self.commands.clone().into())
    }
}

impl CopyLane for Lane {
    fn memory(&mut self) -> wgpu::WriteOnly<'_, [u8]> {
        // SAFETY: the mapping lasts as long as the lane, which is borrowed exclusively, and the GPU isn't reading it.
        unsafe { wgpu::WriteOnly::new(self.mapped) }
    }
}
