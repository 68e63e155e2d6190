//! Reserved textures as sparse images.

use std::sync::Arc;

use ash::vk;

use super::queues::Timeline;
use super::resources::{Image, Memory};
use super::{Context, Physical};
use crate::native::{Binding, Object, Reserved, own};
use crate::{GpuError, TILE_BYTES, TileAddress, Tiling};

fn flags(physical: &Physical) -> vk::ImageCreateFlags {
    use vk::ImageCreateFlags as Flags;
    let aliased = if physical.aliases_tiles() { Flags::SPARSE_ALIASED } else { Flags::empty() };
    Flags::SPARSE_BINDING | Flags::SPARSE_RESIDENCY | aliased
}

#[derive(Debug)]
struct SparseImage {
    image: Image,
    tile_size: [u32; 2],
    memory_type_bits: u32,
    /// Where each tile of the mip tail lies in the image's opaque range. Some drivers' metadata is bound the same way.
    tail: Vec<(u64, vk::SparseMemoryBindFlags)>,
}

pub(super) fn supports(physical: &Physical, format: wgpu::TextureFormat, [width, height]: [u32; 2]) -> bool {
    let usage = vk::ImageUsageFlags::SAMPLED | vk::ImageUsageFlags::TRANSFER_SRC | vk::ImageUsageFlags::TRANSFER_DST;
    let (kind, samples, tiling) = (vk::ImageType::TYPE_2D, vk::SampleCountFlags::TYPE_1, vk::ImageTiling::OPTIMAL);
    // SAFETY: a query of Vulkan 1.0.
    let aspects = physical.query(|instance, raw| unsafe {
        let format = physical.format(format);
        instance.get_physical_device_sparse_image_format_properties(raw, format, kind, samples, usage, tiling)
    });
    aspects.iter().any(|aspect| {
        aspect.aspect_mask.contains(vk::ImageAspectFlags::COLOR)
            && aspect.image_granularity == vk::Extent3D { width, height, depth: 1 }
    })
}

pub(super) fn texture(
    context: &Arc<Context>,
    descriptor: &wgpu::TextureDescriptor<'_>,
    tile_size: [u32; 2],
    owned: Arc<Object>,
) -> Result<Reserved, GpuError> {
    let image =
        Image::new(context, &Image::info(context, descriptor, flags(&context.physical), vk::ImageUsageFlags::empty()))?;
    let requirements = image.requirements();
    if requirements.alignment != TILE_BYTES {
        return Err(GpuError::Unsupported(format!("sparse images with {}-byte pages", requirements.alignment)));
    }
    let (mut first_tail_mip, mut tail) = (descriptor.mip_level_count, Vec::new());
    // SAFETY: the image is of this device.
    for aspect in unsafe { context.raw.get_image_sparse_memory_requirements(image.raw) } {
        let flags = if aspect.format_properties.aspect_mask.contains(vk::ImageAspectFlags::METADATA) {
            vk::SparseMemoryBindFlags::METADATA
        } else if aspect.image_mip_tail_first_lod < descriptor.mip_level_count {
            first_tail_mip = aspect.image_mip_tail_first_lod;
            vk::SparseMemoryBindFlags::empty()
        } else {
            continue;
        };
        let offsets = (0..aspect.image_mip_tail_size).step_by(TILE_BYTES as usize);
        tail.extend(offsets.map(|offset| (aspect.image_mip_tail_offset + offset, flags)));
    }
    let tiling = Tiling { tile_size, first_tail_mip, tail_tiles: tail.len() as u32 };
    let sparse = Arc::new(SparseImage { image, tile_size, memory_type_bits: requirements.memory_type_bits, tail });
    let owner = Arc::new((sparse.clone(), owned));
    // SAFETY: the image is new and made from the descriptor; `owner` holds it, and `owned` the heaps mapped into it.
    let texture = unsafe { sparse.image.lend(descriptor, wgpu::TextureUses::UNINITIALIZED, owner) };
    Ok(Reserved { texture, tiling, image: sparse, aliases: context.physical.aliases_tiles() })
}

