//! Every upload path puts the same texels in the same places.

use kawara_gpu::{
    AdapterReport, Adapters, BufferUploads, Gpu, GpuError, MemoryOverrides, MemoryPolicy, TileRegion, TileUploader,
    UploadPath, UploadStats, testing,
};
use wgpu::TextureFormat::{Bc7RgbaUnorm, Rgba8Unorm};

use crate::support::{Reader, descriptor, gpu_with, hosted, tile};

/// Four workers fill two layers and a mip with tiles whose rows need padding, several times over, while the
/// render thread reads them.
fn fill_and_compare(gpu: &Gpu) -> UploadStats {
    const SIDE: u32 = 136;
    let (uploader, reader) = (TileUploader::new(gpu), Reader::new(gpu));
    let place = |mip, layer, x, y| TileRegion { mip, layer, origin: [x * SIDE, y * SIDE], size: [SIDE; 2] };
    let mut regions: Vec<_> = (0..32).map(|index| place(0, index / 16, index % 4, index / 4 % 4)).collect();
    regions.push(place(1, 1, 1, 0));
    let mut staging_bytes = Vec::new();
    for format in [Rgba8Unorm, Bc7RgbaUnorm] {
        let texture = gpu.tile_texture(&descriptor(format, [4 * SIDE, 4 * SIDE, 2], 2)).unwrap();
        for round in 0..2 {
            let content = |index: usize| tile(format, [SIDE; 2], round * 100 + index as u32);
            let load = |share: std::ops::Range<usize>| {
                let mut batch = uploader.batch();
                share.for_each(|index| batch.write(&texture, regions[index], &content(index).0).unwrap());
                batch.send().unwrap()
            };
            // The first share outgrows one staging chunk.
            let sent = std::thread::scope(|scope| {
                [0..20, 20..21, 21..33, 33..33]
                    .map(|share| scope.spawn(|| load(share)))
                    .map(|worker| worker.join().unwrap())
            });
            uploader.submit(sent).unwrap();
            for (index, &region) in regions.iter().enumerate().filter(|(index, _)| index % 4 == 0 || *index == 31) {
                assert!(reader.read(texture.texture(), region) == content(index).1, "{format:?} {region:?}");
            }
            staging_bytes.push(uploader.stats().staging_bytes);
        }
    }
    assert!(staging_bytes.iter().all(|&bytes| bytes == staging_bytes[0]), "staging is reused: {staging_bytes:?}");
    let stats = uploader.stats();
    assert_eq!(stats.written_bytes, u64::from(2 * 33 * SIDE * SIDE * (4 + 1)));
    uploader.trim();
    assert_eq!(uploader.stats().staging_bytes, 0);
    stats
}

#[test]
fn direct_writes_need_no_copy_and_no_staging() {
    let Some(gpu) = gpu_with(None, Some(UploadPath::Direct)) else { return };
    let stats = fill_and_compare(&gpu);
    assert_eq!((stats.copied_bytes, stats.staging_bytes), (0, 0));
}

#[test]
fn staged_tiles_are_copied_once() {
    let Some(gpu) = gpu_with(None, Some(UploadPath::Staged)) else { return };
    let stats = fill_and_compare(&gpu);
    assert_eq!(stats.copied_bytes, stats.written_bytes);
}

#[test]
fn the_copy_queue_carries_tiles_to_the_device_first() {
    let Some(gpu) = testing::gpu_with_copy_queue() else { return };
    let stats = fill_and_compare(&gpu);
    assert!(stats.copied_bytes >= 2 * stats.written_bytes);
}

