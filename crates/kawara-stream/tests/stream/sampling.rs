//! Does filtering give the right values, and the same ones in every store?

use crate::rig::*;
use kawara_gpu::testing;
use kawara_stream::{
    Error, Feedback, FrameHints, Gpu, Grain, Options, Store, Streamer, TextureDescription, TileFormat, Usage, Wrap,
};

/// Filters weigh texels in 256ths, and may round differently in an atlas.
const ROUNDING: f32 = 2.5 / 255.0;

const WRAPS: [[Wrap; 2]; 3] = [[Wrap::Repeat; 2], [Wrap::Mirror, Wrap::Clamp], [Wrap::Clamp, Wrap::Mirror]];

/// A turned floor that runs to the horizon, from magnified to the last mip, over several repeats of its texture.
fn floor(texture: u32) -> Vec<Pixel> {
    let uv = |x: f32, y: f32| {
        let depth = 40.0 / (y + 0.3);
        let (across, along) = ((x - 32.0) * depth / 60.0, depth - 1.3);
        [0.96 * across + 0.28 * along, 0.96 * along - 0.28 * across]
    };
    let pixel = |index: u32| {
        let (x, y) = ((index % WIDTH) as f32, (index / WIDTH) as f32);
        // These pixels are a few of those of a much larger picture.
        let step = |dx: f32, dy: f32| [0, 1].map(|axis| (uv(x + dx, y + dy)[axis] - uv(x, y)[axis]) / 24.0);
        Pixel { uv: uv(x, y), dx: step(1.0, 0.0), dy: step(0.0, 1.0), texture, footprint: 0.0 }
    };
    (0..64 * WIDTH).map(pixel).collect()
}

/// Magnified pixels within a texel of the edges of tiles and of the texture.
fn seams(texture: u32, size: [u32; 2]) -> Vec<Pixel> {
    let near_edge = |index: u32, side: u32| {
        let edge = [0, 128, 256, 512, side, 2 * side][index as usize / 8].min(2 * side);
        (edge as f32 + (index % 8) as f32 * 0.27 - 1.0) / side as f32
    };
    let uv = |index: u32| [near_edge(index % 48, size[0]), near_edge(index / 48, size[1])];
    (0..48 * 48).map(|index| Pixel { uv: uv(index), texture, ..Default::default() }).collect()
}

#[test]
fn a_grazing_floor_and_magnified_seams_equal_resident_in_every_format_and_wrap() {
    let Some(gpu) = testing::gpu() else { return };
    let (_folder, options) = scratch();
    let kinds =
        [([1024, 512], COLOR), ([700, 540], Usage::Normal), ([1100, 300], Usage::Channel(1)), ([90, 70], Usage::Data)];
    let (mut textures, mut pixels) = (Vec::new(), Vec::new());
    for ((size, usage), wrap) in kinds.into_iter().flat_map(|kind| WRAPS.map(|wrap| (kind, wrap))) {
        pixels.extend(floor(textures.len() as u32).into_iter().chain(seams(textures.len() as u32, size)));
        textures.push(TextureDescription { wrap, ..generated("patchwork", size, usage, patchwork) });
    }
    let expected = resident(&gpu, &options, &textures).settle(&pixels);
    for store in streaming_stores(&gpu) {
        let picture = Rig::new(&gpu, &Options { store, ..options.clone() }, &textures).settle(&pixels);
        assert!(psnr(&picture, &expected) > 50.0, "{store:?}: {} dB", psnr(&picture, &expected));
        // Where a mip is not whole blocks, a border is encoded apart from the texels that it repeats.
        assert!(worst(&picture, &expected) < 0.04, "{store:?}: {}", worst(&picture, &expected));
        let whole_blocks = ..3 * pixels.len() / textures.len();
        assert!(worst(&picture[whole_blocks].to_vec(), &expected[whole_blocks].to_vec()) < ROUNDING, "{store:?}");
    }
}

/// The bilinear or nearest filter of the Vulkan specification.
fn filter(size: [u32; 2], wrap: [Wrap; 2], nearest: bool, uv: [f32; 2]) -> [f32; 4] {
    let taps = |axis: usize| {
        let (side, position) = (size[axis] as i32, uv[axis] * size[axis] as f32 - 0.5);
        let fold = |texel: i32| match wrap[axis] {
            Wrap::Repeat => texel.rem_euclid(side),
            Wrap::Mirror => texel.rem_euclid(2 * side).min(2 * side - 1 - texel.rem_euclid(2 * side)),
            Wrap::Clamp => texel.clamp(0, side - 1),
        };
        let share = if nearest { (position - position.floor()).round() } else { position - position.floor() };
        [(fold(position.floor() as i32), 1.0 - share), (fold(position.floor() as i32 + 1), share)]
    };
    let corners =
        taps(0).map(|(x, across)| taps(1).map(|(y, down)| (to_values(patchwork(x as u32, y as u32)), across * down)));
    std::array::from_fn(|channel| corners.as_flattened().iter().map(|(texel, share)| texel[channel] * share).sum())
}

