//! The world-space structure that ray hits pick lights from: one tree of punctual lights, one of emissive instances.

use bytemuck::{Pod, Zeroable};
use glam::{Mat3, Vec3};
use kawara_scene::Scene;

use crate::Error;
use crate::color::luminance;
use crate::graph::Graph;
use crate::world::{GpuArray, UNLIMITED, World, flag, spatial};

/// `TREE_WIDTH` in `light_tree.wgsl`.
const WIDTH: usize = 4;
/// Moving lights only refit the tree, until its boxes have grown by this factor and it is sorted again.
const GROWTH_BEFORE_SORTING: f32 = 1.5;

/// `LightNode` in `light_tree.wgsl`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Node {
    center: Vec3,
    power: f32,
    half_size: Vec3,
    range: f32,
}

const DARK: Node = Node { center: Vec3::ZERO, power: 0.0, half_size: Vec3::ZERO, range: 1.0 };

/// `LightTree` in `light_tree.wgsl`.
#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
struct Header {
    first_node: u32,
    first_leaf: u32,
    leaf_count: u32,
    levels: u32,
}

#[derive(Default)]
struct Tree {
    /// For each leaf, its place in the list that the tree is built from.
    order: Vec<u32>,
    /// What each leaf stands for.
    leaves: Vec<u32>,
    /// From the leaves up.
    levels: Vec<Vec<Node>>,
    size_when_sorted: f32,
}

impl Tree {
    fn update(&mut self, items: &[(u32, Node)]) {
        if self.order.len() == items.len() && self.refit(items) <= GROWTH_BEFORE_SORTING * self.size_when_sorted {
            return;
        }
        let mut keys: Vec<_> = items.iter().map(|(_, node)| node.center.to_array()).zip(0..).collect();
        spatial::order(&mut keys, WIDTH);
        self.order = keys.into_iter().map(|(_, place)| place).collect();
        self.size_when_sorted = self.refit(items);
    }

    /// Gives the summed size of the boxes above the leaves.
    fn refit(&mut self, items: &[(u32, Node)]) -> f32 {
        let mut level: Vec<Node>;
        (self.leaves, level) = self.order.iter().map(|&place| items[place as usize]).unzip();
        self.levels.clear();
        while level.len() > usize::from(!self.levels.is_empty()) {
            let parents = level.chunks(WIDTH).map(merge).collect();
            level.resize(level.len().next_multiple_of(WIDTH), DARK);
            self.levels.push(std::mem::replace(&mut level, parents));
        }
        self.levels.iter().skip(1).flatten().map(|node| node.half_size.element_sum()).sum()
    }
}

fn merge(family: &[Node]) -> Node {
    let low = family.iter().map(|node| node.center - node.half_size).fold(Vec3::MAX, Vec3::min);
    let high = family.iter().map(|node| node.center + node.half_size).fold(Vec3::MIN, Vec3::max);
    Node {
        center: low.midpoint(high),
        power: family.iter().map(|node| node.power).sum(),
        half_size: (high - low) / 2.0,
        range: family.iter().map(|node| node.range).fold(0.0, f32::max),
    }
}

pub struct LightTrees {
    /// Punctual, then emissive.
    trees: [Tree; 2],
    headers: [Header; 2],
    nodes: GpuArray<Node>,
    leaves: GpuArray<u32>,
    is_built: bool,
}

impl LightTrees {
    pub fn new() -> Self {
        let (nodes, leaves) = (GpuArray::new("light_nodes"), GpuArray::new("light_leaves"));
        Self { trees: Default::default(), headers: Default::default(), nodes, leaves, is_built: false }
    }

    /// Brings the trees up to date with what changed in the world, and declares them for the frame.
    pub fn declare(&mut self, graph: &mut Graph, scene: &Scene, world: &World) -> Result<(), Error> {
        let outdated = [world.changes.lights, world.changes.emitters].map(|changed| changed || !self.is_built);
        if outdated[0] {
            self.trees[0].update(&punctual_leaves(world));
        }
        if outdated[1] {
            self.trees[1].update(&emissive_leaves(scene, world));
        }
        if outdated.contains(&true) {
            self.nodes.replace([]);
            self.leaves.replace([]);
            for (tree, header) in self.trees.iter().zip(&mut self.headers) {
                let (leaf_count, levels) = (tree.leaves.len() as u32, tree.levels.len() as u32);
                *header = Header { first_node: self.nodes.len(), first_leaf: self.leaves.len(), leaf_count, levels };
                tree.levels.iter().rev().for_each(|level| self.nodes.extend(level.iter().copied()));
                self.leaves.extend(tree.leaves.iter().copied());
            }
        }
        self.is_built = true;
        graph.uniform("light_trees", &self.headers);
        self.nodes.declare(graph)?;
        self.leaves.declare(graph)
    }
}

fn punctual_leaves(world: &World) -> Vec<(u32, Node)> {
    let lights = (0..).zip(world.lights.records()).skip(world.lights.directional_count() as usize);
    let leaves = lights.map(|(index, light)| {
        (
            index,
            Node {
                center: light.position,
                power: luminance(light.intensity),
                half_size: Vec3::ZERO,
                range: light.range(),
            },
        )
    });
    leaves.collect()
}

fn emissive_leaves(scene: &Scene, world: &World) -> Vec<(u32, Node)> {
    let records = (0..).zip(world.instances.records()).zip(&scene.instances);
    let emitters = records.filter(|((_, record), _)| record.flags & (flag::EMITTER | flag::HIDDEN) == flag::EMITTER);
    let leaves = emitters.map(|((index, record), instance)| {
        let mesh = &world.meshes[instance.mesh];
        let linear = Mat3::from_cols_array_2d(&record.transform.map(|row| row.truncate().to_array())).transpose();
        let center = Vec3::from(record.transform.map(|row| row.dot(mesh.center.extend(1.0))));
        // A closed surface shows a quarter of its area on average.
        let power = luminance(scene.materials[instance.material].emissive) * mesh.area * record.stretch.powi(2) / 4.0;
        (index, Node { center, power, half_size: linear.abs() * mesh.half_size, range: UNLIMITED })
    });
    leaves.collect()
}