#[test]
fn on_uncached_shared_memory_a_measurement_chooses_the_path_and_is_shown() {
    let Some(gpu) = testing::gpu_with_uncached_memory(MemoryOverrides::default()) else { return };
    let (description, policy) = (gpu.description().clone(), *gpu.policy());
    let (times, native) = (description.upload_times, description.native);
    assert_eq!([times.buffers.is_some(), times.tiles.is_some()], [native.direct_buffers, native.direct_tiles]);
    assert_eq!(Ok(policy), MemoryPolicy::new(&description, &MemoryOverrides::default()));
    assert_eq!(gpu.buffer_uploads(), BufferUploads { direct_bytes: 0, staged_bytes: 0 });

    assert_eq!(fill_and_compare(&gpu).copied_bytes == 0, policy.tiles.path == UploadPath::Direct);
    let buffer = gpu.buffer_with("word", wgpu::BufferUsages::STORAGE | wgpu::BufferUsages::COPY_SRC, &[7; 4]);
    assert_eq!(gpu.read_buffer(&buffer), Ok(vec![7; 4]));
    assert_eq!(gpu.buffer_uploads().direct_bytes > 0, policy.buffers.path == UploadPath::Direct);

    let table = Adapters { adapters: vec![AdapterReport { description, policy }] }.to_string();
    assert!(table.contains("measured") && table.contains("ms a MiB direct"), "{table}");
    println!("{table}");
    let overridden = MemoryOverrides { buffers: Some(UploadPath::Staged), ..Default::default() };
    let gpu = testing::gpu_with_uncached_memory(overridden).unwrap();
    assert_eq!(gpu.policy().buffers.path, UploadPath::Staged);
}

#[test]
fn a_hosts_device_takes_tiles_through_plain_wgpu() {
    let Some(owner) = testing::gpu() else { return };
    let gpu = hosted(&owner);
    assert_eq!(gpu.reserved_tile_size(Rgba8Unorm), None);
    assert!(matches!(gpu.tile_heap(1), Err(GpuError::Unsupported(_))));
    let stats = fill_and_compare(&gpu);
    assert_eq!(stats.copied_bytes, stats.written_bytes);
    assert_eq!(owner.check(), Ok(()));
}

#[test]
fn a_mip_smaller_than_a_block_and_a_write_larger_than_a_chunk_arrive() {
    for path in [UploadPath::Direct, UploadPath::Staged] {
        let Some(gpu) = gpu_with(None, Some(path)) else { continue };
        let (uploader, reader) = (TileUploader::new(&gpu), Reader::new(&gpu));
        let texture = gpu.tile_texture(&descriptor(Bc7RgbaUnorm, [2048, 1024, 1], 12)).unwrap();
        let (large, small) = (tile(Bc7RgbaUnorm, [2048, 1024], 1), tile(Bc7RgbaUnorm, [4, 4], 2));
        let region = |mip, origin, size| TileRegion { mip, layer: 0, origin, size };
        let mut batch = uploader.batch();
        batch.write(&texture, region(0, [0, 0], [2048, 1024]), &large.0).unwrap();
        batch.write(&texture, region(11, [0, 0], [4, 4]), &small.0).unwrap();
        uploader.submit([batch.send().unwrap()]).unwrap();
        assert_eq!(reader.read(texture.texture(), region(0, [0, 1023], [2048, 1])), large.1[1023 * 2048..]);
        assert_eq!(reader.read(texture.texture(), region(11, [0, 0], [1, 1])), small.1[..1]);
    }
}

#[test]
fn wrong_textures_and_regions_are_refused_and_harm_nothing() {
    let (Some(gpu), Some(other)) = (testing::gpu(), testing::gpu()) else { return };
    for (size, mips) in [([0, 4, 1], 1), ([6, 4, 1], 1), ([1 << 30, 4, 1], 1), ([4, 4, 0], 1), ([4, 4, 1], 4)] {
        assert!(matches!(gpu.tile_texture(&descriptor(Bc7RgbaUnorm, size, mips)), Err(GpuError::Validation(_))));
    }
    let texture = gpu.tile_texture(&descriptor(Bc7RgbaUnorm, [8, 8, 1], 1)).unwrap();
    let block = TileRegion { size: [4, 4], ..Default::default() };
    let mut batch = TileUploader::new(&gpu).batch();
    for region in [
        TileRegion { mip: 1, ..block },
        TileRegion { layer: 1, ..block },
        TileRegion { origin: [8, 0], ..block },
        TileRegion { origin: [0, u32::MAX - 3], ..block },
        TileRegion { origin: [2, 0], ..block },
        TileRegion { size: [0, 4], ..block },
        TileRegion { size: [8, 4], ..block },
    ] {
        assert!(matches!(batch.write(&texture, region, &[0; 16]), Err(GpuError::Validation(_))), "{region:?}");
    }
    assert!(TileUploader::new(&other).batch().write(&texture, block, &[0; 16]).is_err());
    batch.write(&texture, block, &[0; 16]).unwrap();
    drop(batch.send().unwrap());
    assert_eq!(gpu.wait(), Ok(()));
}
