//! The bell tower at the head of the pool: four stone arches, a timber storey and two roofs.

use glam::{Vec2, Vec3};

use super::{COURT, Site, WALK_DEPTH, WALK_HEIGHT, arch::Arch, at, four_sides, lanterns, roof::Slope, slab, spaced};
use crate::demo::shape::Shape;

/// Z of the tower's axis.
pub const MIDDLE: f32 = -11.4;
/// From the axis to each face of the base.
pub const BASE: f32 = 2.4;
const BASE_TOP: f32 = 4.1;
const ARCH: Arch = Arch { radius: 1.45, spring: 2.05, ring: 0.34, depth: 0.6, stones: 15 };

/// From the axis to each face of the upper storey.
const STOREY: f32 = 1.6;
const STOREY_FLOOR: f32 = 5.85;
const STOREY_TOP: f32 = 7.65;

const LOWER_ROOF: Slope = Slope { eave: 3.8, top: 1.8, run: 2.0, rise: 1.15, flare: 0.5 };
const LOWER_EAVE: f32 = 4.4;
const UPPER_ROOF: Slope = Slope { eave: 3.35, top: 0.15, run: 3.2, rise: 2.2, flare: 0.6 };
const UPPER_EAVE: f32 = 7.7;

/// One face is built, looking along +Z, and drawn four times.
pub fn build(site: &mut Site) {
    let faces = |x: f32, y: f32, z: f32| four_sides().map(|turn| at(0.0, 0.0, MIDDLE) * turn * at(x, y, z));
    let materials = site.materials;

    let (pier, voussoirs) = (pier(site), ARCH.voussoirs(site));
    let wall = ARCH.spandrels(BASE, BASE_TOP);
    site.repeat([(pier, materials.stone)], &faces(0.0, 0.0, 0.0));
    site.repeat([(voussoirs, materials.stone), (wall, materials.plaster)], &faces(0.0, 0.0, BASE - ARCH.depth / 2.0));
    site.repeat([(brackets(BASE, 5), materials.vermilion)], &faces(0.0, BASE_TOP, BASE));
    site.builder.add(slab([2.0 * BASE, 0.6, 2.0 * BASE], [0.0, BASE_TOP + 0.3, MIDDLE]), materials.timber);

    let core = slab([2.0 * STOREY, 3.2, 2.0 * STOREY], [0.0, STOREY_TOP - 1.0, MIDDLE]);
    site.builder.add(core, materials.plaster);
    site.repeat([(balcony(), materials.vermilion)], &faces(0.0, STOREY_FLOOR, STOREY));
    site.repeat([(brackets(STOREY, 4), materials.vermilion)], &faces(0.0, STOREY_TOP, STOREY));
    for x in spaced(STOREY, 3) {
        lanterns::paper_windows(site, Vec2::new(0.8, 1.2), &faces(x, STOREY_FLOOR + 0.95, STOREY + 0.01));
    }

    for (slope, height) in [(LOWER_ROOF, LOWER_EAVE), (UPPER_ROOF, UPPER_EAVE)] {
        slope.build(site, materials.vermilion, &faces(0.0, height, slope.eave));
        let corner = slope.point(slope.eave - 0.25, 0.25 / slope.run);
        lanterns::hang(site, &faces(corner.x, height + corner.y - 0.15, slope.eave + corner.z));
    }

    site.repeat([(finial(), materials.bronze)], &[at(0.0, UPPER_EAVE + UPPER_ROOF.rise, MIDDLE)]);
    site.repeat([(bell(), materials.bronze)], &[at(0.0, 1.55, MIDDLE)]);
    lanterns::paper_windows(site, Vec2::new(3.0, 2.0), &[at(0.0, 2.0, 0.04 - COURT.y - WALK_DEPTH)]);
    for x in [-1.0, 1.0] {
        site.builder.point_light(Vec3::new(x, 1.2, MIDDLE + 1.2), lanterns::FLAME * 0.5, 5.0);
    }
}

