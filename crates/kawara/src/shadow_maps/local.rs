//! Which point and spot lights have maps, and where those lie.

use glam::{DVec3, Vec3};
use kawara_scene::{Bounds, Camera, Projection};

use super::{Map, aspect, opening};
use crate::color::luminance;
use crate::view::View;
use crate::world::{Lamp, LocalLights, Placement};

/// The most lights that can have maps.
pub const MOST_LIGHTS: u32 = 16;
/// Each has room for a cube.
pub const FACES: u32 = 6;

/// A light must matter this much more than another to take its maps, so that two never swap back and forth.
const HOLDER_ADVANTAGE: f32 = 2.0;
/// How much of a shadow fades out or in with each frame when maps change hands.
const FADE: f32 = 0.125;
/// Where there are more lights than this, they take turns to be weighed, and each is within so many frames.
const FEWEST_CHALLENGERS: usize = 1024;
const FRAMES_TO_SEE_ALL: usize = 16;
/// A light whose shadows all fall in a narrower cone, 55 degrees from its axis, has one map of twice the side.
const NARROW_COSINE: f64 = 0.574;
/// Faces overlap by this many texels, so that the filter never leaves one.
const BORDER: f32 = 3.0;
/// What is nearer to a light than this share of its reach, such as the ceiling that it lies on, casts no shadow.
const NEAR_PER_REACH: f32 = 1e-4;

#[derive(Clone, Copy)]
pub struct Holder {
    /// Its number among the local lights.
    pub light: usize,
    /// How much of its shadow shows, from 0 to 1.
    pub strength: f32,
}

#[derive(Default)]
pub struct Slots {
    holders: Vec<Option<Holder>>,
    /// The lights that are to have them.
    wanted: Vec<usize>,
    next_challenger: Option<usize>,
}

impl Slots {
    pub fn count(&self) -> u32 {
        self.holders.len() as u32
    }

    /// With the number of each one's slot.
    pub fn holders(&self) -> impl Iterator<Item = (u32, Holder)> {
        (0..).zip(&self.holders).filter_map(|(slot, holder)| Some((slot, (*holder)?)))
    }

    /// Moves one frame towards giving `most` slots to the lights that do most for the view.
    pub fn assign(&mut self, view: &View, lights: LocalLights, placement: &Placement, most: u32) {
        let count = lights.count();
        let shines = |light: usize| light < count && lights.light(light).intensity != Vec3::ZERO;
        self.holders.resize((most as usize).min(count), None);
        self.holders.iter_mut().for_each(|slot| _ = slot.take_if(|holder| !shines(holder.light)));
        let held: Vec<_> = self.holders().map(|(_, holder)| holder.light).collect();

        // The best so far meet the next run of challengers, or all lights the first time.
        let length = self.next_challenger.map_or(count, |_| FEWEST_CHALLENGERS.max(count.div_ceil(FRAMES_TO_SEE_ALL)));
        let first = self.next_challenger.filter(|&first| first < count).unwrap_or(0);
        let challengers = first..count.min(first + length);
        self.next_challenger = Some(challengers.end);
        let mut known = [&self.wanted[..], &held].concat();
        known.sort_unstable();
        known.dedup();
        known.retain(|light| !challengers.contains(light));

        let effect = effect_on(view, placement);
        let score =
            |light| (effect(&lights.lamp(light)) * if held.contains(&light) { HOLDER_ADVANTAGE } else { 1.0 }, light);
        let mut scores: Vec<_> =
            known.into_iter().chain(challengers).filter(|&light| shines(light)).map(score).collect();
        if scores.len() > self.holders.len() {
            scores.select_nth_unstable_by(self.holders.len(), |a, b| b.0.total_cmp(&a.0).then(a.1.cmp(&b.1)));
            scores.truncate(self.holders.len());
        }
        self.wanted = scores.into_iter().map(|(_, light)| light).collect();

        let mut waiting = self.wanted.clone();
        waiting.retain(|&light| self.holders().all(|(_, holder)| holder.light != light));
        for slot in &mut self.holders {
            *slot = match *slot {
                Some(Holder { light, strength }) if self.wanted.contains(&light) => {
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
fn effect_on(view: &View, placement: &Placement) -> impl Fn(&Lamp) -> f32 {
    /// In scene radii. Lights nearer to the camera than this count no more for it.
    const CLOSE: f64 = 0.05;
    let (eye, turn) = (view.camera.position, view.camera.orientation.normalize().inverse().as_quat());
    let [height, spread] = opening(&view.camera).map(|half| (glam::dvec2(aspect(view), 1.0) * half).as_vec2());
    let across_planes = (spread * spread + 1.0).powf(-0.5);
    let close = (CLOSE * placement.radius) as f32;
    move |light| {
        let seen = turn * (light.position - eye).as_vec3();
        let gap =
            ((seen.truncate().abs() - height + spread * seen.z) * across_planes).max_element().max(seen.z).max(0.0);
        let flux = luminance(light.intensity) * (1.0 - light.cone_cosine());
        flux * (1.0 - gap / light.range).max(0.0).powi(2) / (seen.length_squared() + 4.0 * gap * gap + close * close)
    }
}

/// The maps of one light, within the room for a cube that starts at `first_texel`.
pub fn maps(light: &Lamp, bounds: Bounds, placement: &Placement, face_side: u32, first_texel: u32) -> Vec<Map> {
    // A light that stands far from the scene needs only the cone round that.
    let position = light.position;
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
            near: Some(NEAR_PER_REACH * light.range.min(placement.radius as f32)),
            far: Some(light.range),
        },
        side,
        first_texel: first_texel + index * side * side,
    };
    (0..count).zip(faces).map(map).collect()
}
