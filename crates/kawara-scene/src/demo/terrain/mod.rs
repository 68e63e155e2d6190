//! A test of texture streaming: a mountainous island on which no texel is used twice.

mod detail;
mod ground;
mod image;
mod land;
mod lanterns;

use std::{ops::Range, sync::Arc};

use glam::{Vec2, Vec3, Vec3Swizzles};

use self::{
    image::PatchImage,
    land::{CELLS, Land},
};
use super::{
    builder::{Builder, plain, shot},
    shape::{Shape, Vertex},
};
use crate::{Environment, Scene, TextureSlot, Wrap, camera_path::Shot};

/// An island in `textures` patches, each with a texture of its own that is `texture_size` texels square.
///
/// The island is the same for any set; a larger one only shows finer detail. 72 textures of 16,384 give texels of
/// 8 mm, and take 25.8 GB as BC7. There is always one patch with one texel, and at most one for each of the mesh's
/// 147,456 squares.
pub fn terrain(textures: usize, texture_size: u32) -> Scene {
    island(&Arc::new(Land::new()), textures, texture_size, Vec3::new(0.75, 0.5, 0.43))
}

/// [`terrain`] at sunset, with `count` point lights that drift over the land and never rest.
///
/// Its one animation moves them, lasts as long as the camera's path, and ends as it starts. `seed` chooses their places
/// and colours. With 4,096, about a dozen reach each point of the ground.
pub fn terrain_with_lanterns(textures: usize, texture_size: u32, count: usize, seed: u64) -> Scene {
    let land = Arc::new(Land::new());
    let mut scene = island(&land, textures, texture_size, Vec3::new(0.86, 0.03, 0.5));
    lanterns::release(&mut scene, &land, count, seed);
    scene
}

fn island(land: &Arc<Land>, textures: usize, texture_size: u32, towards_sun: Vec3) -> Scene {
    let mut builder = Builder::default();
    for (index, [columns, rows]) in patches(textures.clamp(1, CELLS * CELLS)).enumerate() {
        let name = format!("terrain {index}");
        let corners = [land.position(columns.start, rows.start).xz(), land.position(columns.end, rows.end).xz()];
        let image = PatchImage::new(Arc::clone(land), corners, texture_size.max(1));
        let mut material = plain(&name, [1.0; 3], 0.0, 0.95);
        material.textures.insert(TextureSlot::BaseColor, builder.texture(name, image, Wrap::Clamp));
        let material = builder.material(material);
        builder.add(patch_shape(land, columns, rows), material);
    }
    let water = builder.material(plain("sea", [1.0; 3], 0.0, 0.12));
    builder.add(sea(land), water);

    let shots = vec![
        flight(land, [-330.0, 420.0], [-240.0, 300.0], 14.0),
        flight(land, [440.0, 120.0], [410.0, 20.0], 6.0),
        flight(land, [330.0, -380.0], [170.0, -260.0], 30.0),
        flight(land, [-420.0, -300.0], [-340.0, -220.0], 7.0),
        flight(land, [160.0, 720.0], [90.0, 480.0], 70.0),
    ];
    Scene { environment: Some(Environment::sky_with_sun(towards_sun)), ..builder.finish(shots) }
}

/// Cuts the land's squares into `count` nearly square patches, as ranges of columns and rows.
fn patches(count: usize) -> impl Iterator<Item = [Range<usize>; 2]> {
    let part = |whole: usize, index: usize, parts: usize| whole * index / parts..whole * (index + 1) / parts;
    let bands = (count as f32).sqrt().round() as usize;
    (0..bands).flat_map(move |band| {
        let across = part(count, band, bands).len();
        (0..across).map(move |index| [part(CELLS, index, across), part(CELLS, band, bands)])
    })
}

fn patch_shape(land: &Land, columns: Range<usize>, rows: Range<usize>) -> Shape {
    Shape::grid(columns.len(), rows.len(), |across, up| {
        let (column, row) = (columns.start + across, rows.end - up);
        let uv = Vec2::new(across as f32 / columns.len() as f32, 1.0 - up as f32 / rows.len() as f32);
        Vertex::new(land.position(column, row), land.normal(column, row), uv)
    })
}

/// Water at height 0, paler over the shallows. Its outermost squares reach to the horizon.
fn sea(land: &Land) -> Shape {
    const STRIDE: usize = 6;
    const SQUARES: usize = CELLS / STRIDE;
    let (shallow, deep) = (Vec3::new(0.07, 0.24, 0.21), Vec3::new(0.004, 0.03, 0.06));
    Shape::grid(SQUARES, SQUARES, |across, up| {
        let bed = land.position(across * STRIDE, CELLS - up * STRIDE);
        let stretch = if across % SQUARES == 0 || up % SQUARES == 0 { 12.0 } else { 1.0 };
        let color = deep.lerp(shallow, (bed.y.min(0.0) / 3.0).exp());
        Vertex { color, ..Vertex::new(bed.with_y(0.0) * stretch, Vec3::Y, Vec2::ZERO) }
    })
}

/// Eight seconds of straight flight between two places on the map, at least `clearance` metres up.
fn flight(land: &Land, from: [f32; 2], to: [f32; 2], clearance: f32) -> Shot {
    const LEGS: i16 = 4;
    let (from, to) = (Vec2::from(from), Vec2::from(to));
    let below = |leg: f32| from.lerp(to, leg / f32::from(LEGS));
    let eyes: Vec<_> = (0..=LEGS)
        .map(|leg| {
            let nearby = (-8..=8_i16).map(|step| land.site(below(f32::from(leg) + f32::from(step) / 8.0)).height);
            let place = below(f32::from(leg));
            [place.x, nearby.fold(0.0, f32::max) + clearance, place.y]
        })
        .collect();
    let ahead = (to - from).normalize() * 100.0;
    let targets: Vec<_> = eyes.iter().map(|[x, y, z]| [x + ahead.x, y - 7.0, z + ahead.y]).collect();
    shot(8.0, 55.0, &eyes, &targets)
}
