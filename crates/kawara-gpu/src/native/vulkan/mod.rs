//! The native layer on Vulkan.

mod host_copy;
mod lane;
mod physical;
mod queues;
mod resources;
mod sparse;
mod validation;

use std::fmt;
use std::sync::Arc;

use ash::{ext, vk};
use wgpu::hal::api::Vulkan as Api;

pub(super) use self::physical::Physical;
use self::queues::{QueuePlan, Timeline};
use self::resources::Image;
pub(super) use self::validation::ValidationListener;
use super::refit::{Refit, Refitter};
use super::{Binding, CopyLane, Direct, Native, Object, Opened, Reserved, TileCopy, hal};
use crate::ray_scene::Structures;
use crate::{GpuError, NativeSupport};

/// What every native resource holds on to. Through `device` it keeps `raw` alive.
struct Context {
    physical: Physical,
    device: wgpu::Device,
    raw: ash::Device,
}

impl fmt::Debug for Context {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.raw.handle().fmt(formatter)
    }
}

#[derive(Debug)]
struct Vulkan {
    context: Arc<Context>,
    binds: Timeline,
    copies: Timeline,
}

impl From<vk::Result> for GpuError {
    fn from(error: vk::Result) -> Self {
        match error {
            vk::Result::ERROR_OUT_OF_HOST_MEMORY
            | vk::Result::ERROR_OUT_OF_DEVICE_MEMORY
            | vk::Result::ERROR_TOO_MANY_OBJECTS => Self::OutOfMemory,
            vk::Result::ERROR_DEVICE_LOST => Self::DeviceLost(error.to_string()),
            _ => Self::Driver(error.to_string()),
        }
    }
}

/// wgpu has no way to ask for core features such as sparse binding, so the device is made here and wgpu adopts it.
pub(super) fn open(
    physical: Physical,
    descriptor: &wgpu::DeviceDescriptor<'_>,
    support: NativeSupport,
) -> Result<Opened, String> {
    let adapter = physical.hal();
    let plan = QueuePlan::new(&physical.queue_families());
    let queues = plan.create_infos();
    let features = descriptor.required_features;
    let mut extensions = adapter.required_device_extensions(features);
    if support.direct_tiles {
        extensions.push(ext::host_image_copy::NAME);
    }
    let names: Vec<_> = extensions.iter().map(|name| name.as_ptr()).collect();
    let mut enabled = adapter.physical_device_features(&extensions, features);
    let sparse = support.reserved_textures;
    let core = enabled.get_core().sparse_binding(sparse).sparse_residency_image2_d(sparse);
    let core = core.sparse_residency_aliased(sparse && physical.aliases_tiles());
    let mut host_copy = vk::PhysicalDeviceHostImageCopyFeaturesEXT::default().host_image_copy(true);
    let info = vk::DeviceCreateInfo::default().queue_create_infos(&queues).enabled_extension_names(&names);
    let mut info = enabled.add_to_device_create(info).enabled_features(&core);
    if support.direct_tiles {
        info = info.push_next(&mut host_copy);
    }

    // SAFETY: `info` is what wgpu would pass, plus queues and features that the adapter was found to have.
    let raw = unsafe { adapter.shared_instance().raw_instance().create_device(physical.raw(), &info, None) }
        .map_err(|error| error.to_string())?;
    let [binds, copies] = Timeline::pair(&raw, &plan).map_err(|error| error.to_string())?;
    let (owned, semaphores) = (raw.clone(), [binds.semaphore, copies.semaphore]);
    // SAFETY: wgpu calls this last, with its queue idle. Work on the other queues is waited for where it is submitted.
    let destroy = Box::new(move || unsafe {
        semaphores.into_iter().for_each(|semaphore| owned.destroy_semaphore(semaphore, None));
        owned.destroy_device(None);
    });
    let (limits, hints) = (&descriptor.required_limits, &descriptor.memory_hints);
    // SAFETY: the device is of this adapter, with these extensions and features, and has the first queue of family 0.
    let (device, queue) = unsafe {
        let opened = adapter.device_from_raw(raw.clone(), Some(destroy), &extensions, features, limits, hints, 0, 0);
        physical.adapter.create_device_from_hal(opened.map_err(|error| error.to_string())?, descriptor)
    }
    .map_err(|error| error.to_string())?;
    drop(adapter);
    let context = Arc::new(Context { physical, device: device.clone(), raw });
    Ok(Opened { device, queue, native: Some(Box::new(Vulkan { context, binds, copies })) })
}

impl Native for Vulkan {
    fn ordinary_texture(&self, descriptor: &wgpu::TextureDescriptor<'_>) -> Result<wgpu::Texture, GpuError> {
        hal::ordinary_texture::<Api>(&self.context.device, descriptor)
    }

    fn separate_texture(&self, descriptor: &wgpu::TextureDescriptor<'_>) -> Result<wgpu::Texture, GpuError> {
        let info = Image::info(&self.context, descriptor, Default::default(), Default::default());
        let bound = Arc::new(Image::with_memory(&self.context, &info)?);
        // SAFETY: the image is new and made from the descriptor, and `bound` has it and its memory.
        Ok(unsafe { bound.0.lend(descriptor, wgpu::TextureUses::UNINITIALIZED, bound.clone()) })
    }

    fn direct_texture(&self, descriptor: &wgpu::TextureDescriptor<'_>) -> Result<Option<Direct>, GpuError> {
        host_copy::texture(&self.context, descriptor)
    }

    fn copy_tiles(&self, copies: Vec<TileCopy>) -> Vec<wgpu::CommandBuffer> {
        hal::copy_tiles::<Api>(&self.context.device, copies)
    }

    fn address_space(&self) -> u64 {
        self.context.physical.properties().limits.sparse_address_space_size
    }

    fn can_reserve(&self, format: wgpu::TextureFormat, tile_size: [u32; 2]) -> bool {
        sparse::supports(&self.context.physical, format, tile_size)
    }

    fn reserved_texture(
        &self,
        descriptor: &wgpu::TextureDescriptor<'_>,
        tile_size: [u32; 2],
        owned: Arc<Object>,
    ) -> Result<Reserved, GpuError> {
        sparse::texture(&self.context, descriptor, tile_size, owned)
    }

    fn tile_heap(&self, bytes: u64) -> Result<Arc<Object>, GpuError> {
        Ok(Arc::new(sparse::heap(&self.context, bytes)?))
    }

    fn bind(&self, bindings: &[Binding<'_>], queue: &wgpu::Queue) -> Result<(), GpuError> {
        sparse::bind(&self.context, &self.binds, bindings, queue)
    }

    fn binds_on_wgpu_queue(&self) -> bool {
        self.binds.is_on_wgpu_queue()
    }

    fn copy_lane(&self, bytes: u64) -> Result<(wgpu::Buffer, Box<dyn CopyLane>), GpuError> {
        lane::create(&self.context, self.copies.family(), bytes)
    }

    fn carry(&self, lanes: &[(&dyn CopyLane, u64)], queue: &wgpu::Queue) -> Result<(), GpuError> {
        lane::carry(&self.context, &self.copies, lanes, queue)
    }

    fn pause_queues(&self, work: &mut dyn FnMut()) {
        let _paused = [self.binds.pause(), self.copies.pause()];
        work();
    }

    fn copies_on_wgpu_queue(&self) -> bool {
        self.copies.is_on_wgpu_queue()
    }

    fn refit(&self, scene: &Structures) -> Result<Box<dyn Refit>, GpuError> {
        Ok(Box::new(Refitter::<Api>::new(&self.context.device, scene)?))
    }
}
