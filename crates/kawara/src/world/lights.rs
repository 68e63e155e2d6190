//! Punctual lights on the GPU.

use bytemuck::{Pod, Zeroable};
use glam::{Vec3, Vec4};
use kawara_scene::{Light, LightKind};

use super::Placement;
use super::array::GpuArray;
use super::far_field::{Groups, Share};
use super::marks::Marks;
use crate::Error;
use crate::color::luminance;
use crate::graph::Graph;

/// `HUGE` in `common/math.wgsl`: the reach of a light with no range.
pub const UNLIMITED: f32 = 1e18;

/// The `LIGHT_` constants of `world/lights.wgsl`.
const POINT: u32 = 0;
const SPOT: u32 = 1;
const DIRECTIONAL: u32 = 2;

/// `Light` in `world/lights.wgsl`.
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct LightRecord {
    pub position: Vec3,
    inverse_range_squared: f32,
    pub intensity: Vec3,
    kind: u32,
    pub direction: Vec3,
    outer_cosine: f32,
    cone_scale: f32,
    angular_radius: f32,
    padding: [u32; 2],
}

/// `LightSet` in `world/lights.wgsl`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct LightSet {
    sun: LightRecord,
    count: u32,
    directional_count: u32,
    padding: [u32; 2],
}

/// The brightest directional light is "the sun". It is kept out of the list and given shadow rays of its own,
/// since it would otherwise draw every ray away from the lights that matter in its shade.
pub struct Lights {
    /// It stays set, so that a spot light that comes and goes doesn't have shaders compiled each time.
    pub has_had_spots: bool,
    sun: Option<LightRecord>,
    /// The scene's, and then any stand-ins for groups of them.
    records: GpuArray<LightRecord>,
    stand_in_count: usize,
    /// A sphere round all that each light reaches, kept apart so that culling reads nothing else.
    spheres: GpuArray<Vec4>,
    /// One for each record while there are stand-ins.
    shares: GpuArray<Share>,
    groups: Groups,
    groups_are_outdated: bool,
    /// Where the directional lights are in the scene's list, in rising order.
    directional_places: Vec<usize>,
    /// Of all the records, over the three channels.
    summed_intensity: f64,
    /// The records that were set one by one since the last frame; `None` if all were replaced.
    changed: Option<Marks>,
}

impl Lights {
    pub fn new() -> Self {
        Self {
            has_had_spots: false,
            sun: None,
            records: GpuArray::new("lights"),
            spheres: GpuArray::new("light_spheres"),
            stand_in_count: 0,
            shares: GpuArray::new("light_shares"),
            groups: Groups::default(),
            groups_are_outdated: false,
            directional_places: Vec::new(),
            summed_intensity: 0.0,
            changed: None,
        }
    }

    /// All lights but the sun.
    pub fn records(&self) -> &[LightRecord] {
        &self.records.items()[..self.records.items().len() - self.stand_in_count]
    }

    /// How many lights the tiles choose from, which includes stand-ins.
    pub fn listed_count(&self) -> u32 {
        self.records.len()
    }

    pub fn has_stand_ins(&self) -> bool {
        self.stand_in_count > 0
    }

    pub fn sun(&self) -> Option<&LightRecord> {
        self.sun.as_ref()
    }

    /// How many of the records are directional. They come first.
    pub fn directional_count(&self) -> u32 {
        self.records().partition_point(|light| light.kind == DIRECTIONAL) as u32
    }

