//! The finest detail of the ground, as small seamless tables that all patches share.

use glam::{FloatExt, Vec2};
use rayon::prelude::*;

use crate::demo::noise::Noise;

/// Texels that are computed together. Every table's side is a multiple of it.
pub const SPAN: usize = 16;

/// Grass, gravel and rock. Their sides differ so that they never repeat in step.
pub fn tables() -> [Table; 3] {
    [Table::new(37 * SPAN, grass), Table::new(41 * SPAN, gravel), Table::new(67 * SPAN, rock)]
}

/// A square of brightness, with 128 for no change. What is brighter also stands higher.
#[derive(Debug)]
pub struct Table {
    side: usize,
    spans: Vec<[u8; SPAN]>,
}

impl Table {
    /// `brightness` gives a factor near 1 for each point of the unit square.
    fn new(side: usize, brightness: fn(Vec2) -> f32) -> Self {
        let texel = |at: usize| brightness(Vec2::new((at % side) as f32, (at / side) as f32) / side as f32);
        let span = |span: usize| std::array::from_fn(|index| (128.0 * texel(span * SPAN + index)) as u8);
        Self { side, spans: (0..side * side / SPAN).into_par_iter().map(span).collect() }
    }

    /// The spans of row `y` from span `first` on, without end.
    pub fn row(&self, first: usize, y: usize) -> impl Iterator<Item = &[u8; SPAN]> {
        let across = self.side / SPAN;
        let row = &self.spans[y % self.side * across..][..across];
        row[first % across..].iter().chain(row.iter().cycle())
    }
}

/// Tufts of blades that spread from their middles.
fn grass(point: Vec2) -> f32 {
    let ruffle = Vec2::new(Noise(30).smooth(point, [70, 70]), Noise(31).smooth(point, [70, 70]));
    let tuft = Noise(32).cell(point + 0.006 * ruffle, [26, 26]);
    let blades = Noise(33).smooth(Vec2::new(tuft.offset.to_angle() / std::f32::consts::TAU, tuft.id), [22, 64]);
    let grain = Noise(34).fractal(point, [130, 130], 2);
    1.03 + 0.2 * blades * tuft.offset.length().smoothstep(0.0, 0.3) + 0.26 * grain - 0.14 * tuft.offset.length()
        + 0.1 * (tuft.id - 0.5)
}

/// Stones of three sizes on grit.
fn gravel(point: Vec2) -> f32 {
    let grit = Noise(40).fractal(point, [150, 150], 2);
    [(96, 0.6), (41, 0.35), (13, 0.2)].into_iter().fold(0.95 + 0.16 * grit, |below, (cells, share)| {
        let stone = Noise(41).cell(point, [cells; 2]);
        if stone.id > share {
            return below;
        }
        let inside = (stone.border - 0.1).min(0.48 - stone.offset.length());
        let top = 0.85 + 0.35 * stone.id / share + 0.3 * inside + 0.07 * grit;
        (below * 1.0.lerp(0.72, inside.smoothstep(-0.14, 0.0))).lerp(top, inside.smoothstep(0.0, 0.06))
    })
}

/// Cracked, tilted slabs.
fn rock(point: Vec2) -> f32 {
    let rough = Noise(50).fractal(point, [12, 12], 6);
    let warped = point + 0.022 * Vec2::new(rough, Noise(51).fractal(point, [9, 9], 5));
    let grain = Noise(53).fractal(point, [60, 110], 3);
    [[3, 7], [11, 26]].into_iter().fold(1.03 + 0.24 * rough + 0.2 * grain, |brightness, cells| {
        let slab = Noise(52).cell(warped, cells);
        let tilt = slab.offset.dot(Vec2::from_angle(slab.id * 40.0));
        let crack = (1.0 - slab.border.smoothstep(0.0, 0.05)) * (0.25 - 2.0 * rough).saturate();
        brightness * (0.94 + 0.12 * slab.id + 0.16 * tilt) * (1.0 - 0.4 * crack)
    })
}
