//! Maples and shrubs: tubes for wood, and alpha-masked cards for leaves.

use std::f32::consts::TAU;

use glam::{Affine3A, Quat, Vec3};

use super::Site;
use crate::demo::{noise::Random, shape::Shape};

/// Linear colours of the shaded and the sunlit leaves of a plant.
pub type Foliage = [Vec3; 2];

pub const CRIMSON: Foliage = [Vec3::new(0.2, 0.018, 0.008), Vec3::new(0.42, 0.15, 0.012)];
pub const GOLD: Foliage = [Vec3::new(0.6, 0.3, 0.03), Vec3::new(0.75, 0.66, 0.08)];
pub const GREEN: Foliage = [Vec3::new(0.05, 0.14, 0.04), Vec3::new(0.17, 0.34, 0.08)];

/// How often a trunk forks on the way to a twig.
const FORKS: u32 = 4;

/// Plants a maple at `foot`. `trunk` leads from there to the first fork, and sets the tree's size and lean.
pub fn plant(site: &mut Site, foot: Vec3, trunk: Vec3, foliage: Foliage, seed: u64) {
    let mut tree = Tree { wood: Shape::default(), leaves: Shape::default(), foliage, random: Random::new(seed) };
    tree.grow(foot, trunk, 0.085 * trunk.length(), FORKS);
    site.builder.add(tree.wood, site.materials.bark);
    site.builder.add(tree.leaves, site.materials.sprig);
}

struct Tree {
    wood: Shape,
    leaves: Shape,
    foliage: Foliage,
    random: Random,
}

impl Tree {
    fn grow(&mut self, start: Vec3, reach: Vec3, radius: f32, forks: u32) {
        const TAPER: f32 = 0.66;
        let crook = self.random.offset(0.1 * reach.length());
        let joints = (0..=6_u8).map(|joint| f32::from(joint) / 6.0).map(|along| {
            (
                start + reach * along + crook * (along * TAU).sin() * (1.0 - along),
                radius * (1.0 - (1.0 - TAPER) * along),
            )
        });
        self.wood.add(Shape::tube(&joints.collect::<Vec<_>>(), 4 + 2 * forks as usize));

        let end = start + reach;
        if forks <= 1 {
            self.spray(end, reach);
        }
        if forks == 0 {
            return;
        }
        let (axis, first_turn) = (reach.normalize(), self.random.between(0.0, TAU));
        for branch in 0..3_u8 {
            let aside =
                Quat::from_axis_angle(axis, first_turn + f32::from(branch) * TAU / 3.0) * axis.any_orthonormal_vector();
            let mut heading = axis + aside * self.random.between(0.45, 1.0);
            // The finer the branch, the flatter it grows, which gives a maple its tiers.
            heading.y = heading.y * (0.4 + 0.17 * forks as f32) + 0.08;
            let length = reach.length() * self.random.between(0.5, 1.0);
            self.grow(end - axis * radius * 0.5, heading.normalize() * length, radius * TAPER * 0.92, forks - 1);
        }
    }

    /// A shallow dome of sprigs over the end of a twig.
    fn spray(&mut self, middle: Vec3, twig: Vec3) {
        let ripeness = self.random.between(0.0, 0.7);
        for _ in 0..12 {
            let aside = self.random.offset(0.42) * Vec3::new(1.0, 0.22, 1.0);
            let place = middle + aside - Vec3::Y * 0.5 * aside.length_squared();
            let facing = Vec3::Y * 0.7 + aside + 0.4 * twig.with_y(0.0) + self.random.offset(0.6);
            let color = self.foliage[0].lerp(self.foliage[1], ripeness + self.random.between(0.0, 0.3));
            self.leaves.add(card(&mut self.random, place, facing, 0.48, color));
        }
    }
}

/// A clipped dome of leaves, one metre in radius, over a dark heart. The materials are `sprig` and `earth`.
pub fn shrub(random: &mut Random) -> [Shape; 2] {
    let leaves = (0..420).map(|_| {
        let outwards = (random.offset(1.0) + Vec3::Y * 0.45).normalize();
        let color = GREEN[0].lerp(GREEN[1], (0.5 * outwards.y + random.between(0.0, 0.5)).max(0.0));
        let (place, facing) = (outwards * random.between(0.88, 1.0), outwards + random.offset(0.45));
        card(random, place, facing, 0.5, color)
    });
    [leaves.collect(), Shape::sphere(0.84, 12)]
}

/// A square `size` metres wide that shows a whole texture, turned at random about `facing`.
pub fn card(random: &mut Random, middle: Vec3, facing: Vec3, size: f32, color: Vec3) -> Shape {
    let turn = Quat::from_rotation_arc(Vec3::Y, facing.normalize()) * Quat::from_rotation_y(random.between(0.0, TAU));
    let place = Affine3A::from_scale_rotation_translation(Vec3::splat(size), turn, middle);
    Shape::floor(1.0, 1.0).transformed(place).edited(|vertex| vertex.color = color)
}
