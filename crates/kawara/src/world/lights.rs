//! Punctual lights on the GPU.
//!
//! The CPU keeps no copy of them. It writes the scene's numbers straight into an upload, and `lights_place.wgsl` works
//! out all that follows from those.

use bytemuck::{Pod, Zeroable};
use glam::{DVec3, Vec3};
use kawara_scene::{Light, LightKind};

use super::far_field::{Family, FarField};
use super::marks::Marks;
use super::{Placement, array};
use crate::Error;
use crate::color::luminance;
use crate::graph::Graph;

/// `HUGE` in `common/math.wgsl`: the reach of a light with no range.
pub const UNLIMITED: f32 = 1e18;

/// The `LIGHT_` constants of `world/lights.wgsl`.
const POINT: u32 = 0;
const SPOT: u32 = 1;
const DIRECTIONAL: u32 = 2;

/// The sizes of `Light` in `world/lights.wgsl`, and of a sphere.
const LIGHT_BYTES: u64 = 64;
const SPHERE_BYTES: u64 = 16;
/// The size of an [`Edit`] without and with its direction and angles.
const POINT_EDIT_BYTES: usize = 32;
const EDIT_BYTES: usize = size_of::<Edit>();

/// One light as it goes to `lights_place.wgsl`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Edit {
    position: Vec3,
    range: f32,
    intensity: Vec3,
    /// Its index in `lights`, above two bits for its kind.
    index_and_kind: u32,
    direction: Vec3,
    angles: [f32; 2],
}

/// `LightSet` in `world/lights.wgsl`, of whose sun only what a directional light has is named.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct LightSet {
    place: [f32; 4],
    intensity: Vec3,
    kind: u32,
    direction: Vec3,
    cone: [f32; 2],
    angular_radius: f32,
    sun_padding: [u32; 2],
    count: u32,
    directional_count: u32,
    padding: [u32; 2],
}

/// A light of any kind in the same terms. What its kind lacks is zero.
#[derive(Clone, Copy)]
pub struct Lamp {
    pub position: DVec3,
    pub intensity: Vec3,
    /// Not always of unit length.
    pub direction: Vec3,
    /// [`UNLIMITED`] if it has none.
    pub range: f32,
    kind: u32,
    /// A spot light's inner and outer angle, or a directional light's angular radius in both.
    angles: [f32; 2],
}

impl Lamp {
    fn of(light: &Light) -> Self {
        let (kind, position, range, direction, angles) = match light.kind {
            LightKind::Point { position, range } => (POINT, position, range, Vec3::ZERO, [0.0; 2]),
            LightKind::Spot { position, range, direction, inner_angle, outer_angle } => {
                (SPOT, position, range, direction, [inner_angle, outer_angle])
            }
            LightKind::Directional { direction, angular_radius } => {
                (DIRECTIONAL, DVec3::ZERO, None, direction, [angular_radius; 2])
            }
        };
        Self { position, intensity: light.intensity, direction, range: range.unwrap_or(UNLIMITED), kind, angles }
    }

    /// Of the angle from its axis to the edge of its light; -1 for a point light.
    pub fn cone_cosine(&self) -> f32 {
        if self.kind == SPOT { self.angles[1].cos() } else { -1.0 }
    }
}

/// The scene's point and spot lights, numbered from 0 in the scene's order.
#[derive(Clone, Copy)]
pub struct LocalLights<'a> {
    scene: &'a [Light],
    /// For each directional light, how many of these come before it.
    gaps: &'a [usize],
}

impl<'a> LocalLights<'a> {
    pub fn count(self) -> usize {
        self.scene.len() - self.gaps.len()
    }

    pub fn light(self, number: usize) -> &'a Light {
        &self.scene[number + self.gaps.partition_point(|&before| before <= number)]
    }

    pub fn lamp(self, number: usize) -> Lamp {
        Lamp::of(self.light(number))
    }

    pub fn iter(self) -> impl Iterator<Item = &'a Light> {
        self.scene.iter().filter(|light| !is_directional(light))
    }
}

