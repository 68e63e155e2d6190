//! An open device.

use std::borrow::Cow;
use std::sync::atomic::AtomicU64;
use std::sync::{Arc, mpsc};

use crate::budget::BudgetPoller;
use crate::buffers::BufferCounters;
use crate::error::FirstError;
use crate::native::{self, Native, Object};
use crate::{
    AdapterDescription, Budget, GpuError, MemoryOverrides, MemoryPolicy, NativeSupport, Timer, UploadPath, UploadTimes,
    adapter,
};

/// How to open a [`Gpu`]. wgpu's environment variables, such as `WGPU_BACKEND`, apply too.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct GpuOptions {
    /// Part of an adapter's name, or its index. The default is `WGPU_ADAPTER_NAME`, else the most capable kind of GPU.
    pub adapter: Option<String>,
    /// Runs the graphics API's validation layer, where it is installed. Vulkan's errors then fail [`Gpu::check`].
    pub validation: bool,
    /// Changes to the memory policy.
    pub memory: MemoryOverrides,
}

/// A device with its queue. Clones share it.
#[derive(Clone, Debug)]
pub struct Gpu {
    /// The adapter that the device runs on.
    pub adapter: wgpu::Adapter,
    /// The device.
    pub device: wgpu::Device,
    /// Its queue.
    pub queue: wgpu::Queue,
    description: Arc<AdapterDescription>,
    policy: MemoryPolicy,
    shared: Arc<Shared>,
}

#[derive(Debug)]
struct Shared {
    instance: Option<wgpu::Instance>,
    errors: FirstError,
    budgets: BudgetPoller,
    native: Option<Box<dyn Native>>,
    reserved_bytes: Arc<AtomicU64>,
    buffer_counters: BufferCounters,
    _validation: Option<Arc<Object>>,
}

impl Shared {
    fn new(policy: &MemoryPolicy) -> Self {
        Self {
            instance: None,
            errors: FirstError::default(),
            budgets: BudgetPoller::new(policy.budget_limit_bytes),
            native: None,
            reserved_bytes: Arc::default(),
            buffer_counters: BufferCounters::default(),
            _validation: None,
        }
    }
}

/// Each is used where the adapter has it; none is required.
const WANTED_FEATURES: wgpu::Features = Timer::FEATURES
    .union(wgpu::Features::TIMESTAMP_QUERY_INSIDE_PASSES)
    .union(wgpu::Features::TEXTURE_COMPRESSION_BC)
    .union(wgpu::Features::EXPERIMENTAL_RAY_TRACING_PIPELINES)
    .union(wgpu::Features::EXPERIMENTAL_RAY_QUERY)
    .union(wgpu::Features::PRIMITIVE_INDEX)
    .union(wgpu::Features::SHADER_INT64)
    .union(wgpu::Features::SHADER_INT64_ATOMIC_MIN_MAX)
    .union(wgpu::Features::SUBGROUP)
    .union(wgpu::Features::TEXTURE_BINDING_ARRAY)
    .union(wgpu::Features::SAMPLED_TEXTURE_AND_STORAGE_BUFFER_ARRAY_NON_UNIFORM_INDEXING)
    .union(wgpu::Features::PARTIALLY_BOUND_BINDING_ARRAY)
    .union(wgpu::Features::TEXTURE_ADAPTER_SPECIFIC_FORMAT_FEATURES);

impl Gpu {
    /// Opens an adapter with all its limits and every feature that Kawara can use.
    pub fn open(options: &GpuOptions) -> Result<Self, GpuError> {
        Self::open_described(options, AdapterDescription::of)
    }

    pub(crate) fn open_described(
        options: &GpuOptions,
        describe: impl FnOnce(&wgpu::Adapter) -> AdapterDescription,
    ) -> Result<Self, GpuError> {
        let mut found = tracing::debug_span!("adapters").in_scope(|| adapter::enumerate(options.validation));
        let names: Vec<_> = found.iter().map(|found| found.adapter.get_info().name).collect();
        let wanted = options.adapter.clone().or_else(|| std::env::var("WGPU_ADAPTER_NAME").ok());
        let index = adapter::choose(&names, wanted.as_deref())?;
        let found = found.swap_remove(index);
        let description = describe(&found.adapter);
        Self::open_found(found, description, &options.memory)
    }

