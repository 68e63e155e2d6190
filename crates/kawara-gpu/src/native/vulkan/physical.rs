//! What a Vulkan adapter says about itself.

use std::ops::Deref;

use ash::{ext, qcom, vk};
use vk::MemoryPropertyFlags as Memory;

use super::Api;
use super::queues::QueuePlan;
use crate::{AdapterDescription, Budget, Heap, MemoryPool, QueueFamily};

/// wgpu turns timeline semaphores off on drivers of these vendors, Arm and VeriSilicon, where they are faulty.
const VENDORS_WITHOUT_TIMELINES: [u32; 2] = [0x13b5, 0x10002];

/// An adapter that is known to be Vulkan's.
pub(in crate::native) struct Physical {
    pub(super) adapter: wgpu::Adapter,
}

impl Physical {
    pub fn of(adapter: &wgpu::Adapter) -> Option<Self> {
        // SAFETY: the adapter is only looked at.
        unsafe { adapter.as_hal::<Api>() }.map(|_| Self { adapter: adapter.clone() })
    }

    pub(super) fn hal(&self) -> impl Deref<Target = wgpu::hal::vulkan::Adapter> + use<> {
        // SAFETY: the native layer queries the adapter and makes a device of it, and never destroys it.
        unsafe { self.adapter.as_hal::<Api>() }.expect("a Vulkan adapter")
    }

    pub(super) fn raw(&self) -> vk::PhysicalDevice {
        self.hal().raw_physical_device()
    }

    /// Runs a query with the adapter's own instance and handle.
    pub(super) fn query<T>(&self, query: impl FnOnce(&ash::Instance, vk::PhysicalDevice) -> T) -> T {
        query(self.hal().shared_instance().raw_instance(), self.raw())
    }

    pub(super) fn properties(&self) -> vk::PhysicalDeviceProperties {
        self.hal().physical_device_capabilities().properties()
    }

    fn features(&self) -> vk::PhysicalDeviceFeatures {
        // SAFETY: a query of Vulkan 1.0.
        self.query(|instance, raw| unsafe { instance.get_physical_device_features(raw) })
    }

    /// Whether several tiles of sparse images can have the same memory, and all keep its texels.
    pub(super) fn aliases_tiles(&self) -> bool {
        self.features().sparse_residency_aliased == vk::TRUE
    }

    pub(super) fn format(&self, format: wgpu::TextureFormat) -> vk::Format {
        self.hal().texture_format_as_raw(format)
    }

    pub(super) fn queue_families(&self) -> Vec<vk::QueueFamilyProperties> {
        // SAFETY: a query of Vulkan 1.0.
        self.query(|instance, raw| unsafe { instance.get_physical_device_queue_family_properties(raw) })
    }

    pub(super) fn memory(&self) -> vk::PhysicalDeviceMemoryProperties {
        // SAFETY: a query of Vulkan 1.0.
        self.query(|instance, raw| unsafe { instance.get_physical_device_memory_properties(raw) })
    }

    fn supports(&self, extension: &std::ffi::CStr) -> bool {
        self.hal().physical_device_capabilities().supports_extension(extension)
    }

    fn version(&self) -> u32 {
        self.properties().api_version.min(self.hal().shared_instance().instance_api_version())
    }

    pub fn has_native_layer(&self) -> bool {
        self.version() >= vk::API_VERSION_1_3 && !VENDORS_WITHOUT_TIMELINES.contains(&self.properties().vendor_id)
    }

    pub fn describe(&self, description: &mut AdapterDescription) {
        let (memory, families) = (self.memory(), self.queue_families());
        let types = memory.memory_types_as_slice();
        let coherent = Memory::DEVICE_LOCAL | Memory::HOST_VISIBLE | Memory::HOST_COHERENT | Memory::HOST_CACHED;
        let architecture = &mut description.architecture;
        architecture.cache_coherent_uma =
            architecture.uma && types.iter().any(|kind| kind.property_flags.contains(coherent));
        architecture.tile_based |= self.supports(qcom::tile_properties::NAME);

        description.heaps = (0..)
            .zip(memory.memory_heaps_as_slice())
            .map(|(index, heap)| Heap {
                bytes: heap.size,
                device_local: heap.flags.contains(vk::MemoryHeapFlags::DEVICE_LOCAL),
                host_visible: types
                    .iter()
                    .any(|kind| kind.heap_index == index && kind.property_flags.contains(Memory::HOST_VISIBLE)),
            })
            .collect();
        description.queues = families
            .iter()
            .filter(|family| QueuePlan::is_usable(family))
            .map(|family| QueueFamily {
                count: Some(family.queue_count),
                graphics: family.queue_flags.contains(vk::QueueFlags::GRAPHICS),
                compute: family.queue_flags.contains(vk::QueueFlags::COMPUTE),
                sparse_binding: family.queue_flags.contains(vk::QueueFlags::SPARSE_BINDING),
            })
            .collect();

        let features = self.features();
        let sparse = features.sparse_binding == vk::TRUE && features.sparse_residency_image2_d == vk::TRUE;
        description.tiers.sparse_textures = sparse.then(|| {
            let properties = self.properties();
            let strict = properties.sparse_properties.residency_non_resident_strict == vk::TRUE;
            format!(
                "2D residency in {} GiB of addresses; unmapped tiles are {}",
                properties.limits.sparse_address_space_size >> 30,
                if strict { "zero" } else { "undefined" },
            )
        });
        if self.has_native_layer() {
            let plan = QueuePlan::new(&families);
            description.native.reserved_textures = sparse && plan.can_bind;
            description.native.copy_queue = plan.has_copy_queue();
            description.native.direct_tiles = self.copies_from_host_while_sampled();
        }
    }

