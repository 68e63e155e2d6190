//! Which point and spot lights have maps, and where those lie.

use glam::{DVec3, Vec3};
use kawara_scene::{Bounds, Camera, Projection};

use super::{Map, aspect, opening};
use crate::color::luminance;
use crate::view::View;
use crate::world::{LightRecord, Placement, World};

/// The most lights that can have maps.
pub const MOST_LIGHTS: u32 = 16;
/// Each has room for a cube.
pub const FACES: u32 = 6;

/// A light must matter this much more than another to take its maps, so that two never swap back and forth.
const HOLDER_ADVANTAGE: f32 = 2.0;
/// How much of a shadow fades out or in with each frame when maps change hands.
const FADE: f32 = 0.125;
/// A light whose shadows all fall in a narrower cone, 55 degrees from its axis, has one map of twice the side.
const NARROW_COSINE: f64 = 0.574;
/// Faces overlap by this many texels, so that the filter never leaves one.
const BORDER: f32 = 3.0;
/// What is nearer to a light than this share of its reach, such as the ceiling that it lies on, casts no shadow.
const NEAR_PER_REACH: f32 = 1e-4;

#[derive(Clone, Copy)]
pub struct Holder {
    /// Among the world's records.
    pub light: usize,
    /// How much of its shadow shows, from 0 to 1.
    pub strength: f32,
}

#[derive(Default)]
pub struct Slots(Vec<Option<Holder>>);

impl Slots {
    pub fn count(&self) -> u32 {
        self.0.len() as u32
    }

    /// With the number of each one's slot.
    pub fn holders(&self) -> impl Iterator<Item = (u32, Holder)> {
        (0..).zip(&self.0).filter_map(|(slot, holder)| Some((slot, (*holder)?)))
    }

    /// Moves one frame towards giving `most` slots to the lights that do most for the view.
    pub fn assign(&mut self, view: &View, world: &World, most: u32) {
        let (lights, first) = (world.lights.records(), world.lights.directional_count() as usize);
        self.0.resize((most as usize).min(lights.len() - first), None);
        let shines = |light: usize| (first..lights.len()).contains(&light) && lights[light].intensity != Vec3::ZERO;
        let effect = effect_on(view, &world.placement);
        let mut effects: Vec<_> = lights.iter().map(effect).collect();
        for slot in &mut self.0 {
            slot.take_if(|holder| !shines(holder.light));
            slot.iter().for_each(|holder| effects[holder.light] *= HOLDER_ADVANTAGE);
        }
        let mut wanted: Vec<_> = (first..lights.len()).filter(|&light| shines(light)).collect();
        if wanted.len() > self.0.len() {
            wanted.select_nth_unstable_by(self.0.len(), |&a, &b| effects[b].total_cmp(&effects[a]).then(a.cmp(&b)));
            wanted.truncate(self.0.len());
        }

        let mut waiting = wanted.clone();
        waiting.retain(|&light| self.holders().all(|(_, holder)| holder.light != light));
        for slot in &mut self.0 {
            *slot = match *slot {
                Some(Holder { light, strength }) if wanted.contains(&light) => {
                    Some(Holder { light, strength: (strength + FADE).min(1.0) })
                }
                Some(Holder { light, strength }) if strength > FADE => {
                    Some(Holder { light, strength: strength - FADE })
                }
                Some(_) => waiting.pop().map(|light| Holder { light, strength: 0.0 }),
                None => waiting.pop().map(|light| Holder { light, strength: 1.0 }),
            };
        }
    }
}

/// Estimates how much of the picture's light comes from a light: its flux over the square of its distance, and less
/// the farther it stands outside the view.
fn effect_on(view: &View, placement: &Placement) -> impl Fn(&LightRecord) -> f32 {
    /// In scene radii. Lights nearer to the camera than this count no more for it.
    const CLOSE: f64 = 0.05;
    let (eye, turn) = (placement.stored(view.camera.position), view.camera.orientation.normalize().inverse().as_quat());
    let [height, spread] = opening(&view.camera).map(|half| (glam::dvec2(aspect(view), 1.0) * half).as_vec2());
    let across_planes = (spread * spread + 1.0).powf(-0.5);
    let close = (CLOSE * placement.radius) as f32;
    move |light| {
        let seen = turn * (light.position - eye);
        let gap =
            ((seen.truncate().abs() - height + spread * seen.z) * across_planes).max_element().max(seen.z).max(0.0);
        let flux = luminance(light.intensity) * (1.0 - light.cone_cosine());
        flux * (1.0 - gap / light.range()).max(0.0).powi(2) / (seen.length_squared() + 4.0 * gap * gap + close * close)
    }
}

/// The maps of one light, within the room for a cube that starts at `first_texel`.
pub fn maps(light: &LightRecord, bounds: Bounds, placement: &Placement, face_side: u32, first_texel: u32) -> Vec<Map> {
    // A light that stands far from the scene needs only the cone round that.
    let position = placement.in_world(light.position);
    let toward_scene = bounds.center() - position;
    let scene_cosine = (1.0 - bounds.radius().powi(2) / toward_scene.length_squared()).max(0.0).sqrt();
    let (axis, cosine) = match scene_cosine > NARROW_COSINE.max(light.cone_cosine().into()) {
        true => (toward_scene, scene_cosine),
        false => (light.direction.as_dvec3(), light.cone_cosine().into()),
    };
    let (count, side, tangent) = match cosine > NARROW_COSINE {
        true => (1, 2 * face_side, cosine.acos().tan().max(1e-3) as f32),
        // A spot light sends nothing through the face behind it.
        false => (FACES - u32::from(cosine >= 0.0), face_side, 1.0),
    };
    let vertical_fov = 2.0 * (tangent * side as f32 / (side as f32 - 2.0 * BORDER)).atan();
    let facing = |direction| Camera::look_at(DVec3::ZERO, direction, vertical_fov).orientation;
    let cube = facing(axis);
    let faces = [DVec3::NEG_Z, DVec3::X, DVec3::NEG_X, DVec3::Y, DVec3::NEG_Y, DVec3::Z];
    let map = |(index, face)| Map {
        camera: Camera {
            name: String::new(),
            position,
            orientation: cube * facing(face),
            projection: Projection::Perspective { vertical_fov },
            near: Some(NEAR_PER_REACH * light.range().min(placement.radius as f32)),
            far: Some(light.range()),
        },
        side,
        first_texel: first_texel + index * side * side,
    };
    (0..count).zip(faces).map(map).collect()
}
