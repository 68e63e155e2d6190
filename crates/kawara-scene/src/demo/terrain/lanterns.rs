//! Lights that drift in circles, a few metres over the land.

use std::{f32::consts::TAU, sync::Arc};

use glam::{DAffine3, Vec2, Vec3};

use super::land::{Land, SIDE};
use crate::{
    Animation, CameraPath, Light, LightKind, Rig, Scene,
    animation::{Attached, Attachment, Channel, Hierarchy, Interpolation, MovingNode, NodePose, Property, RigData},
    demo::noise::Random,
};

/// Metres at which a lantern's light has faded to nothing.
const RANGE: f32 = 30.0;
/// What all of them give together, so that any number lights the island about as well.
const TOTAL_CANDELA: f32 = 60_000.0;
const MOST_CANDELA: f32 = 30.0;
/// Straight legs in a circle. None is longer than a square of the land's mesh, so lanterns clear its ridges.
const LEGS: u16 = 40;
const COLORS: [Vec3; 4] =
    [Vec3::new(1.0, 0.5, 0.15), Vec3::new(1.0, 0.72, 0.35), Vec3::new(1.0, 0.25, 0.1), Vec3::new(0.35, 0.7, 1.0)];

/// Makes `count` lanterns the scene's lights, and gives it the clip that takes each once round its circle.
pub fn release(scene: &mut Scene, land: &Land, count: usize, seed: u64) {
    let duration = scene.camera_path.as_ref().map_or(0.0, CameraPath::duration);
    let times: Arc<[f32]> = (0..=LEGS).map(|leg| duration as f32 * f32::from(leg) / f32::from(LEGS)).collect();
    let candela = (TOTAL_CANDELA / count as f32).min(MOST_CANDELA);
    let mut random = Random::new(seed);
    let (mut hierarchy, mut channels) = (Hierarchy::default(), Vec::new());
    scene.lights.clear();
    for node in 0..count {
        let course = course(land, &mut random);
        let position = course[0].as_dvec3();
        let intensity = COLORS[random.below(COLORS.len())] * candela;
        scene.lights.push(Light { kind: LightKind::Point { position, range: Some(RANGE) }, intensity });

        let rest_matrix = DAffine3::from_translation(position);
        hierarchy.rest.push(rest_matrix);
        hierarchy.slots.push(Some(node));
        hierarchy.moving.push(MovingNode { parent: None, rest_matrix, rest: NodePose::from_matrix(rest_matrix) });
        channels.push(Channel {
            node,
            property: Property::Translation,
            interpolation: Interpolation::Linear,
            times: times.clone(),
            values: bytemuck::cast_slice(&course).into(),
            width: 3,
        });
    }
    scene.rig = Rig(Arc::new(RigData {
        hierarchy,
        attachments: (0..count).map(|node| Attachment { node, kind: Attached::Light(node) }).collect(),
        animations: vec![Animation { name: "Lanterns".into(), duration, channels }],
        ..RigData::default()
    }));
}

/// The corners of one lantern's circle, with the first again at the end.
fn course(land: &Land, random: &mut Random) -> Vec<Vec3> {
    let center = Vec2::new(random.within(0.45 * SIDE), random.within(0.45 * SIDE));
    let (radius, start, clearance) = (random.between(8.0, 18.0), random.between(0.0, TAU), random.between(3.0, 7.0));
    let turn = TAU.copysign(random.within(1.0));
    let corner = |leg: u16| {
        let place = center + radius * Vec2::from_angle(start + turn * f32::from(leg % LEGS) / f32::from(LEGS));
        Vec3::new(place.x, land.site(place).height.max(0.0) + clearance, place.y)
    };
    (0..=LEGS).map(corner).collect()
}
