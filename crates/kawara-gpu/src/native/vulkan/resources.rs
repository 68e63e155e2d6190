//! Vulkan memory, buffers and images that free themselves.

use std::sync::Arc;

use ash::vk;

use super::{Api, Context};
use crate::GpuError;
use crate::native::{Object, hal};

#[derive(Debug)]
pub(super) struct Memory {
    context: Arc<Context>,
    pub raw: vk::DeviceMemory,
    pub type_index: u32,
}

impl Memory {
    /// Takes the first type that fits: Vulkan lists the plainest first.
    pub fn new(
        context: &Arc<Context>,
        requirements: vk::MemoryRequirements,
        flags: vk::MemoryPropertyFlags,
    ) -> Result<Self, GpuError> {
        let memory = context.physical.memory();
        let (type_index, _) = (0..)
            .zip(memory.memory_types_as_slice())
            .find(|(index, kind)| {
                requirements.memory_type_bits >> index & 1 == 1 && kind.property_flags.contains(flags)
            })
            .ok_or_else(|| GpuError::Unsupported(format!("memory that is {flags:?} for this resource")))?;
        let heap = memory.memory_heaps[memory.memory_types[type_index as usize].heap_index as usize];
        if requirements.size > heap.size {
            return Err(GpuError::OutOfMemory);
        }
        let info = vk::MemoryAllocateInfo::default().allocation_size(requirements.size).memory_type_index(type_index);
        // SAFETY: the type exists, and the size fits its heap.
        let raw = unsafe { context.raw.allocate_memory(&info, None) }?;
        Ok(Self { context: context.clone(), raw, type_index })
    }
}

impl Drop for Memory {
    fn drop(&mut self) {
        // SAFETY: whatever uses the memory owns it, and is kept until the GPU is done.
        unsafe { self.context.raw.free_memory(self.raw, None) };
    }
}

#[derive(Debug)]
pub(super) struct Buffer {
    context: Arc<Context>,
    pub raw: vk::Buffer,
    memory: Option<Memory>,
}

impl Buffer {
    /// A buffer with memory of its own, which is also returned.
    pub fn new(
        context: &Arc<Context>,
        info: &vk::BufferCreateInfo<'_>,
        flags: vk::MemoryPropertyFlags,
    ) -> Result<(Self, vk::DeviceMemory), GpuError> {
        // SAFETY: the callers' `info` is valid, and the memory is new and made to the buffer's requirements.
        unsafe {
            let mut buffer =
                Self { context: context.clone(), raw: context.raw.create_buffer(info, None)?, memory: None };
            let requirements = context.raw.get_buffer_memory_requirements(buffer.raw);
            let memory = buffer.memory.insert(Memory::new(context, requirements, flags)?).raw;
            context.raw.bind_buffer_memory(buffer.raw, memory, 0)?;
            Ok((buffer, memory))
        }
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        // SAFETY: its owner is kept until the GPU is done with it.
        unsafe { self.context.raw.destroy_buffer(self.raw, None) };
    }
}

/// An image with no memory yet.
#[derive(Debug)]
pub(super) struct Image {
    pub context: Arc<Context>,
    pub raw: vk::Image,
    pub size: wgpu::Extent3d,
}

impl Image {
    /// The image for a validated `descriptor`.
    pub fn info(
        context: &Context,
        descriptor: &wgpu::TextureDescriptor<'_>,
        mut flags: vk::ImageCreateFlags,
        usage: vk::ImageUsageFlags,
    ) -> vk::ImageCreateInfo<'static> {
        let descriptor = hal::texture_descriptor(descriptor);
        if !descriptor.view_formats.is_empty() {
            flags |= vk::ImageCreateFlags::MUTABLE_FORMAT;
        }
        vk::ImageCreateInfo::default()
            .flags(flags)
            .image_type(vk::ImageType::TYPE_2D)
            .format(context.physical.format(descriptor.format))
            .extent(vk::Extent3D { width: descriptor.size.width, height: descriptor.size.height, depth: 1 })
            .mip_levels(descriptor.mip_level_count)
            .array_layers(descriptor.size.depth_or_array_layers)
            .samples(vk::SampleCountFlags::TYPE_1)
            .usage(usage | wgpu::hal::vulkan::conv::map_texture_usage(descriptor.usage))
    }

    pub fn new(context: &Arc<Context>, info: &vk::ImageCreateInfo<'_>) -> Result<Self, GpuError> {
        // SAFETY: the callers have asked the adapter whether it has such images.
        let raw = unsafe { context.raw.create_image(info, None) }?;
        let vk::Extent3D { width, height, .. } = info.extent;
        let size = wgpu::Extent3d { width, height, depth_or_array_layers: info.array_layers };
        Ok(Self { context: context.clone(), raw, size })
    }

    /// An image with device memory of its own, which must outlive it.
    pub fn with_memory(context: &Arc<Context>, info: &vk::ImageCreateInfo<'_>) -> Result<(Self, Memory), GpuError> {
        let image = Self::new(context, info)?;
        let memory = Memory::new(context, image.requirements(), vk::MemoryPropertyFlags::DEVICE_LOCAL)?;
        // SAFETY: both are new, and the memory is made to the image's requirements.
        unsafe { context.raw.bind_image_memory(image.raw, memory.raw, 0) }?;
        Ok((image, memory))
    }

    pub fn requirements(&self) -> vk::MemoryRequirements {
        // SAFETY: the image is of this device.
        unsafe { self.context.raw.get_image_memory_requirements(self.raw) }
    }

    /// Lends the image to wgpu, which drops `owner` when it is done.
    ///
    /// # Safety
    ///
    /// The image was made from `descriptor` and is in `state`. `owner` keeps it and its memory alive.
    pub unsafe fn lend(
        &self,
        descriptor: &wgpu::TextureDescriptor<'_>,
        state: wgpu::TextureUses,
        owner: Arc<Object>,
    ) -> wgpu::Texture {
        let device = &self.context.device;
        let (release, memory) = (Box::new(move || drop(owner)), wgpu::hal::vulkan::TextureMemory::External);
        // SAFETY: as the caller promises. The texels are documented as undefined until they are written.
        unsafe {
            let hal_descriptor = hal::texture_descriptor(descriptor);
            let texture = hal::device::<Api>(device).texture_from_raw(self.raw, &hal_descriptor, Some(release), memory);
            device.create_texture_from_hal::<Api>(texture, descriptor, state, true)
        }
    }

    /// Vulkan wants a region that overhangs the edge of a mip cut to it.
    pub fn clip(&self, mip: u32, [x, y]: [u32; 2], [width, height]: [u32; 2]) -> (vk::Offset3D, vk::Extent3D) {
        let size = self.size.mip_level_size(mip, wgpu::TextureDimension::D2);
        (
            vk::Offset3D { x: x as i32, y: y as i32, z: 0 },
            vk::Extent3D { width: width.min(size.width - x), height: height.min(size.height - y), depth: 1 },
        )
    }
}

impl Drop for Image {
    fn drop(&mut self) {
        // SAFETY: wgpu and every batch that uses the image own a share of it.
        unsafe { self.context.raw.destroy_image(self.raw, None) };
    }
}
