//! Does the pool keep its budget, and the picture stay right, while tiles come and go?

use crate::rig::*;
use kawara_gpu::{GpuOptions, MemoryOverrides, UploadPath, testing};
use kawara_stream::{FrameHints, Options, Store, Streamer, TextureDescription, Usage};

const SIDE: u32 = 2048;
const MIB: u64 = 1 << 20;

/// They share one pack, but not their tiles on the GPU.
fn patchworks(count: usize) -> Vec<TextureDescription> {
    vec![generated("patchwork", [SIDE; 2], COLOR, patchwork); count]
}

fn view(texture: u32, part: [f32; 2], mip: u32) -> Vec<Pixel> {
    grid(texture, 64, part, (1 << mip) as f32 / SIDE as f32)
}

#[test]
fn ten_times_the_budget_settles_to_resident_after_each_cut_and_is_never_black() {
    let Some(gpu) = testing::gpu() else { return };
    let (_folder, options) = scratch();
    let textures = patchworks(8);
    let mut oracle = resident(&gpu, &options, &textures);
    for store in streaming_stores(&gpu) {
        let options = Options { store, budget_mib: Some(4), uploads_per_frame: 5, ..options.clone() };
        let mut rig = Rig::new(&gpu, &options, &textures);
        assert!(rig.streamer.statistics().virtual_bytes > 10 * 4 * MIB);
        for (texture, part) in [(0, [0.02, 0.48]), (7, [0.52, 0.98]), (3, [0.27, 0.73]), (0, [0.02, 0.48])] {
            let pixels = view(texture, part, 0);
            let mut loaded = rig.streamer.statistics().tiles_loaded;
            let picture = rig.play_until_settled(&pixels, |rig, picture| {
                let statistics = rig.streamer.statistics();
                assert!(statistics.resident_bytes <= statistics.pool_bytes && statistics.pool_bytes <= 4 * MIB);
                assert!(statistics.tiles_loaded - loaded <= 5);
                loaded = statistics.tiles_loaded;
                assert!(picture.as_flattened().iter().all(|&value| value > 0.07), "{store:?} went dark");
            });
            assert!(worst(&picture, &oracle.settle(&pixels)) < 0.01, "{store:?}");
        }
        assert!(rig.streamer.statistics().tiles_evicted > 0);
    }
}

#[test]
fn every_upload_path_fills_slabs_that_come_and_go() {
    let memory = MemoryOverrides { tiles: Some(UploadPath::Staged), ..Default::default() };
    let staged = testing::gpu_with(GpuOptions { memory, ..Default::default() });
    let (_folder, options) = scratch();
    let (textures, pixels) = (patchworks(1), view(0, [0.02, 0.48], 0));
    for gpu in [testing::gpu(), staged, testing::gpu_with_copy_queue()].into_iter().flatten() {
        let expected = resident(&gpu, &options, &textures).settle(&pixels);
        let mut rig = Rig::new(&gpu, &Options { budget_mib: Some(4), ..options.clone() }, &textures);
        for mib in [4, 0, 4] {
            rig.streamer.set_budget_mib(mib);
            let picture = rig.play_until_settled(&pixels, |_, _| {});
            assert_eq!(worst(&picture, &expected) < 0.01, mib > 0, "{:?}", gpu.policy().tiles);
        }
    }
}

#[test]
fn a_pool_smaller_than_the_view_is_evenly_blurrier_and_then_still() {
    let Some(gpu) = testing::gpu() else { return };
    let (_folder, options) = scratch();
    let textures = patchworks(1);
    let mut oracle = resident(&gpu, &options, &textures);
    for store in streaming_stores(&gpu) {
        let mut rig = Rig::new(&gpu, &Options { store, budget_mib: Some(3), ..options.clone() }, &textures);
        let pixels = view(0, [0.0, 1.0], 0);
        let picture = rig.play_until_settled(&pixels, |_, _| {});
        let settled = rig.streamer.statistics();
        assert_eq!(settled.mip_bias, 1);
        assert!(worst(&picture, &oracle.settle(&view(0, [0.0, 1.0], 1))) < 0.01);
        (0..40).for_each(|_| assert_eq!(rig.frame(&pixels, FrameHints::default()), picture));
        assert_eq!(rig.streamer.statistics().tiles_loaded, settled.tiles_loaded);

        let closer = view(0, [0.1, 0.3], 0);
        assert!(worst(&rig.play_until_settled(&closer, |_, _| {}), &oracle.settle(&closer)) < 0.01);
    }
}