    pub(crate) fn open_found(
        adapter::Found { instance, adapter }: adapter::Found,
        description: AdapterDescription,
        overrides: &MemoryOverrides,
    ) -> Result<Self, GpuError> {
        let refused = |cause: String| GpuError::Open { adapter: description.name.clone(), cause };
        if let Some(problem) = &description.problem {
            return Err(refused(problem.clone()));
        }
        let (policy, is_timed) = (MemoryPolicy::new(&description, overrides)?, UploadTimes::matter_on(&description));
        let mut descriptor = Self::device_descriptor(&adapter);
        if policy.buffers.path == UploadPath::Direct || (is_timed && description.native.direct_buffers) {
            descriptor.required_features |= wgpu::Features::MAPPABLE_PRIMARY_BUFFERS;
        }
        let mut shared = Shared::new(&policy);
        shared._validation = native::listen_for_validation(&instance, &shared.errors);
        let _span = tracing::debug_span!("create_device").entered();
        let native::Opened { device, queue, native } =
            native::open(&adapter, &descriptor, &description).map_err(refused)?;
        shared.errors.watch(&device);
        let shared = Arc::new(Shared { instance: Some(instance), native, ..shared });
        let mut gpu = Self { adapter, device, queue, description: description.into(), policy, shared };
        if is_timed {
            Arc::make_mut(&mut gpu.description).upload_times = UploadTimes::measure(&gpu)?;
            gpu.policy = MemoryPolicy::new(&gpu.description, overrides)?;
            gpu.buffer_counters().reset();
        }
        Ok(gpu)
    }

    /// Wraps a host program's device, best made from [`Gpu::device_descriptor`].
    ///
    /// Its error handlers stay the host's, all uploads are staged, and there are no reserved textures.
    pub fn from_host(adapter: wgpu::Adapter, device: wgpu::Device, queue: wgpu::Queue) -> Self {
        let description = AdapterDescription { native: NativeSupport::default(), ..AdapterDescription::of(&adapter) };
        let policy = MemoryPolicy::automatic(&description);
        Self { adapter, device, queue, description: description.into(), policy, shared: Shared::new(&policy).into() }
    }

