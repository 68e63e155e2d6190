//! Everything that glows.
//!
//! A shadow ray cannot pass through paper, so each point light is just outside its shade.

use std::f32::consts::PI;

use glam::{Affine3A, Vec2, Vec3};

use super::{Site, four_sides, slab, spaced};
use crate::demo::shape::Shape;

/// The colour of a flame seen through paper.
pub const FLAME: Vec3 = Vec3::new(1.0, 0.52, 0.2);

/// Hangs a lit paper lantern from each of `hooks`.
pub fn hang(site: &mut Site, hooks: &[Affine3A]) {
    const TOP: f32 = -0.3;
    const HEIGHT: f32 = 0.44;
    let profile = (0..=10_u8).map(|ring| f32::from(ring) / 10.0).map(|up| {
        let bulge = (PI * up).sin().max(0.0).powf(0.6);
        [0.08 + 0.1 * bulge, TOP - HEIGHT * (1.0 - up)]
    });
    let shade = Shape::lathe(&profile.collect::<Vec<_>>(), 16).edited(|vertex| {
        vertex.uv.y = (TOP - vertex.position.y) / HEIGHT;
    });
    let cap = |y: f32| Shape::lathe(&[[0.0, y - 0.02], [0.092, y - 0.02], [0.092, y + 0.02], [0.0, y + 0.02]], 12);
    let cord = Shape::tube(&[(Vec3::Y * TOP, 0.007), (Vec3::Y * 0.05, 0.007)], 4);
    let fittings = [cap(TOP), cap(TOP - HEIGHT), cord].into_iter().collect();
    site.repeat([(shade, site.materials.lantern), (fittings, site.materials.timber)], hooks);
    for hook in hooks {
        site.builder.point_light(hook.transform_point3(Vec3::Y * (TOP - HEIGHT - 0.22)), FLAME * 0.36, 6.0);
    }
}

/// Latticed windows of lit paper, each centred on one of `places` and facing +Z.
pub fn paper_windows(site: &mut Site, size: Vec2, places: &[Affine3A]) {
    let paper = Shape::surface(1, 1, |at| ((at - 0.5) * size).extend(0.0)).edited(|vertex| vertex.uv /= size);
    let half = size / 2.0;
    let upright = |x: f32, width: f32| slab([width, size.y, width], [x, 0.0, 0.015]);
    let level = |y: f32, width: f32| slab([size.x + width, width, width * 1.1], [0.0, y, 0.015]);
    let lattice = (spaced(half.x, (size.x / 0.17) as usize).map(|x| upright(x, 0.022)))
        .chain(spaced(half.y, 3).map(|y| level(y, 0.022)))
        .chain([-1.0, 1.0].into_iter().flat_map(|side| [upright(side * half.x, 0.08), level(side * half.y, 0.08)]));
    site.repeat([(paper, site.materials.screen), (lattice.collect(), site.materials.timber)], places);
}

/// Stands a stone lantern at each of `places`. The posts of its open firebox throw spokes of shadow.
pub fn stone_lanterns(site: &mut Site, places: &[Affine3A]) {
    let foot = [[0.34, -0.1], [0.34, 0.14], [0.3, 0.18], [0.17, 0.24], [0.0, 0.24]];
    let post = [[0.14, 0.22], [0.115, 0.3], [0.11, 0.52], [0.13, 0.55], [0.11, 0.58], [0.115, 0.8], [0.14, 0.86]];
    let table = [[0.0, 0.84], [0.15, 0.84], [0.31, 0.95], [0.31, 1.03], [0.0, 1.03]];
    let hat = [[0.0, 1.36], [0.44, 1.34], [0.48, 1.41], [0.3, 1.46], [0.16, 1.55], [0.07, 1.66]];
    let jewel = [[0.07, 1.64], [0.1, 1.68], [0.05, 1.7], [0.09, 1.76], [0.07, 1.82], [0.0, 1.9]];
    let mut stone: Shape = [(&foot[..], 8), (&post, 14), (&table, 8), (&hat, 8), (&jewel, 12)]
        .into_iter()
        .map(|(profile, sides)| site.weathered(Shape::lathe(profile, sides)))
        .collect();
    for side in four_sides() {
        stone.add(slab([0.07, 0.34, 0.07], [0.15, 1.19, 0.15]).transformed(side));
        stone.add(slab([0.3, 0.05, 0.05], [0.0, 1.33, 0.15]).transformed(side));
    }
    let lamp = Shape::sphere(0.06, 10).moved(Vec3::Y * 1.08).edited(|vertex| vertex.uv = Vec2::splat(0.55));
    site.repeat([(stone, site.materials.paving), (lamp, site.materials.lantern)], places);
    for place in places {
        site.builder.point_light(place.transform_point3(Vec3::Y * 1.24), FLAME * 0.16, 4.0);
    }
}