#[test]
fn no_pixel_shows_another_tile_while_near_and_far_alternate() {
    let Some(gpu) = testing::gpu() else { return };
    let (_folder, options) = scratch();
    // Red and green tell the tile, and blue the texture. The middle of a tile keeps them down to mip 8.
    let code = |texture: u32, x: u32, y: u32| [x / 256 * 32, y / 256 * 32, texture * 100, 255].map(|value| value as u8);
    let textures =
        [0, 1, 2].map(|id| generated(&format!("codes {id}"), [SIDE; 2], Usage::Data, move |x, y| code(id, x, y)));
    for store in streaming_stores(&gpu) {
        let mut rig = Rig::new(&gpu, &Options { store, budget_mib: Some(4), ..options.clone() }, &textures);
        for frame in 0..150 {
            let (is_near, corner) = (frame % 2 == 0, frame / 10 % 3 * 2);
            let pixel = |index: u32| {
                let tile =
                    if is_near { [corner + index % 4, corner + index / 4 % 3] } else { [index % 8, index / 8 % 8] };
                let footprint = if is_near { 1.0 } else { 8.0 } / SIDE as f32;
                let uv = tile.map(|tile| (tile as f32 + 0.5) / 8.0);
                Pixel { uv, texture: if is_near { frame / 20 % 3 } else { index % 3 }, footprint, ..Default::default() }
            };
            let pixels: Vec<_> = (0..3 * WIDTH).map(pixel).collect();
            let picture = rig.frame(&pixels, EVERY_PIXEL);
            for (pixel, value) in pixels.iter().zip(picture) {
                let [x, y] = pixel.uv.map(|uv| (uv * SIDE as f32) as u32);
                // Without a hardware tail, the reserved store's last resort is one texel.
                let allowed = [code(pixel.texture, x, y), [112, 112, pixel.texture as u8 * 100, 255]];
                let miss = allowed.map(|texel| worst(&vec![value], &vec![to_values(texel)]));
                let is_mip_9_or_10 =
                    store == Store::Reserved && (value[2] - to_values(allowed[0])[2]).abs() < 0.01 && frame < 10;
                assert!(
                    miss[0].min(miss[1]) < 0.02 || is_mip_9_or_10,
                    "{store:?}, frame {frame}: {pixel:?} shows {value:?}"
                );
            }
            if frame % 3 == 0 {
                rig.streamer.flush().unwrap();
            }
        }
        assert!(rig.streamer.statistics().tiles_evicted > 50);
    }
}

#[test]
fn a_ray_streams_its_texture_at_its_own_footprint() {
    let Some(gpu) = testing::gpu() else { return };
    let (_folder, options) = scratch();
    let textures = patchworks(2);
    let hits: Vec<_> =
        view(1, [0.0, 1.0], 0).into_iter().map(|pixel| Pixel { footprint: 4.0 / SIDE as f32, ..pixel }).collect();
    let mut rig = Rig::new(&gpu, &options, &textures);
    let picture = rig.play_until_settled(&hits, |_, _| {});
    assert!(worst(&picture, &resident(&gpu, &options, &textures).settle(&view(1, [0.0, 1.0], 2))) < 0.01);
    // Four tiles of mip 2, and one each of mips 3 and 4.
    assert_eq!(rig.streamer.statistics().tiles_loaded, 6);
}

