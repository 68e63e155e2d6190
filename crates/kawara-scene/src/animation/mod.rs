//! What can change in a loaded scene: clips and material variants.

mod attachment;
mod clip;
mod hierarchy;

use std::sync::Arc;

pub(crate) use attachment::{Attached, Attachment};
pub use clip::Animation;
pub(crate) use clip::{Channel, Clock, Interpolation, Property, unit_quaternion};
pub(crate) use hierarchy::{Hierarchy, Joint, Moment, MovingNode, NodePose};

use crate::{Scene, SceneError, error::find};

/// A file's node tree, skins, clips and material variants. Empty by default, and cheap to clone.
///
/// It refers to the scene's instances, lights and cameras by index: append to those lists, but don't reorder them.
#[derive(Clone, Debug, Default)]
pub struct Rig(pub(crate) Arc<RigData>);

#[derive(Debug, Default)]
pub(crate) struct RigData {
    pub hierarchy: Hierarchy,
    /// Only those that a clip can move.
    pub attachments: Vec<Attachment>,
    pub animations: Vec<Animation>,
    pub variants: Vec<String>,
    pub switches: Vec<Switch>,
    /// For each camera, the name of its lens; the camera itself is called after its node.
    pub lens_names: Vec<String>,
}

/// An instance that looks different in some variants.
#[derive(Debug)]
pub(crate) struct Switch {
    pub instance: usize,
    pub default: Look,
    /// By variant.
    pub alternatives: Arc<[(usize, Look)]>,
}

/// The mesh is part of a look because materials may need different tangents or UV sets.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Look {
    pub mesh: usize,
    pub material: usize,
}

impl Rig {
    /// The indices of the instances that [`Scene::animate`] may change.
    pub fn animated_instances(&self) -> impl Iterator<Item = usize> {
        self.0.attachments.iter().filter_map(|attachment| match attachment.kind {
            Attached::Instance { index, .. } => Some(index),
            _ => None,
        })
    }

    /// The indices of the lights that [`Scene::animate`] may change.
    pub fn animated_lights(&self) -> impl Iterator<Item = usize> {
        self.0.attachments.iter().filter_map(|attachment| match attachment.kind {
            Attached::Light(index) => Some(index),
            _ => None,
        })
    }

    /// The indices of the instances that [`Scene::select_variant`] may change.
    pub fn varying_instances(&self) -> impl Iterator<Item = usize> {
        self.0.switches.iter().map(|switch| switch.instance)
    }
}

impl Scene {
    /// The scene's clips.
    pub fn animations(&self) -> &[Animation] {
        &self.rig.0.animations
    }

    /// The index of the clip with this name, or else with this index.
    pub fn find_animation(&self, name_or_index: &str) -> Result<usize, SceneError> {
        find("animation", self.animations().iter().map(|animation| animation.name.as_str()), name_or_index)
    }

    /// Moves instances, lights and cameras to where a clip has them at `seconds`, whatever was played before.
    ///
    /// The first and last keyframes hold outside the clip. An index past [`Self::animations`] gives the rest pose.
    pub fn animate(&mut self, animation: usize, seconds: f64) {
        let rig = self.rig.0.clone();
        let moment = rig.hierarchy.at(rig.animations.get(animation).map(|animation| (animation, seconds)));
        for attachment in &rig.attachments {
            attachment.follow(&moment, self);
        }
    }

    /// Undoes [`Self::animate`].
    pub fn rest_pose(&mut self) {
        self.animate(self.animations().len(), 0.0);
    }

    /// The index in [`Self::cameras`] of the camera with this name, or else with this index.
    /// In a glTF file, the name of either the node or its camera will do.
    pub fn find_camera(&self, name_or_index: &str) -> Result<usize, SceneError> {
        find("camera", self.cameras.iter().map(|camera| camera.name.as_str()), name_or_index).or_else(|error| {
            let mut lens_names = self.rig.0.lens_names.iter().take(self.cameras.len());
            lens_names.position(|name| name == name_or_index).ok_or(error)
        })
    }

    /// The names of the scene's material variants (`KHR_materials_variants`).
    pub fn variants(&self) -> &[String] {
        &self.rig.0.variants
    }

    /// Gives instances the materials of the variant with this name, or else with this index. An instance's mesh
    /// changes too where the new material needs other tangents or UV sets.
    pub fn select_variant(&mut self, name_or_index: &str) -> Result<(), SceneError> {
        let variant = find("variant", self.variants().iter().map(String::as_str), name_or_index)?;
        for switch in &self.rig.0.switches {
            let alternative = switch.alternatives.iter().find(|(candidate, _)| *candidate == variant);
            let look = alternative.map_or(switch.default, |&(_, look)| look);
            if let Some(instance) = self.instances.get_mut(switch.instance) {
                (instance.mesh, instance.material) = (look.mesh, look.material);
            }
        }
        Ok(())
    }
}