/// The corner of the base, in courses that cross like brickwork.
fn pier(site: &mut Site) -> Shape {
    const COURSES: u8 = 5;
    let (inner, outer) = (ARCH.radius, BASE + 0.04);
    let height = (ARCH.spring - WALK_HEIGHT) / f32::from(COURSES);
    let mut pier = Shape::default();
    for course in 0..COURSES {
        let bottom = WALK_HEIGHT + f32::from(course) * height;
        let proud = if course % (COURSES - 1) == 0 { 0.05 } else { 0.0 };
        let (low, high) =
            (Vec3::new(inner - proud, bottom, inner - proud), Vec3::new(outer + proud, bottom + height, outer + proud));
        let joint = inner + site.random.between(0.35, 0.65);
        let (first_end, second_start) = if course % 2 == 0 {
            (high.with_x(joint), low.with_x(joint))
        } else {
            (high.with_z(joint), low.with_z(joint))
        };
        pier.add(site.stone(low, first_end));
        pier.add(site.stone(second_start, high));
    }
    pier
}

/// A beam along the top of a wall, and `count` sets of stepped brackets that carry the eave out from it.
fn brackets(half: f32, count: usize) -> Shape {
    let set = |x: f32| {
        [
            slab([0.2, 0.14, 0.3], [x, 0.1, 0.08]),
            slab([0.56, 0.1, 0.12], [x, 0.22, 0.14]),
            slab([0.12, 0.12, 0.62], [x, 0.23, 0.22]),
            slab([0.44, 0.09, 0.12], [x, 0.32, 0.44]),
        ]
    };
    let beams = [
        slab([2.0 * half + 0.5, 0.2, 0.16], [0.0, -0.06, 0.02]),
        slab([2.0 * half + 1.2, 0.1, 0.13], [0.0, 0.41, 0.44]),
    ];
    spaced(half + 0.2, count).flat_map(set).chain(beams).collect()
}

/// The posts of one face of the upper storey, and the railed deck in front of them.
fn balcony() -> Shape {
    const DEPTH: f32 = 0.6;
    let (half, height) = (STOREY + DEPTH, STOREY_TOP - STOREY_FLOOR);
    let deck = slab([2.0 * STOREY + DEPTH + 0.1, 0.14, DEPTH + 0.1], [DEPTH / 2.0 + 0.05, -0.07, DEPTH / 2.0 + 0.05]);
    let posts = spaced(STOREY, 3).map(|x| slab([0.17, height, 0.17], [x + STOREY / 3.0, height / 2.0, 0.0]));
    let rails = [(0.14, 0.0), (0.38, 0.0), (0.58, 0.5)]
        .map(|(y, horns)| slab([2.0 * half + horns, 0.055, 0.055], [0.0, y, DEPTH]));
    let balusters = spaced(half, 7).map(|x| slab([0.065, 0.56, 0.065], [x + half / 7.0, 0.28, DEPTH]));
    posts.chain(rails).chain(balusters).chain([deck]).collect()
}

/// A spire of rings under a jewel.
fn finial() -> Shape {
    let mut profile =
        vec![[0.42, -0.15], [0.42, 0.22], [0.3, 0.24], [0.26, 0.4], [0.1, 0.52], [0.22, 0.64], [0.04, 0.66]];
    for ring in (0..5_u8).map(f32::from) {
        let (y, radius) = (0.8 + 0.17 * ring, 0.21 - 0.022 * ring);
        profile.extend([[0.04, y - 0.01], [radius, y], [radius, y + 0.05], [0.04, y + 0.06]]);
    }
    profile.extend([[0.03, 1.68], [0.09, 1.74], [0.1, 1.82], [0.04, 1.92], [0.0, 2.1]]);
    Shape::lathe(&profile, 16)
}

/// A temple bell with its lip at height 0, on a rod from the ceiling.
fn bell() -> Shape {
    let mouth = [[0.0, 0.9], [0.44, 0.0], [0.55, 0.0], [0.56, 0.07], [0.51, 0.13]];
    let bands = [0.3, 0.8]
        .map(|y| [[0.52, y], [0.54, y + 0.02], [0.54, y + 0.05], [0.52, y + 0.07]].map(|[r, y]| [r - 0.06 * y, y]));
    let crown = [[0.45, 1.1], [0.39, 1.26], [0.24, 1.36], [0.08, 1.39], [0.1, 1.5], [0.03, 1.58], [0.03, 2.6]];
    Shape::lathe(&[&mouth[..], bands.as_flattened(), &crown].concat(), 32)
}
