//! The covered walk round the court: arches on columns, a back wall and a roof.

use glam::{Affine3A, Vec2, Vec3};

use super::{COURT, Site, WALK_DEPTH, WALK_HEIGHT, arch::Arch, at, four_sides, lanterns, roof::Slope, slab, spaced};
use crate::demo::shape::Shape;

/// Metres from one column to the next.
const BAY: f32 = 2.5;
const ARCH: Arch = Arch { radius: 1.02, spring: 2.3, ring: 0.205, depth: 0.4, stones: 11 };
const WALL_TOP: f32 = 3.78;
const EAVE_HEIGHT: f32 = 3.94;
const OVERHANG: f32 = 0.7;
const ROOF_RISE: f32 = 2.05;

/// Each side is built along the X axis, with its columns at Z = 0 and the court towards +Z.
pub fn build(site: &mut Site) {
    let (mut bays, mut columns) = (Vec::new(), Vec::new());
    for (index, turn) in four_sides().into_iter().enumerate() {
        let (half, distance) = (COURT[index % 2], COURT[1 - index % 2]);
        let side = turn * at(0.0, 0.0, -distance);
        // The tower stands in place of the two middle bays of the north side.
        let clear = |x: f32| index != 0 || x.abs() > 0.9 * BAY;
        let middles = spaced(half, (2.0 * half / BAY).round() as usize);
        bays.extend(middles.clone().filter(|&x| clear(x)).map(|x| side * at(x, 0.0, 0.0)));
        columns.extend(middles.map(|x| x - BAY / 2.0).filter(|&x| clear(x)).map(|x| side * at(x, 0.0, 0.0)));
        back_wall(site, half + WALK_DEPTH, side * at(0.0, 0.0, -WALK_DEPTH));

        let run = OVERHANG + WALK_DEPTH + 0.1;
        let slope = Slope { eave: half - OVERHANG, top: half - OVERHANG + run, run, rise: ROOF_RISE, flare: 0.0 };
        slope.build(site, site.materials.timber, &[side * at(0.0, EAVE_HEIGHT, OVERHANG)]);
    }

    let materials = site.materials;
    for &place in &bays {
        let voussoirs = ARCH.voussoirs(site);
        site.repeat([(voussoirs, materials.stone)], &[place]);
    }
    for &place in &columns {
        let column = column(site);
        site.repeat([(column, materials.stone)], &[place]);
    }
    let plate = slab([BAY, 0.22, 0.5], [0.0, WALL_TOP + 0.1, 0.0]);
    site.repeat([(ARCH.spandrels(BAY / 2.0, WALL_TOP), materials.plaster), (plate, materials.timber)], &bays);
    site.repeat([(frame(), materials.timber)], &columns);

    let hooks: Vec<_> = bays.iter().map(|&bay| bay * at(0.0, ARCH.spring + ARCH.radius, 0.0)).collect();
    lanterns::hang(site, &hooks);
    let windows: Vec<_> = bays.iter().step_by(2).map(|&bay| bay * at(0.0, 2.1, 0.02 - WALK_DEPTH)).collect();
    lanterns::paper_windows(site, Vec2::new(1.4, 1.3), &windows);
}

fn column(site: &mut Site) -> Shape {
    let base = [[0.25, 0.3], [0.265, 0.335], [0.25, 0.37], [0.2, 0.385], [0.205, 0.42], [0.17, 0.45]];
    let shaft = [[0.17, 0.45], [0.165, 0.5], [0.163, 1.1], [0.14, 1.9]];
    let capital = [[0.14, 1.9], [0.168, 1.92], [0.145, 1.96], [0.165, 2.06], [0.245, 2.15], [0.25, 2.18]];
    let mut column: Shape =
        [&base[..], &shaft, &capital].into_iter().map(|profile| site.weathered(Shape::lathe(profile, 20))).collect();
    column.add(site.stone(Vec3::new(-0.28, WALK_HEIGHT - 0.02, -0.28), Vec3::new(0.28, 0.31, 0.28)));
    column.add(site.stone(Vec3::new(-0.29, 2.17, -0.29), Vec3::new(0.29, ARCH.spring, 0.29)));
    column
}

/// The beam across the walk from a column, with the post that carries it and the corbel under the eave.
fn frame() -> Shape {
    [
        slab([0.16, 0.22, WALK_DEPTH + 0.48], [0.0, WALL_TOP - 0.03, 0.24 - WALK_DEPTH / 2.0]),
        slab([0.13, 0.13, 0.16], [0.0, WALL_TOP - 0.2, 0.27]),
        slab([0.18, WALL_TOP, 0.14], [0.0, WALL_TOP / 2.0, 0.05 - WALK_DEPTH]),
    ]
    .into_iter()
    .collect()
}

/// Plaster over two courses of stone, facing +Z.
fn back_wall(site: &mut Site, half: f32, place: Affine3A) {
    const COURSE: f32 = 0.4;
    let height = EAVE_HEIGHT + ROOF_RISE - 0.05;
    let wall = slab([2.0 * half + 0.6, height, 0.3], [0.0, height / 2.0, -0.15]);
    let rail = slab([2.0 * half, 0.14, 0.1], [0.0, 3.1, 0.02]);
    let mut footing = Shape::default();
    for (bottom, length) in [(WALK_HEIGHT, 1.1), (WALK_HEIGHT + COURSE, 0.85)] {
        let count = (2.0 * half / length) as usize;
        let reach = Vec3::new(half / count as f32, COURSE / 2.0, 0.06);
        for middle in spaced(half, count).map(|x| Vec3::new(x, bottom + COURSE / 2.0, 0.0)) {
            footing.add(site.stone(middle - reach, middle + reach));
        }
    }
    let materials = site.materials;
    site.repeat([(wall, materials.plaster), (rail, materials.timber), (footing, materials.stone)], &[place]);
}
