//! Do evicted tiles return from system memory without a read, and does that memory follow its budget?

use crate::rig::*;
use kawara_gpu::{GpuOptions, MemoryOverrides, testing};
use kawara_stream::{FrameHints, Gpu, Options, TextureDescription};

const SIDE: u32 = 1024;
const MIB: u64 = 1 << 20;

fn gpu(keeps_tiles: bool) -> Option<Gpu> {
    let memory = MemoryOverrides { system_tile_cache: Some(keeps_tiles), ..Default::default() };
    testing::gpu_with(GpuOptions { memory, ..Default::default() })
}

/// Four that differ, of 1.3 MiB each. Half of each is flat, which LZ4 compresses.
fn textures() -> [TextureDescription; 4] {
    [0, 1, 2, 3].map(|id| {
        generated(&format!("shifted {id}"), [SIDE; 2], COLOR, move |x, y| patchwork(x.min(500) + 999 * id, y))
    })
}

fn view(texture: u32) -> Vec<Pixel> {
    grid(texture, 16, [0.0, 1.0], 1.0 / SIDE as f32)
}

fn tour(rig: &mut Rig) -> [Picture; 4] {
    [0, 1, 2, 3].map(|texture| rig.settle(&view(texture)))
}

/// Where a tile lies in the atlas changes the rounding.
fn shows(rig: &mut Rig, expected: &[Picture; 4]) -> bool {
    tour(rig).iter().zip(expected).all(|(picture, expected)| worst(picture, expected) < 0.01)
}

#[test]
fn tiles_that_have_returned_once_return_again_with_their_packs_gone() {
    let Some(gpu) = gpu(true) else { return };
    for (store, lz4) in streaming_stores(&gpu).into_iter().zip([true, false]) {
        let (_folder, options) = scratch();
        let options = Options { store, lz4, budget_mib: Some(3), ..options };
        let mut rig = Rig::new(&gpu, &options, &textures());
        let first = tour(&mut rig);
        assert_eq!(rig.streamer.statistics().system_cache_bytes, 0, "a first read is not kept");
        assert!(shows(&mut rig, &first), "{store:?}");
        let before = rig.streamer.statistics();
        assert!(before.tiles_evicted > 0 && before.system_cache_bytes > 5 * MIB, "{before:?}");

        // A read would bake the packs again.
        let packs = options.cache_dir.unwrap();
        std::fs::remove_dir_all(&packs).unwrap();
        assert!(shows(&mut rig, &first), "{store:?}");
        let after = rig.streamer.statistics();
        let loaded = after.tiles_loaded - before.tiles_loaded;
        assert!(!packs.exists() && loaded > 0);
        assert_eq!(after.tiles_from_system_cache - before.tiles_from_system_cache, loaded);
    }
}

#[test]
fn it_keeps_within_its_limit_and_its_share_of_the_budget() {
    let Some(gpu) = gpu(true) else { return };
    let (_folder, options) = scratch();
    let mut rig = Rig::new(&gpu, &Options { budget_mib: Some(3), system_cache_mib: 2, ..options }, &textures());
    let first = tour(&mut rig);
    assert!(shows(&mut rig, &first));
    let held = |rig: &Rig| rig.streamer.statistics().system_cache_bytes;
    assert!((MIB..=2 * MIB).contains(&held(&rig)));
    // The limit is on the first budget, which on a discrete card is not the system's.
    if gpu.description().architecture.uma {
        gpu.limit_budget(Some(MIB));
        rig.frame(&view(3), FrameHints::default());
        assert!(held(&rig) <= MIB / 4);
        gpu.limit_budget(None);
    }
    assert!(shows(&mut rig, &first));
    assert!((MIB..=2 * MIB).contains(&held(&rig)));
}

#[test]
fn textures_that_take_over_an_id_never_show_the_old_tiles() {
    let Some(gpu) = gpu(true) else { return };
    let (_folder, options) = scratch();
    let mut textures = textures();
    let mut rig = Rig::new(&gpu, &Options { budget_mib: Some(3), ..options }, &textures);
    let [_, mut expected] = [(); 2].map(|()| tour(&mut rig));
    textures.reverse();
    expected.reverse();
    rig.streamer.set_textures(&textures, &|_| {}).unwrap();
    assert!(shows(&mut rig, &expected));
}

#[test]
fn nothing_is_kept_against_the_policy_or_the_limit_or_if_the_pool_holds_everything() {
    let (_folder, options) = scratch();
    for (keeps_tiles, system_cache_mib, budget_mib) in [(false, 100, 3), (true, 0, 3), (true, 100, 16)] {
        let Some(gpu) = gpu(keeps_tiles) else { return };
        let options = Options { system_cache_mib, budget_mib: Some(budget_mib), ..options.clone() };
        let mut rig = Rig::new(&gpu, &options, &textures());
        (0..2).for_each(|_| drop(tour(&mut rig)));
        let statistics = rig.streamer.statistics();
        assert!(statistics.tiles_loaded > 0 && statistics.system_cache_bytes == 0, "{statistics:?}");
    }
}
