//! What an adapter is, as plain data.

mod table;

use serde::Serialize;

use crate::{Budget, Gpu, MemoryPolicy, UploadTimes, adapter, budget, native};

/// Every adapter of the machine. It prints as a table.
#[derive(Clone, Debug, Serialize)]
pub struct Adapters {
    /// In the order of their indices; the first is the default.
    pub adapters: Vec<AdapterReport>,
}

/// An adapter, and what Kawara does on it unless it is overridden.
#[derive(Clone, Debug, Serialize)]
pub struct AdapterReport {
    /// The adapter.
    #[serde(flatten)]
    pub description: AdapterDescription,
    /// How uploads travel there.
    pub policy: MemoryPolicy,
}

/// Describes every adapter. It opens a device only on those whose [uploads must be timed](UploadTimes).
pub fn describe_adapters() -> Adapters {
    let report = |found: adapter::Found| {
        let mut description = AdapterDescription::of(&found.adapter);
        if UploadTimes::matter_on(&description) && description.problem.is_none() {
            match Gpu::open_found(found, description.clone(), &Default::default()) {
                Ok(gpu) => description.upload_times = gpu.description().upload_times,
                Err(error) => description.problem = Some(error.to_string()),
            }
        }
        AdapterReport { policy: MemoryPolicy::automatic(&description), description }
    };
    Adapters { adapters: adapter::enumerate(false).into_iter().map(report).collect() }
}

/// One adapter under one back end.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct AdapterDescription {
    /// The driver's name for it.
    pub name: String,
    /// `vulkan`, `dx12` or `metal`.
    pub backend: &'static str,
    /// `discrete`, `integrated`, `virtual`, `software` or `other`.
    pub kind: &'static str,
    /// The PCI vendor id.
    pub vendor_id: u32,
    /// The PCI device id.
    pub device_id: u32,
    /// The driver and its version.
    pub driver: String,
    /// The wgpu features that it has and Kawara asks for, in lower case.
    pub features: Vec<String>,
    /// The node that Kawara runs on.
    pub architecture: Architecture,
    /// The further GPUs of a linked Direct3D 12 adapter.
    pub other_nodes: Vec<Architecture>,
    /// One for each pool, the one that holds textures first. Empty if the back end can't tell.
    pub budgets: Vec<Budget>,
    /// Its memory.
    pub heaps: Vec<Heap>,
    /// Its queues.
    pub queues: Vec<QueueFamily>,
    /// Its levels of support, in the graphics API's terms.
    pub tiers: Tiers,
    /// What the native layer can do on it.
    pub native: NativeSupport,
    /// How long uploads take, where that decides their path.
    pub upload_times: UploadTimes,
    /// Why it can't be opened, and what to do about that.
    pub problem: Option<String>,
}

/// The fields of `D3D12_FEATURE_DATA_ARCHITECTURE1`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Architecture {
    /// Which GPU of a linked adapter this is.
    pub node_index: u32,
    /// It rasterises screen tiles in on-chip memory.
    pub tile_based: bool,
    /// It shares the CPU's memory.
    pub uma: bool,
    /// It also sees the CPU's caches, so that uploads can be written in place.
    pub cache_coherent_uma: bool,
    /// It honours the CPU's page attributes. Only Direct3D 12 tells.
    pub isolated_mmu: Option<bool>,
    /// How all this is known.
    pub source: ArchitectureSource,
}

/// Where an [`Architecture`] comes from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum ArchitectureSource {
    /// The driver states it.
    Reported,
    /// It is deduced from the kind of device and its memory types.
    #[default]
    Inferred,
}

/// A range of physical memory.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Heap {
    /// Its size.
    pub bytes: u64,
    /// It is the GPU's fastest memory.
    pub device_local: bool,
    /// The CPU can map it. For a discrete card's whole memory, that is resizable BAR.
    pub host_visible: bool,
}

/// Queues of one kind. All can copy.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct QueueFamily {
    /// How many there are. Direct3D 12 sets no number.
    pub count: Option<u32>,
    /// They can draw.
    pub graphics: bool,
    /// They can run compute shaders.
    pub compute: bool,
    /// They can map the tiles of reserved textures.
    pub sparse_binding: bool,
}

/// Each is `None` where the adapter lacks the feature.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Tiers {
    /// Sparse residency, or tiled resources.
    pub sparse_textures: Option<String>,
    /// Ray tracing, as far as wgpu offers it.
    pub ray_tracing: Option<String>,
    /// Direct3D 12's sampler feedback.
    pub sampler_feedback: Option<String>,
}

/// What an adapter offers beyond wgpu.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct NativeSupport {
    /// [`Gpu::reserved_texture`] works.
    pub reserved_textures: bool,
    /// A second queue can copy while wgpu's renders.
    pub copy_queue: bool,
    /// The CPU can write a buffer that shaders read.
    pub direct_buffers: bool,
    /// The CPU can write a texture that shaders sample.
    pub direct_tiles: bool,
    /// [`SamplerFeedback`](crate::SamplerFeedback) works.
    pub sampler_feedback: bool,
}

impl AdapterDescription {
    pub(crate) fn of(adapter: &wgpu::Adapter) -> Self {
        let info = adapter.get_info();
        let features = Gpu::device_descriptor(adapter).required_features;
        // Memory types can't tell: resizable BAR maps all of a card's memory, and a carve-out looks like a card's.
        let shares_memory = matches!(info.device_type, wgpu::DeviceType::IntegratedGpu | wgpu::DeviceType::Cpu);
        // Only Apple's own GPUs have memoryless attachments on Metal, and they are all coherent.
        let tile_based = info.transient_saves_memory == Some(true);
        let apple_silicon = info.backend == wgpu::Backend::Metal && tile_based;
        let ray_tracing = match (
            features.contains(wgpu::Features::EXPERIMENTAL_RAY_TRACING_PIPELINES),
            features.contains(wgpu::Features::EXPERIMENTAL_RAY_QUERY),
        ) {
            (true, true) => Some("pipelines and inline queries"),
            (true, false) => Some("pipelines"),
            (false, true) => Some("inline queries"),
            (false, false) => None,
        };
        let mut description = Self {
            name: info.name,
            backend: info.backend.to_str(),
            kind: match info.device_type {
                wgpu::DeviceType::DiscreteGpu => "discrete",
                wgpu::DeviceType::IntegratedGpu => "integrated",
                wgpu::DeviceType::VirtualGpu => "virtual",
                wgpu::DeviceType::Cpu => "software",
                wgpu::DeviceType::Other => "other",
            },
            vendor_id: info.vendor,
            device_id: info.device,
            driver: format!("{} {}", info.driver, info.driver_info).trim().into(),
            features: features.iter_names().map(|(name, _)| name.to_lowercase()).collect(),
            architecture: Architecture {
                tile_based,
                uma: shares_memory || apple_silicon,
                cache_coherent_uma: apple_silicon,
                ..Default::default()
            },
            tiers: Tiers { ray_tracing: ray_tracing.map(Into::into), ..Default::default() },
            native: NativeSupport {
                direct_buffers: adapter.features().contains(wgpu::Features::MAPPABLE_PRIMARY_BUFFERS),
                ..Default::default()
            },
            ..Default::default()
        };
        native::describe(adapter, &mut description);
        description.budgets = budget::ask(adapter, description.architecture.uma);
        description
    }
}