/// In `lights`, the directional ones come first, then the [local](LocalLights) ones, then any stand-ins for those.
///
/// The brightest directional light is "the sun". It is kept out of the list and given shadow rays of its own,
/// since it would otherwise draw every ray away from the lights that matter in its shade.
#[derive(Default)]
pub struct Lights {
    /// It stays set, so that a spot light that comes and goes doesn't have shaders compiled each time.
    pub has_had_spots: bool,
    sun: Option<Light>,
    directional: Vec<Light>,
    /// Where the scene's directional lights are in its list, and the same as [`LocalLights::gaps`].
    directional_places: Vec<usize>,
    gaps: Vec<usize>,
    local_count: usize,
    summed_intensity: f64,
    far_field: FarField,
    /// The local lights that were set one by one since the last frame; `None` if all lights must go up.
    changed: Option<Marks>,
    /// The stored positions of the local lights, if all were moved since the last frame. Those are all that goes up.
    moved: Vec<Vec3>,
}

impl Lights {
    pub fn local<'a>(&'a self, scene: &'a [Light]) -> LocalLights<'a> {
        LocalLights { scene, gaps: &self.gaps }
    }

    /// How many lights the tiles choose from, which includes stand-ins but not the sun.
    pub fn listed_count(&self) -> u32 {
        self.directional_count() + self.local_count as u32 + self.far_field.stand_in_count()
    }

    pub fn has_stand_ins(&self) -> bool {
        self.far_field.stand_in_count() > 0
    }

    pub fn sun(&self) -> Option<Lamp> {
        self.sun.as_ref().map(Lamp::of)
    }

    pub fn directional_count(&self) -> u32 {
        self.directional.len() as u32
    }

    /// The candela of all local lights, over the three channels.
    pub fn summed_intensity(&self) -> f32 {
        self.summed_intensity as f32
    }

    /// The lux of all directional lights, over the three channels.
    pub fn summed_illuminance(&self) -> f32 {
        self.sun.iter().chain(&self.directional).map(|light| light.intensity.element_sum()).sum()
    }

    /// Takes in the local lights of a list that was `old`, and gives the candela by which they differ, over the three
    /// channels. [`sort_directional`](Self::sort_directional) must follow.
    pub fn replace(&mut self, old: &[Light], new: &[Light]) -> f32 {
        let (mut change, mut keeps_kinds) = (IntensityChange::default(), old.len() == new.len());
        for (old, new) in old.iter().zip(new) {
            // Lights that only move are the common case, and must cost least.
            let keeps_kind = kind_of(old) == kind_of(new);
            if !keeps_kind || old.intensity != new.intensity {
                keeps_kinds &= keeps_kind;
                change.add(Some(old), Some(new));
            }
        }
        old.iter().skip(new.len()).for_each(|gone| change.add(Some(gone), None));
        new.iter().skip(old.len()).for_each(|added| change.add(None, Some(added)));
        if !keeps_kinds {
            self.survey(new);
        }
        self.upload_all();
        change.apply(&mut self.summed_intensity)
    }

    fn survey(&mut self, lights: &[Light]) {
        self.directional_places = (0..lights.len()).filter(|&place| is_directional(&lights[place])).collect();
        self.gaps = self.directional_places.iter().enumerate().map(|(earlier, place)| place - earlier).collect();
        self.local_count = lights.len() - self.gaps.len();
        self.has_had_spots |= lights.iter().any(is_spot);
        self.far_field.note_new_members();
    }

    /// Picks the sun, and gives the lux by which the directional lights differ.
    pub fn sort_directional(&mut self, lights: &[Light], environment_sun: Option<Light>) -> f32 {
        let mut new: Vec<_> =
            self.directional_places.iter().map(|&place| lights[place]).chain(environment_sun).collect();
        new.sort_by(|a, b| luminance(a.intensity).total_cmp(&luminance(b.intensity)));
        let sun = new.pop();
        let change = |old: &[Light], new: &[Light]| {
            let [old, new] = [old, new].map(|lights| lights.iter().map(|light| light.intensity).sum::<Vec3>());
            (new - old).abs().element_sum()
        };
        let change = change(self.sun.as_slice(), sun.as_slice()) + change(&self.directional, &new);
        if new.len() != self.directional.len() {
            self.far_field.note_new_members();
        }
        if new != self.directional {
            self.upload_all();
        }
        (self.sun, self.directional) = (sun, new);
        change
    }

