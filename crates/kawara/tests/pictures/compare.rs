//! Bounds on how far two pictures are apart. Each bounds the worst place, which a mean would hide.

use kawara::Picture;
use kawara::glam::Vec3;

pub fn color(picture: &Picture<f32>, x: u32, y: u32) -> Vec3 {
    Vec3::from_slice(&picture.pixel(x, y))
}

/// The mean colour of the whole picture.
pub fn mean(picture: &Picture<f32>) -> Vec3 {
    picture.pixels.iter().map(|pixel| Vec3::from_slice(pixel)).sum::<Vec3>() / picture.pixels.len() as f32
}

/// The mean colour of each square of `side` pixels, with its top left pixel.
fn tile_means(picture: &Picture<f32>, side: u32) -> Vec<([u32; 2], Vec3)> {
    let [width, height] = picture.size;
    let corners =
        (0..height).step_by(side as usize).flat_map(|y| (0..width).step_by(side as usize).map(move |x| [x, y]));
    let tile = |[left, top]: [u32; 2]| {
        let rows = (top..height.min(top + side))
            .flat_map(|y| (left..width.min(left + side)).map(move |x| color(picture, x, y)));
        ([left, top], rows.clone().sum::<Vec3>() / rows.count() as f32)
    };
    corners.map(tile).collect()
}

/// Asserts that in every tile of `side` pixels and every channel, the means differ by at most `tolerance` times the
/// expected one. Dark tiles are judged as if they had a tenth of the picture's mean.
#[track_caller]
pub fn assert_tiles_match(actual: &Picture<f32>, expected: &Picture<f32>, side: u32, tolerance: f32) {
    assert_eq!(actual.size, expected.size);
    let floor = Vec3::splat(0.1 * mean(expected).max_element());
    assert!(floor.x > 0.0, "the expected picture is black");
    let tiles = tile_means(actual, side).into_iter().zip(tile_means(expected, side));
    let errors = tiles.map(|((corner, actual), (_, expected))| {
        assert!(actual.is_finite(), "the tile at {corner:?} is {actual}");
        (((actual - expected).abs() / expected.abs().max(floor)).max_element(), corner, actual, expected)
    });
    let (error, corner, actual, expected) = errors.max_by(|a, b| a.0.total_cmp(&b.0)).unwrap();
    assert!(
        error <= tolerance,
        "the tile at {corner:?} is {actual} and not {expected}: off by {error}, over {tolerance}"
    );
}

/// [`assert_tiles_match`] for single pixels.
#[track_caller]
pub fn assert_pixels_match(actual: &Picture<f32>, expected: &Picture<f32>, tolerance: f32) {
    assert_tiles_match(actual, expected, 1, tolerance);
}

/// Caps each channel, since the rare paths that find a small light by way of a mirror outweigh a whole tile.
pub fn without_glints(picture: Picture<f32>, cap: f32) -> Picture<f32> {
    Picture { pixels: picture.pixels.iter().map(|pixel| pixel.map(|value| value.min(cap))).collect(), ..picture }
}