    /// A tile texture must stay in the layout in which wgpu samples it, so the host must be able to write that one.
    fn copies_from_host_while_sampled(&self) -> bool {
        if !self.supports(ext::host_image_copy::NAME) {
            return false;
        }
        let mut layouts = [vk::ImageLayout::UNDEFINED; 64];
        let mut limits = vk::PhysicalDeviceHostImageCopyPropertiesEXT::default().copy_dst_layouts(&mut layouts);
        let mut feature = vk::PhysicalDeviceHostImageCopyFeaturesEXT::default();
        // SAFETY: queries of Vulkan 1.1, extended by an extension that the adapter has.
        self.query(|instance, raw| unsafe {
            let mut properties = vk::PhysicalDeviceProperties2::default().push_next(&mut limits);
            instance.get_physical_device_properties2(raw, &mut properties);
            instance.get_physical_device_features2(
                raw,
                &mut vk::PhysicalDeviceFeatures2::default().push_next(&mut feature),
            );
        });
        feature.host_image_copy == vk::TRUE && layouts.contains(&vk::ImageLayout::SHADER_READ_ONLY_OPTIMAL)
    }

    pub fn budgets(&self, uma: bool) -> Vec<Budget> {
        let memory = self.memory();
        let mut reported = vk::PhysicalDeviceMemoryBudgetPropertiesEXT::default();
        if self.version() >= vk::API_VERSION_1_1 && self.supports(ext::memory_budget::NAME) {
            let mut properties = vk::PhysicalDeviceMemoryProperties2::default().push_next(&mut reported);
            // SAFETY: a query of Vulkan 1.1, extended by an extension that the adapter has.
            self.query(|instance, raw| unsafe {
                instance.get_physical_device_memory_properties2(raw, &mut properties)
            });
        } else {
            // The rest is left to the desktop and other programs.
            reported.heap_budget = memory.memory_heaps.map(|heap| heap.size / 4 * 3);
        }
        pools(uma, memory.memory_heaps_as_slice(), &reported)
    }
}

fn pools(uma: bool, heaps: &[vk::MemoryHeap], reported: &vk::PhysicalDeviceMemoryBudgetPropertiesEXT) -> Vec<Budget> {
    let sum = |pool, indices: Vec<usize>| Budget {
        pool,
        budget_bytes: indices.iter().map(|&index| reported.heap_budget[index]).sum(),
        used_bytes: indices.iter().map(|&index| reported.heap_usage[index]).sum(),
    };
    if uma {
        return vec![sum(MemoryPool::Unified, (0..heaps.len()).collect())];
    }
    let (local, system): (Vec<_>, _) =
        (0..heaps.len()).partition(|&index| heaps[index].flags.contains(vk::MemoryHeapFlags::DEVICE_LOCAL));
    // A second local heap is the small window that the CPU can map, in which textures don't live.
    let largest = local.into_iter().max_by_key(|&index| heaps[index].size);
    vec![sum(MemoryPool::Device, largest.into_iter().collect()), sum(MemoryPool::System, system)]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_card_has_two_budgets_and_an_integrated_gpu_one() {
        let heap = |size, flags| vk::MemoryHeap { size, flags };
        let local = vk::MemoryHeapFlags::DEVICE_LOCAL;
        let heaps = [heap(16_000, vk::MemoryHeapFlags::empty()), heap(8000, local), heap(256, local)];
        let mut reported = vk::PhysicalDeviceMemoryBudgetPropertiesEXT::default();
        reported.heap_budget[..3].copy_from_slice(&[12_000, 7000, 200]);
        reported.heap_usage[..3].copy_from_slice(&[1, 20, 100]);
        let budget = |pool, budget_bytes, used_bytes| Budget { pool, budget_bytes, used_bytes };
        assert_eq!(
            pools(false, &heaps, &reported),
            [budget(MemoryPool::Device, 7000, 20), budget(MemoryPool::System, 12_000, 1)]
        );
        assert_eq!(pools(true, &heaps, &reported), [budget(MemoryPool::Unified, 19_200, 121)]);
    }
}
