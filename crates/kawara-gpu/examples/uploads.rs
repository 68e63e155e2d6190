//! Times each upload path that the adapter has, with more data than opening a device does.
//!
//!     cargo run --release -p kawara-gpu --example uploads [ADAPTER]

use std::time::{Duration, Instant};

use kawara_gpu::{Gpu, GpuError, GpuOptions, MemoryOverrides, TILE_BYTES, TileRegion, TileUploader, UploadPath};

const TILE_SIDE: u32 = 256;
/// The atlas has this many tiles along each side: 64 MiB.
const ATLAS_TILES: u32 = 32;
const BYTES: u64 = (ATLAS_TILES * ATLAS_TILES) as u64 * TILE_BYTES;
const RUNS: usize = 9;

fn main() -> Result<(), GpuError> {
    let open = |memory| Gpu::open(&GpuOptions { adapter: std::env::args().nth(1), memory, ..Default::default() });
    let data: Vec<u8> = (0..BYTES).map(|index| (index % 251) as u8).collect();
    println!("{}: {} MiB, median of {RUNS}", open(MemoryOverrides::default())?.description().name, BYTES >> 20);
    for path in [UploadPath::Direct, UploadPath::Staged, UploadPath::CopyQueue] {
        let overrides = MemoryOverrides { tiles: Some(path), ..Default::default() };
        println!("tiles, {path}: {}", described(open(overrides).and_then(|gpu| tiles(&gpu, &data)))?);
    }
    for path in [UploadPath::Direct, UploadPath::Staged] {
        let overrides = MemoryOverrides { buffers: Some(path), ..Default::default() };
        println!("buffer, {path}: {}", described(open(overrides).and_then(|gpu| buffer(&gpu, &data)))?);
    }
    Ok(())
}

fn described(outcome: Result<String, GpuError>) -> Result<String, GpuError> {
    match outcome {
        Err(GpuError::Unsupported(_)) => Ok("not supported".into()),
        outcome => outcome,
    }
}

/// The median time of `run` and the GPU work that it submits.
fn median(gpu: &Gpu, mut run: impl FnMut() -> Result<(), GpuError>) -> Result<Duration, GpuError> {
    let mut times = Vec::new();
    for _ in 0..RUNS {
        let start = Instant::now();
        run()?;
        gpu.wait()?;
        times.push(start.elapsed());
    }
    times.sort();
    Ok(times[RUNS / 2])
}

/// Workers take the atlas's rows in turn, and send each as a batch.
fn tiles(gpu: &Gpu, data: &[u8]) -> Result<String, GpuError> {
    let side = ATLAS_TILES * TILE_SIDE;
    let atlas = gpu.tile_texture(&wgpu::TextureDescriptor {
        label: Some("atlas"),
        size: wgpu::Extent3d { width: side, height: side, depth_or_array_layers: 1 },
        mip_level_count: 1,
        sample_count: 1,
        dimension: wgpu::TextureDimension::D2,
        format: wgpu::TextureFormat::Bc7RgbaUnorm,
        usage: wgpu::TextureUsages::TEXTURE_BINDING,
        view_formats: &[],
        texture_binding_view_dimension: None,
    })?;
    let uploader = TileUploader::new(gpu);
    let send_row = |row: u32| {
        let mut batch = uploader.batch();
        let tiles = data.chunks(TILE_BYTES as usize).skip((row * ATLAS_TILES) as usize);
        for (column, bytes) in (0..ATLAS_TILES).zip(tiles) {
            let origin = [column * TILE_SIDE, row * TILE_SIDE];
            batch.write(&atlas, TileRegion { origin, size: [TILE_SIDE; 2], ..Default::default() }, bytes)?;
        }
        batch.send()
    };
    let workers = std::thread::available_parallelism().map_or(1, usize::from).min(8);
    let time = median(gpu, || {
        let (sender, sent) = std::sync::mpsc::channel();
        std::thread::scope(|scope| {
            for (first, sender) in (0..).zip(std::iter::repeat_n(sender, workers)) {
                scope.spawn(move || {
                    (first..ATLAS_TILES).step_by(workers).for_each(|row| _ = sender.send(send_row(row)))
                });
            }
            sent.iter().try_for_each(|batch| uploader.submit([batch?]))
        })
    })?;
    let (stats, rate) = (uploader.stats(), f64::from(ATLAS_TILES * ATLAS_TILES) / time.as_secs_f64());
    let (copied, staging) = ((stats.copied_bytes / RUNS as u64) >> 20, stats.staging_bytes >> 20);
    Ok(format!("{time:.1?}, {rate:.0} tiles/s, {copied} MiB copied by the GPU, {staging} MiB of staging"))
}

fn buffer(gpu: &Gpu, data: &[u8]) -> Result<String, GpuError> {
    let time = median(gpu, || {
        let _buffer = gpu.buffer_with("data", wgpu::BufferUsages::STORAGE, data);
        gpu.queue.submit([]);
        Ok(())
    })?;
    Ok(format!("{time:.1?}"))
}