    /// Gives the change in intensity as a share of the whole, from 0 to 1.
    pub fn replace(&mut self, lights: &[Light], environment_sun: Option<Light>, placement: &Placement) -> f32 {
        self.ungroup();
        let is_directional = |light: &&Light| matches!(light.kind, LightKind::Directional { .. });
        let placed = lights.iter().enumerate().filter(|(_, light)| is_directional(light));
        let mut directional: Vec<_>;
        (self.directional_places, directional) = placed.map(|(place, light)| (place, record(light, placement))).unzip();
        directional.extend(environment_sun.map(|sun| record(&sun, placement)));
        directional.sort_by(|a, b| luminance(a.intensity).total_cmp(&luminance(b.intensity)));
        let old_sun = std::mem::replace(&mut self.sun, directional.pop());
        let sun_change = IntensityChange::default().with(old_sun.as_ref(), self.sun.as_ref());

        // One pass and no new memory, since a host may do this in every frame.
        let count = directional.len() + lights.len() - self.directional_places.len();
        let local = lights.iter().filter(|light| !is_directional(light)).map(|light| record(light, placement));
        let (records, spheres) = (self.records.items_mut(), self.spheres.items_mut());
        let mut change =
            records.iter().skip(count).fold(IntensityChange::default(), |sum, old| sum.with(Some(old), None));
        records.resize(count, LightRecord::zeroed());
        spheres.resize(count, Vec4::ZERO);
        self.summed_intensity = 0.0;
        for (new, (old, old_sphere)) in directional.into_iter().chain(local).zip(records.iter_mut().zip(spheres)) {
            change = change.with(Some(old), Some(&new));
            self.has_had_spots |= new.kind == SPOT;
            self.summed_intensity += f64::from(new.intensity.element_sum());
            (*old, *old_sphere) = (new, sphere(&new));
        }
        self.changed = None;
        change.share().max(sun_change.share())
    }

    /// Takes in one point or spot light of the scene's `lights`, which may be a new last one, and gives the change as
    /// [`replace`](Self::replace) does. `None` if the light is or was directional, since those are sorted.
    pub fn set(&mut self, lights: &[Light], place: usize, placement: &Placement) -> Option<f32> {
        let new = record(&lights[place], placement);
        let directional_before =
            self.directional_places.binary_search(&place).err().filter(|_| new.kind != DIRECTIONAL)?;
        let index = self.directional_count() as usize + place - directional_before;
        if new.can_be_grouped() || self.records().get(index).is_none_or(LightRecord::can_be_grouped) {
            self.ungroup();
        }
        if index == self.records().len() {
            self.records.extend([LightRecord::zeroed()]);
            self.spheres.extend([Vec4::ZERO]);
        }
        self.changed.iter_mut().for_each(|changed| changed.mark(index));
        *self.spheres.get_mut(index) = sphere(&new);
        self.has_had_spots |= new.kind == SPOT;
        let old = std::mem::replace(self.records.get_mut(index), new);
        let before = self.summed_intensity;
        self.summed_intensity += f64::from(new.intensity.element_sum()) - f64::from(old.intensity.element_sum());
        let whole = before.max(self.summed_intensity) as f32;
        Some((new.intensity - old.intensity).abs().element_sum() / whole.max(f32::MIN_POSITIVE))
    }

    /// Brings the stand-ins up to date; see `far_field.rs`. `is_wanted` changes only with a fresh start, which also
    /// forgets the groups, since they depend on where the lights have been.
    pub fn group(&mut self, is_wanted: bool, starts_afresh: bool) {
        if starts_afresh {
            self.ungroup();
            self.groups = Groups::default();
        }
        if std::mem::take(&mut self.groups_are_outdated)
            && is_wanted
            && let Some(far_field) = self.groups.update(self.records.items())
        {
            self.stand_in_count = far_field.stand_ins.len();
            self.records.extend(far_field.stand_ins);
            let shared = self.records.items().iter().zip(&far_field.shares);
            self.spheres.replace(
                shared.map(|(light, share)| if light.can_be_grouped() { share.within } else { sphere(light) }),
            );
            self.shares.replace(far_field.shares);
        }
    }

    fn ungroup(&mut self) {
        if self.has_stand_ins() {
            self.records.truncate(self.records().len());
            self.stand_in_count = 0;
            self.spheres.replace(self.records.items().iter().map(sphere));
            self.shares.replace([]);
        }
        self.groups_are_outdated = true;
    }

