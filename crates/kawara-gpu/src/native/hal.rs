//! The parts of the native layer that wgpu's own abstraction, `wgpu::hal`, can express for every back end.

use wgpu::hal::{self, Api, CommandEncoder as _, Device as _};

use super::TileCopy;
use crate::{GpuError, TileRegion};

impl From<hal::DeviceError> for GpuError {
    fn from(error: hal::DeviceError) -> Self {
        match error {
            hal::DeviceError::OutOfMemory => Self::OutOfMemory,
            hal::DeviceError::Lost => Self::DeviceLost(error.to_string()),
            hal::DeviceError::Unexpected => Self::Driver(error.to_string()),
        }
    }
}

pub(super) fn device<A: Api>(device: &wgpu::Device) -> impl std::ops::Deref<Target = A::Device> {
    // SAFETY: the native layer makes resources with it, and never destroys it.
    unsafe { device.as_hal::<A>() }.expect("a device of this back end")
}

pub(super) fn texture_descriptor<'a>(descriptor: &wgpu::TextureDescriptor<'a>) -> hal::TextureDescriptor<'a> {
    let mut usage = wgpu::TextureUses::RESOURCE;
    usage.set(wgpu::TextureUses::COPY_SRC, descriptor.usage.contains(wgpu::TextureUsages::COPY_SRC));
    usage.set(wgpu::TextureUses::COPY_DST, descriptor.usage.contains(wgpu::TextureUsages::COPY_DST));
    let mut view_formats: Vec<_> =
        descriptor.view_formats.iter().copied().filter(|&format| format != descriptor.format).collect();
    view_formats.dedup();
    hal::TextureDescriptor {
        label: descriptor.label,
        size: descriptor.size,
        mip_level_count: descriptor.mip_level_count,
        sample_count: 1,
        dimension: wgpu::TextureDimension::D2,
        format: descriptor.format,
        usage,
        memory_flags: hal::MemoryFlags::empty(),
        view_formats,
        texture_binding_view_dimension: descriptor.texture_binding_view_dimension,
    }
}

pub(super) fn ordinary_texture<A: Api>(
    owner: &wgpu::Device,
    descriptor: &wgpu::TextureDescriptor<'_>,
) -> Result<wgpu::Texture, GpuError> {
    // SAFETY: the descriptor has been validated. The texture is new, of this device and made to that descriptor, and
    // its texels are documented as undefined until they are written.
    unsafe {
        let texture = device::<A>(owner).create_texture(&texture_descriptor(descriptor))?;
        Ok(owner.create_texture_from_hal::<A>(texture, descriptor, wgpu::TextureUses::UNINITIALIZED, true))
    }
}

/// Hands a lane's device-local buffer to wgpu.
///
/// # Safety
///
/// `buffer` is of `owner`, has `size` bytes and can be copied from.
pub(super) unsafe fn lane_buffer<A: Api>(owner: &wgpu::Device, buffer: A::Buffer, size: u64) -> wgpu::Buffer {
    let (label, usage) = (Some("tile staging on the device"), wgpu::BufferUsages::COPY_SRC);
    let descriptor = wgpu::BufferDescriptor { label, size, usage, mapped_at_creation: false };
    // SAFETY: as the caller promises.
    unsafe { owner.create_buffer_from_hal::<A>(buffer, &descriptor) }
}

/// wgpu puts a barrier between any two copies into one texture, so that the GPU would copy one small tile at a time.
/// Here it only makes the transitions and keeps the resources alive; a second command buffer does all the copies.
pub(super) fn copy_tiles<A: Api>(device: &wgpu::Device, mut copies: Vec<TileCopy>) -> Vec<wgpu::CommandBuffer> {
    copies.sort_by(|left, right| (&left.buffer, &left.texture).cmp(&(&right.buffer, &right.texture)));
    let groups = || copies.chunk_by(|left, right| left.buffer == right.buffer && left.texture == right.texture);
    let encoder = || device.create_command_encoder(&wgpu::CommandEncoderDescriptor { label: Some("tile uploads") });

    let mut transitions = encoder();
    transitions.transition_resources(
        groups().map(|group| wgpu::BufferTransition { buffer: &group[0].buffer, state: wgpu::BufferUses::COPY_SRC }),
        groups().map(|group| wgpu::TextureTransition {
            texture: &group[0].texture,
            selector: None,
            state: wgpu::TextureUses::COPY_DST,
        }),
    );

    let mut raw_copies = encoder();
    for group in groups() {
        // SAFETY: the regions have been checked against the texture and the staging chunk, and `transitions` puts both
        // in the states needed. The buffer's guard can go early, as it must since wgpu's lock is not re-entrant,
        // because staging buffers are private and never destroyed.
        unsafe {
            let buffer = group[0].buffer.as_hal::<A>().map(|guard| std::ptr::from_ref(&*guard));
            raw_copies.as_hal_mut::<A, _, _>(|encoder| {
                // If one is missing the submission fails, and wgpu reports why.
                if let (Some(encoder), Some(buffer), Some(texture)) = (encoder, buffer, group[0].texture.as_hal::<A>())
                {
                    encoder.copy_buffer_to_texture(&*buffer, &texture, group.iter().map(region));
                }
            });
        }
    }
    vec![transitions.finish(), raw_copies.finish()]
}

fn region(copy: &TileCopy) -> hal::BufferTextureCopy {
    let TileRegion { mip, layer, origin: [x, y], size: [width, height] } = copy.region;
    hal::BufferTextureCopy {
        buffer_layout: copy.layout,
        texture_base: hal::TextureCopyBase {
            mip_level: mip,
            array_layer: layer,
            origin: wgpu::Origin3d { x, y, z: 0 },
            aspect: hal::FormatAspects::COLOR,
        },
        size: hal::CopyExtent { width, height, depth: 1 },
    }
}
