//! Flagstones, each one modelled.

use glam::{Vec2, Vec3, vec2};

use super::{COURT, Site, WALK_DEPTH, WALK_HEIGHT, garden, pool, tower};
use crate::demo::shape::Shape;

/// From the columns to the edge of the step in front of them.
const STEP: f32 = 0.45;

pub fn build(site: &mut Site) {
    let (court, outside) = (COURT - STEP, COURT + WALK_DEPTH);
    let rim = pool::HALF_SIZE + pool::COPING;
    let plinth = tower::BASE + 0.4;

    // Corners are those of the east half, and are mirrored for the west.
    let (mut ground, mut walks, mut edges) = (Shape::default(), Shape::default(), Shape::default());
    for side in [1.0, -1.0] {
        let mut pave = |from: Vec2, to: Vec2, top: f32, width: f32| {
            let (from, to) = (from * vec2(side, 1.0), to * vec2(side, 1.0));
            flagstones(site, from.min(to), from.max(to), top, width)
        };
        ground.add(pave(vec2(rim.x, -rim.y), vec2(garden::BED_START, rim.y), 0.0, 0.5));
        ground.add(pave(vec2(0.0, rim.y), court, 0.0, 0.6));
        ground.add(pave(vec2(0.0, -court.y), vec2(court.x, -rim.y), 0.0, 0.6));
        walks.add(pave(vec2(court.x, -outside.y), outside, WALK_HEIGHT, 0.8));
        walks.add(pave(vec2(0.0, court.y), vec2(court.x, outside.y), WALK_HEIGHT, 0.8));
        walks.add(pave(vec2(0.0, -outside.y), vec2(court.x, -court.y), WALK_HEIGHT, 0.8));
        walks.add(pave(vec2(0.0, -court.y), vec2(plinth, tower::MIDDLE + plinth), WALK_HEIGHT, 0.7));
        edges.add(pave(vec2(pool::HALF_SIZE.x, -rim.y), rim, pool::COPING_HEIGHT, pool::COPING));
        for end in [1.0, -1.0] {
            edges.add(pave(
                vec2(0.0, end * pool::HALF_SIZE.y),
                vec2(pool::HALF_SIZE.x, end * rim.y),
                pool::COPING_HEIGHT,
                0.8,
            ));
        }
    }
    site.builder.add(ground, site.materials.paving);
    site.builder.add(walks, site.materials.paving);
    site.builder.add(edges, site.materials.stone);
    site.builder.add(Shape::floor(2.0 * outside.x, 2.0 * outside.y).moved(Vec3::Y * -0.12), site.materials.earth);
}

/// Covers a rectangle of X and Z with stones of mixed lengths, in courses about `width` wide that run along Z.
fn flagstones(site: &mut Site, min: Vec2, max: Vec2, top: f32, width: f32) -> Shape {
    const BOTTOM: f32 = -0.15;
    let courses = ((max.x - min.x) / width).round().max(1.0);
    let width = (max.x - min.x) / courses;
    let mut stones = Shape::default();
    for left in (0..courses as usize).map(|course| min.x + course as f32 * width) {
        let mut start = min.y;
        while start < max.y {
            let end = start + site.random.between(0.7, 1.4);
            let end = if end > max.y - 0.35 { max.y } else { end };
            stones.add(site.stone(Vec3::new(left, BOTTOM, start), Vec3::new(left + width, top, end)));
            start = end;
        }
    }
    stones
}
