//! Textures that the CPU writes in place, through `VK_EXT_host_image_copy`.

use std::fmt;
use std::sync::Arc;

use ash::{ext, vk};

use super::Context;
use super::resources::{Image, Memory};
use crate::native::{Direct, DirectTexture};
use crate::{GpuError, TileRegion};

/// wgpu samples in this layout, and has no cause to leave it since the texture has no other usage.
const LAYOUT: vk::ImageLayout = vk::ImageLayout::SHADER_READ_ONLY_OPTIMAL;

struct HostImage {
    image: Image,
    functions: ext::host_image_copy::Device,
    _memory: Memory,
}

pub(super) fn texture(
    context: &Arc<Context>,
    descriptor: &wgpu::TextureDescriptor<'_>,
) -> Result<Option<Direct>, GpuError> {
    let info = Image::info(context, descriptor, vk::ImageCreateFlags::empty(), vk::ImageUsageFlags::HOST_TRANSFER_EXT);
    if !is_supported(context, &info) {
        return Ok(None);
    }
    let (image, memory) = Image::with_memory(context, &info)?;
    let functions = context.physical.query(|instance, _| ext::host_image_copy::Device::new(instance, &context.raw));
    let everything = vk::ImageSubresourceRange::default()
        .aspect_mask(vk::ImageAspectFlags::COLOR)
        .level_count(info.mip_levels)
        .layer_count(info.array_layers);
    let transition = vk::HostImageLayoutTransitionInfoEXT::default()
        .image(image.raw)
        .new_layout(LAYOUT)
        .subresource_range(everything);
    // SAFETY: the image is new, made from the descriptor, and kept with its memory. The adapter lists `LAYOUT` as
    // one that the host can write, and it is what wgpu means by `RESOURCE`.
    unsafe {
        functions.transition_image_layout(&[transition])?;
        let host = Arc::new(HostImage { image, functions, _memory: memory });
        Ok(Some((host.image.lend(descriptor, wgpu::TextureUses::RESOURCE, host.clone()), host)))
    }
}

fn is_supported(context: &Context, image: &vk::ImageCreateInfo<'_>) -> bool {
    let info = vk::PhysicalDeviceImageFormatInfo2::default()
        .format(image.format)
        .ty(image.image_type)
        .usage(image.usage)
        .flags(image.flags);
    let mut properties = vk::ImageFormatProperties2::default();
    // SAFETY: a query of Vulkan 1.1.
    let found = context.physical.query(|instance, raw| unsafe {
        instance.get_physical_device_image_format_properties2(raw, &info, &mut properties)
    });
    let limits = properties.image_format_properties;
    found.is_ok()
        && image.extent.width <= limits.max_extent.width
        && image.extent.height <= limits.max_extent.height
        && image.array_layers <= limits.max_array_layers
        && image.mip_levels <= limits.max_mip_levels
}

impl DirectTexture for HostImage {
    fn write(&self, region: &TileRegion, bytes: &[u8], _row_bytes: usize) -> Result<(), GpuError> {
        let (offset, extent) = self.image.clip(region.mip, region.origin, region.size);
        let subresource = vk::ImageSubresourceLayers::default()
            .aspect_mask(vk::ImageAspectFlags::COLOR)
            .mip_level(region.mip)
            .base_array_layer(region.layer)
            .layer_count(1);
        let regions = [vk::MemoryToImageCopyEXT::default()
            .host_pointer(bytes.as_ptr().cast())
            .image_subresource(subresource)
            .image_offset(offset)
            .image_extent(extent)];
        let info = vk::CopyMemoryToImageInfoEXT::default()
            .dst_image(self.image.raw)
            .dst_image_layout(LAYOUT)
            .regions(&regions);
        // SAFETY: the region lies in the image, `bytes` is its tightly packed size, and the image never leaves `LAYOUT`.
        Ok(unsafe { self.functions.copy_memory_to_image(&info) }?)
    }
}

impl fmt::Debug for HostImage {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.image.fmt(formatter)
    }
}
