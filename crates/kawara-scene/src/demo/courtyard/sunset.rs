//! The evening sky.

use glam::{FloatExt, Vec3, Vec3Swizzles};

use crate::{Environment, demo::noise::Noise, sky::Sky};

/// Low in the south-west, so that it gilds the tower, the eastern arches and the maple, and leaves the floor to the
/// lanterns.
const TOWARDS_SUN: Vec3 = Vec3::new(-0.6, 0.25, 0.76);
/// A sun that is high enough to clear the roofs is still nearly white, so it shines through this much dust.
const DUST: Vec3 = Vec3::new(0.36, 0.22, 0.1);

/// A clear sky, rosy at the horizon, with streaks of high cloud that catch the sun.
pub fn environment() -> Environment {
    let mut sky = Sky::new(TOWARDS_SUN);
    sky.sunlight *= DUST;
    sky.environment(|direction, clear| {
        let dusk = Vec3::new(0.66, 0.35, 0.21).lerp(Vec3::new(0.31, 0.33, 0.36), direction.y.smoothstep(0.1, 0.38));
        // Night is already rising opposite the sun.
        let daylight = 0.92 + 0.5 * direction.dot(sky.towards_sun);
        // Where the line of sight meets a layer of cloud that curves down to the horizon.
        let place = direction.xz() / (direction.y + 0.2) / 10.0;
        let drift = 0.03 * Noise(60).smooth(place, [7, 7]);
        let cloud = (Noise(61).fractal(place + drift, [9, 22], 5) + 0.1).max(0.0).powf(1.5);
        (clear * dusk + sky.sunlight * 0.3 * cloud * direction.y.smoothstep(0.0, 0.2)) * daylight
    })
}
