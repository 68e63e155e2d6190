//! Stand-ins for groups of lights that have no range, so that a pixel sums its near lights and a few groups.
//!
//! The lights are the leaves of a tree. From far away a group shines as one light at its centre. Closer by it hands
//! over to its members, smoothly, so their shares always add up to one: no light is lost and no edge shows. That gives
//! every light and every stand-in a sphere outside which it is dark, which is all that tiled culling needs.
//! This is a continuous form of the cuts in Walter et al. 2005, "Lightcuts".
//!
//! A stand-in for spot lights also has a pattern: a small picture of what their cones send in each direction.
//!
//! This file only decides who is in which group. `far_field_gather.wgsl` follows the lights as they change.

use std::ops::Range;

use bytemuck::{Pod, Zeroable};
use kawara_scene::{Light, LightKind};

use super::Placement;
use super::array::{self, GpuArray};
use super::lights::LocalLights;
use super::spatial::Order;
use crate::Error;
use crate::graph::Graph;

/// Groups in a larger group.
const WIDTH: u32 = 4;
/// A tree ends with so many groups or fewer. They cost little, and are truer than one for all.
const MOST_ROOTS: u32 = 64;
/// The smallest groups of spot lights are larger where fewer of their cones than this would overlap.
const FEWEST_OVERLAPPING: usize = 2;
/// So many pairs of neighbours tell how many do.
const SAMPLED_PAIRS: usize = 512;
/// `PATTERN` and the size of `Share` in `far_field.wgsl`.
const PATTERN: u32 = 24;
const SHARE_BYTES: u64 = 128;
/// In radians. A narrower cone would slip between a pattern's texels, and is dark in 98% of all directions anyway.
const NARROWEST_CONE: f32 = 0.3;

/// Lights that can share a stand-in. Spot lights are first, so that a group's number is that of its pattern.
#[derive(Clone, Copy, PartialEq)]
pub enum Family {
    Spots,
    Points,
}

impl Family {
    pub fn of(light: &Light) -> Option<Self> {
        match light.kind {
            LightKind::Point { range: None, .. } => Some(Self::Points),
            LightKind::Spot { range: None, outer_angle, .. } if outer_angle >= NARROWEST_CONE => Some(Self::Spots),
            _ => None,
        }
    }

    /// So many lights or fewer are all summed exactly, since stand-ins would save little. Cones cull most spot lights.
    fn most_exact(self) -> usize {
        if self == Self::Spots { 1024 } else { 256 }
    }
}

/// `Group` in `far_field_gather.wgsl`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Group {
    first_member: u32,
    member_count: u32,
    first_leaf: u32,
    leaf_count: u32,
}

struct Tree {
    family: Family,
    /// The numbers of its local lights.
    lights: Vec<u32>,
    order: Order,
}

impl Tree {
    fn find_lights(&mut self, local: LocalLights) {
        let members = (0..).zip(local.iter()).filter(|(_, light)| Family::of(light) == Some(self.family));
        self.lights = members.map(|(number, _)| number).collect();
        if self.lights.len() <= self.family.most_exact() {
            self.lights.clear();
        }
    }

    /// Lights in the smallest groups. A stand-in for spot lights that seldom overlap would cost more than they do.
    fn first_width(&self, local: LocalLights) -> u32 {
        if self.family == Family::Points {
            return WIDTH;
        }
        let overlaps = |pair: &&[u32; 2]| {
            let [one, other] = pair.map(|item| local.lamp(self.lights[item as usize] as usize));
            one.direction.normalize().dot(other.direction.normalize()) > one.cone_cosine()
        };
        let pairs = self.order.items().as_chunks().0;
        let sample = pairs.iter().step_by(pairs.len().div_ceil(SAMPLED_PAIRS).max(1));
        let needed = FEWEST_OVERLAPPING * sample.len() / WIDTH.pow(2) as usize;
        WIDTH.pow(if sample.filter(overlaps).count() >= needed { 2 } else { 3 })
    }
}

pub struct FarField {
    trees: [Tree; 2],
    groups: GpuArray<Group>,
    /// Indices in `lights`.
    members: GpuArray<u32>,
    /// Runs of groups whose members are all in earlier runs.
    levels: Vec<Range<u32>>,
    pattern_count: u32,
    has_new_members: bool,
    has_changed: bool,
}

impl Default for FarField {
    fn default() -> Self {
        let tree = |family| Tree { family, lights: Vec::new(), order: Order::default() };
        Self {
            trees: [Family::Spots, Family::Points].map(tree),
            groups: GpuArray::new("light_groups"),
            members: GpuArray::new("group_members"),
            levels: Vec::new(),
            pattern_count: 0,
            has_new_members: true,
            has_changed: true,
        }
    }
}

