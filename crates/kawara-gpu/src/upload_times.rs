//! Times direct and staged uploads, for adapters whose architecture doesn't tell which is faster.

use std::time::Instant;

use serde::Serialize;
use wgpu::BufferUsages as Usages;

use crate::{AdapterDescription, Gpu, GpuError, TILE_BYTES, TileRegion, TileUploader, UploadPath};

/// Enough to outweigh a submission, and little enough to keep a start quick.
const MIB: u32 = 2;
/// The first pays for fresh memory. The best counts, since other work only ever adds time.
const RUNS: usize = 3;
const TILE_SIDE: u32 = 128;

/// Measured when a device is opened on shared memory without coherent caches, and empty elsewhere.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct UploadTimes {
    /// Filling a new buffer, and reading it once on the GPU. `None` if it can't be written in place.
    pub buffers: Option<PathTimes>,
    /// Filling tiles of a texture. `None` if they can't be written in place.
    pub tiles: Option<PathTimes>,
}

/// Milliseconds for each MiB, until the GPU has it.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct PathTimes {
    /// On [`UploadPath::Direct`].
    pub direct_ms: f32,
    /// On [`UploadPath::Staged`].
    pub staged_ms: f32,
}

impl UploadTimes {
    pub(crate) fn matter_on(AdapterDescription { architecture, native, .. }: &AdapterDescription) -> bool {
        architecture.uma && !architecture.cache_coherent_uma && (native.direct_buffers || native.direct_tiles)
    }

    pub(crate) fn measure(gpu: &Gpu) -> Result<Self, GpuError> {
        let _span = tracing::debug_span!("time_uploads").entered();
        let (native, data) = (gpu.description().native, vec![0x5a; (MIB as usize) << 20]);
        let both = |time: fn(&Gpu, &[u8]) -> Result<f32, GpuError>| {
            let time = |path| time(&gpu.with_path(path), &data);
            Ok::<_, GpuError>(PathTimes { direct_ms: time(UploadPath::Direct)?, staged_ms: time(UploadPath::Staged)? })
        };
        Ok(Self {
            buffers: native.direct_buffers.then(|| both(time_buffer)).transpose()?,
            tiles: native.direct_tiles.then(|| both(time_tiles)).transpose()?,
        })
    }
}

fn best_time(gpu: &Gpu, mut upload: impl FnMut() -> Result<(), GpuError>) -> Result<f32, GpuError> {
    (0..RUNS).try_fold(f32::MAX, |best, _| {
        let start = Instant::now();
        upload()?;
        gpu.wait()?;
        Ok(best.min(1e3 * start.elapsed().as_secs_f32() / MIB as f32))
    })
}

/// Memory that the CPU can write may be slower for the GPU to read, so that counts too.
fn time_buffer(gpu: &Gpu, data: &[u8]) -> Result<f32, GpuError> {
    let (label, size) = ("timed upload", data.len() as u64);
    let descriptor =
        wgpu::BufferDescriptor { label: Some(label), size, usage: Usages::COPY_DST, mapped_at_creation: false };
    let sink = gpu.allocate(|device| device.create_buffer(&descriptor))?;
    best_time(gpu, || {
        let mut buffer = gpu.new_buffer(label, Usages::STORAGE | Usages::COPY_SRC, size)?;
        buffer.write(0, data)?;
        let mut encoder = gpu.device.create_command_encoder(&Default::default());
        encoder.copy_buffer_to_buffer(&buffer.finish(), 0, &sink, 0, None);
        gpu.queue.submit([encoder.finish()]);
        Ok(())
    })
}

fn time_tiles(gpu: &Gpu, data: &[u8]) -> Result<f32, GpuError> {
    let tiles = data.chunks(TILE_BYTES as usize);
    let texture = gpu.tile_slab(&wgpu::TextureDescriptor {
        label: Some("timed upload"),
        size: wgpu::Extent3d { width: tiles.len() as u32 * TILE_SIDE, height: TILE_SIDE, depth_or_array_layers: 1 },
        mip_level_count: 1,
        sample_count: 1,
        dimension: wgpu::TextureDimension::D2,
        format: wgpu::TextureFormat::Rgba8Unorm,
        usage: wgpu::TextureUsages::TEXTURE_BINDING,
        view_formats: &[],
        texture_binding_view_dimension: None,
    })?;
    let uploader = TileUploader::new(gpu);
    best_time(gpu, || {
        let mut batch = uploader.batch();
        for (column, bytes) in (0..).zip(tiles.clone()) {
            let region = TileRegion { origin: [column * TILE_SIDE, 0], size: [TILE_SIDE; 2], ..Default::default() };
            batch.write(&texture, region, bytes)?;
        }
        uploader.submit([batch.send()?])?;
        // A frame is submitted on either path.
        gpu.queue.submit([]);
        Ok(())
    })
}