#[test]
fn plain_tiles_of_any_size_match_the_formula_in_every_store() {
    let Some(gpu) = testing::gpu() else { return };
    let (_folder, options) = scratch();
    let (mut textures, mut pixels, mut expected) = (Vec::new(), Vec::new(), Vec::new());
    for size in [[301, 259], [1, 1], [3, 700], [129, 1]] {
        for (wrap, nearest) in WRAPS.into_iter().flat_map(|wrap| [(wrap, false), (wrap, true)]) {
            let own = seams(textures.len() as u32, size);
            expected.extend(own.iter().map(|pixel| filter(size, wrap, nearest, pixel.uv)));
            pixels.extend(own);
            textures.push(TextureDescription { wrap, nearest, ..generated("patchwork", size, Usage::Data, patchwork) });
        }
    }
    for store in streaming_stores(&gpu).into_iter().chain([Store::Resident]) {
        let picture =
            Rig::new(&gpu, &Options { store, format: TileFormat::Plain, ..options.clone() }, &textures).settle(&pixels);
        assert!(worst(&picture, &expected) < ROUNDING, "{store:?}: {}", worst(&picture, &expected));
    }
}

#[test]
fn anisotropy_keeps_stripes_along_a_footprint_and_averages_those_across_it() {
    let Some(gpu) = testing::gpu() else { return };
    let (_folder, options) = scratch();
    let stripes = [generated("stripes", [512, 512], Usage::Data, |x, _| [(x % 2 * 255) as u8; 4])];
    let white = Pixel { uv: [255.5 / 512.0, 0.5], ..Default::default() };
    let along = Pixel { dx: [1.0 / 512.0, 0.0], dy: [0.0, 8.0 / 512.0], ..white };
    let across = Pixel { dx: [8.0 / 512.0, 0.0], dy: [0.0, 1.0 / 512.0], ..white };
    let sample =
        |anisotropy| Rig::new(&gpu, &Options { anisotropy, ..options.clone() }, &stripes).settle(&[along, across]);
    assert!(worst(&sample(8), &vec![[1.0; 4], [0.5; 4]]) < ROUNDING);
    assert!(worst(&sample(1), &vec![[0.5; 4]; 2]) < ROUNDING);
}

#[test]
fn both_grains_of_feedback_settle_to_the_same_picture() {
    let Some(gpu) = testing::gpu() else { return };
    let (_folder, options) = scratch();
    let textures = ["first", "second"].map(|key| generated(key, [1024; 2], COLOR, patchwork));
    let pixels = [grid(0, 16, [0.0, 0.4], 1.0 / 1024.0), grid(1, 16, [0.0, 1.0], 2.5 / 1024.0)].concat();
    let [tile, region] = [Grain::Tile, Grain::Region].map(|grain| {
        let mut rig = Rig::new(&gpu, &Options { grain, ..options.clone() }, &textures);
        (rig.settle(&pixels), rig.streamer.statistics().tiles_loaded)
    });
    // The first has four tiles of mip 0 and three above them; the second all four of mip 1, and two above.
    assert_eq!((tile.1, region.1), (13, 13));
    assert!(worst(&tile.0, &region.0) < ROUNDING);
}

#[test]
fn a_host_device_with_no_features_streams_an_image_past_its_size_limit() {
    let Some(gpu) = testing::gpu() else { return };
    let (_folder, options) = scratch();
    let (device, queue) = pollster::block_on(gpu.adapter.request_device(&Default::default())).unwrap();
    let size = [device.limits().max_texture_dimension_2d + 1001, 150];
    let host = Gpu::from_host(gpu.adapter.clone(), device, queue);
    let textures = [generated("panorama", size, Usage::Data, patchwork)];
    let pixels = seams(0, size);
    let expected = pixels.iter().map(|pixel| filter(size, [Wrap::Repeat; 2], false, pixel.uv)).collect();
    assert!(worst(&Rig::new(&host, &options, &textures).settle(&pixels), &expected) < ROUNDING);

    for store in [Store::Resident, Store::Reserved] {
        let error = Streamer::new(&host, &Options { store, ..options.clone() }, &textures, &|_| {}).unwrap_err();
        assert!(matches!(error, Error::Option { key: "store", .. }), "{error}");
    }
}

#[test]
fn options_that_cannot_be_honoured_are_named() {
    let Some(gpu) = testing::gpu() else { return };
    let (_folder, base) = scratch();
    for (options, key) in [
        (Options { feedback: Feedback::Hardware, ..base.clone() }, "feedback"),
        (Options { anisotropy: 0, ..base.clone() }, "anisotropy"),
        (Options { uploads_per_frame: 0, ..base.clone() }, "uploads_per_frame"),
        (Options { budget_mib: Some(0), ..base.clone() }, "budget_mib"),
        (Options { budget_mib: Some(u32::MAX), ..base.clone() }, "budget_mib"),
    ] {
        let error = Streamer::new(&gpu, &options, &[generated("dot", [4, 4], COLOR, patchwork)], &|_| {}).unwrap_err();
        assert!(error.to_string().starts_with(&format!("textures.{key}: ")), "{error}");
    }
}