    /// Takes in one light of the scene's `lights`, which was `old` or is a new last one, and gives the change as
    /// [`replace`](Self::replace) does. If it is or was directional, those must be sorted again.
    pub fn set(&mut self, lights: &[Light], place: usize, old: Option<&Light>) -> f32 {
        let new = &lights[place];
        if is_directional(new) || old.is_some_and(is_directional) {
            if !(is_directional(new) && old.is_some_and(is_directional)) {
                self.survey(lights);
                self.upload_all();
            }
        } else {
            self.set_local(place, old, new);
        }
        let mut change = IntensityChange::default();
        change.add(old, Some(new));
        change.apply(&mut self.summed_intensity)
    }

    fn set_local(&mut self, place: usize, old: Option<&Light>, new: &Light) {
        self.has_had_spots |= is_spot(new);
        self.local_count += usize::from(old.is_none());
        let family = Family::of(new);
        // Stand-ins come after the scene's lights, so they move up for a new one.
        if family != old.and_then(Family::of) || (old.is_none() && self.has_stand_ins()) {
            self.far_field.note_new_members();
        } else if family.is_some() {
            self.far_field.note_change();
        }
        if let Some(changed) = &mut self.changed {
            changed.mark(place - self.directional_places.partition_point(|&directional| directional < place));
        }
    }

    /// Moves the scene's lights. It is one pass, since their list may be too large for the CPU's caches.
    pub fn move_to(&mut self, lights: &mut [Light], positions: &[DVec3], placement: &Placement) {
        self.moved.resize(self.local_count, Vec3::ZERO);
        let mut moved = self.moved.iter_mut();
        for (light, &new) in lights.iter_mut().zip(positions) {
            if let LightKind::Point { position, .. } | LightKind::Spot { position, .. } = &mut light.kind
                && let Some(stored) = moved.next()
            {
                (*position, *stored) = (new, placement.stored(new));
            }
        }
        self.far_field.note_change();
    }

    /// For when every stored position has changed, or the GPU's copy can't be trusted.
    pub fn upload_all(&mut self) {
        self.changed = None;
        self.far_field.note_change();
    }

    /// Decides on this frame's stand-ins; see `far_field.rs`. `is_wanted` changes only with a fresh start, which also
    /// forgets the groups, since they depend on where the lights have been.
    pub fn group(&mut self, scene: &[Light], placement: &Placement, is_wanted: bool, starts_afresh: bool) {
        if starts_afresh {
            self.far_field = FarField::default();
            // It follows any frame that failed, and whose steps never ran.
            self.changed = None;
        }
        let (first_local, local) = (self.directional_count(), LocalLights { scene, gaps: &self.gaps });
        if is_wanted && self.far_field.follow(local, first_local, placement) {
            self.changed = None;
        }
    }

    pub fn end_frame(&mut self) {
        self.changed.get_or_insert_default().take();
        self.moved.clear();
    }

    /// Uploads what changed, adds the steps that take it in, and declares the lights for the frame.
    pub fn declare(&mut self, graph: &mut Graph, scene: &[Light], placement: &Placement) -> Result<(), Error> {
        let dark = Light {
            kind: LightKind::Directional { direction: Vec3::NEG_Y, angular_radius: 0.0 },
            intensity: Vec3::ZERO,
        };
        let (sun, count) = (Lamp::of(&self.sun.unwrap_or(dark)), self.listed_count());
        let set = LightSet {
            intensity: sun.intensity,
            kind: DIRECTIONAL,
            direction: sun.direction.normalize(),
            angular_radius: sun.angles[0],
            count,
            directional_count: self.directional_count(),
            ..Zeroable::zeroed()
        };
        graph.uniform("light_set", &set);
        array::declare_computed(graph, "lights", count, LIGHT_BYTES)?;
        array::declare_computed(graph, "light_spheres", count, SPHERE_BYTES)?;
        self.far_field.declare(graph, count)?;
        if ["lights", "light_spheres", "light_shares"].iter().any(|name| graph.resources.is_new(name)) {
            self.upload_all();
        }
        self.upload_moves(graph);
        if self.has_had_spots || !self.directional.is_empty() {
            self.upload::<EDIT_BYTES>(graph, self.local(scene), placement);
        } else {
            self.upload::<POINT_EDIT_BYTES>(graph, self.local(scene), placement);
        }
        self.far_field.gather(graph, count);
        Ok(())
    }

