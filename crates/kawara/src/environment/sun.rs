//! Finds a sun in an environment, so that it can cast sharp shadows as a directional light.

use std::f32::consts::{PI, TAU};

use glam::Vec3;
use kawara_scene::Environment;

use crate::color::luminance;

/// How far from the brightest texel a sun reaches, in radians: its disc and the glare round it.
const SEARCH_RADIUS: f32 = 0.05;
/// The share of all light that must be in there for it to count as a sun.
const SMALLEST_SHARE: f32 = 0.1;

/// A cone of the environment, and the light in it beyond that of the sky round it.
#[derive(Clone, Copy, Debug)]
pub struct Sun {
    pub toward: Vec3,
    /// In lux.
    pub illuminance: Vec3,
    /// Of a uniform disc that casts the same penumbra, in radians.
    pub angular_radius: f32,
    pub cone_axis: Vec3,
    pub cone_cosine: f32,
    /// The radiance that is left in the cone.
    pub sky: Vec3,
}

/// The direction of a texel's centre, and its solid angle.
pub fn texel_cone([width, height]: [u32; 2], column: u32, row: u32) -> (Vec3, f32) {
    let polar = |row: f32| PI * row / height as f32;
    let (sine, cosine) = polar(row as f32 + 0.5).sin_cos();
    let (z, x) = (TAU * ((column as f32 + 0.5) / width as f32 - 0.5)).sin_cos();
    (Vec3::new(x * sine, cosine, z * sine), TAU / width as f32 * 2.0 * sine * polar(0.5).sin())
}

pub fn find(environment: &Environment) -> Option<Sun> {
    let (size @ [width, height], texels) = (environment.size, &environment.texels);
    // A bilinear lookup spreads each texel one further, and all of that must stay inside the cone.
    let texel_angle = (PI / height as f32).max(TAU / width as f32);
    let radius = SEARCH_RADIUS + 2.0 * texel_angle;
    if texel_angle > SEARCH_RADIUS {
        return None;
    }
    let brightest = (0..width * height).max_by_key(|&index| luminance(texels[index as usize]).to_bits())?;
    let (cone_axis, _) = texel_cone(size, brightest % width, brightest / width);
    let reach = (1.5 * radius / PI * height as f32).ceil() as u32;
    let rows = (brightest / width).saturating_sub(reach)..(brightest / width + reach + 1).min(height);
    let nearby = rows.flat_map(|row| {
        (0..width).map(move |column| (texel_cone(size, column, row), texels[(row * width + column) as usize]))
    });
    let (inside, ring): (Vec<_>, Vec<_>) = nearby
        .filter(|((direction, _), _)| direction.dot(cone_axis) > (1.5 * radius).cos())
        .partition(|((direction, _), _)| direction.dot(cone_axis) > radius.cos());
    let sky = ring.iter().map(|(_, radiance)| radiance).sum::<Vec3>() / ring.len() as f32;

    let excess =
        || inside.iter().map(|&((direction, solid_angle), radiance)| (direction, (radiance - sky) * solid_angle));
    let illuminance = excess().map(|(_, light)| light).sum::<Vec3>().max(Vec3::ZERO);
    let row_light = |(row, texels): (u32, &[Vec3])| luminance(texels.iter().sum()) * texel_cone(size, 0, row).1;
    let total: f32 = (0..).zip(texels.chunks(width as usize)).map(row_light).sum();
    if luminance(illuminance) <= SMALLEST_SHARE * total {
        return None;
    }
    let toward = excess().map(|(direction, light)| direction * luminance(light)).sum::<Vec3>().normalize();
    // A uniform disc's points lie two thirds of its radius from its centre on average.
    let spread = excess().map(|(direction, light)| direction.distance(toward) * luminance(light)).sum::<f32>();
    let angular_radius = (1.5 * spread / luminance(illuminance)).max(0.0);
    Some(Sun { toward, illuminance, angular_radius, cone_axis, cone_cosine: radius.cos(), sky })
}
