//! How instances, lights and cameras follow their nodes.

use glam::{DAffine3, DMat3, DQuat, DVec3};

use super::Moment;
use crate::{Camera, Instance, Light, LightKind, Pose, Scene};

/// Something in a scene's lists that hangs from a node.
#[derive(Clone, Debug)]
pub(crate) struct Attachment {
    pub node: usize,
    pub kind: Attached,
}

#[derive(Clone, Debug)]
pub(crate) enum Attached {
    Instance {
        index: usize,
        /// From `EXT_mesh_gpu_instancing`. Boxed, since it would more than double what each frame reads of the list.
        offset: Option<Box<DAffine3>>,
        skin: Option<usize>,
        /// One for each morph target.
        rest_weights: Vec<f32>,
    },
    Light(usize),
    Camera(usize),
}

impl Attachment {
    /// Moves it to where it is at `moment`, unless the caller has removed it from the scene.
    pub fn follow(&self, moment: &Moment, scene: &mut Scene) -> Option<()> {
        let world = moment.world(self.node);
        match &self.kind {
            Attached::Instance { index, offset, skin, rest_weights } => {
                let instance = scene.instances.get_mut(*index)?;
                // A skinned mesh goes where its joints put it, whatever its own node does.
                let skin = skin.map(|skin| moment.skin(skin));
                let base = skin.map_or(world, |skin| skin.anchor);
                instance.transform = drawable(offset.as_deref().map_or(base, |&offset| base * offset));
                let weights = moment.weights(self.node).unwrap_or(rest_weights);
                if skin.is_some() || !rest_weights.is_empty() {
                    let pose = instance.pose.get_or_insert_with(Pose::default);
                    skin.map_or(&[][..], |skin| &skin.joints).clone_into(&mut pose.joints);
                    weights.clone_into(&mut pose.morph_weights);
                    pose.morph_weights.resize(rest_weights.len(), 0.0);
                }
            }
            Attached::Light(index) => place_light(scene.lights.get_mut(*index)?, world),
            Attached::Camera(index) => place_camera(scene.cameras.get_mut(*index)?, world),
        }
        Some(())
    }
}

impl Instance {
    /// Whether it covers anything. An instance whose transform has no inverse, such as a node scaled to zero, doesn't.
    pub fn is_visible(&self) -> bool {
        self.transform.matrix3.determinant() != 0.0
    }
}

/// Makes a transform either safely invertible or exactly zero.
///
/// A mesh squashed onto a plane can still be seen, so it gets a sliver of thickness. One squashed further can't.
fn drawable(transform: DAffine3) -> DAffine3 {
    const SLIVER: f64 = 1e-5;
    /// Cubes of smaller scales underflow in single precision.
    const SMALLEST_SCALE: f64 = 1e-12;
    let DMat3 { x_axis: x, y_axis: y, z_axis: z } = transform.matrix3;
    let scale = x.length().max(y.length()).max(z.length());
    let areas = [y.cross(z), z.cross(x), x.cross(y)];
    let thin = (0..3).max_by(|&a, &b| areas[a].length_squared().total_cmp(&areas[b].length_squared())).unwrap_or(0);
    let area = areas[thin].length();
    let mut matrix3 = transform.matrix3;
    if scale < SMALLEST_SCALE || area < SMALLEST_SCALE * scale * scale {
        matrix3 = DMat3::ZERO;
    } else if matrix3.determinant().abs() < SMALLEST_SCALE * area * scale {
        *matrix3.col_mut(thin) += areas[thin] * (SLIVER * scale / area);
    }
    DAffine3 { matrix3, ..transform }
}

/// A node's +Z in the world. Scale doesn't affect lights and cameras.
fn backwards(world: DAffine3) -> DVec3 {
    let DMat3 { x_axis: x, y_axis: y, z_axis: z } = world.matrix3;
    z.try_normalize().unwrap_or_else(|| x.cross(y).normalize_or(DVec3::Z))
}

fn place_light(light: &mut Light, world: DAffine3) {
    let forwards = || -backwards(world).as_vec3();
    match &mut light.kind {
        LightKind::Point { position, .. } => *position = world.translation,
        LightKind::Spot { position, direction, .. } => (*position, *direction) = (world.translation, forwards()),
        LightKind::Directional { direction, .. } => *direction = forwards(),
    }
}

fn place_camera(camera: &mut Camera, world: DAffine3) {
    let back = backwards(world);
    let right = world.matrix3.y_axis.cross(back).try_normalize();
    let right = right.unwrap_or_else(|| DVec3::Y.cross(back).normalize_or(DVec3::X));
    camera.position = world.translation;
    camera.orientation = DQuat::from_mat3(&DMat3::from_cols(right, back.cross(right), back));
}