pub(super) fn heap(context: &Arc<Context>, size: u64) -> Result<Memory, GpuError> {
    // All sparse colour images accept the same memory types, so any one of them can answer for the rest.
    let info = vk::ImageCreateInfo::default()
        .flags(flags(&context.physical))
        .image_type(vk::ImageType::TYPE_2D)
        .format(vk::Format::R8G8B8A8_UNORM)
        .extent(vk::Extent3D { width: 128, height: 128, depth: 1 })
        .mip_levels(1)
        .array_layers(1)
        .samples(vk::SampleCountFlags::TYPE_1)
        .usage(vk::ImageUsageFlags::SAMPLED | vk::ImageUsageFlags::TRANSFER_DST);
    let requirements = Image::new(context, &info)?.requirements();
    Memory::new(context, requirements.size(size), vk::MemoryPropertyFlags::DEVICE_LOCAL)
}

pub(super) fn bind(
    context: &Context,
    timeline: &Timeline,
    bindings: &[Binding<'_>],
    queue: &wgpu::Queue,
) -> Result<(), GpuError> {
    let lists = bindings.chunk_by(Binding::same_image).map(BindLists::new).collect::<Result<Vec<_>, _>>()?;
    let mips: Vec<_> = lists
        .iter()
        .filter(|lists| !lists.mips.is_empty())
        .map(|lists| vk::SparseImageMemoryBindInfo::default().image(lists.image).binds(&lists.mips))
        .collect();
    let tails: Vec<_> = lists
        .iter()
        .filter(|lists| !lists.tail.is_empty())
        .map(|lists| vk::SparseImageOpaqueMemoryBindInfo::default().image(lists.image).binds(&lists.tail))
        .collect();
    timeline.run(context, queue, |raw_queue, value| {
        // Even on one queue, only a semaphore keeps binds in order.
        let (semaphore, previous, value) = ([timeline.semaphore], [value - 1], [value]);
        let mut values =
            vk::TimelineSemaphoreSubmitInfo::default().wait_semaphore_values(&previous).signal_semaphore_values(&value);
        let info = vk::BindSparseInfo::default()
            .image_binds(&mips)
            .image_opaque_binds(&tails)
            .wait_semaphores(&semaphore)
            .signal_semaphores(&semaphore)
            .push_next(&mut values);
        // SAFETY: the queue can bind and is ours for the call. Tiles and slots were checked, and each tile is named once.
        unsafe { context.raw.queue_bind_sparse(raw_queue, &[info], vk::Fence::null()) }
    })
}

/// One image's bindings in Vulkan's terms.
struct BindLists {
    image: vk::Image,
    mips: Vec<vk::SparseImageMemoryBind>,
    tail: Vec<vk::SparseMemoryBind>,
}

impl BindLists {
    fn new(bindings: &[Binding<'_>]) -> Result<Self, GpuError> {
        let sparse = own::<SparseImage>(bindings[0].image);
        let mut lists = Self { image: sparse.image.raw, mips: Vec::new(), tail: Vec::new() };
        for binding in bindings {
            let (memory, memory_offset) = match binding.slot.map(|(heap, slot)| (own::<Memory>(heap), slot)) {
                Some((heap, _)) if sparse.memory_type_bits >> heap.type_index & 1 == 0 => {
                    return Err(GpuError::Unsupported("a sparse image that refuses the tile heaps' memory".into()));
                }
                Some((heap, slot)) => (heap.raw, u64::from(slot) * TILE_BYTES),
                None => (vk::DeviceMemory::null(), 0),
            };
            match binding.tile {
                TileAddress::Mip { mip, x, y } => {
                    let [width, height] = sparse.tile_size;
                    let (offset, extent) = sparse.image.clip(mip, [x * width, y * height], sparse.tile_size);
                    let aspect_mask = vk::ImageAspectFlags::COLOR;
                    let subresource = vk::ImageSubresource { aspect_mask, mip_level: mip, array_layer: 0 };
                    let flags = vk::SparseMemoryBindFlags::empty();
                    lists.mips.push(vk::SparseImageMemoryBind {
                        subresource,
                        offset,
                        extent,
                        memory,
                        memory_offset,
                        flags,
                    });
                }
                TileAddress::Tail(index) => {
                    let (resource_offset, flags) = sparse.tail[index as usize];
                    lists.tail.push(vk::SparseMemoryBind {
                        resource_offset,
                        size: TILE_BYTES,
                        memory,
                        memory_offset,
                        flags,
                    });
                }
            }
        }
        Ok(lists)
    }
}
