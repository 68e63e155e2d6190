//! A cloister at sunset. North is -Z, and the court's paving is at height 0.

mod arch;
mod cloister;
mod garden;
mod lanterns;
mod maple;
mod materials;
mod pattern;
mod patterns;
mod paving;
mod pool;
mod roof;
mod sunset;
mod tower;

use std::f32::consts::FRAC_PI_2;

use glam::{Affine3A, Quat, Vec2, Vec3};

use self::materials::Materials;
use super::{
    builder::{Builder, shot},
    noise::Random,
    shape::Shape,
};
use crate::Scene;

/// From the middle of the court to its rows of columns, along X and Z.
const COURT: Vec2 = Vec2::new(7.5, 12.5);
/// From a row of columns to the wall behind it.
const WALK_DEPTH: f32 = 2.8;
/// The covered walk is one step up.
const WALK_HEIGHT: f32 = 0.15;

/// A cloister at sunset, with tiled roofs, a bell tower, paper lanterns, maples and a reflecting pool.
///
/// It has instancing, normal maps, alpha masks, metal, clearcoat, glass, emissive surfaces, point lights and a sun.
pub fn courtyard() -> Scene {
    let mut builder = Builder::default();
    let materials = Materials::new(&mut builder);
    let parts = [paving::build, cloister::build, tower::build, pool::build, garden::build];
    for (seed, part) in (0..).zip(parts) {
        part(&mut Site { builder: &mut builder, materials: &materials, random: Random::new(seed) });
    }
    let scene = builder.finish(vec![
        shot(
            10.0,
            54.0,
            &[[-1.3, 1.2, 9.8], [0.0, 1.1, 7.0], [0.8, 1.3, 3.5]],
            &[[1.3, 2.35, -10.0], [0.0, 3.8, -10.0]],
        ),
        shot(8.0, 55.0, &[[9.2, 1.7, 9.0], [8.9, 1.7, 2.0]], &[[6.5, 2.0, -2.0], [2.0, 2.6, -10.0]]),
        shot(7.0, 40.0, &[[-1.6, 0.7, 3.2], [-0.6, 0.9, 5.6]], &[[4.5, 1.2, 0.5], [4.5, 1.5, 1.5]]),
        shot(9.0, 55.0, &[[8.2, 5.7, -2.6], [2.5, 5.4, -1.5]], &[[0.0, 6.8, -11.0], [-0.5, 6.8, -11.4]]),
    ]);
    Scene { environment: Some(sunset::environment()), ..scene }
}

/// What each part of the courtyard is built with.
struct Site<'a> {
    builder: &'a mut Builder,
    materials: &'a Materials,
    random: Random,
}

impl Site<'_> {
    /// Draws the parts of one object, each a shape with its material, in every one of `places`.
    fn repeat(&mut self, parts: impl IntoIterator<Item = (Shape, usize)>, places: &[Affine3A]) {
        for (shape, material) in parts {
            let mesh = self.builder.mesh(shape);
            places.iter().for_each(|&place| self.builder.place(mesh, material, place));
        }
    }

    /// Gives a piece of stone or timber a shade and a part of the texture of its own.
    fn weathered(&mut self, shape: Shape) -> Shape {
        let warmth = self.random.within(0.05);
        let tint = Vec3::new(0.95 + warmth, 0.95, 0.95 - warmth) * self.random.between(0.68, 1.0);
        let shift = self.random.offset(2.0).truncate();
        shape.edited(|vertex| (vertex.color, vertex.uv) = (vertex.color * tint, vertex.uv + shift))
    }

    /// A dressed stone between two corners, with a joint round it, laid not quite true.
    fn stone(&mut self, from: Vec3, to: Vec3) -> Shape {
        let tilt = Quat::from_scaled_axis(self.random.offset(0.005));
        let place = Affine3A::from_rotation_translation(tilt, from.midpoint(to) + self.random.offset(0.002));
        let bevel = self.random.between(0.01, 0.02);
        self.weathered(Shape::block((to - from).abs() - 0.007, bevel).transformed(place))
    }
}

/// The four sides of a square building, each as a turn that takes +Z to the way that it faces.
fn four_sides() -> [Affine3A; 4] {
    [0.0, 1.0, 2.0, 3.0].map(|quarters| Affine3A::from_rotation_y(quarters * FRAC_PI_2))
}

fn at(x: f32, y: f32, z: f32) -> Affine3A {
    Affine3A::from_translation(Vec3::new(x, y, z))
}

/// A box with its edges eased, by its size and its middle.
fn slab(size: [f32; 3], middle: [f32; 3]) -> Shape {
    let size = Vec3::from(size);
    Shape::block(size, (0.1 * size.min_element()).min(0.015)).moved(middle.into())
}

/// `count` positions, evenly spaced with one in the middle of each equal part of `-half..half`.
fn spaced(half: f32, count: usize) -> impl Iterator<Item = f32> + Clone {
    (0..count).map(move |index| half * ((2 * index + 1) as f32 / count as f32 - 1.0))
}
