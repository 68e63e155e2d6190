//! The world-space structure that ray hits pick lights from: one tree of punctual lights, one of emissive instances.
//!
//! This file only keeps the leaves in order. `light_tree_refit.wgsl` has the boxes follow them.

use bytemuck::{Pod, Zeroable};
use glam::{Mat3, Vec3};
use kawara_scene::Scene;

use crate::Error;
use crate::color::luminance;
use crate::graph::Graph;
use crate::world::spatial::Order;
use crate::world::{GpuArray, UNLIMITED, World, declare_computed, flag};

/// `TREE_WIDTH` in `light_tree.wgsl`.
const WIDTH: u32 = 4;
/// `REFIT_LEVELS` in `light_tree_refit.wgsl`.
const REFIT_LEVELS: u32 = 4;

/// `LightNode` in `light_tree.wgsl`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Node {
    center: Vec3,
    power: f32,
    half_size: Vec3,
    range: f32,
}

/// `LightTree` in `light_tree.wgsl`.
#[derive(Clone, Copy, Default, PartialEq, Pod, Zeroable)]
#[repr(C)]
struct Header {
    first_node: u32,
    first_leaf: u32,
    leaf_count: u32,
    levels: u32,
}

/// The nodes in each level of a tree, from the leaves up.
fn level_sizes(leaf_count: u32) -> impl Iterator<Item = u32> {
    let parents = |&count: &u32| (count > WIDTH).then(|| count.div_ceil(WIDTH));
    std::iter::successors(Some(leaf_count).filter(|&count| count > 0), parents)
}

pub struct LightTrees {
    /// Punctual, then emissive.
    orders: [Order; 2],
    headers: [Header; 2],
    /// The instances that the emissive tree is built from.
    emitters: Vec<u32>,
    /// The emissive tree's leaves, in its order.
    emitter_nodes: GpuArray<Node>,
    leaves: GpuArray<u32>,
    /// The index in `lights` of the first punctual one; `None` before the first frame.
    first_light: Option<u32>,
}

impl LightTrees {
    pub fn new() -> Self {
        Self {
            orders: Default::default(),
            headers: Default::default(),
            emitters: Vec::new(),
            emitter_nodes: GpuArray::new("emitter_nodes"),
            leaves: GpuArray::new("light_leaves"),
            first_light: None,
        }
    }

    /// Brings the trees up to date with what changed in the world, and declares them for the frame.
    pub fn declare(&mut self, graph: &mut Graph, scene: &Scene, world: &World) -> Result<(), Error> {
        let changed =
            [world.changes.lights, world.changes.emitters].map(|changed| changed || self.first_light.is_none());
        let first_light = world.lights.directional_count();
        let mut is_reordered = self.first_light.replace(first_light) != Some(first_light);
        if changed[0] {
            let lights = world.lights.local(&scene.lights);
            let position = |light| world.placement.stored(lights.lamp(light).position);
            is_reordered |= self.orders[0].follow(lights.count(), position);
        }
        if changed[1] {
            is_reordered |= self.follow_emitters(scene, world);
        }
        let [punctual, emissive] = self.orders.each_ref().map(Order::items);
        if is_reordered {
            let emitters = emissive.iter().map(|&place| self.emitters[place as usize]);
            self.leaves.replace(punctual.iter().map(|light| first_light + light).chain(emitters));
        }
        let mut node_count = 0;
        self.headers = [(0, punctual), (punctual.len(), emissive)].map(|(first_leaf, leaves)| {
            let (first_node, leaf_count) = (node_count, leaves.len() as u32);
            node_count += level_sizes(leaf_count).map(|nodes| nodes.next_multiple_of(WIDTH)).sum::<u32>();
            let levels = level_sizes(leaf_count).count() as u32;
            Header { first_node, first_leaf: first_leaf as u32, leaf_count, levels }
        });

        graph.uniform("light_trees", &self.headers);
        declare_computed(graph, "light_nodes", node_count, size_of::<Node>() as u64)?;
        self.emitter_nodes.declare(graph)?;
        self.leaves.declare(graph)?;
        let needs_both = is_reordered || world.changes.history || graph.resources.is_new("light_nodes");
        for ((header, changed), is_emissive) in self.headers.iter().zip(changed).zip([false, true]) {
            if (changed || needs_both) && header.leaf_count > 0 {
                refit(graph, header, is_emissive);
            }
        }
        Ok(())
    }

    /// Tells whether the tree's leaves are other instances than they were.
    fn follow_emitters(&mut self, scene: &Scene, world: &World) -> bool {
        let emits = |flags: u32| flags & (flag::EMITTER | flag::HIDDEN) == flag::EMITTER;
        let records = (0..).zip(world.instances.records());
        let emitters: Vec<_> = records.filter(|(_, record)| emits(record.flags)).map(|(index, _)| index).collect();
        let nodes: Vec<_> = emitters.iter().map(|&index| emissive_leaf(scene, world, index as usize)).collect();
        let is_reordered = self.orders[1].follow(nodes.len(), |place| nodes[place].center);
        self.emitter_nodes.replace(self.orders[1].items().iter().map(|&place| nodes[place as usize]));
        (std::mem::replace(&mut self.emitters, emitters) != self.emitters) || is_reordered
    }
}

fn refit(graph: &mut Graph, tree: &Header, is_emissive: bool) {
    graph.pass("scene_uploads");
    for (height, nodes) in (0_u32..).zip(level_sizes(tree.leaf_count)).step_by(REFIT_LEVELS as usize) {
        let step = graph.compute("rays/light_tree_refit", "refit").uniform("refitted_tree", tree);
        // Whole families of the step's highest level, so that their dark nodes are written too.
        let threads = nodes.next_multiple_of(WIDTH.pow(REFIT_LEVELS));
        step.uniform("refit_step", &[height, is_emissive.into()]).items(threads);
    }
}

fn emissive_leaf(scene: &Scene, world: &World, index: usize) -> Node {
    let (record, instance) = (&world.instances.records()[index], &scene.instances[index]);
    let mesh = &world.meshes[instance.mesh];
    let linear = Mat3::from_cols_array_2d(&record.transform.map(|row| row.truncate().to_array())).transpose();
    let (center, half_size) = mesh.box_under(instance.pose.as_ref().map_or(&[], |pose| &pose.joints));
    let center = Vec3::from(record.transform.map(|row| row.dot(center.extend(1.0))));
    // A closed surface shows a quarter of its area on average.
    let power = luminance(scene.materials[instance.material].emissive) * mesh.area * record.stretch.powi(2) / 4.0;
    Node { center, power, half_size: linear.abs() * half_size, range: UNLIMITED }
}
