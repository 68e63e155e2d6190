//! What can go wrong on a GPU, and where a device's errors wait to be collected.

use std::sync::{Arc, OnceLock};

/// What a Windows user without Microsoft's shader compiler must do.
pub(crate) const GET_DXC: &str = "Direct3D 12 needs dxcompiler.dll: download dxc_*.zip from \
    https://github.com/microsoft/DirectXShaderCompiler/releases and put dxcompiler.dll from its bin\\x64 folder \
    (bin\\arm64 on Arm) beside this program, or use Vulkan with WGPU_BACKEND=vulkan";

/// A failure of the adapter, the device or a command.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum GpuError {
    /// No driver offers an adapter.
    #[error(
        "no graphics adapter was found; install your GPU's driver, or a software Vulkan driver such as Mesa's lavapipe{}",
        if cfg!(windows) { format!(". {GET_DXC}") } else { String::new() }
    )]
    NoAdapter,
    /// No adapter has the name or index that was asked for.
    #[error("no adapter matches \"{wanted}\"; the adapters are {available}")]
    UnknownAdapter {
        /// The name or index.
        wanted: String,
        /// The adapters that exist, with their indices.
        available: String,
    },
    /// The adapter refused to make a device.
    #[error("can't open the adapter \"{adapter}\": {cause}")]
    Open {
        /// The adapter's name.
        adapter: String,
        /// The driver's reason.
        cause: String,
    },
    /// The adapter lacks what was asked of it.
    #[error("not supported: {0}")]
    Unsupported(String),
    /// The reserved textures together need more addresses than the adapter has.
    #[error(
        "reserved textures need at least {} MiB of addresses, and the adapter has {} MiB",
        needed_bytes >> 20,
        available_bytes >> 20
    )]
    AddressSpace {
        /// The size of all of them, as if every tile were mapped.
        needed_bytes: u64,
        /// The adapter's limit.
        available_bytes: u64,
    },
    /// An allocation failed.
    #[error("the GPU is out of memory")]
    OutOfMemory,
    /// The driver was reset or the adapter removed. Only a new [`Gpu`](crate::Gpu) recovers.
    #[error("the GPU device was lost: {0}")]
    DeviceLost(String),
    /// A command broke a rule of wgpu or of the graphics API.
    #[error("invalid use of the GPU: {0}")]
    Validation(String),
    /// The driver failed on a valid command.
    #[error("the graphics driver failed: {0}")]
    Driver(String),
}

impl From<wgpu::Error> for GpuError {
    fn from(error: wgpu::Error) -> Self {
        match error {
            wgpu::Error::OutOfMemory { .. } => Self::OutOfMemory,
            wgpu::Error::Validation { description, .. } => Self::Validation(description),
            wgpu::Error::Internal { description, .. } => Self::Driver(description),
        }
    }
}

/// Keeps a device's first error. One invalid object makes all that is built on it invalid, so later ones are echoes.
#[derive(Clone, Debug, Default)]
pub(crate) struct FirstError(Arc<OnceLock<GpuError>>);

impl FirstError {
    /// Replaces the handlers of `device`, whose default is to panic.
    pub fn watch(&self, device: &wgpu::Device) {
        let errors = self.clone();
        device.on_uncaptured_error(Arc::new(move |error: wgpu::Error| errors.report(error.into())));
        let errors = self.clone();
        device.set_device_lost_callback(move |reason, message| {
            errors.report(GpuError::DeviceLost(match reason {
                wgpu::DeviceLostReason::Destroyed => "it was destroyed".into(),
                _ => message,
            }));
        });
    }

    pub fn report(&self, error: GpuError) {
        tracing::debug!(%error, "GPU error");
        _ = self.0.set(error);
    }

    pub fn check(&self) -> Result<(), GpuError> {
        self.0.get().cloned().map_or(Ok(()), Err)
    }
}
