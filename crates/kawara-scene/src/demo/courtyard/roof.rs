//! Roofs of single tiles: hollow pans in columns, with a half-round cover over each joint.

use std::f32::consts::{FRAC_PI_2, PI};

use glam::{Affine3A, Mat3, Quat, Vec3};

use super::{Site, spaced};
use crate::demo::shape::Shape;

/// Metres from one column of tiles to the next.
const TILE_WIDTH: f32 = 0.27;
/// Metres of each tile that the next one up leaves bare.
const TILE_LENGTH: f32 = 0.37;
const COVER_RADIUS: f32 = 0.07;
const RAFTER_SPACING: f32 = 0.42;

/// One face of a roof. Its eave lies along the X axis, and it climbs towards -Z. Lengths are in metres.
pub struct Slope {
    /// Half the eave's length.
    pub eave: f32,
    /// Half the top edge's length: less than `eave` between hips, and more between valleys.
    pub top: f32,
    /// From the eave to the top, on the level.
    pub run: f32,
    pub rise: f32,
    /// How far the eave's ends sweep up.
    pub flare: f32,
}

impl Slope {
    /// Lays the slope, with its boards and rafters of the material `wood`, in each of `places`.
    pub fn build(&self, site: &mut Site, wood: usize, places: &[Affine3A]) {
        let tile = site.builder.mesh(tile());
        let columns = spaced(self.widest(), (2.0 * self.widest() / TILE_WIDTH).round() as usize);
        let rows = (self.run.hypot(self.rise) / TILE_LENGTH).ceil() as usize;
        let mut bosses = Shape::default();
        for (x, row) in columns.flat_map(|x| (0..rows).map(move |row| (x, row))) {
            let [low, high] = [row, row + 1].map(|edge| edge as f32 / rows as f32);
            if x.abs() > self.half_width(low.midpoint(high)) {
                continue;
            }
            let seat = self.seat(x, low, high);
            if row == 0 {
                bosses.add(boss().transformed(seat));
            }
            for &place in places {
                let askew = Affine3A::from_quat(Quat::from_scaled_axis(site.random.offset(0.014)));
                let material = site.materials.tiles[site.random.below(site.materials.tiles.len())];
                site.builder.place(tile, material, place * seat * askew);
            }
        }
        site.repeat([(bosses, site.materials.tiles[4]), (self.boards(), site.materials.timber)], places);
        site.repeat([(self.rafters(), wood), (self.ridges(), site.materials.tiles[1])], places);
    }

    /// The point on the roof at `x`, a share `up` of the way from the eave to the top. It sags like a hanging cloth.
    pub fn point(&self, x: f32, up: f32) -> Vec3 {
        let sweep = (x / self.half_width(up)).abs().min(1.1).powi(3) * (1.0 - up).powi(2);
        Vec3::new(x, self.rise * up * (0.55 + 0.45 * up) + self.flare * sweep, -self.run * up)
    }

    /// The point a share `across`, from -1 to 1, of the way from the middle to the edge.
    fn point_across(&self, across: f32, up: f32) -> Vec3 {
        self.point(across * self.half_width(up), up)
    }

    fn half_width(&self, up: f32) -> f32 {
        self.eave + (self.top - self.eave) * up
    }

    fn widest(&self) -> f32 {
        self.eave.max(self.top)
    }

    /// Takes a tile to its place between two heights on the slope.
    fn seat(&self, x: f32, low: f32, high: f32) -> Affine3A {
        let across = (self.point(x + 0.01, low) - self.point(x - 0.01, low)) / 0.02;
        let down = (self.point(x, low) - self.point(x, high)) / TILE_LENGTH;
        Affine3A::from_mat3_translation(
            Mat3::from_cols(across, down.cross(across).normalize(), down),
            self.point(x, low),
        )
    }

