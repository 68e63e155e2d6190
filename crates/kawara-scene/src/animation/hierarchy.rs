//! The node tree and its skins, at rest and at a moment of a clip.

use std::{cell::OnceCell, collections::HashMap};

use glam::{Affine3A, DAffine3, DQuat, DVec3};

use super::{Animation, Channel, Clock, Property, unit_quaternion};

/// The animated properties of a node, relative to its parent.
#[derive(Clone, Debug)]
pub(crate) struct NodePose {
    pub translation: DVec3,
    pub rotation: DQuat,
    pub scale: DVec3,
    /// Empty unless a clip sets them.
    pub weights: Vec<f32>,
}

impl NodePose {
    pub fn from_matrix(matrix: DAffine3) -> Self {
        let (scale, rotation, translation) = if matrix.matrix3.determinant().is_normal() {
            matrix.to_scale_rotation_translation()
        } else {
            (DVec3::ZERO, DQuat::IDENTITY, matrix.translation)
        };
        Self { translation, rotation: unit_quaternion(rotation.to_array()), scale, weights: Vec::new() }
    }

    pub fn matrix(&self) -> DAffine3 {
        DAffine3::from_scale_rotation_translation(self.scale, self.rotation, self.translation)
    }
}

/// A node that a clip moves, directly or through an ancestor.
#[derive(Clone, Debug)]
pub(crate) struct MovingNode {
    pub parent: Option<usize>,
    /// Kept beside `rest`, which can't hold shear.
    pub rest_matrix: DAffine3,
    pub rest: NodePose,
}

/// One joint of a skin.
#[derive(Clone, Debug)]
pub(crate) struct Joint {
    pub node: usize,
    pub inverse_bind: DAffine3,
}

/// Nodes by their index in the file. Only those that can move cost time in a frame.
#[derive(Clone, Debug, Default)]
pub(crate) struct Hierarchy {
    /// From each node to the world, at rest.
    pub rest: Vec<DAffine3>,
    /// Each node's index in `moving`.
    pub slots: Vec<Option<usize>>,
    /// Parents come before their children.
    pub moving: Vec<MovingNode>,
    /// Each has at least one joint.
    pub skins: Vec<Vec<Joint>>,
}

impl Hierarchy {
    pub fn moves(&self, node: usize) -> bool {
        self.slots[node].is_some()
    }

    /// The tree at a time in a clip, or at rest.
    pub fn at(&self, moment: Option<(&Animation, f64)>) -> Moment<'_> {
        let (worlds, skins) =
            (self.moving.iter().map(|node| node.rest_matrix), vec![OnceCell::new(); self.skins.len()]);
        let mut posed = Moment { hierarchy: self, worlds: worlds.collect(), weights: HashMap::new(), skins };
        if let Some((animation, seconds)) = moment {
            let mut clock = Clock::new(seconds);
            for channels in animation.channels.chunk_by(|a, b| a.node == b.node) {
                posed.apply(channels, &mut clock);
            }
        }
        for (slot, parent) in self.moving.iter().enumerate().filter_map(|(slot, node)| Some((slot, node.parent?))) {
            posed.worlds[slot] = posed.world(parent) * posed.worlds[slot];
        }
        posed
    }
}

/// Where every node is at one time.
pub(crate) struct Moment<'a> {
    hierarchy: &'a Hierarchy,
    /// For each moving node. They lead only to its parent until all channels are applied.
    worlds: Vec<DAffine3>,
    /// By node.
    weights: HashMap<usize, Vec<f32>>,
    skins: Vec<OnceCell<PosedSkin>>,
}

/// A skin's joints, split so that `anchor * joints[i]` leads from the bind pose to the world.
#[derive(Clone)]
pub(crate) struct PosedSkin {
    /// Holds the distance from the origin, which single precision can't, and the mirroring, which decides winding.
    pub anchor: DAffine3,
    pub joints: Vec<Affine3A>,
}

impl Moment<'_> {
    /// Applies all the channels of one node.
    fn apply<'a>(&mut self, channels: &'a [Channel], clock: &mut Clock<'a>) {
        let node = channels[0].node;
        let Some(slot) = self.hierarchy.slots[node] else { return };
        // Swarms of lights or particles move like this, and spare the work of composing a matrix.
        if let [channel @ Channel { property: Property::Translation, .. }] = channels {
            self.worlds[slot].translation = channel.vector(clock);
            return;
        }
        let mut pose = self.hierarchy.moving[slot].rest.clone();
        channels.iter().for_each(|channel| channel.apply(clock, &mut pose));
        self.worlds[slot] = pose.matrix();
        if !pose.weights.is_empty() {
            self.weights.insert(node, pose.weights);
        }
    }

    pub fn world(&self, node: usize) -> DAffine3 {
        *self.hierarchy.slots[node].map_or(&self.hierarchy.rest[node], |slot| &self.worlds[slot])
    }

    /// The node's morph weights, if the clip sets them.
    pub fn weights(&self, node: usize) -> Option<&[f32]> {
        self.weights.get(&node).map(Vec::as_slice)
    }

    pub fn skin(&self, skin: usize) -> &PosedSkin {
        self.skins[skin].get_or_init(|| {
            let joints = &self.hierarchy.skins[skin];
            let to_world: Vec<_> = joints.iter().map(|joint| self.world(joint.node) * joint.inverse_bind).collect();
            let mirrored = to_world.iter().filter(|matrix| matrix.matrix3.determinant() < 0.0).count();
            let scale = DVec3::new(if 2 * mirrored > joints.len() { -1.0 } else { 1.0 }, 1.0, 1.0);
            let anchor =
                DAffine3::from_translation(self.world(joints[0].node).translation) * DAffine3::from_scale(scale);
            let from_world = anchor.inverse();
            PosedSkin { anchor, joints: to_world.iter().map(|&matrix| (from_world * matrix).as_affine3a()).collect() }
        })
    }
}
