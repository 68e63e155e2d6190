//! The beds of moss on either side of the pool, and what stands in and about them.

use std::f32::consts::TAU;

use glam::{Affine3A, FloatExt, Quat, Vec2, Vec3, Vec3Swizzles, vec2, vec3};

use super::{
    COURT, Site, at, lanterns,
    maple::{self, CRIMSON, Foliage, GOLD, GREEN},
    pool, spaced,
};
use crate::demo::{
    noise::{Noise, Random},
    shape::Shape,
};

/// The X at which the paving beside the pool gives way to moss.
pub const BED_START: f32 = 4.1;
/// Half the length of a bed.
const BED_HALF_LENGTH: f32 = pool::HALF_SIZE.y + pool::COPING;

pub fn build(site: &mut Site) {
    let materials = site.materials;
    for left in [BED_START - 0.05, 0.05 - COURT.x] {
        let bed = Shape::surface(16, 80, |at| {
            on_ground(left + at.x * (COURT.x - BED_START), (1.0 - 2.0 * at.y) * (BED_HALF_LENGTH + 0.05))
        });
        site.builder.add(bed, materials.moss);
    }

    for (foot, trunk, foliage, seed) in [
        (on_ground(5.1, 1.2), vec3(-0.3, 1.45, 0.1), CRIMSON, 3),
        (on_ground(-5.2, -4.6), vec3(0.3, 1.35, 0.1), GOLD, 8),
    ] {
        maple::plant(site, foot - Vec3::Y * 0.1, trunk, foliage, seed);
        fallen_leaves(site, foot.xz() * vec2(0.75, 1.0), foliage);
    }

    let shrubs = [(5.9, -1.6, 0.7), (5.0, -2.6, 0.48), (5.9, -6.6, 0.8), (5.9, 5.4, 0.62), (5.1, 6.2, 0.4)]
        .into_iter()
        .chain([(-5.7, -1.2, 0.75), (-4.9, -0.2, 0.45), (-5.9, -7.0, 0.7), (-5.8, 4.6, 0.65)])
        .map(|(x, z, radius)| mound(site, x, z, radius));
    let shrubs: Vec<_> = shrubs.collect();
    let [leaves, heart] = maple::shrub(&mut site.random);
    site.repeat([(leaves, materials.sprig), (heart, materials.earth)], &shrubs);

    let rocks = [(4.9, 2.3, 0.45), (5.6, 2.9, 0.3), (4.8, -4.0, 0.5), (-4.8, -2.6, 0.55), (-5.6, 1.6, 0.5)]
        .map(|(x, z, radius)| mound(site, x, z, radius));
    let rock = rock(&mut site.random);
    site.repeat([(rock, materials.paving)], &rocks);

    let edge = |site: &mut Site, side: f32, z: f32| {
        let (x, z, size) =
            (side * site.random.between(4.3, 4.7), z + site.random.within(0.5), site.random.between(0.4, 0.7));
        mound(site, x, z, size)
    };
    let tufts: Vec<_> =
        spaced(BED_HALF_LENGTH - 0.6, 13).flat_map(|z| [edge(site, -1.0, z), edge(site, 1.0, z)]).collect();
    let sedge = sedge(&mut site.random);
    site.repeat([(sedge, materials.blade)], &tufts);

    lanterns::stone_lanterns(
        site,
        &[on_ground(4.9, -5.6), on_ground(-4.75, 2.6), on_ground(4.85, 3.7)].map(Affine3A::from_translation),
    );

    let small = Affine3A::from_scale(Vec3::splat(0.62));
    let jars = [at(3.6, 0.0, 2.6), at(3.55, 0.0, 3.25) * small, at(-3.3, 0.0, -8.5), at(3.3, 0.0, -8.5)];
    site.repeat([(jar(), materials.glaze)], &jars);
}

