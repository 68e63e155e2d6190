//! A copy queue beside wgpu's.

use std::sync::Mutex;

use windows::Win32::Foundation::HANDLE;
use windows::Win32::Graphics::Direct3D12::*;

use crate::{GpuError, lock};

#[derive(Debug)]
pub(super) struct CopyQueue {
    device: ID3D12Device,
    raw: ID3D12CommandQueue,
    fence: ID3D12Fence,
    submitted: Mutex<u64>,
}

impl CopyQueue {
    pub fn new(device: &ID3D12Device) -> Result<Self, GpuError> {
        let kind = D3D12_COMMAND_QUEUE_DESC { Type: D3D12_COMMAND_LIST_TYPE_COPY, ..Default::default() };
        // SAFETY: plain calls with valid descriptions.
        let (raw, fence) =
            unsafe { (device.CreateCommandQueue(&kind)?, device.CreateFence(0, D3D12_FENCE_FLAG_NONE)?) };
        Ok(Self { device: device.clone(), raw, fence, submitted: Mutex::new(0) })
    }

    /// Runs an empty command list, which makes a driver do the work that it has put off.
    pub fn flush(&self) -> Result<(), GpuError> {
        // SAFETY: the list is closed, and it and its allocator outlive the wait.
        unsafe {
            let allocator: ID3D12CommandAllocator = self.device.CreateCommandAllocator(D3D12_COMMAND_LIST_TYPE_COPY)?;
            let list: ID3D12GraphicsCommandList =
                self.device.CreateCommandList(0, D3D12_COMMAND_LIST_TYPE_COPY, &allocator, None)?;
            list.Close()?;
            self.run(|queue| queue.ExecuteCommandLists(&[Some(list.clone().into())]))
        }
    }

    /// Calls `submit` with the queue, and waits until that work is done.
    pub fn run(&self, submit: impl FnOnce(&ID3D12CommandQueue)) -> Result<(), GpuError> {
        let mut submitted = lock(&self.submitted);
        submit(&self.raw);
        *submitted += 1;
        let value = *submitted;
        // SAFETY: the lock makes the fence's values rise. With no event, `SetEventOnCompletion` blocks.
        unsafe {
            self.raw.Signal(&self.fence, value)?;
            drop(submitted);
            self.fence.SetEventOnCompletion(value, HANDLE::default())?;
            // Removing a device completes all its fences.
            Ok(self.device.GetDeviceRemovedReason()?)
        }
    }
}
