//! Stand-ins for groups of point lights that have no range, so that a pixel sums its near lights and a few groups.
//!
//! The lights are the leaves of a tree. From far away a group shines as one light at its centre. Closer by it hands
//! over to its members, smoothly, so their shares always add up to one: no light is lost and no edge shows. That gives
//! every light and every stand-in a sphere outside which it is dark, which is all that tiled culling needs.
//! This is a continuous form of the cuts in Walter et al. 2005, "Lightcuts".

use bytemuck::{Pod, Zeroable};
use glam::{Mat3, Vec3, Vec4};

use super::lights::{LightRecord, UNLIMITED};
use super::pool::ABSENT;
use super::spatial;
use crate::color::luminance;

/// So many such lights or fewer are all summed exactly, since stand-ins would save little.
pub const MOST_EXACT: usize = 256;
const WIDTH: usize = 4;
/// A group is wholly its members within this many times their spread about its centre. More makes stand-ins truer,
/// and the cost of a pixel rises with its square.
const OPEN_PER_SPREAD: f32 = 4.0;
/// The same in terms of the farthest member, which may be too dim to count in the spread.
const OPEN_PER_EXTENT: f32 = 1.5;
/// The distance at which a handover is complete, over that at which it begins; `HANDOVER` in the shader.
const HANDOVER: f32 = 1.25;
/// Moving lights stay in their groups until those have grown by this factor.
const GROWTH_BEFORE_REGROUPING: f32 = 1.5;

/// `Share` in `far_field.wgsl`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Share {
    pub within: Vec4,
    beyond: Vec4,
    members: [u32; WIDTH],
    covariance: [Vec4; 3],
}

/// Of a light in no group.
const WHOLE: Share = Share {
    within: Vec4::new(0.0, 0.0, 0.0, UNLIMITED),
    beyond: Vec4::ZERO,
    members: [ABSENT; WIDTH],
    covariance: [Vec4::ZERO; 3],
};

/// A light or a group.
#[derive(Clone, Copy)]
struct Node {
    index: usize,
    center: Vec3,
    intensity: Vec3,
    /// How its light is spread about the centre.
    covariance: Mat3,
    /// A bound on the distance from the centre to a member.
    extent: f32,
    /// Beyond this none of its members shines.
    reach: f32,
}

impl Node {
    fn group(index: usize, members: &[Self]) -> Self {
        let intensity: Vec3 = members.iter().map(|member| member.intensity).sum();
        let share = |member: &Self| luminance(member.intensity) / luminance(intensity).max(f32::MIN_POSITIVE);
        let first = members[0].center;
        let center = first + members.iter().map(|member| (member.center - first) * share(member)).sum::<Vec3>();
        let (mut covariance, mut extent, mut open) = (Mat3::ZERO, 0.0_f32, 0.0_f32);
        for member in members {
            let offset = member.center - center;
            let distance = offset.length();
            let own = Mat3::from_cols(offset * offset.x, offset * offset.y, offset * offset.z);
            covariance += share(member) * (member.covariance + own);
            extent = extent.max(distance + member.extent);
            // The shares add up only if a group has handed over in full before any of its members begins to.
            open = open.max(distance + member.reach);
        }
        let open = open.max(OPEN_PER_SPREAD * spread(covariance)).max(OPEN_PER_EXTENT * extent);
        Self { index, center, intensity, covariance, extent, reach: (HANDOVER * open).min(UNLIMITED) }
    }
}

/// The root of the mean squared distance from the centre.
fn spread(covariance: Mat3) -> f32 {
    covariance.diagonal().element_sum().sqrt()
}

#[derive(Default)]
pub struct Groups {
    /// The grouped lights, in the order of the leaves.
    order: Vec<u32>,
    size_when_sorted: f32,
}

/// The lights that follow the scene's, and a share for each of both.
pub struct FarField {
    pub stand_ins: Vec<LightRecord>,
    pub shares: Vec<Share>,
    /// The groups' spreads, summed.
    size: f32,
}

impl Groups {
    /// `None` if too few of the lights can be grouped.
    pub fn update(&mut self, lights: &[LightRecord]) -> Option<FarField> {
        let count = lights.iter().filter(|light| light.can_be_grouped()).count();
        if count <= MOST_EXACT {
            return None;
        }
        let is_leaf = |&index: &u32| lights.get(index as usize).is_some_and(LightRecord::can_be_grouped);
        if self.order.len() == count && self.order.iter().all(is_leaf) {
            let far_field = self.gather(lights);
            if far_field.size <= GROWTH_BEFORE_REGROUPING * self.size_when_sorted {
                return Some(far_field);
            }
        }
        let leaves = (0..lights.len() as u32).filter(is_leaf);
        let mut keys: Vec<_> = leaves.map(|index| (lights[index as usize].position.to_array(), index)).collect();
        spatial::order(&mut keys, WIDTH);
        self.order = keys.into_iter().map(|(_, index)| index).collect();
        let far_field = self.gather(lights);
        self.size_when_sorted = far_field.size;
        Some(far_field)
    }

    fn gather(&self, lights: &[LightRecord]) -> FarField {
        let leaf = |&index: &u32| {
            let LightRecord { position: center, intensity, .. } = lights[index as usize];
            Node { index: index as usize, center, intensity, covariance: Mat3::ZERO, extent: 0.0, reach: 0.0 }
        };
        let mut far_field = FarField { stand_ins: Vec::new(), shares: vec![WHOLE; lights.len()], size: 0.0 };
        let mut level: Vec<_> = self.order.iter().map(leaf).collect();
        while level.len() > 1 {
            level = level.chunks(WIDTH).map(|members| far_field.add_group(members)).collect();
        }
        far_field
    }
}

impl FarField {
    fn add_group(&mut self, members: &[Node]) -> Node {
        let group = Node::group(self.shares.len(), members);
        let covariance = std::array::from_fn(|axis| group.covariance.col(axis).extend(0.0));
        let mut share = Share { beyond: group.center.extend(group.reach), covariance, ..WHOLE };
        for (member, index) in members.iter().zip(&mut share.members) {
            self.shares[member.index].within = share.beyond;
            *index = member.index as u32;
        }
        self.shares.push(share);
        self.stand_ins.push(LightRecord::point(group.center, group.intensity));
        self.size += spread(group.covariance);
        group
    }
}
