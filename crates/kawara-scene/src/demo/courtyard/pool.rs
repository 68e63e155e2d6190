//! The reflecting pool, and what floats on it.

use std::f32::consts::TAU;

use glam::{Affine3A, Quat, Vec2, Vec3};

use super::{Site, at};
use crate::demo::shape::Shape;

/// From the middle of the court to the water's edge, along X and Z.
pub const HALF_SIZE: Vec2 = Vec2::new(2.7, 7.6);
/// Width of the stones round the edge.
pub const COPING: f32 = 0.42;
pub const COPING_HEIGHT: f32 = 0.07;
pub const WATER_LEVEL: f32 = -0.05;

pub fn build(site: &mut Site) {
    let size = 2.0 * HALF_SIZE + COPING;
    site.builder.add(Shape::floor(size.x, size.y).moved(Vec3::Y * WATER_LEVEL), site.materials.water);

    for (x, z, count) in [(-1.95, 5.0, 24), (1.8, 0.2, 16), (-1.9, -2.0, 14)] {
        let lilies = lilies(site, count).moved(Vec3::new(x, WATER_LEVEL, z));
        site.builder.add(lilies, site.materials.blade);
    }

    // Fishermen's floats of blown glass.
    let floats = [(1.9, 5.5, 0.19), (2.3, 5.1, 0.13), (1.55, 5.1, 0.09)]
        .map(|(x, z, radius)| at(x, WATER_LEVEL + 0.6 * radius, z) * Affine3A::from_scale(Vec3::splat(radius)));
    site.repeat([(Shape::sphere(1.0, 32), site.materials.glass)], &floats);
}

/// A raft of `count` pads round the origin, some in flower.
fn lilies(site: &mut Site, count: u8) -> Shape {
    let mut raft = Shape::default();
    for index in 0..count {
        let outwards = Quat::from_rotation_y(f32::from(index) * 2.4) * Vec3::X * 0.15 * f32::from(index).sqrt();
        // No two pads are at one height, in case they overlap.
        let place =
            (outwards * Vec3::new(0.9, 1.0, 1.5) + site.random.offset(0.05)).with_y(0.004 + 0.0006 * f32::from(index));
        let (radius, notch) = (site.random.between(0.07, 0.14), site.random.between(0.0, TAU));
        let color = Vec3::new(0.05, 0.14, 0.03).lerp(Vec3::new(0.2, 0.26, 0.05), site.random.between(0.0, 1.0));
        let pad = Shape::surface(14, 1, |at| {
            Quat::from_rotation_y(notch + at.x * (TAU - 0.3)) * Vec3::X * radius * (1.0 - 0.97 * at.y)
        });
        raft.add(pad.edited(|vertex| vertex.color = color).moved(place));
        if index % 8 == 2 {
            raft.add(flower().moved(place));
        }
    }
    raft
}

/// Three rings of petals, each more upright than the last.
fn flower() -> Shape {
    let petal = Shape::lathe(&[[0.0, 0.0], [0.018, 0.035], [0.016, 0.065], [0.0, 0.1]], 4).edited(|vertex| {
        vertex.color = Vec3::new(0.9, 0.8, 0.7).lerp(Vec3::new(0.9, 0.4, 0.5), vertex.position.y * 10.0);
    });
    let petals = (0..21_u8).map(|index| {
        let lean = Quat::from_rotation_x(1.2 - 0.4 * f32::from(index / 7));
        petal.clone().transformed(Affine3A::from_quat(Quat::from_rotation_y(f32::from(index) * 0.95) * lean))
    });
    petals.collect()
}