impl FarField {
    pub fn stand_in_count(&self) -> u32 {
        self.groups.len()
    }

    /// A light that may be in a group has moved, or changed within its family.
    pub fn note_change(&mut self) {
        self.has_changed = true;
    }

    /// A light has joined or left a family, or indices in `lights` have shifted.
    pub fn note_new_members(&mut self) {
        (self.has_new_members, self.has_changed) = (true, true);
    }

    /// Keeps neighbours in the same groups. It tells whether lights may have left them, and so must be placed anew.
    pub fn follow(&mut self, local: LocalLights, first_local: u32, placement: &Placement) -> bool {
        if !self.has_changed {
            return false;
        }
        let (has_new_members, had_groups) = (std::mem::take(&mut self.has_new_members), self.stand_in_count() > 0);
        let mut is_outdated = has_new_members;
        for tree in &mut self.trees {
            if has_new_members {
                tree.find_lights(local);
            }
            let position = |item: usize| placement.stored(local.lamp(tree.lights[item] as usize).position);
            is_outdated |= tree.order.follow(tree.lights.len(), position);
        }
        if is_outdated {
            self.lay_out(local, first_local);
        }
        has_new_members && (had_groups || self.stand_in_count() > 0)
    }

    fn lay_out(&mut self, local: LocalLights, first_local: u32) {
        let first_stand_in = first_local + local.count() as u32;
        self.groups.replace([]);
        self.members.replace([]);
        self.levels.clear();
        for tree @ Tree { family, lights, order } in &self.trees {
            let leaves = self.members.len()..self.members.len() + lights.len() as u32;
            self.members.extend(order.items().iter().map(|&item| first_local + lights[item as usize]));
            let (mut below, mut width, mut leaves_in_group) = (leaves.clone(), tree.first_width(local), 1);
            while below.len() as u32 > MOST_ROOTS {
                leaves_in_group *= width;
                let first = self.groups.len();
                let starts =
                    below.clone().step_by(width as usize).zip(leaves.clone().step_by(leaves_in_group as usize));
                self.groups.extend(starts.map(|(first_member, first_leaf)| Group {
                    first_member,
                    member_count: width.min(below.end - first_member),
                    first_leaf,
                    leaf_count: leaves_in_group.min(leaves.end - first_leaf),
                }));
                let level = first..self.groups.len();
                (below, width) = (self.members.len()..self.members.len() + level.len() as u32, WIDTH);
                self.members.extend(level.clone().map(|group| first_stand_in + group));
                self.levels.push(level);
            }
            if *family == Family::Spots {
                self.pattern_count = self.groups.len();
            }
        }
    }

    /// Declares what shading reads, for a list of `listed_count` lights.
    pub fn declare(&mut self, graph: &mut Graph, listed_count: u32) -> Result<(), Error> {
        let has_groups = self.stand_in_count() > 0;
        array::declare_computed(graph, "light_shares", if has_groups { listed_count } else { 0 }, SHARE_BYTES)?;
        let side = PATTERN * (self.pattern_count as f32).sqrt().ceil().max(1.0) as u32;
        let most = graph.gpu.device.limits().max_texture_dimension_2d;
        if side > most {
            let [bytes, limit] = [side, most].map(|side| 8 * u64::from(side).pow(2));
            return Err(Error::TooLarge {
                what: "the far field of the spot lights with no range".into(),
                bytes,
                limit,
            });
        }
        graph.resources.texture("light_pattern_map", wgpu::TextureFormat::Rgba16Float, [side; 2]);
        if has_groups {
            self.groups.declare(graph)?;
            self.members.declare(graph)?;
        }
        Ok(())
    }

    /// Adds the steps that bring the stand-ins up to date, after those that place the scene's lights.
    pub fn gather(&mut self, graph: &mut Graph, listed_count: u32) {
        if !std::mem::take(&mut self.has_changed) || self.levels.is_empty() {
            return;
        }
        let first_stand_in = listed_count - self.stand_in_count();
        let run = |groups: &Range<u32>| [groups.start, groups.len() as u32, first_stand_in];
        graph.pass("scene_uploads");
        for level in &self.levels {
            let step = graph.compute("world/far_field_gather", "gather").uniform("group_run", &run(level));
            step.items(level.len() as u32);
        }
        if self.pattern_count > 0 {
            let step = graph.compute("world/far_field_gather", "draw_patterns");
            step.uniform("group_run", &run(&(0..self.pattern_count))).items(self.pattern_count * PATTERN * PATTERN);
        }
    }
}