#[test]
fn a_halved_budget_is_kept_within_ten_frames_and_sharpness_returns_with_it() {
    let Some(gpu) = testing::gpu() else { return };
    let (_folder, options) = scratch();
    let (textures, pixels) = (patchworks(1), view(0, [0.0, 1.0], 0));
    for store in streaming_stores(&gpu) {
        let mut rig = Rig::new(&gpu, &Options { store, budget_mib: Some(10), ..options.clone() }, &textures);
        let sharp = rig.settle(&pixels);
        assert!(rig.streamer.statistics().pool_bytes > 5 * MIB);
        rig.streamer.set_budget_mib(5);
        for _ in 0..10 {
            assert!(rig.frame(&pixels, FrameHints::default()).as_flattened().iter().all(|&value| value > 0.07));
        }
        let statistics = rig.streamer.statistics();
        assert!(statistics.pool_bytes <= 5 * MIB && statistics.mip_bias == 1, "{statistics:?}");
        rig.streamer.set_budget_mib(10);
        let picture = rig.play_until_settled(&pixels, |_, _| {});
        assert!(worst(&picture, &sharp) < 0.01, "{:?}", rig.streamer.statistics());
    }
}

#[test]
fn the_pool_follows_the_budget_of_the_adapter() {
    let Some(gpu) = testing::gpu() else { return };
    let (_folder, options) = scratch();
    let pixels = view(0, [0.0, 1.0], 0);
    let mut rig = Rig::new(&gpu, &options, &patchworks(1));
    let sharp = rig.settle(&pixels);
    // What other programs use doesn't count against a limit. On a GPU, the other tests' devices would.
    if gpu.is_software() {
        gpu.limit_budget(Some(1024 * MIB));
        assert_eq!(rig.settle(&pixels), sharp);
    }
    gpu.limit_budget(Some(MIB));
    (0..10).for_each(|_| drop(rig.frame(&pixels, FrameHints::default())));
    assert!(rig.streamer.statistics().pool_bytes <= MIB);
    gpu.limit_budget(None);
    assert_eq!(rig.settle(&pixels), sharp);
}

#[test]
fn one_format_takes_over_the_slabs_of_another() {
    let Some(gpu) = testing::gpu() else { return };
    let (_folder, options) = scratch();
    let textures = [COLOR, Usage::Normal].map(|usage| generated("patchwork", [1024; 2], usage, patchwork));
    let mut oracle = resident(&gpu, &options, &textures);
    let mut rig = Rig::new(&gpu, &Options { budget_mib: Some(2), ..options }, &textures);
    for texture in [0, 1, 0] {
        let pixels = grid(texture, 16, [0.0, 1.0], 0.0);
        assert!(worst(&rig.settle(&pixels), &oracle.settle(&pixels)) < 0.01);
        assert!(rig.streamer.statistics().pool_bytes <= 2 * MIB);
    }
}

#[test]
fn thousands_of_textures_fit_a_small_budget() {
    let Some(gpu) = testing::gpu() else { return };
    let (_folder, options) = scratch();
    let textures = vec![generated("patchwork", [256; 2], COLOR, patchwork); 2000];
    let mut rig = Rig::new(&gpu, &Options { budget_mib: Some(8), ..options.clone() }, &textures);
    let expected = resident(&gpu, &options, &textures[..1]).settle(&grid(0, 4, [0.0, 1.0], 0.0));
    assert!(worst(&rig.settle(&grid(1999, 4, [0.0, 1.0], 0.0)), &expected) < 0.01);
    assert!(rig.streamer.statistics().pool_bytes <= 8 * MIB);
}

#[test]
fn textures_that_stay_are_sharp_at_once_when_others_are_added() {
    let Some(gpu) = testing::gpu() else { return };
    let (_folder, options) = scratch();
    let mut textures = vec![generated("old", [1024; 2], COLOR, patchwork)];
    let mut rig = Rig::new(&gpu, &options, &textures);
    let sharp = rig.settle(&view(0, [0.0, 1.0], 0));

    textures.insert(0, generated("empty", [0; 2], COLOR, patchwork));
    assert!(rig.streamer.set_textures(&textures, &|_| {}).is_err());
    assert_eq!(rig.frame(&view(0, [0.0, 1.0], 0), FrameHints::default()), sharp);

    textures[0] = generated("new", [700; 2], Usage::Data, |_, _| [255, 0, 255, 0]);
    rig.streamer.set_textures(&textures, &|_| {}).unwrap();
    assert!(worst(&rig.frame(&view(1, [0.0, 1.0], 0), FrameHints::default()), &sharp) < 0.01);
    assert_eq!(rig.settle(&[Pixel::default()]), [[1.0, 0.0, 1.0, 0.0]]);

    // A second use of the same image takes nothing from the first.
    rig.settle(&view(1, [0.0, 1.0], 0));
    textures.push(textures[1].clone());
    rig.streamer.set_textures(&textures, &|_| {}).unwrap();
    assert!(worst(&rig.frame(&view(1, [0.0, 1.0], 0), FrameHints::default()), &sharp) < 0.01);
}

