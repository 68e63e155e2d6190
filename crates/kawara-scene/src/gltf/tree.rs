//! The node hierarchy: checked, ordered and flattened without recursion, so that any depth is fine.

use glam::{DAffine3, DQuat, DVec3};

use super::{
    animation::affine,
    schema::{Document, Node},
};
use crate::{
    Animation,
    animation::{Hierarchy, MovingNode, NodePose, unit_quaternion},
    error::{Fault, Locate, Result, ensure, item},
};

pub(super) struct Tree {
    parents: Vec<Option<usize>>,
    /// Every node, after its parent.
    order: Vec<usize>,
}

/// A node of the chosen scene.
#[derive(Clone, Copy)]
pub(super) struct Member {
    pub node: usize,
    /// `KHR_node_visibility` hides meshes and lights, but not cameras.
    pub visible: bool,
}

impl Tree {
    pub fn new(nodes: &[Node]) -> Result<Self> {
        let mut parents = vec![None; nodes.len()];
        for (parent, node) in nodes.iter().enumerate() {
            let mut adopt = |child| {
                item(nodes, "nodes", child)?;
                let other = parents[child].replace(parent);
                ensure!(
                    other.is_none(),
                    "nodes[{child}] is already a child of nodes[{}], so the nodes share a child or form a cycle",
                    other.unwrap_or_default()
                );
                Ok(())
            };
            node.children.iter().try_for_each(|&child| adopt(child)).at(format_args!("nodes[{parent}].children"))?;
        }
        let mut order = Vec::with_capacity(nodes.len());
        let mut stack: Vec<_> = (0..nodes.len()).rev().filter(|&node| parents[node].is_none()).collect();
        let mut reached = vec![false; nodes.len()];
        while let Some(node) = stack.pop() {
            reached[node] = true;
            order.push(node);
            stack.extend(nodes[node].children.iter().rev());
        }
        if let Some(stray) = reached.iter().position(|reached| !reached) {
            // No root leads here, so climbing for long enough ends inside the cycle.
            let inside = std::iter::successors(Some(stray), |&node| parents[node]).nth(nodes.len()).unwrap_or(stray);
            return Err(Fault::new("it is its own ancestor: the nodes form a cycle")).at_item("nodes", inside);
        }
        Ok(Self { parents, order })
    }

    /// The nodes of a scene, or all nodes for a file without scenes.
    pub fn members(&self, document: &Document, scene: Option<usize>) -> Result<Vec<Member>> {
        let mut included = vec![scene.is_none(); self.order.len()];
        if let Some(scene) = scene {
            for &root in &item(&document.scenes, "scenes", scene).at("scene")?.nodes {
                item(&document.nodes, "nodes", root).at_item("scenes", scene)?;
                included[root] = true;
            }
        }
        let mut visible = vec![true; self.order.len()];
        for &node in &self.order {
            let own = document.nodes[node].extensions.visibility.as_ref().and_then(|visibility| visibility.visible);
            visible[node] = own.unwrap_or(true) && self.parents[node].is_none_or(|parent| visible[parent]);
            included[node] |= self.parents[node].is_some_and(|parent| included[parent]);
        }
        Ok(self
            .order
            .iter()
            .filter(|&&node| included[node])
            .map(|&node| Member { node, visible: visible[node] })
            .collect())
    }

    /// The hierarchy without its skins.
    pub fn hierarchy(&self, nodes: &[Node], clips: &[Animation]) -> Result<Hierarchy> {
        let mut targeted = vec![false; nodes.len()];
        clips.iter().flat_map(|clip| &clip.channels).for_each(|channel| targeted[channel.node] = true);
        let mut hierarchy = Hierarchy {
            rest: vec![DAffine3::IDENTITY; nodes.len()],
            slots: vec![None; nodes.len()],
            ..Hierarchy::default()
        };
        for &node in &self.order {
            let parent = self.parents[node];
            // Some exporters write an identity matrix beside the translation, rotation and scale.
            let matrix = nodes[node].matrix.as_deref().map(affine).filter(|matrix| *matrix != DAffine3::IDENTITY);
            let rest_matrix = matrix.unwrap_or_else(|| pose(&nodes[node]).matrix());
            let world = parent.map_or(rest_matrix, |parent| hierarchy.rest[parent] * rest_matrix);
            if !world.as_affine3a().is_finite() {
                return Err(Fault::new("its transform is too large")).at_item("nodes", node);
            }
            hierarchy.rest[node] = world;
            if targeted[node] || parent.is_some_and(|parent| hierarchy.moves(parent)) {
                hierarchy.slots[node] = Some(hierarchy.moving.len());
                let rest = matrix.map_or_else(|| pose(&nodes[node]), NodePose::from_matrix);
                hierarchy.moving.push(MovingNode { parent, rest_matrix, rest });
            }
        }
        Ok(hierarchy)
    }
}

fn pose(node: &Node) -> NodePose {
    NodePose {
        translation: node.translation.map_or(DVec3::ZERO, DVec3::from),
        rotation: node.rotation.map_or(DQuat::IDENTITY, unit_quaternion),
        scale: node.scale.map_or(DVec3::ONE, DVec3::from),
        weights: Vec::new(),
    }
}