    /// The records that differ from the last frame, unless all may.
    pub fn changed(&self) -> Option<&[usize]> {
        self.changed.as_ref().map(Marks::list)
    }

    pub fn end_frame(&mut self) {
        self.changed.get_or_insert_default().take();
    }

    pub fn declare(&mut self, graph: &mut Graph) -> Result<(), Error> {
        let dark = LightRecord { kind: DIRECTIONAL, direction: Vec3::NEG_Y, ..Zeroable::zeroed() };
        let (count, directional_count) = (self.records.len(), self.directional_count());
        graph.uniform(
            "light_set",
            &LightSet { sun: self.sun.unwrap_or(dark), count, directional_count, padding: [0; 2] },
        );
        self.records.declare(graph)?;
        self.shares.declare(graph)?;
        self.spheres.declare(graph)
    }
}

/// How much a set of lights has changed in brightness.
#[derive(Clone, Copy, Default)]
struct IntensityChange {
    difference: Vec3,
    whole: Vec3,
}

impl IntensityChange {
    fn with(self, old: Option<&LightRecord>, new: Option<&LightRecord>) -> Self {
        let [old, new] = [old, new].map(|light| light.map_or(Vec3::ZERO, |light| light.intensity));
        Self { difference: self.difference + (new - old).abs(), whole: self.whole + new.max(old) }
    }

    fn share(self) -> f32 {
        self.difference.element_sum() / self.whole.element_sum().max(f32::MIN_POSITIVE)
    }
}

fn record(light: &Light, placement: &Placement) -> LightRecord {
    let plain = LightRecord { intensity: light.intensity, ..Zeroable::zeroed() };
    let placed = |position, range: Option<f32>| LightRecord {
        position: placement.stored(position),
        inverse_range_squared: range.map_or(0.0, |range| range.powi(-2).min(f32::MAX)),
        ..plain
    };
    match light.kind {
        LightKind::Point { position, range } => LightRecord { kind: POINT, ..placed(position, range) },
        LightKind::Spot { position, range, direction, inner_angle, outer_angle } => LightRecord {
            kind: SPOT,
            direction: direction.normalize(),
            outer_cosine: outer_angle.cos(),
            // The floor on the divisor is the one in KHR_lights_punctual.
            cone_scale: (inner_angle.cos() - outer_angle.cos()).max(0.001).recip(),
            ..placed(position, range)
        },
        LightKind::Directional { direction, angular_radius } => {
            LightRecord { kind: DIRECTIONAL, direction: direction.normalize(), angular_radius, ..plain }
        }
    }
}

impl LightRecord {
    /// A point light with no range.
    pub fn point(position: Vec3, intensity: Vec3) -> Self {
        Self { kind: POINT, position, intensity, ..Zeroable::zeroed() }
    }

    /// A spot light's edge is as sharp from afar as from near, so nothing can stand in for several.
    pub fn can_be_grouped(&self) -> bool {
        self.kind == POINT && self.inverse_range_squared == 0.0
    }

    /// Of the angle from its axis to the edge of its light; -1 for a point light.
    pub fn cone_cosine(&self) -> f32 {
        if self.kind == SPOT { self.outer_cosine } else { -1.0 }
    }

    pub fn range(&self) -> f32 {
        self.inverse_range_squared.sqrt().recip().min(UNLIMITED)
    }
}

fn sphere(light: &LightRecord) -> Vec4 {
    let (range, cosine) = (light.range(), light.outer_cosine);
    if light.kind != SPOT || range == UNLIMITED || cosine <= 0.0 {
        return light.position.extend(range);
    }
    // A narrow cone's sphere passes through its apex and rim; a wide one's is centred in the rim.
    let (ahead, radius) = if cosine > std::f32::consts::FRAC_1_SQRT_2 {
        (range / (2.0 * cosine), range / (2.0 * cosine))
    } else {
        (range * cosine, range * (1.0 - cosine * cosine).sqrt())
    };
    (light.position + light.direction * ahead).extend(radius)
}
