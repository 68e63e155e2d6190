//! Are mips right, and does every kind of image come through as it was saved?

use crate::rig::*;
use image::{DynamicImage, ImageFormat, RgbaImage};
use kawara_gpu::testing;
use kawara_stream::{Gpu, Options, Source, TextureDescription, TileFormat, Usage, bake};
use std::io::Cursor;
use std::path::Path;

fn mip(rig: &mut Rig, texture: u32, size: [u32; 2], mip: u32) -> Picture {
    rig.settle(&texel_centres(texture, size, mip))
}

fn mean(picture: &Picture, value: impl Fn(&[f32; 4]) -> f32) -> f32 {
    picture.iter().map(value).sum::<f32>() / picture.len() as f32
}

fn save(image: &DynamicImage, format: ImageFormat) -> Vec<u8> {
    let mut bytes = Cursor::new(Vec::new());
    image.write_to(&mut bytes, format).unwrap();
    bytes.into_inner()
}

fn texels(image: &RgbaImage) -> Picture {
    image.pixels().map(|texel| to_values(texel.0)).collect()
}

fn load(gpu: &Gpu, options: &Options, source: Source, usage: Usage, size: [u32; 2]) -> Picture {
    mip(&mut Rig::new(gpu, options, &[describe("image", source, usage)]), 0, size, 0)
}

#[test]
fn mips_keep_the_light_of_an_image_of_any_size() {
    let Some(gpu) = testing::gpu() else { return };
    let (_folder, options) = scratch();
    let size = [515, 301];
    // A chequer, and a last column that an average of pairs would drop.
    let texel = |x, y| if x == 514 { [0, 0, 255, 255] } else { [((x + y) % 2 * 255) as u8, 0, 0, 255] };
    let mut rig =
        Rig::new(&gpu, &Options { format: TileFormat::Plain, ..options }, &[generated("chequer", size, COLOR, texel)]);
    for level in 1..10 {
        let picture = mip(&mut rig, 0, size, level);
        assert!((mean(&picture, |value| value[0]) - 0.5 * 514.0 / 515.0).abs() < 0.01, "mip {level}");
        assert!((mean(&picture, |value| value[2]) * 515.0 - 1.0).abs() < 0.1, "mip {level}");
    }
}

#[test]
fn mips_of_normals_are_unit_vectors() {
    let Some(gpu) = testing::gpu() else { return };
    let (_folder, options) = scratch();
    // Straight up, and 80 degrees towards x at half length: the average leans by 40.
    let texel = |x, _| if x % 2 == 0 { [128, 128, 255, 255] } else { [190, 128, 139, 255] };
    let mut rig = Rig::new(&gpu, &options, &[generated("ridges", [256; 2], Usage::Normal, texel)]);
    let lean = mean(&mip(&mut rig, 0, [256; 2], 1), |value| (2.0 * value[0] - 1.0).asin().to_degrees());
    assert!((lean - 40.0).abs() < 1.5, "{lean}");
}

#[test]
fn mips_keep_the_coverage_and_colour_of_an_alpha_mask() {
    let Some(gpu) = testing::gpu() else { return };
    let (_folder, options) = scratch();
    let leaves = |x, y| if hash(x / 3, y / 3).is_multiple_of(5) { [0, 255, 0, 255] } else { [255, 0, 255, 0] };
    let usage = Usage::Color { alpha_cutoff: Some(0.5) };
    let mut rig = Rig::new(&gpu, &options, &[generated("leaves", [512; 2], usage, leaves)]);
    for level in 0..6 {
        let picture = mip(&mut rig, 0, [512; 2], level);
        let coverage = mean(&picture, |value| f32::from(value[3] >= 0.5));
        assert!((coverage - 0.2).abs() < 0.05, "mip {level}: {coverage}");
        assert!(mean(&picture, |value| f32::from(value[3] >= 0.5) * value[0]) < 0.01, "mip {level}");
    }
}

#[test]
fn a_channel_arrives_in_red_at_half_a_byte_a_texel() {
    let Some(gpu) = testing::gpu() else { return };
    let (_folder, options) = scratch();
    let texture = generated("ramps", [256; 2], Usage::Channel(3), |x, y| [x as u8, 0, 0, y as u8]);
    let mut rig = Rig::new(&gpu, &options, &[texture]);
    let expected = (0..256 * 256).map(|index| to_values([(index / 256) as u8, 0, 0, 255])).collect();
    assert!(worst(&mip(&mut rig, 0, [256; 2], 0), &expected) < 1.5 / 255.0);
    assert!(rig.streamer.statistics().virtual_bytes < 256 * 256 * 3 / 4);
}

