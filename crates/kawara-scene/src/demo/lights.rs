//! A test of light culling.

use glam::{Affine3A, Vec3};

use super::{
    builder::{Builder, plain, shot},
    noise::Random,
    shape::Shape,
};
use crate::Scene;

/// Metres along each side of the field.
const SIDE: f32 = 100.0;
/// Plots along each side. Each has a pillar and a sphere.
const PLOTS: usize = 20;
const LIGHT_RANGE: f32 = 3.0;
const SPHERE_RADIUS: f32 = 0.7;

/// A field of pillars and spheres, 100 m square, under `count` coloured point lights with a range of 3 m.
///
/// `seed` chooses the lights' places and colours. The more there are, the dimmer each is, so that the picture stays
/// about as bright. 4,096 is a good number to look at.
pub fn lights(count: usize, seed: u64) -> Scene {
    let mut builder = Builder::default();
    lay_out_field(&mut builder);

    let mut random = Random::new(seed);
    let candela = (1.75 * SIDE * SIDE / count as f32).min(15.0);
    for index in 0..count {
        let anywhere = Vec3::new(random.within(SIDE / 2.0), random.between(0.3, 3.0), random.within(SIDE / 2.0));
        // The first is in front of the camera, so that even one light shows something.
        let position = if index == 0 { Vec3::new(43.4, 1.5, 43.6) } else { anywhere };
        let color = Vec3::ONE.lerp(hue(random.between(0.0, 1.0)), random.between(0.6, 0.95));
        builder.point_light(position, color * candela, LIGHT_RANGE);
    }

    builder.finish(vec![
        shot(12.0, 45.0, &[[50.0, 6.0, 50.0], [30.0, 6.0, 30.0]], &[[41.1, 0.0, 41.1], [21.1, 0.0, 21.1]]),
        shot(10.0, 55.0, &[[-30.0, 1.7, 0.3], [-5.0, 1.7, 0.3]], &[[-10.0, 0.5, -6.0], [15.0, 0.5, 6.0]]),
        shot(10.0, 45.0, &[[-45.0, 22.0, 45.0], [0.0, 26.0, 58.0], [45.0, 22.0, 45.0]], &[[0.0, -8.0, 10.0]; 2]),
    ])
}

fn lay_out_field(builder: &mut Builder) {
    let [floor, plaster, terracotta, plastic, gold, steel] = [
        plain("floor", [0.5; 3], 0.0, 0.6),
        plain("plaster", [0.8, 0.78, 0.72], 0.0, 0.9),
        plain("terracotta", [0.65, 0.28, 0.16], 0.0, 0.7),
        plain("blue plastic", [0.15, 0.3, 0.75], 0.0, 0.3),
        plain("gold", [1.0, 0.77, 0.34], 1.0, 0.35),
        plain("steel", [0.77, 0.78, 0.78], 1.0, 0.5),
    ]
    .map(|material| builder.material(material));
    builder.add(Shape::floor(SIDE, SIDE), floor);

    let profile = [[0.35, 0.0], [0.35, 0.875], [0.35, 1.75], [0.35, 2.625], [0.35, 3.5], [0.0, 3.5]];
    let pillar = builder.mesh(Shape::lathe(&profile, 32));
    let sphere = builder.mesh(Shape::sphere(SPHERE_RADIUS, 32).moved(Vec3::Y * SPHERE_RADIUS));
    for column in 0..PLOTS {
        for row in 0..PLOTS {
            let in_plot = |x: f32, z: f32| {
                let share = Vec3::new(column as f32 + x, 0.0, row as f32 + z) / PLOTS as f32;
                Affine3A::from_translation(((share - 0.5) * SIDE).with_y(0.0))
            };
            builder.place(pillar, [plaster, terracotta, steel][(column + 2 * row) % 3], in_plot(0.25, 0.7));
            builder.place(sphere, [plaster, plastic, gold, steel][(2 * column + row) % 4], in_plot(0.75, 0.4));
        }
    }
}

/// The pure colour at a share of the way round the colour wheel.
fn hue(turn: f32) -> Vec3 {
    let phases = (Vec3::new(1.0, 2.0 / 3.0, 1.0 / 3.0) + turn).fract();
    ((phases * 6.0 - 3.0).abs() - 1.0).clamp(Vec3::ZERO, Vec3::ONE)
}
