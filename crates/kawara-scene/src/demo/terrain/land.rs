//! The shape of the island.

use glam::{FloatExt, Vec2, Vec3, Vec4};
use rayon::prelude::*;

use super::detail::{self, Table};
use crate::demo::noise::Noise;

/// Squares of the mesh along each side.
pub const CELLS: usize = 384;
/// Metres along each side.
pub const SIDE: f32 = 1152.0;
const SPACING: f32 = SIDE / CELLS as f32;

/// A height field round the origin, with columns along X and rows along Z. The sea is at height 0.
#[derive(Debug)]
pub struct Land {
    /// At each corner of the squares: height, its slopes along X and Z, and [`Site::hollow`].
    corners: Vec<Vec4>,
    pub details: [Table; 3],
}

/// The lie of the land at one place.
pub struct Site {
    /// Metres above the sea.
    pub height: f32,
    /// Rise over run.
    pub slope: f32,
    /// Metres below the ground round about: positive in gullies and negative on ridges.
    pub hollow: f32,
}

impl Land {
    pub fn new() -> Self {
        let indices = || (0..(CELLS + 1).pow(2)).into_par_iter().map(|at| (at % (CELLS + 1), at / (CELLS + 1)));
        let heights: Vec<_> =
            indices().map(|(column, row)| height(Vec2::new(column as f32, row as f32) / CELLS as f32)).collect();
        let corners = indices().map(|(column, row)| {
            let near = |across: isize, down: isize| {
                let step = |index: usize, by: isize| index.saturating_add_signed(by).min(CELLS);
                heights[step(row, down) * (CELLS + 1) + step(column, across)]
            };
            let slopes = Vec2::new(near(1, 0) - near(-1, 0), near(0, 1) - near(0, -1)) / (2.0 * SPACING);
            let round_about = (near(3, 0) + near(-3, 0) + near(0, 3) + near(0, -3)) / 4.0;
            Vec4::new(near(0, 0), slopes.x, slopes.y, round_about - near(0, 0))
        });
        Self { corners: corners.collect(), details: detail::tables() }
    }

    pub fn position(&self, column: usize, row: usize) -> Vec3 {
        let along = |index: usize| index as f32 * SPACING - SIDE / 2.0;
        Vec3::new(along(column), self.corner(column, row).x, along(row))
    }

    pub fn normal(&self, column: usize, row: usize) -> Vec3 {
        let corner = self.corner(column, row);
        Vec3::new(-corner.y, 1.0, -corner.z).normalize()
    }

    /// The site at an X and Z. Beyond the edge, the nearest one.
    pub fn site(&self, place: Vec2) -> Site {
        let at = ((place + SIDE / 2.0) / SPACING).clamp(Vec2::ZERO, Vec2::splat(CELLS as f32 - 1e-3));
        let (column, row) = (at.x as usize, at.y as usize);
        let across = |row| self.corner(column, row).lerp(self.corner(column + 1, row), at.x - column as f32);
        let [height, along_x, along_z, hollow] = across(row).lerp(across(row + 1), at.y - row as f32).into();
        Site { height, slope: Vec2::new(along_x, along_z).length(), hollow }
    }

    fn corner(&self, column: usize, row: usize) -> Vec4 {
        self.corners[row * (CELLS + 1) + column]
    }
}

/// Metres above the sea at a point of the unit square.
fn height(point: Vec2) -> f32 {
    let warped = point + 0.035 * Vec2::new(Noise(1).fractal(point, [4, 4], 2), Noise(2).fractal(point, [4, 4], 2));

    // Musgrave's ridged multifractal: each layer of ridges grows only on the heights of the last.
    let (mut ridges, mut strength, mut footing) = (0.0, 0.55, 1.0);
    for octave in 0..6 {
        let ridge = (1.0 - Noise(10 + octave).smooth(warped, [3 << octave; 2]).abs()).powi(2) * footing;
        ridges += ridge * strength;
        footing = (ridge * 1.6).saturate();
        strength *= 0.46;
    }

    let from_middle = (point - 0.5).abs() * 2.0;
    let inland = 1.0 - from_middle.length().smoothstep(0.1, 1.05);
    let hills = 7.0 + 20.0 * Noise(3).fractal(warped, [7, 7], 4);
    let offshore = (from_middle.powf(6.0).element_sum().powf(1.0 / 6.0) + 0.06 * Noise(4).fractal(point, [9, 9], 3))
        .max(from_middle.max_element())
        .smoothstep(0.8, 0.99);
    let crags = 9.0 * ridges * inland * Noise(5).fractal(warped, [48, 48], 2);
    (hills + crags + ridges * (16.0 + 150.0 * inland)).lerp(-14.0, offshore)
}