#[test]
fn tiny_and_nearest_images_are_exact_however_they_were_saved() {
    let Some(gpu) = testing::gpu() else { return };
    let (folder, options) = scratch();
    let noise = |width, height| RgbaImage::from_fn(width, height, |x, y| hash(x, y).to_le_bytes().into());
    let tiny = DynamicImage::from(noise(37, 21));
    let saved = [
        (tiny.clone(), ImageFormat::Png),
        (tiny.clone(), ImageFormat::WebP),
        (tiny.to_rgba16().into(), ImageFormat::Png),
        (tiny.to_luma8().into(), ImageFormat::Png),
        (tiny.to_luma_alpha16().into(), ImageFormat::Png),
        (noise(200, 150).into(), ImageFormat::Png),
    ];
    let describe = |(index, (image, format)): (usize, &(DynamicImage, ImageFormat))| {
        let path = folder.path().join(format!("misnamed {index}.jpg"));
        std::fs::write(&path, save(image, *format)).unwrap();
        TextureDescription { nearest: image.width() > 128, ..describe("image", Source::File(path), Usage::Data) }
    };
    let mut rig = Rig::new(&gpu, &options, &saved.iter().enumerate().map(describe).collect::<Vec<_>>());
    for (texture, (image, _)) in (0..).zip(saved) {
        let picture = mip(&mut rig, texture, [image.width(), image.height()], 0);
        assert!(worst(&picture, &texels(&image.to_rgba8())) < 0.5 / 255.0, "image {texture}");
    }
}

#[test]
fn photographs_keep_forty_decibels() {
    let (Some(gpu), Some(assets)) = (testing::gpu(), testing::assets()) else { return };
    let (_folder, options) = scratch();
    let photograph = image::open(assets.join("textures/large/chessboard_base_color_2k.jpg")).unwrap();
    let part = photograph.crop_imm(300, 300, 600, 400);
    let source = Source::Encoded(save(&part, ImageFormat::Png).into());
    let quality = psnr(&encoded(load(&gpu, &options, source, COLOR, [600, 400])), &texels(&part.to_rgba8()));
    assert!(quality > 40.0, "{quality} dB");
}

#[test]
fn compressed_blocks_are_not_encoded_again() {
    let (Some(gpu), Some(assets)) = (testing::gpu(), testing::assets()) else { return };
    let (_folder, options) = scratch();
    for (name, format) in
        [("dice_bc7.dds", wgpu::TextureFormat::Bc7RgbaUnorm), ("kodim23_bc1.dds", wgpu::TextureFormat::Bc1RgbaUnorm)]
    {
        let path = assets.join("textures/dds").join(name);
        let dds = ddsfile::Dds::read(std::fs::File::open(&path).unwrap()).unwrap();
        let [width, height] = [dds.get_width(), dds.get_height()];
        let variant = match format {
            wgpu::TextureFormat::Bc1RgbaUnorm => block_compression::CompressionVariant::BC1,
            _ => block_compression::CompressionVariant::BC7(block_compression::BC7Settings::alpha_basic()),
        };
        let mut expected = RgbaImage::new(width, height);
        block_compression::decode::decompress_blocks_as_rgba8(variant, width, height, &dds.data, &mut expected);
        let picture = load(&gpu, &options, Source::File(path), Usage::Data, [width, height]);
        // Only BC7 is specified to the bit.
        let allowed = if name.contains("bc7") { 0.5 } else { 8.0 };
        assert!(worst(&picture, &texels(&expected)) < allowed / 255.0, "{name}");
    }
}

#[test]
fn every_encoding_of_a_ktx2_picture_shows_that_picture() {
    let (Some(gpu), Some(assets)) = (testing::gpu(), testing::assets()) else { return };
    let (_folder, options) = scratch();
    let groups = [
        (1024, &["color_grid_zstd", "color_grid_uastc_zstd", "color_grid_basis"][..]),
        (40, &["2d_bc7", "2d_bc1", "2d_bc3"]),
    ];
    for (side, names) in groups {
        let source = |name| Source::File(assets.join(format!("textures/ktx2/{name}.ktx2")));
        let mut rig =
            Rig::new(&gpu, &options, &names.iter().map(|name| describe(name, source(name), COLOR)).collect::<Vec<_>>());
        let mut picture = |texture| encoded(rig.settle(&grid(texture, 64, [0.0, 1.0], 1.0 / side as f32)));
        let expected = picture(0);
        for (texture, name) in (0..).zip(names).skip(1) {
            let quality = psnr(&picture(texture), &expected);
            assert!(quality > 22.0, "{name}: {quality} dB");
        }
    }
}

