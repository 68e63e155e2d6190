//! A round arch in a plastered wall.

use std::f32::consts::PI;

use glam::{Vec2, Vec3};

use super::Site;
use crate::demo::shape::{Shape, Vertex};

/// An arch in the XY plane, round the Y axis. Lengths are in metres.
pub struct Arch {
    /// Of the opening.
    pub radius: f32,
    /// Height at which the curve starts.
    pub spring: f32,
    /// From the opening to the outside of the stones.
    pub ring: f32,
    /// Thickness of the wall.
    pub depth: f32,
    /// An odd number, so that there is a keystone.
    pub stones: usize,
}

impl Arch {
    /// The ring of wedge-shaped stones.
    pub fn voussoirs(&self, site: &mut Site) -> Shape {
        let length = PI * self.radius / self.stones as f32;
        let bend = |point: Vec3| {
            let round = Vec2::from_angle(PI - point.x / self.radius) * (self.radius + point.y);
            (round + Vec2::Y * self.spring).extend(point.z)
        };
        let stones = (0..self.stones).map(|index| {
            let proud = if index == self.stones / 2 { 0.07 } else { 0.025 };
            let (start, half_depth) = (index as f32 * length, self.depth / 2.0 + proud);
            site.stone(Vec3::new(start, 0.0, -half_depth), Vec3::new(start + length, self.ring + proud, half_depth))
        });
        stones.collect::<Shape>().warped(bend)
    }

    /// Both faces of the wall above the stones, out to `half_width` on either side and up to `top`.
    pub fn spandrels(&self, half_width: f32, top: f32) -> Shape {
        const STRIPS: usize = 20;
        let hidden_radius = self.radius + self.ring / 2.0;
        let face = |side: f32| {
            Shape::grid(STRIPS, 1, |strip, row| {
                let x = side * half_width * (2.0 * strip as f32 / STRIPS as f32 - 1.0);
                let y = if row == 0 { self.spring + (hidden_radius.powi(2) - x * x).max(0.0).sqrt() } else { top };
                Vertex::new(Vec3::new(x, y, side * self.depth / 2.0), Vec3::Z * side, Vec2::new(side * x, -y))
            })
        };
        [face(1.0), face(-1.0)].into_iter().collect()
    }
}
