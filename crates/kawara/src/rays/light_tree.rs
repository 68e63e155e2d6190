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
const GROWTH_BEFORE_SORTING: f64 = 1.5;

/// `LightNode` in `light_tree.wgsl`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Node {
    center: Vec3,
    power: f32,
    half_size: Vec3,
    range: f32,
}

impl Node {
    fn size(&self) -> f64 {
        self.half_size.element_sum().into()
    }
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
    /// The inverse of `order`.
    places: Vec<u32>,
    /// From the leaves up.
    levels: Vec<Vec<Node>>,
    /// The summed size of the boxes above the leaves, now and when they were last sorted.
    size: f64,
    size_when_sorted: f64,
}

impl Tree {
    /// Takes in a list of `count` items.
    fn update(&mut self, count: usize, item: impl Fn(usize) -> Node) {
        if self.order.len() <= count && !self.order.is_empty() {
            // New items go last, until the boxes that this stretches are worth sorting again.
            self.places.extend(self.order.len() as u32..count as u32);
            self.order.extend(self.order.len() as u32..count as u32);
            self.refit(&item);
            if self.fits() {
                return;
            }
        }
        let mut keys: Vec<_> = (0..count).map(|place| item(place).center.to_array()).zip(0..).collect();
        spatial::order(&mut keys, WIDTH);
        self.order = keys.into_iter().map(|(_, place)| place).collect();
        self.places.resize(count, 0);
        (0..).zip(&self.order).for_each(|(leaf, &item)| self.places[item as usize] = leaf);
        self.refit(&item);
        self.size_when_sorted = self.size;
    }

    fn fits(&self) -> bool {
        self.size <= GROWTH_BEFORE_SORTING * self.size_when_sorted
    }

    /// Replaces one item and refits the boxes above it, here and in `stored`, which starts with this tree.
    fn set(&mut self, item: usize, mut node: Node, stored: &mut GpuArray<Node>) {
        let (mut place, mut count) = (self.places[item] as usize, self.order.len());
        let mut level_start: usize = self.levels.iter().map(Vec::len).sum();
        for (height, level) in self.levels.iter_mut().enumerate() {
            level_start -= level.len();
            if height > 0 {
                self.size += node.size() - level[place].size();
            }
            level[place] = node;
            *stored.get_mut(level_start + place) = node;
            place /= WIDTH;
            node = merge(&level[place * WIDTH..count.min((place + 1) * WIDTH)]);
            count = count.div_ceil(WIDTH);
        }
    }

    /// It keeps the levels' memory, since lights may move in every frame.
    fn refit(&mut self, item: impl Fn(usize) -> Node) {
        let has_parents = |&count: &usize| (count > WIDTH).then(|| count.div_ceil(WIDTH));
        let counts: Vec<_> =
            std::iter::successors(Some(self.order.len()).filter(|&count| count > 0), has_parents).collect();
        self.levels.resize_with(counts.len(), Vec::new);
        let mut below: Option<&[Node]> = None;
        for (level, count) in self.levels.iter_mut().zip(counts) {
            level.resize(count.next_multiple_of(WIDTH), DARK);
            level[count..].fill(DARK);
            match below {
                Some(below) => {
                    level.iter_mut().zip(below.chunks(WIDTH)).for_each(|(node, family)| *node = merge(family))
                }
                None => (0..).zip(&self.places).for_each(|(place, &leaf)| level[leaf as usize] = item(place)),
            }
            below = Some(&level[..count]);
        }
        self.size = self.levels.iter().skip(1).flatten().map(Node::size).sum();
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
    /// The instances that the emissive tree is built from.
    emitters: Vec<u32>,
    nodes: GpuArray<Node>,
    leaves: GpuArray<u32>,
    is_built: bool,
}

impl LightTrees {
    pub fn new() -> Self {
        let (nodes, leaves) = (GpuArray::new("light_nodes"), GpuArray::new("light_leaves"));
        Self {
            trees: Default::default(),
            headers: Default::default(),
            emitters: Vec::new(),
            nodes,
            leaves,
            is_built: false,
        }
    }