#[test]
fn linear_half_floats_give_the_colour_of_their_srgb_twin() {
    let (Some(gpu), Some(assets)) = (testing::gpu(), testing::assets()) else { return };
    let (_folder, options) = scratch();
    for name in ["2d_rgba8", "2d_rgba16_linear"] {
        let picture =
            load(&gpu, &options, Source::File(assets.join(format!("textures/ktx2/{name}.ktx2"))), COLOR, [40; 2]);
        assert!(worst(&encoded(vec![picture[0]]), &vec![to_values([77, 175, 74, 255])]) < 1.0 / 255.0, "{name}");
    }
}

fn files(folder: &Path) -> Vec<std::path::PathBuf> {
    let mut files: Vec<_> = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect();
    files.sort();
    files
}

#[test]
fn every_public_texture_bakes() {
    let Some(assets) = testing::assets() else { return };
    let (_folder, options) = scratch();
    let paths = files(&assets.join("textures")).into_iter().flat_map(|folder| files(&folder));
    let textures: Vec<_> = paths.map(|path| describe(&path.display().to_string(), Source::File(path), COLOR)).collect();
    assert_eq!(bake(&textures, &options, &|_| {}).unwrap().baked, textures.len());
}

#[test]
fn a_damaged_image_is_an_error_or_a_picture_and_never_a_panic() {
    let Some(assets) = testing::assets() else { return };
    let (_folder, options) = scratch();
    let mut originals: Vec<_> =
        files(&assets.join("textures/ktx2")).iter().map(|path| std::fs::read(path).unwrap()).collect();
    originals.retain(|bytes| bytes.len() < 20_000);
    let picture = DynamicImage::from(RgbaImage::from_fn(24, 24, |x, y| patchwork(x, y).into())).to_rgb8().into();
    originals.extend([ImageFormat::Png, ImageFormat::WebP].map(|format| save(&picture, format)));
    let mut dds = std::fs::read(assets.join("textures/dds/dice_bc7.dds")).unwrap();
    dds[12..20].copy_from_slice([16u32, 16].map(u32::to_le_bytes).as_flattened());
    originals.push(dds[..148 + 256].to_vec());
    let mut refused = 0;
    for (number, original) in (0..).zip(&originals) {
        for seed in 0..60 {
            let mut bytes = original.clone();
            // Most of what can go wrong is in the headers.
            let reach = if seed % 2 == 0 { bytes.len().min(400) } else { bytes.len() };
            let place = hash(number, seed) as usize % reach;
            if seed % 6 == 5 {
                bytes.truncate(place)
            } else {
                bytes[place] ^= 1 << (seed % 7)
            }
            let outcome = bake(&[describe("broken.img", Source::Encoded(bytes.into()), COLOR)], &options, &|_| {});
            refused += outcome.inspect_err(|error| assert!(error.to_string().contains("broken.img"))).is_err() as usize;
        }
    }
    assert!(refused > originals.len() * 10);
}

#[test]
fn a_bad_source_is_refused_by_name_before_anything_is_baked() {
    let (folder, options) = scratch();
    let mut huge = Vec::new();
    drop(png::Encoder::new(&mut huge, 100_000, 100_000).write_header().unwrap().write_chunk(png::chunk::IDAT, &[]));
    let encoded = |bytes: &[u8]| Source::Encoded(bytes.into());
    for (source, cause) in [
        (encoded(&huge), "100000x100000"),
        (encoded(b""), "not a PNG"),
        (encoded(b"version https://git-lfs.github.com/spec/v1"), "Git LFS"),
        (Source::File(folder.path().join("gone.png")), "gone.png"),
        (Source::File(folder.path().into()), "not a file"),
        (generated("empty", [0, 4], COLOR, patchwork).source, "0x4"),
    ] {
        let textures = [generated("good", [64; 2], COLOR, patchwork), describe("culprit", source, COLOR)];
        let message = bake(&textures, &options, &|_| panic!("baking began")).unwrap_err().to_string();
        assert!(message.contains("culprit") && message.contains(cause), "{message}");
    }
}

#[test]
fn a_picture_that_is_cut_short_is_refused() {
    let (_folder, options) = scratch();
    let picture = DynamicImage::from(RgbaImage::from_fn(200, 200, |x, y| patchwork(x, y).into())).to_rgb8().into();
    for format in [ImageFormat::Png, ImageFormat::Jpeg, ImageFormat::WebP] {
        let bytes = save(&picture, format);
        let bake = |bytes: &[u8]| bake(&[describe("cut", Source::Encoded(bytes.into()), COLOR)], &options, &|_| {});
        assert!(bake(&bytes).is_ok() && bake(&bytes[..bytes.len() / 2]).is_err(), "{format:?}");
    }
}