#[test]
fn a_cleared_streamer_samples_as_a_new_one_does_even_if_tiles_were_on_their_way() {
    let Some(gpu) = testing::gpu() else { return };
    let (_folder, options) = scratch();
    for store in streaming_stores(&gpu) {
        let options = Options { store, budget_mib: Some(4), ..options.clone() };
        let (mut rig, pixels) = (Rig::new(&gpu, &options, &patchworks(2)), view(0, [0.02, 0.48], 0));
        let (pinned_bytes, coarse) = (rig.streamer.statistics().pool_bytes, rig.frame(&pixels, EVERY_PIXEL));
        let sharp = rig.settle(&pixels);
        assert_ne!(coarse, sharp);
        for frames in 0..4 {
            (0..frames).for_each(|_| drop(rig.frame(&view(1, [0.5, 1.0], 0), EVERY_PIXEL)));
            rig.streamer.clear().unwrap();
            assert_eq!(rig.streamer.statistics().pool_bytes, pinned_bytes);
            assert!(rig.frame(&pixels, EVERY_PIXEL) == coarse && rig.settle(&pixels) == sharp, "{store:?}, {frames}");
        }
    }
}

#[test]
fn clearing_takes_no_more_addresses() {
    // Other adapters have too many to use up.
    let Some(gpu) = testing::gpu().filter(|gpu| gpu.is_software() && gpu.description().backend == "vulkan") else {
        return;
    };
    let (_folder, options) = scratch();
    let open =
        || Streamer::new(&gpu, &Options { store: Store::Reserved, ..options.clone() }, &patchworks(250), &|_| {});
    let Ok(mut streamer) = open() else { return testing::skip("no reserved textures") };
    assert!(open().is_err(), "the textures take less than half of the addresses");
    let mut encoder = gpu.device.create_command_encoder(&Default::default());
    streamer.begin_frame(&mut encoder, EVERY_PIXEL).unwrap();
    gpu.queue.submit([encoder.finish()]);
    streamer.clear().unwrap();
}

#[test]
fn sparse_tiles_of_two_formats_stay_right_as_slots_and_heaps_change_hands() {
    let (_folder, options) = scratch();
    let shifted = |x: u32, y: u32| patchwork(x + 99, y);
    let textures = [
        generated("patchwork", [SIDE; 2], COLOR, patchwork),
        generated("shifted", [SIDE; 2], Usage::Data, shifted),
        generated("patchwork", [SIDE; 2], Usage::Normal, patchwork),
    ];
    let Some(gpu) = testing::gpu().filter(|gpu| streaming_stores(gpu).contains(&Store::Reserved)) else { return };
    let mut oracle = resident(&gpu, &options, &textures);
    let mut rig = Rig::new(&gpu, &Options { store: Store::Reserved, budget_mib: Some(3), ..options }, &textures);
    for (step, texture) in [0, 1, 0, 1, 0, 1, 2, 0, 2, 1].into_iter().enumerate() {
        let pixels = view(texture, [[0.02, 0.48], [0.52, 0.98], [0.27, 0.73]][step % 3], 0);
        rig.streamer.set_budget_mib(if step == 7 { 0 } else { 3 });
        let picture = rig.play_until_settled(&pixels, |_, _| {});
        assert!(step == 7 || worst(&picture, &oracle.settle(&pixels)) < 0.01, "step {step}");
    }
}