    /// Brings the trees up to date with what changed in the world, and declares them for the frame.
    pub fn declare(&mut self, graph: &mut Graph, scene: &Scene, world: &World) -> Result<(), Error> {
        let needs_all_lights = world.changes.lights && !self.follow_few_lights(world);
        let outdated = [needs_all_lights, world.changes.emitters].map(|changed| changed || !self.is_built);
        let first_light = world.lights.directional_count();
        if outdated[0] {
            let count = world.lights.records().len() - first_light as usize;
            self.trees[0].update(count, |place| punctual_leaf(world, first_light as usize + place));
        }
        if outdated[1] {
            let emits = |flags: u32| flags & (flag::EMITTER | flag::HIDDEN) == flag::EMITTER;
            let records = (0..).zip(world.instances.records());
            self.emitters = records.filter(|(_, record)| emits(record.flags)).map(|(index, _)| index).collect();
            self.trees[1]
                .update(self.emitters.len(), |place| emissive_leaf(scene, world, self.emitters[place] as usize));
        }
        if outdated.contains(&true) {
            self.nodes.replace([]);
            let [punctual, emissive] = &self.trees;
            let emitters = emissive.order.iter().map(|&place| self.emitters[place as usize]);
            self.leaves.replace(punctual.order.iter().map(|place| first_light + place).chain(emitters));
            for ((tree, header), first_leaf) in
                self.trees.iter().zip(&mut self.headers).zip([0, punctual.order.len() as u32])
            {
                let (leaf_count, levels) = (tree.order.len() as u32, tree.levels.len() as u32);
                *header = Header { first_node: self.nodes.len(), first_leaf, leaf_count, levels };
                tree.levels.iter().rev().for_each(|level| self.nodes.extend(level.iter().copied()));
            }
        }
        self.is_built = true;
        graph.uniform("light_trees", &self.headers);
        self.nodes.declare(graph)?;
        self.leaves.declare(graph)
    }

    /// Refits only above the lights that changed, and tells whether that was enough.
    fn follow_few_lights(&mut self, world: &World) -> bool {
        let (tree, first) = (&mut self.trees[0], world.lights.directional_count() as usize);
        let count = world.lights.records().len() - first;
        // One light visits a family on each level, and a whole refit visits each node once.
        let is_few = |changed: &&[usize]| changed.len() * tree.levels.len() * WIDTH <= count;
        let Some(changed) = world.lights.changed().filter(is_few).filter(|_| count == tree.order.len()) else {
            return false;
        };
        changed.iter().for_each(|&index| tree.set(index - first, punctual_leaf(world, index), &mut self.nodes));
        tree.fits()
    }
}

fn punctual_leaf(world: &World, index: usize) -> Node {
    let light = &world.lights.records()[index];
    Node { center: light.position, power: luminance(light.intensity), half_size: Vec3::ZERO, range: light.range() }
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn setting_one_item_equals_refitting_all() {
        let node = |at: u32| Node { center: Vec3::new((at * 7 % 23) as f32, at as f32, 1.0), power: 1.0, ..DARK };
        let stored_order = |tree: &Tree| tree.levels.iter().rev().flatten().copied().collect::<Vec<_>>();
        for count in [1, 4, 5, 67] {
            let mut items: Vec<_> = (0..count).map(node).collect();
            let (mut tree, mut stored) = (Tree::default(), GpuArray::new("nodes"));
            tree.update(items.len(), |place| items[place]);
            stored.extend(stored_order(&tree));
            for (item, old) in items.iter_mut().enumerate().step_by(3) {
                *old = node(100 + item as u32);
                tree.set(item, *old, &mut stored);
            }
            let size = tree.size;
            tree.refit(|place| items[place]);
            assert_eq!(
                bytemuck::cast_slice::<_, f32>(stored.items()),
                bytemuck::cast_slice::<_, f32>(&stored_order(&tree))
            );
            assert_eq!(size, tree.size);
        }
    }
}
