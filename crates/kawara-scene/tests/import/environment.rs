//! Do environment images load as they were written, and safely?

use exr::prelude::{Image, SpecificChannels, Vec2, WritableImage};
use kawara_scene::{Environment, SceneError, glam::Vec3};
use proptest::{
    prelude::*,
    sample::Index,
    test_runner::{Config, RngSeed},
};

use crate::{assert_fails, write};

fn load(bytes: &[u8]) -> Result<Environment, SceneError> {
    let folder = tempfile::tempdir().unwrap();
    Environment::load(write(folder.path(), "sky.image", bytes))
}

/// One texel above another.
const RADIANCE: &[u8] = b"#?RGBE\nFORMAT=32-bit_rle_rgbe\n\n-Y 2 +X 1\n\x80\x40\x00\x81\x00\x00\x80\x84";

fn exr() -> Vec<u8> {
    let rows = [[(1.0, 2.0, 3.0), (f32::NAN, -1.0, f32::NEG_INFINITY)], [(f32::INFINITY, 0.0, 0.0), (4.0, 5.0, 600.0)]];
    let channels = SpecificChannels::rgb(|Vec2(x, y): Vec2<usize>| -> (f32, f32, f32) { rows[y][x] });
    let mut bytes = std::io::Cursor::new(Vec::new());
    Image::from_channels((2, 2), channels).write().non_parallel().to_buffered(&mut bytes).unwrap();
    bytes.into_inner()
}

#[test]
fn radiance_rows_run_from_the_top() {
    let texels = [Vec3::new(1.0, 0.5, 0.0), Vec3::new(0.0, 0.0, 8.0)].into();
    assert_eq!(load(RADIANCE), Ok(Environment { size: [1, 2], texels }));
}

#[test]
fn unsafe_exr_texels_are_replaced() {
    let texels = [[1.0, 2.0, 3.0], [0.0; 3], [600.0, 0.0, 0.0], [4.0, 5.0, 600.0]].map(Vec3::from).into();
    assert_eq!(load(&exr()), Ok(Environment { size: [2, 2], texels }));
}

#[test]
fn broken_images_say_why() {
    assert_fails(load(b"\x89PNG"), "sky.image: this is neither a Radiance (.hdr) nor an OpenEXR (.exr) image");
    assert_fails(load(b"#?RADIANCE\n\n-Y 90000 +X 90000\n"), "90000x90000 is past the limit");
    assert_fails(load(&RADIANCE[..RADIANCE.len() - 3]), "broken Radiance image");
    let whole = exr();
    assert_fails(load(&whole[..whole.len() - 3]), "OpenEXR");
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() })]
    #[test]
    fn a_damaged_image_is_refused_or_safe(place: Index, byte: u8) {
        for mut bytes in [RADIANCE.to_vec(), exr()] {
            *place.get_mut(&mut bytes) = byte;
            let scene = kawara_scene::Scene { environment: load(&bytes).ok(), ..Default::default() };
            prop_assert_eq!(scene.validate(), Ok(()));
        }
    }
}
