//! Native textures as wgpu's, and those that the CPU writes in place.

use std::sync::Arc;

use wgpu::hal::Device as _;
use windows::Win32::Graphics::Direct3D12::*;

use super::queue::CopyQueue;
use super::{Api, Direct3D, created};
use crate::native::{Direct, DirectTexture, Object, hal};
use crate::{GpuError, TileRegion};

/// The resource that wgpu would make for a validated `descriptor`.
///
/// Its format, which may be typeless, must be the one that wgpu's views expect. wgpu keeps that table private, so it
/// is read off a texture of one block.
pub(super) fn description(
    native: &Direct3D,
    descriptor: &wgpu::TextureDescriptor<'_>,
) -> Result<D3D12_RESOURCE_DESC, GpuError> {
    let (width, height) = descriptor.format.block_dimensions();
    let size = wgpu::Extent3d { width, height, depth_or_array_layers: 1 };
    let block = hal::texture_descriptor(&wgpu::TextureDescriptor { size, mip_level_count: 1, ..descriptor.clone() });
    let device = hal::device::<Api>(&native.device);
    // SAFETY: the descriptor is valid, and the GPU never sees the texture.
    let model = unsafe {
        let texture = device.create_texture(&block)?;
        let model = texture.raw_resource().GetDesc();
        device.destroy_texture(texture);
        model
    };
    Ok(D3D12_RESOURCE_DESC {
        Alignment: 0,
        Width: descriptor.size.width.into(),
        Height: descriptor.size.height,
        DepthOrArraySize: descriptor.size.depth_or_array_layers as u16,
        MipLevels: descriptor.mip_level_count as u16,
        ..model
    })
}

/// Hands `resource` to wgpu, which drops `owned` when it is done.
///
/// # Safety
///
/// The resource was made from the [`description`] of `descriptor`, and can be used as if in `state`.
pub(super) unsafe fn lend(
    native: &Direct3D,
    resource: ID3D12Resource,
    descriptor: &wgpu::TextureDescriptor<'_>,
    state: wgpu::TextureUses,
    owned: Option<Arc<Object>>,
) -> wgpu::Texture {
    let &wgpu::TextureDescriptor { format, dimension, size, mip_level_count: mips, .. } = descriptor;
    let release = Box::new(move || drop(owned));
    // SAFETY: as the caller promises. The texels are documented as undefined until they are written.
    unsafe {
        let texture =
            wgpu::hal::dx12::Device::texture_from_raw(resource, format, dimension, size, mips, 1, Some(release));
        native.device.create_texture_from_hal::<Api>(texture, descriptor, state, true)
    }
}

pub(super) fn committed(
    native: &Direct3D,
    descriptor: &wgpu::TextureDescriptor<'_>,
) -> Result<wgpu::Texture, GpuError> {
    let description = description(native, descriptor)?;
    let heap = D3D12_HEAP_PROPERTIES { Type: D3D12_HEAP_TYPE_DEFAULT, ..Default::default() };
    // SAFETY: the description is the one that wgpu would use, and `PRESENT` is its name for the `COMMON` state.
    unsafe {
        let resource = created::<ID3D12Resource>(|out| {
            let state = D3D12_RESOURCE_STATE_COMMON;
            native.raw.CreateCommittedResource(&heap, D3D12_HEAP_FLAG_NONE, &description, state, None, out)
        })?;
        Ok(lend(native, resource, descriptor, wgpu::TextureUses::PRESENT, None))
    }
}

#[derive(Debug)]
struct MappedTexture {
    resource: ID3D12Resource,
    mip_count: u32,
    queue: Arc<CopyQueue>,
}

impl Drop for MappedTexture {
    /// vkd3d-proton 3.0 finishes a write at the next submission, and crashes then if the texture has been released.
    fn drop(&mut self) {
        _ = self.queue.flush();
    }
}

pub(super) fn direct(native: &Direct3D, descriptor: &wgpu::TextureDescriptor<'_>) -> Result<Option<Direct>, GpuError> {
    // Implementations disagree on the box of a block that overhangs its mip.
    let overhangs = |size: wgpu::Extent3d| size != size.physical_size(descriptor.format);
    if (0..descriptor.mip_level_count).filter_map(|mip| descriptor.mip_level_size(mip)).any(overhangs) {
        return Ok(None);
    }
    // `WriteToSubresource` needs the `COMMON` state. wgpu is told that the texture is ready for sampling, so it makes
    // no transition, and the runtime promotes the texture for each read.
    let flags = D3D12_RESOURCE_FLAG_ALLOW_SIMULTANEOUS_ACCESS;
    let description = D3D12_RESOURCE_DESC { Flags: flags, ..description(native, descriptor)? };
    // SAFETY: the heap is the upload heap's custom twin, which may hold textures: write-back on coherent UMA and
    // write-combined on other UMA.
    let resource = created::<ID3D12Resource>(|out| unsafe {
        let heap = native.raw.GetCustomHeapProperties(0, D3D12_HEAP_TYPE_UPLOAD);
        let state = D3D12_RESOURCE_STATE_COMMON;
        native.raw.CreateCommittedResource(&heap, D3D12_HEAP_FLAG_NONE, &description, state, None, out)
    });
    let resource = match resource {
        Err(GpuError::Driver(cause)) => {
            tracing::debug!(cause, "no texture in CPU-visible memory; its tiles will be staged");
            return Ok(None);
        }
        resource => resource?,
    };
    // SAFETY: see above.
    let texture = unsafe { lend(native, resource.clone(), descriptor, wgpu::TextureUses::RESOURCE, None) };
    Ok(Some((
        texture,
        Arc::new(MappedTexture { resource, mip_count: descriptor.mip_level_count, queue: native.copies.clone() }),
    )))
}

impl DirectTexture for MappedTexture {
    fn write(&self, region: &TileRegion, bytes: &[u8], row_bytes: usize) -> Result<(), GpuError> {
        let TileRegion { mip, layer, origin: [left, top], size: [width, height] } = *region;
        let subresource = layer * self.mip_count + mip;
        let target = D3D12_BOX { left, top, front: 0, right: left + width, bottom: top + height, back: 1 };
        let (source, pitch) = (bytes.as_ptr().cast(), row_bytes as u32);
        // SAFETY: the region lies in the subresource, and `bytes` is its tightly packed size. A texture in the driver's
        // own layout is mapped without asking for a pointer, and maps nest across threads.
        unsafe {
            self.resource.Map(subresource, Some(&D3D12_RANGE::default()), None)?;
            let written =
                self.resource.WriteToSubresource(subresource, Some(&target), source, pitch, bytes.len() as u32);
            self.resource.Unmap(subresource, None);
            Ok(written?)
        }
    }
}
