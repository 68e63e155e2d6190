//! Reserved textures: do tiles really get the memory that they are mapped to?

use kawara_gpu::{Gpu, GpuError, ReservedTexture, TILE_BYTES, TileAddress, TileRegion, TileUploader, testing};
use wgpu::TextureFormat::{self, Bc7RgbaUnorm, Rgba8Unorm};

use crate::support::{Reader, descriptor, tile};

fn reserving(gpu: Option<Gpu>) -> Option<Gpu> {
    let gpu = gpu?;
    if [Rgba8Unorm, Bc7RgbaUnorm].into_iter().any(|format| gpu.reserved_tile_size(format).is_none()) {
        testing::skip("no reserved textures");
        return None;
    }
    Some(gpu)
}

/// A tile of the first row of mip 0.
fn column(texture: &ReservedTexture, x: u32) -> (TileAddress, TileRegion) {
    let size = texture.tiling().tile_size;
    (TileAddress::Mip { mip: 0, x, y: 0 }, TileRegion { origin: [x * size[0], 0], size, ..Default::default() })
}

fn aliasing(gpu: &Gpu, format: TextureFormat) {
    let (uploader, reader) = (TileUploader::new(gpu), Reader::new(gpu));
    let texture = gpu.reserved_texture(&descriptor(format, [2048, 512, 1], 1)).unwrap();
    let [first, alias, other] = [1, 3, 5].map(|x| column(&texture, x));
    let [first_content, other_content] = [1, 2].map(|seed| tile(format, first.1.size, seed));
    let heaps = [gpu.tile_heap(4).unwrap(), gpu.tile_heap(1).unwrap()];
    let mut batch = uploader.batch();
    batch.map(&texture, first.0, &heaps[0], 2).unwrap();
    // The later of two mappings of one tile counts.
    batch.map(&texture, alias.0, &heaps[0], 0).unwrap();
    batch.map(&texture, alias.0, &heaps[0], 2).unwrap();
    batch.map(&texture, other.0, &heaps[1], 0).unwrap();
    batch.write(&texture, first.1, &first_content.0).unwrap();
    batch.write(&texture, other.1, &other_content.0).unwrap();
    uploader.submit([std::thread::spawn(|| batch.send().unwrap()).join().unwrap()]).unwrap();
    assert!(reader.read(texture.texture(), first.1) == first_content.1);
    assert!(reader.read(texture.texture(), alias.1) == first_content.1, "the alias was never written");

    let mut batch = uploader.batch();
    batch.unmap(&texture, first.0).unwrap();
    batch.map(&texture, alias.0, &heaps[1], 0).unwrap();
    // A heap stays for as long as a tile is mapped to it.
    drop(heaps);
    uploader.submit([batch.send().unwrap()]).unwrap();
    gpu.wait().unwrap();
    assert!(reader.read(texture.texture(), alias.1) == other_content.1);
    assert!(reader.read(texture.texture(), first.1) != first_content.1);
}

#[test]
fn two_tiles_on_one_slot_show_the_same_texels() {
    for gpu in [testing::gpu(), testing::gpu_with_copy_queue()].into_iter().filter_map(reserving) {
        aliasing(&gpu, Rgba8Unorm);
        aliasing(&gpu, Bc7RgbaUnorm);
    }
}

#[test]
fn a_whole_chain_with_overhanging_tiles_and_a_tail_reads_back() {
    let Some(gpu) = reserving(testing::gpu()) else { return };
    let (uploader, reader) = (TileUploader::new(&gpu), Reader::new(&gpu));
    for format in [Rgba8Unorm, Bc7RgbaUnorm] {
        let descriptor = descriptor(format, [640, 384, 1], 6);
        let texture = gpu.reserved_texture(&descriptor).unwrap();
        let heap = gpu.tile_heap(64).unwrap();
        let mut tiles: Vec<_> = (0..texture.tiling().tail_tiles).map(TileAddress::Tail).collect();
        for mip in 0..6 {
            let [columns, rows] = texture.tiles_in_mip(mip);
            tiles.extend((0..columns * rows).map(|index| TileAddress::Mip {
                mip,
                x: index % columns,
                y: index / columns,
            }));
        }
        let mut batch = uploader.batch();
        for (slot, address) in (0..).zip(tiles) {
            batch.map(&texture, address, &heap, slot).unwrap();
        }
        let level = |mip| TileRegion { mip, size: [640 >> mip, 384 >> mip], ..Default::default() };
        (0..6).for_each(|mip| batch.write(&texture, level(mip), &tile(format, level(mip).size, mip).0).unwrap());
        uploader.submit([batch.send().unwrap()]).unwrap();
        for mip in 0..6 {
            assert!(
                reader.read(texture.texture(), level(mip)) == tile(format, level(mip).size, mip).1,
                "{format:?} {mip}"
            );
        }
    }
}

#[test]
fn running_out_of_addresses_or_memory_is_an_error_that_passes() {
    let Some(gpu) = reserving(testing::gpu()) else { return };
    if gpu.description().kind != "software" || gpu.description().backend != "vulkan" {
        // Other adapters have terabytes of addresses, and may page an oversized heap instead of refusing it.
        return;
    }
    let huge = descriptor(Bc7RgbaUnorm, [16384, 16384, 1], 1);
    let mut textures = Vec::new();
    let error = std::iter::repeat_with(|| gpu.reserved_texture(&huge).map(|texture| textures.push(texture)))
        .find_map(Result::err)
        .unwrap();
    let GpuError::AddressSpace { needed_bytes, available_bytes } = error else { panic!("{error}") };
    assert_eq!(needed_bytes, (textures.len() as u64 + 1) * 4096 * TILE_BYTES);
    assert!(needed_bytes > available_bytes);
    textures.pop();
    gpu.reserved_texture(&huge).unwrap();
    assert_eq!(gpu.tile_heap(u32::MAX).unwrap_err(), GpuError::OutOfMemory);
    assert_eq!(gpu.wait(), Ok(()));
}

#[test]
fn tiles_and_slots_that_do_not_exist_are_refused() {
    let Some(gpu) = reserving(testing::gpu()) else { return };
    let texture = gpu.reserved_texture(&descriptor(Bc7RgbaUnorm, [512, 512, 1], 1)).unwrap();
    let (heap, mut batch) = (gpu.tile_heap(2).unwrap(), TileUploader::new(&gpu).batch());
    let address = |mip, x, y| TileAddress::Mip { mip, x, y };
    for tile in [address(0, 2, 0), address(0, 0, 2), address(40, 0, 0), TileAddress::Tail(1000)] {
        assert!(batch.map(&texture, tile, &heap, 0).is_err(), "{tile:?}");
    }
    assert!(batch.map(&texture, address(0, 1, 1), &heap, 2).is_err());
    assert!(gpu.tile_heap(0).is_err());
    assert!(gpu.reserved_texture(&descriptor(Bc7RgbaUnorm, [512, 512, 2], 1)).is_err());
}