    /// Edits are as the scene is now, so they may follow.
    fn upload_moves(&self, graph: &mut Graph) {
        if self.changed.is_some() && !self.moved.is_empty() {
            let bytes = bytemuck::cast_slice(&self.moved);
            let positions = graph.list("light_positions", bytes.len(), |mut memory| memory.copy_from_slice(bytes));
            graph.pass("scene_uploads");
            let shift = graph.compute("world/lights_place", "shift");
            shift.bind("light_positions", positions).items(self.moved.len() as u32);
        }
    }

    /// Sends the first `BYTES` of each changed light's edit.
    fn upload<const BYTES: usize>(&self, graph: &mut Graph, local: LocalLights, placement: &Placement) {
        let (first_local, changed) = (self.directional.len(), self.changed.as_ref().map(Marks::list));
        let count = changed.map_or(first_local + self.local_count, <[_]>::len);
        if count == 0 {
            return;
        }
        let edit = |(index, light): (usize, &Light)| {
            let Lamp { position, intensity, direction, range, kind, angles } = Lamp::of(light);
            let (position, index_and_kind) = (placement.stored(position), (index as u32) << 2 | kind);
            let edit = Edit { position, range, intensity, index_and_kind, direction, angles };
            bytemuck::pod_read_unaligned::<[u8; BYTES]>(&bytemuck::bytes_of(&edit)[..BYTES])
        };
        let edits = graph.list("light_edits", count * BYTES, |memory| {
            let (memory, _) = memory.into_chunks::<BYTES>();
            if let Some(changed) = changed {
                return memory.write_iter(changed.iter().map(|&at| edit((first_local + at, local.light(at)))));
            }
            let (directional, rest) = memory.split_at(first_local);
            directional.write_iter(self.directional.iter().enumerate().map(edit));
            rest.write_iter((first_local..).zip(local.iter()).map(edit));
        });
        graph.pass("scene_uploads");
        let place = graph.compute("world/lights_place", "place");
        place.bind("light_edits", edits).uniform("edit_words", &(BYTES as u32 / 4)).items(count as u32);
    }
}

/// Black for a directional light, whose lux can't be added to candela.
fn local_intensity(light: &Light) -> Vec3 {
    if is_directional(light) { Vec3::ZERO } else { light.intensity }
}

/// How much the local lights have changed in brightness, over the three channels.
#[derive(Default)]
struct IntensityChange {
    gain: f64,
    difference: f32,
}

impl IntensityChange {
    fn add(&mut self, old: Option<&Light>, new: Option<&Light>) {
        let [old, new] = [old, new].map(|light| light.map_or(Vec3::ZERO, local_intensity));
        self.gain += (new.as_dvec3() - old.as_dvec3()).element_sum();
        self.difference += (new - old).abs().element_sum();
    }

    /// Changes the summed intensity, and gives the difference.
    fn apply(self, sum: &mut f64) -> f32 {
        *sum += self.gain;
        self.difference
    }
}

pub fn is_directional(light: &Light) -> bool {
    matches!(light.kind, LightKind::Directional { .. })
}

fn is_spot(light: &Light) -> bool {
    matches!(light.kind, LightKind::Spot { .. })
}

/// All that decides where a light is listed.
fn kind_of(light: &Light) -> (std::mem::Discriminant<LightKind>, Option<Family>) {
    (std::mem::discriminant(&light.kind), Family::of(light))
}
