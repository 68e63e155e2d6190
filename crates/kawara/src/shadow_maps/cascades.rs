//! Where the sun's maps lie.
//!
//! Each covers a sphere whose radius doesn't depend on the camera, and moves in whole texels, so shadows hold still
//! however the camera turns or travels (Valient 2008, "Stable Rendering of Cascaded Shadow Maps").

use glam::{DVec3, Vec3};
use kawara_scene::{Bounds, Camera, Projection};

use super::{aspect, opening};
use crate::view::View;

/// Of a scene of any size.
pub const MOST_CASCADES: u32 = 8;
const FEWEST_CASCADES: u32 = 4;
/// From each radius to the next, unless the scene is too large for that.
const RATIO: f64 = 2.5;
/// A large scene gets cascades down to this radius in metres, for a camera at eye height.
const CLOSE_RADIUS: f64 = 2.0;
/// Keeps the scene out of the last cascade's rim, where shadows fade; see `CASCADE_BLEND` in `lookup.wgsl`.
const MARGIN: f64 = 1.15;
/// The last radius follows growing bounds in this many steps for each doubling.
const STEPS_PER_DOUBLING: f64 = 4.0;

/// From the smallest to one that holds the whole scene.
pub fn radii(bounds: Bounds) -> Vec<f64> {
    let whole = (((MARGIN * bounds.radius()).log2() * STEPS_PER_DOUBLING).ceil() / STEPS_PER_DOUBLING).exp2();
    let span = whole / CLOSE_RADIUS;
    let count = (span.log(RATIO).ceil() as u32 + 1).clamp(FEWEST_CASCADES, MOST_CASCADES);
    let ratio = span.powf(f64::from(count - 1).recip()).max(RATIO);
    (0..count).rev().map(|smaller| whole / ratio.powi(smaller as i32)).collect()
}

/// A parallel camera for each radius. It stands in the middle of its sphere, and sees both ways without limit.
pub fn cameras(view: &View, bounds: Bounds, radii: &[f64], direction: Vec3, side: u32) -> Vec<Camera> {
    let (eye, forward) = (view.camera.position, view.camera.orientation.normalize() * DVec3::NEG_Z);
    let [height, spread] = opening(&view.camera);
    let half_diagonal = |distance: f64| (height + spread * distance) * aspect(view).hypot(1.0);

    // Cascades start where the view first meets the scene, so that a distant camera wastes none on empty space.
    let distances = bounds.corners().map(|corner| (corner - eye).dot(forward));
    let end = distances.into_iter().fold(0.0, f64::max);
    let widest = half_diagonal(end);
    let entries = ((bounds.min - widest - eye) / forward).min((bounds.max + widest - eye) / forward);
    let start = distances.into_iter().fold(f64::MAX, f64::min).max(0.0);
    let start = entries.to_array().into_iter().filter(|entry| entry.is_finite()).fold(start, f64::max).min(end);

    let from_sun = Camera::look_at(DVec3::ZERO, direction.as_dvec3(), Camera::DEFAULT_FOV);
    let camera = |(index, &radius): (usize, &f64)| {
        let ahead = start + (radius.powi(2) - half_diagonal(start).powi(2)).max(0.0).sqrt();
        let center = if index + 1 == radii.len() { bounds.center() } else { eye + forward * ahead };
        let half_height = radius as f32;
        let texel = 2.0 * f64::from(half_height) / f64::from(side);
        let position = from_sun.orientation * ((from_sun.orientation.inverse() * center / texel).round() * texel);
        Camera { position, projection: Projection::Orthographic { half_height }, ..from_sun.clone() }
    };
    radii.iter().enumerate().map(camera).collect()
}