    /// The device that Kawara would ask `adapter` for. A host may add to it.
    pub fn device_descriptor(adapter: &wgpu::Adapter) -> wgpu::DeviceDescriptor<'static> {
        wgpu::DeviceDescriptor {
            label: Some("kawara"),
            required_features: WANTED_FEATURES & adapter.features(),
            required_limits: adapter.limits(),
            // SAFETY: this accepts that wgpu may validate ray tracing incompletely. Kawara's use of it is tested under
            // the Vulkan validation layer.
            #[expect(unsafe_code)]
            experimental_features: unsafe { wgpu::ExperimentalFeatures::enabled() },
            ..Default::default()
        }
    }

    /// The instance to make surfaces with. A host keeps its own, so [`Gpu::from_host`] has none.
    pub fn instance(&self) -> Option<&wgpu::Instance> {
        self.shared.instance.as_ref()
    }

    /// The adapter as it was when the device was opened.
    pub fn description(&self) -> &AdapterDescription {
        &self.description
    }

    /// How uploads travel on this device.
    pub fn policy(&self) -> &MemoryPolicy {
        &self.policy
    }

    /// The same device, with all uploads on one path.
    pub(crate) fn with_path(&self, path: UploadPath) -> Self {
        let mut gpu = self.clone();
        (gpu.policy.buffers.path, gpu.policy.tiles.path) = (path, path);
        gpu
    }

    /// The budgets now, cheap enough to ask for every frame. The first is of the pool that holds textures.
    ///
    /// There are none if the back end can't tell and no limit is set.
    pub fn budgets(&self) -> Vec<Budget> {
        self.shared.budgets.poll(&self.adapter, self.description().architecture.uma)
    }

    /// Caps the first of the [budgets](Gpu::budgets) from now on, for a program that needs the memory for other things.
    pub fn limit_budget(&self, bytes: Option<u64>) {
        self.shared.budgets.set_limit(bytes);
    }

    pub(crate) fn native(&self) -> Option<&dyn Native> {
        self.shared.native.as_deref()
    }

    pub(crate) fn reserved_bytes(&self) -> &Arc<AtomicU64> {
        &self.shared.reserved_bytes
    }

    pub(crate) fn buffer_counters(&self) -> &BufferCounters {
        &self.shared.buffer_counters
    }

    /// Runs `create`, and returns running out of memory as an error that the device survives.
    pub fn allocate<T>(&self, create: impl FnOnce(&wgpu::Device) -> T) -> Result<T, GpuError> {
        self.catch(wgpu::ErrorFilter::OutOfMemory, || create(&self.device))
    }

    /// Runs `create`, and returns wgpu's refusal, such as of a limit that is too low, instead of passing it to the
    /// device's error handler.
    pub fn attempt<T>(&self, create: impl FnOnce() -> T) -> Result<T, GpuError> {
        self.catch(wgpu::ErrorFilter::Validation, create)
    }

    fn catch<T>(&self, filter: wgpu::ErrorFilter, create: impl FnOnce() -> T) -> Result<T, GpuError> {
        let scope = self.device.push_error_scope(filter);
        let created = create();
        pollster::block_on(scope.pop()).map_or(Ok(created), |error| Err(error.into()))
    }

    /// The first error that the device has had, if any. It stays: what was made after it can't be trusted.
    pub fn check(&self) -> Result<(), GpuError> {
        self.shared.errors.check()
    }

    /// Runs the callbacks of finished work without waiting, then [checks](Gpu::check).
    ///
    /// Unlike [`wgpu::Device::poll`], it doesn't panic on a lost device.
    pub fn poll(&self) -> Result<(), GpuError> {
        self.maintain(false)
    }

    /// Waits for all submitted work, then [checks](Gpu::check).
    pub fn wait(&self) -> Result<(), GpuError> {
        self.maintain(true)
    }

    fn maintain(&self, wait: bool) -> Result<(), GpuError> {
        fn mode<Index>(wait: bool) -> wgpu::wgt::PollType<Index> {
            if wait { wgpu::wgt::PollType::wait_indefinitely() } else { wgpu::wgt::PollType::Poll }
        }
        let polled = match self.device.as_core() {
            Some(core) => core.poll(mode(wait)).map_err(|error| error.to_string()),
            None => self.device.poll(mode(wait)).map_err(|error| error.to_string()),
        };
        self.check()?;
        polled.map(drop).map_err(GpuError::DeviceLost)
    }

    /// Waits for all submitted work and returns the contents of `buffer`, which needs `COPY_SRC` or `MAP_READ` usage.
    pub fn read_buffer(&self, buffer: &wgpu::Buffer) -> Result<Vec<u8>, GpuError> {
        self.read_buffer_with(buffer, <[u8]>::to_vec)
    }

    /// [`read_buffer`](Self::read_buffer), with the contents lent to `read` in place of a copy.
    pub fn read_buffer_with<T>(&self, buffer: &wgpu::Buffer, read: impl FnOnce(&[u8]) -> T) -> Result<T, GpuError> {
        let mut encoder = self.device.create_command_encoder(&wgpu::CommandEncoderDescriptor { label: Some("read") });
        let readable = if buffer.usage().contains(wgpu::BufferUsages::MAP_READ) {
            buffer.clone()
        } else {
            let copy = self.device.create_buffer(&wgpu::BufferDescriptor {
                label: Some("read back"),
                size: buffer.size(),
                usage: wgpu::BufferUsages::MAP_READ | wgpu::BufferUsages::COPY_DST,
                mapped_at_creation: false,
            });
            encoder.copy_buffer_to_buffer(buffer, 0, &copy, 0, None);
            copy
        };
        self.queue.submit([encoder.finish()]);
        if readable.size() == 0 {
            return self.wait().map(|()| read(&[]));
        }
        let (sender, mapped) = mpsc::channel();
        readable.map_async(wgpu::MapMode::Read, .., move |result| _ = sender.send(result));
        self.wait()?;
        // Another thread's poll may have taken the callback and be about to run it.
        _ = mapped.recv();
        let outcome = read(&readable.get_mapped_range(..).map_err(|error| GpuError::Driver(error.to_string()))?);
        readable.unmap();
        Ok(outcome)
    }

    /// Configures a surface of this device. Use it in place of [`wgpu::Surface::configure`], which waits for all
    /// queues, and in Vulkan must not do that while a thread submits tiles to one.
    pub fn configure_surface(&self, surface: &wgpu::Surface<'_>, configuration: &wgpu::SurfaceConfiguration) {
        let mut configure = || surface.configure(&self.device, configuration);
        match self.native() {
            Some(native) => native.pause_queues(&mut configure),
            None => configure(),
        }
    }

    /// Whether shaders run on the CPU, as with lavapipe or WARP.
    pub fn is_software(&self) -> bool {
        self.description().kind == "software"
    }

    /// Compiles a shader of the program's own without the run-time checks that cost time. Indexing stays checked.
    ///
    /// Its loops must end, it must not divide an integer by zero, and its rays must be finite and its ray queries
    /// initialised. Shaders from users belong in [`wgpu::Device::create_shader_module`].
    #[expect(unsafe_code)]
    pub fn shader(&self, label: &str, module: wgpu::naga::Module) -> wgpu::ShaderModule {
        let source = wgpu::ShaderSource::Naga(Cow::Owned(module));
        let checks = wgpu::ShaderRuntimeChecks {
            force_loop_bounding: false,
            ray_query_initialization_tracking: false,
            int_div_checks: false,
            // wgpu already leaves out the bounds checks that robust buffer and image access cover.
            ..wgpu::ShaderRuntimeChecks::checked()
        };
        // SAFETY: memory accesses stay checked, and the conditions above stand in for the checks that are off.
        unsafe {
            self.device
                .create_shader_module_trusted(wgpu::ShaderModuleDescriptor { label: Some(label), source }, checks)
        }
    }
}
