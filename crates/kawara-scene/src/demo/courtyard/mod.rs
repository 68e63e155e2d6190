//! A cloister at sunset.

use glam::Vec3;

use super::{
    builder::{Builder, plain, shot},
    shape::Shape,
};
use crate::{Environment, Scene};

/// A cloister at sunset.
pub fn courtyard() -> Scene {
    let mut builder = Builder::default();
    let stone = builder.material(plain("stone", [0.5, 0.45, 0.38], 0.0, 0.8));
    builder.add(Shape::floor(22.0, 28.0), stone);
    let mut random = super::noise::Random::new(1);
    for x in [-7.5, 7.5] {
        for bay in 0..8 {
            let foot = Vec3::new(x, 0.0, bay as f32 * 3.0 - 10.5);
            builder.add(Shape::tube(&[(foot, 0.2), (foot + Vec3::Y * 3.0 + random.offset(0.01), 0.17)], 16), stone);
            builder.point_light(foot + Vec3::new(0.0, 2.3, 1.5), Vec3::new(1.0, 0.55, 0.2), 5.0);
        }
        let lintel = Shape::beam(Vec3::new(x, 3.2, -11.0), Vec3::new(x, 3.2, 11.0), 0.5, 0.4);
        builder.add(lintel.warped(|point| point + Vec3::Y * 0.002 * point.z), stone);
    }
    let shots = vec![shot(10.0, 52.0, &[[-2.0, 1.5, 9.5], [1.0, 1.5, 8.0]], &[[0.5, 2.5, -10.0]; 2])];
    Scene { environment: Some(Environment::sky_with_sun(Vec3::new(-0.75, 0.2, 0.6))), ..builder.finish(shots) }
}