    /// The boards under the tiles, seen from above, from below and along the eave.
    fn boards(&self) -> Shape {
        const COLUMNS: usize = 12;
        let board = |across: f32, up: f32, depth: f32| self.point_across(across, up) - Vec3::new(0.0, depth, 0.03);
        [
            Shape::surface(COLUMNS, 5, |at| board(2.0 * at.x - 1.0, at.y, 0.035)),
            Shape::surface(COLUMNS, 5, |at| board(1.0 - 2.0 * at.x, at.y, 0.12)),
            Shape::surface(COLUMNS, 1, |at| board(2.0 * at.x - 1.0, 0.0, 0.12 - 0.085 * at.y)),
        ]
        .into_iter()
        .collect()
    }

    fn rafters(&self) -> Shape {
        let rafter = |x: f32| {
            // Where the rafter meets the hip or the valley.
            let edge = ((x.abs() - self.eave) / (self.top - self.eave)).clamp(0.03, 1.0);
            let (low, high) = if self.top < self.eave { (0.02, edge) } else { (edge, 1.0) };
            let joint = |share: f32| self.point(x, low + (high - low) * share) - Vec3::Y * 0.16;
            let pieces = if high - low > 0.6 { &[0.0, 0.45, 1.0][..] } else { &[0.0, 1.0] };
            pieces.windows(2).map(|ends| Shape::beam(joint(ends[0]), joint(ends[1]), 0.085, 0.11)).collect::<Shape>()
        };
        spaced(self.widest(), (2.0 * self.widest() / RAFTER_SPACING) as usize).map(rafter).collect()
    }

    /// Courses of tiles along the top, and along the right-hand hip, that hide the cut edges.
    fn ridges(&self) -> Shape {
        let mut ridges = ridge(&[-1.0, 1.0].map(|across| self.point_across(across, 1.0)));
        if self.top < self.eave {
            let mut hip: Vec<_> = (0..=8_u8).map(|step| self.point_across(1.0, f32::from(step) / 8.0)).collect();
            hip.insert(0, hip[0] + Vec3::new(0.13, 0.15, 0.13));
            ridges.add(ridge(&hip));
        }
        ridges
    }
}

/// Flat courses under a round cap, along a line.
fn ridge(line: &[Vec3]) -> Shape {
    let course = |lift: f32, width: f32| {
        line.windows(2).map(move |ends| Shape::beam(ends[0], ends[1], width, 0.085).moved(Vec3::Y * lift))
    };
    let cap: Vec<_> = line.iter().map(|&point| (point + Vec3::Y * 0.17, 0.075)).collect();
    let closed = [&[(cap[0].0.move_towards(cap[1].0, -0.02), 0.0)], &cap[..]].concat();
    course(0.02, 0.3).chain(course(0.11, 0.22)).chain([Shape::tube(&closed, 8)]).collect()
}

/// A cover and the pan to its right, with their lower ends at the origin, raised to lap over the tile below.
fn tile() -> Shape {
    let cover = |across: f32, up: f32, shrink: f32| {
        let (sine, cosine) = (across * PI).sin_cos();
        let radius = COVER_RADIUS * (1.0 - 0.17 * up) - shrink;
        Vec3::new(-cosine * radius, 0.025 + sine * radius * 1.1, -up * TILE_LENGTH * 1.06)
    };
    let pan = |across: f32, up: f32, drop: f32| {
        let height = 0.04 - 0.03 * (across * PI).sin() - 0.028 * up - drop;
        Vec3::new(0.04 + across * (TILE_WIDTH - 0.08), height, -up * TILE_LENGTH * 1.06)
    };
    [
        Shape::surface(5, 1, |at| cover(at.x, at.y, 0.0)),
        Shape::surface(5, 1, |at| cover(at.x, 0.0, 0.018 * (1.0 - at.y))),
        Shape::surface(2, 1, |at| pan(at.x, at.y, 0.0)),
        Shape::surface(2, 1, |at| pan(at.x, 0.0, 0.04 * (1.0 - at.y))),
    ]
    .into_iter()
    .collect()
}

/// The moulded disc that closes a column of covers at the eave.
fn boss() -> Shape {
    let profile = [[0.08, -0.05], [0.08, 0.025], [0.06, 0.025], [0.05, 0.008], [0.0, 0.024]];
    let facing_out = Affine3A::from_rotation_translation(Quat::from_rotation_x(FRAC_PI_2), Vec3::Y * 0.03);
    Shape::lathe(&profile, 9).transformed(facing_out)
}