/// The point at an X and Z on whatever is underfoot: water, coping, paving or moss.
fn on_ground(x: f32, z: f32) -> Vec3 {
    let from_pool = (vec2(x, z).abs() - pool::HALF_SIZE).max_element();
    let into_bed = (x.abs() - BED_START).min(COURT.x - 0.4 - x.abs()).min(BED_HALF_LENGTH - z.abs());
    let height = if from_pool < 0.0 {
        pool::WATER_LEVEL
    } else if from_pool < pool::COPING {
        pool::COPING_HEIGHT
    } else {
        let swell = 0.2 + 0.22 * Noise(70).fractal(vec2(x, z) / 20.0, [11, 11], 3);
        swell * into_bed.smoothstep(-0.1, 0.8) - 0.012
    };
    vec3(x, height, z)
}

/// Takes a ball of radius 1 to a squat one of `radius`, partly sunk in the ground.
fn mound(site: &mut Site, x: f32, z: f32, radius: f32) -> Affine3A {
    let turn = Quat::from_rotation_y(site.random.within(3.0));
    Affine3A::from_scale_rotation_translation(
        vec3(1.0, 0.78, 1.0) * radius,
        turn,
        on_ground(x, z) + Vec3::Y * 0.2 * radius,
    )
}

/// Leaves on the ground and the water, thickest at `middle`.
fn fallen_leaves(site: &mut Site, middle: Vec2, foliage: Foliage) {
    let random = &mut site.random;
    let leaves = (0..420).map(|_| {
        let place = middle + (random.offset(1.0) + random.offset(1.0)).xz() * vec2(1.6, 2.4);
        let color = foliage[0].lerp(foliage[1], random.between(0.0, 1.0));
        let (lift, facing) = (Vec3::Y * random.between(0.018, 0.024), Vec3::Y + random.offset(0.15));
        maple::card(random, on_ground(place.x, place.y) + lift, facing, 0.13, color)
    });
    site.builder.add(leaves.collect(), site.materials.leaf);
}

/// A boulder about one metre in radius: a ball with flakes struck off it.
fn rock(random: &mut Random) -> Shape {
    let cuts: Vec<_> = (0..26).map(|_| random.offset(1.0).normalize() / random.between(0.62, 1.0)).collect();
    Shape::sphere(1.0, 36).warped(|point| point / cuts.iter().fold(0.8, |deepest, cut| cut.dot(point).max(deepest)))
}

/// A fountain of grass, about one metre in radius.
fn sedge(random: &mut Random) -> Shape {
    let blades = (0..70).map(|_| {
        let (reach, height) = (random.between(0.2, 1.0), random.between(0.6, 1.2));
        let turn = Quat::from_rotation_y(random.between(0.0, TAU));
        let blade = Shape::surface(1, 4, |at| {
            let arc = at.y * height * (1.5 - (0.4 + 0.7 * reach) * at.y) - 0.25;
            turn * vec3(
                (at.x - 0.5) * 0.04 * (1.0 - 0.95 * at.y * at.y),
                arc,
                -0.05 - reach * at.y * (0.3 + 0.7 * at.y),
            )
        });
        let shade = random.between(0.0, 0.5);
        blade.edited(|vertex| vertex.color = GREEN[0].lerp(vec3(0.3, 0.38, 0.08), shade + vertex.position.y.max(0.0)))
    });
    blades.collect()
}

/// A high-shouldered water jar.
fn jar() -> Shape {
    let body = [[0.17, 0.0], [0.19, 0.03], [0.25, 0.16], [0.305, 0.31], [0.335, 0.44], [0.337, 0.53], [0.31, 0.62]];
    let neck = [[0.255, 0.69], [0.19, 0.73], [0.165, 0.76], [0.17, 0.79], [0.195, 0.81], [0.195, 0.83], [0.175, 0.84]];
    let inside = [[0.15, 0.82], [0.14, 0.75], [0.26, 0.55], [0.0, 0.1]];
    // The glaze goes round a whole number of times, so that it has no seam.
    let girth = TAU * 0.337;
    Shape::lathe(&[&body[..], &neck, &inside].concat(), 40).edited(|vertex| vertex.uv.x *= 2.0 / girth)
}