#[test]
fn no_textures_take_no_memory_and_no_cache() {
    let Some(gpu) = testing::gpu() else { return };
    let (_folder, options) = scratch();
    for store in streaming_stores(&gpu).into_iter().chain([Store::Resident]) {
        let mut rig = Rig::new(&gpu, &Options { store, ..options.clone() }, &[]);
        assert!(rig.streamer.is_settled());
        rig.frame(&[Pixel::default()], EVERY_PIXEL);
        assert_eq!(rig.streamer.statistics().pool_bytes, 0);
    }
    assert!(!options.cache_dir.unwrap().exists());
}

#[test]
fn coordinates_that_are_not_numbers_do_no_harm() {
    let Some(gpu) = testing::gpu() else { return };
    let (_folder, options) = scratch();
    let textures = [generated("patchwork", [512, 512], COLOR, patchwork)];
    let wild = [f32::NAN, f32::INFINITY, -1e30, 0.5];
    let pixel = |index: usize| Pixel { uv: [wild[index % 4]; 2], dx: [wild[index / 4]; 2], ..Default::default() };
    let pixels: Vec<_> = (0..16).map(pixel).chain(grid(0, 4, [0.0, 1.0], 0.0)).collect();
    let expected = resident(&gpu, &options, &textures).settle(&pixels).split_off(16);
    for store in streaming_stores(&gpu) {
        let picture = Rig::new(&gpu, &Options { store, ..options.clone() }, &textures).settle(&pixels).split_off(16);
        assert!(worst(&picture, &expected) < ROUNDING);
    }
}

#[test]
fn hardware_feedback_settles_to_the_picture_of_shader_feedback_or_is_refused() {
    let Some(gpu) = testing::gpu() else { return };
    let (_folder, options) = scratch();
    let sizes = [[4, 4], [1024, 1024], [700, 300]];
    let textures = sizes.map(|size| generated("patchwork", size, COLOR, patchwork));
    let pixels = [grid(0, 8, [0.0, 1.0], 0.0), grid(1, 32, [0.05, 0.4], 0.0), floor(2)].concat();
    for grain in [Grain::Tile, Grain::Region] {
        let hardware = Options { store: Store::Reserved, feedback: Feedback::Hardware, grain, ..options.clone() };
        if !gpu.description().native.sampler_feedback {
            let error = Streamer::new(&gpu, &hardware, &textures, &|_| {}).unwrap_err();
            assert!(matches!(error, Error::Option { key: "feedback", .. }), "{error}");
            continue;
        }
        let mut rig = Rig::new(&gpu, &hardware, &textures);
        let picture = rig.play_until_settled(&pixels, |_, _| {});
        let mut shader = Rig::new(&gpu, &Options { store: Store::Reserved, ..options.clone() }, &textures);
        assert!(worst(&picture, &shader.settle(&pixels)) < ROUNDING, "{grain:?}");
        let [loaded, needed] = [rig, shader].map(|rig| rig.streamer.statistics().tiles_loaded);
        assert!(loaded <= needed + 2, "{grain:?}: {loaded} tiles where {needed} do");
    }
}

#[test]
fn hardware_feedback_hears_the_last_of_millions_of_samples() {
    let Some(gpu) = testing::gpu() else { return };
    if !gpu.description().native.sampler_feedback {
        // The test above shows that it is refused.
        return;
    }
    let (_folder, options) = scratch();
    let textures = vec![generated("patchwork", [1024; 2], COLOR, patchwork); 2];
    let hardware = Options { store: Store::Reserved, feedback: Feedback::Hardware, ..options.clone() };
    // More than a 4K view of five textures takes, before the one sample of the second texture.
    let crowd = "
        for (var sample = 0u; sample < 1300u; sample++) {
            stream_sample_coarse(0u, pixel.uv + 1e-5 * f32(sample), 0.0, StreamRequest(1u));
        }
        stream_sample_coarse(1u, vec2(0.6), 0.0, StreamRequest(u32(id.x == 4095u)));";
    let mut rig = Rig::with_epilogue(&gpu, &hardware, &textures, crowd);
    rig.frame(&grid(0, 64, [0.0, 1.0], 0.0), FrameHints::default());
    rig.streamer.flush().unwrap();
    let last = [Pixel { uv: [0.6; 2], texture: 1, ..Default::default() }];
    let expected = resident(&gpu, &options, &textures).settle(&last);
    assert!(worst(&rig.frame(&last, FrameHints::default()), &expected) < ROUNDING);
}
