//! The native layer on Direct3D 12.

mod adapter;
mod compiler;
mod feedback;
mod lane;
mod queue;
mod textures;
mod tiled;

use std::sync::Arc;

use wgpu::hal::api::Dx12 as Api;
use windows::Win32::Foundation::E_OUTOFMEMORY;
use windows::Win32::Graphics::Direct3D12::*;
use windows::Win32::Graphics::Dxgi::{DXGI_ERROR_DEVICE_HUNG, DXGI_ERROR_DEVICE_REMOVED, DXGI_ERROR_DEVICE_RESET};

pub(super) use self::adapter::Adapter;
use self::queue::CopyQueue;
use super::refit::{Refit, Refitter};
use super::{Binding, CopyLane, Direct, FeedbackPass, Native, Object, Reserved, TileCopy, hal};
use crate::ray_scene::Structures;
use crate::{FeedbackKind, FeedbackMap, GpuError, ReservedTexture};

#[derive(Debug)]
pub(super) struct Direct3D {
    device: wgpu::Device,
    raw: ID3D12Device,
    /// A mapping can take long, so it doesn't share a queue with copies.
    binds: CopyQueue,
    copies: Arc<CopyQueue>,
}

impl From<windows::core::Error> for GpuError {
    fn from(error: windows::core::Error) -> Self {
        match error.code() {
            E_OUTOFMEMORY => Self::OutOfMemory,
            DXGI_ERROR_DEVICE_REMOVED | DXGI_ERROR_DEVICE_RESET | DXGI_ERROR_DEVICE_HUNG => {
                Self::DeviceLost(error.to_string())
            }
            _ => Self::Driver(error.to_string()),
        }
    }
}

impl Direct3D {
    pub fn new(device: &wgpu::Device) -> Result<Self, GpuError> {
        let raw = hal::device::<Api>(device).raw_device().clone();
        Ok(Self { device: device.clone(), binds: CopyQueue::new(&raw)?, copies: Arc::new(CopyQueue::new(&raw)?), raw })
    }
}

/// The object that `create` writes to its out parameter.
fn created<T>(create: impl FnOnce(&mut Option<T>) -> windows::core::Result<()>) -> Result<T, GpuError> {
    let mut object = None;
    create(&mut object)?;
    object.ok_or_else(|| GpuError::Driver("a call succeeded but made nothing".into()))
}

/// A structure that `CheckFeatureSupport` fills in.
trait Feature: Sized {
    const ID: D3D12_FEATURE;

    /// `None` if the runtime is older than the feature.
    fn ask(mut self, device: &ID3D12Device) -> Option<Self> {
        // SAFETY: `ID` is the feature whose structure this is.
        let answer = unsafe { device.CheckFeatureSupport(Self::ID, (&raw mut self).cast(), size_of::<Self>() as u32) };
        answer.ok().map(|()| self)
    }
}

macro_rules! features {
    ($($structure:ty = $id:expr,)*) => { $(impl Feature for $structure { const ID: D3D12_FEATURE = $id; })* };
}

features! {
    D3D12_FEATURE_DATA_ARCHITECTURE1 = D3D12_FEATURE_ARCHITECTURE1,
    D3D12_FEATURE_DATA_D3D12_OPTIONS = D3D12_FEATURE_D3D12_OPTIONS,
    D3D12_FEATURE_DATA_D3D12_OPTIONS1 = D3D12_FEATURE_D3D12_OPTIONS1,
    D3D12_FEATURE_DATA_D3D12_OPTIONS5 = D3D12_FEATURE_D3D12_OPTIONS5,
    D3D12_FEATURE_DATA_D3D12_OPTIONS7 = D3D12_FEATURE_D3D12_OPTIONS7,
    D3D12_FEATURE_DATA_FORMAT_SUPPORT = D3D12_FEATURE_FORMAT_SUPPORT,
    D3D12_FEATURE_DATA_GPU_VIRTUAL_ADDRESS_SUPPORT = D3D12_FEATURE_GPU_VIRTUAL_ADDRESS_SUPPORT,
}

/// The answer for a feature that takes no question. An old runtime's is all zeros, which means "not supported".
fn support<T: Feature + Default>(device: &ID3D12Device) -> T {
    T::default().ask(device).unwrap_or_default()
}

impl Native for Direct3D {
    fn ordinary_texture(&self, descriptor: &wgpu::TextureDescriptor<'_>) -> Result<wgpu::Texture, GpuError> {
        hal::ordinary_texture::<Api>(&self.device, descriptor)
    }

    fn separate_texture(&self, descriptor: &wgpu::TextureDescriptor<'_>) -> Result<wgpu::Texture, GpuError> {
        textures::committed(self, descriptor)
    }

    fn direct_texture(&self, descriptor: &wgpu::TextureDescriptor<'_>) -> Result<Option<Direct>, GpuError> {
        textures::direct(self, descriptor)
    }

    fn copy_tiles(&self, copies: Vec<TileCopy>) -> Vec<wgpu::CommandBuffer> {
        hal::copy_tiles::<Api>(&self.device, copies)
    }

    fn address_space(&self) -> u64 {
        let bits = support::<D3D12_FEATURE_DATA_GPU_VIRTUAL_ADDRESS_SUPPORT>(&self.raw);
        1u64.checked_shl(bits.MaxGPUVirtualAddressBitsPerProcess).unwrap_or(u64::MAX)
    }

    /// Every format that can be tiled has the standard tile size.
    fn can_reserve(&self, format: wgpu::TextureFormat, _tile_size: [u32; 2]) -> bool {
        tiled::supports(self, format)
    }

    fn reserved_texture(
        &self,
        descriptor: &wgpu::TextureDescriptor<'_>,
        tile_size: [u32; 2],
        owned: Arc<Object>,
    ) -> Result<Reserved, GpuError> {
        tiled::texture(self, descriptor, tile_size, owned)
    }

    fn tile_heap(&self, bytes: u64) -> Result<Arc<Object>, GpuError> {
        Ok(Arc::new(tiled::heap(self, bytes)?))
    }

    fn bind(&self, bindings: &[Binding<'_>], _: &wgpu::Queue) -> Result<(), GpuError> {
        self.binds.run(|queue| tiled::bind(queue, bindings))
    }

    fn binds_on_wgpu_queue(&self) -> bool {
        false
    }

    fn copy_lane(&self, bytes: u64) -> Result<(wgpu::Buffer, Box<dyn CopyLane>), GpuError> {
        lane::create(self, bytes)
    }

    fn carry(&self, lanes: &[(&dyn CopyLane, u64)], _: &wgpu::Queue) -> Result<(), GpuError> {
        lane::carry(&self.copies, lanes)
    }

    fn copies_on_wgpu_queue(&self) -> bool {
        false
    }

    fn refit(&self, scene: &Structures) -> Result<Box<dyn Refit>, GpuError> {
        Ok(Box::new(Refitter::<Api>::new(&self.device, scene)?))
    }

    fn feedback_pass(
        &self,
        textures: &[ReservedTexture],
        maps: &[FeedbackMap],
        kind: FeedbackKind,
        anisotropy: u32,
    ) -> Result<Box<dyn FeedbackPass>, GpuError> {
        Ok(Box::new(feedback::Pass::new(self, textures, maps, kind, anisotropy)?))
    }
}
