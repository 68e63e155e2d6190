//! Shadows without rays: cascaded maps for the sun, and maps for the few local lights that matter most.
//!
//! A map is the scene as the compute rasteriser draws it from the light. All maps lie in one buffer, and each is kept
//! until its light or the surfaces change.

mod cascades;
mod local;

use bytemuck::{Pod, Zeroable};
use glam::{DVec3, Vec3};
use kawara_scene::{Bounds, Camera, Projection, Scene};
use kawara_stream::Streamer;

use crate::graph::Graph;
use crate::plan::Plan;
use crate::settings::{Auto, ShadowMapSettings};
use crate::view::View;
use crate::world::{World, binding_limit, flag};
use crate::{Error, visibility};
use cascades::MOST_CASCADES;
pub use local::MOST_LIGHTS;
use local::{FACES, Slots};

/// A cascade's side where no setting gives one: this many texels for each row of the picture, within these bounds.
const TEXELS_PER_ROW: f32 = 1.5;
const AUTO_SIDES: [u32; 2] = [512, 2048];
/// A cascade's side over that of a cube's face.
const FACES_ACROSS_CASCADE: u32 = 3;

/// A square of depths as a camera at the light sees them.
#[derive(Clone, PartialEq)]
struct Map {
    camera: Camera,
    side: u32,
    /// Where it starts in the buffer.
    first_texel: u32,
}

/// `ShadowMap` in `lookup.wgsl`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct MapRecord {
    right: Vec3,
    side: u32,
    up: Vec3,
    first_texel: u32,
    forward: Vec3,
    texel_height: f32,
    origin: Vec3,
    texel_spread: f32,
}

/// `MappedLight` in `lookup.wgsl`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct MappedLight {
    index: u32,
    first_map: u32,
    map_count: u32,
    strength: f32,
}

/// `ShadowMaps` in `lookup.wgsl`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Directory {
    maps: [MapRecord; MOST_MAPS],
    lights: [MappedLight; MOST_LIGHTS as usize],
    cascade_count: u32,
    light_count: u32,
    padding: [u32; 2],
}

const MOST_MAPS: usize = ((MOST_CASCADES + FACES * MOST_LIGHTS) as usize).next_power_of_two();

/// What lasts from frame to frame.
#[derive(Default)]
pub struct ShadowMaps {
    /// Round wherever the instances have been since the last fresh start.
    bounds: Option<Bounds>,
    slots: Slots,
    /// The maps that the buffer holds, each with the number of texture tiles that had been loaded when it was drawn.
    drawn: Vec<(Map, u64)>,
}

impl ShadowMaps {
    /// Places the maps for this frame, and draws those that are out of date. Leaves `shadow_maps` and `shadow_depths`.
    pub fn draw(
        &mut self,
        graph: &mut Graph,
        view: &View,
        scene: &Scene,
        world: &World,
        plan: &Plan,
        streamer: &Streamer,
    ) -> Result<(), Error> {
        if plan.starts_afresh || plan.shadow_maps.is_none() {
            *self = Self::default();
        }
        let Some(settings) = &plan.shadow_maps else { return Ok(()) };
        self.grow_bounds(scene, world);
        let maps = self.place(graph, view, scene, world, settings)?;
        if world.changes.surfaces || graph.resources.is_new("shadow_depths") {
            self.drawn.clear();
        }
        let tiles_loaded = streamer.statistics().tiles_loaded;
        // New tiles may sharpen an alpha mask. That is no hurry, so the maps take turns.
        if world.instances.flags_in_use & flag::MASKED != 0 {
            let outdated = self.drawn.iter().enumerate().filter(|(_, (_, tiles))| *tiles != tiles_loaded);
            if let Some((oldest, _)) = outdated.min_by_key(|(_, (_, tiles))| *tiles) {
                self.drawn.remove(oldest);
            }
        }
        self.drawn.retain(|(map, _)| maps.contains(map));
        graph.pass("shadow_maps");
        for map in maps {
            if !self.drawn.iter().any(|(drawn, _)| *drawn == map) {
                map.draw(graph, view, world);
                self.drawn.push((map, tiles_loaded));
            }
        }
        Ok(())
    }

    /// The bounds only grow, so that cascades keep their size while things move.
    fn grow_bounds(&mut self, scene: &Scene, world: &World) {
        let around = |index: usize| {
            let instance =
                scene.instances.get(index).filter(|_| world.instances.records()[index].flags & flag::HIDDEN == 0)?;
            let joints = instance.pose.as_ref().map_or(&[][..], |pose| &pose.joints);
            let (center, half_size) = world.meshes[instance.mesh].box_under(joints);
            let [min, max] = [center - half_size, center + half_size].map(|end| end.as_dvec3());
            Bounds::of(Bounds { min, max }.corners().map(|corner| instance.transform.transform_point3(corner)))
        };
        self.bounds = match self.bounds {
            Some(old) => {
                world.instances.changed().iter().copied().filter_map(around).chain([old]).reduce(Bounds::union)
            }
            None => (0..scene.instances.len()).filter_map(around).reduce(Bounds::union),
        };
    }

    /// Gives this frame's maps, and declares the buffer and its directory.
    fn place(
        &mut self,
        graph: &mut Graph,
        view: &View,
        scene: &Scene,
        world: &World,
        settings: &ShadowMapSettings,
    ) -> Result<Vec<Map>, Error> {
        let bounds = self.bounds.filter(|bounds| bounds.radius() > 0.0);
        let bounds = bounds.unwrap_or(Bounds { min: DVec3::ZERO, max: DVec3::ONE });
        let sun = world.lights.sun();
        let radii = sun.map_or(Vec::new(), |_| cascades::radii(bounds));
        let lights = world.lights.local(&scene.lights);
        self.slots.assign(view, lights, &world.placement, settings.lights);

        let (cascade_count, slot_count) = (radii.len() as u32, self.slots.count());
        let face_areas = FACES_ACROSS_CASCADE.pow(2) * cascade_count + FACES * slot_count;
        let texel_limit = (binding_limit(&graph.gpu) / 4).min(u32::MAX.into()) as u32;
        let fitting = (view.output_size[1] as f32 * TEXELS_PER_ROW) as u32;
        let wanted = settings.size.or(fitting.clamp(AUTO_SIDES[0], AUTO_SIDES[1]));
        let face_side = (wanted / FACES_ACROSS_CASCADE).min((texel_limit / face_areas.max(1)).isqrt());
        let side = FACES_ACROSS_CASCADE * face_side;
        if settings.size != Auto::Auto && face_side < wanted / FACES_ACROSS_CASCADE {
            return Err(Error::Setting(format!(
                "`shadow_maps.size` is {wanted}, but this adapter has room for only {side} with this scene's lights"
            )));
        }
        graph.resources.buffer("shadow_depths", 4 * u64::from(face_areas * face_side * face_side));

        let mut directory = Directory { cascade_count, ..Zeroable::zeroed() };
        let mut maps = Vec::new();
        if let Some(sun) = sun {
            let cameras = cascades::cameras(view, bounds, &radii, sun.direction.normalize(), side);
            maps.extend((0..).zip(cameras).map(|(at, camera)| Map { camera, side, first_texel: at * side * side }));
        }
        for (slot, holder) in self.slots.holders() {
            let first_texel = cascade_count * side * side + slot * FACES * face_side * face_side;
            let faces = local::maps(&lights.lamp(holder.light), bounds, &world.placement, face_side, first_texel);
            directory.lights[directory.light_count as usize] = MappedLight {
                index: world.lights.directional_count() + holder.light as u32,
                first_map: maps.len() as u32,
                map_count: faces.len() as u32,
                strength: holder.strength,
            };
            directory.light_count += 1;
            maps.extend(faces);
        }
        directory.maps.iter_mut().zip(&maps).for_each(|(record, map)| *record = map.record(view.camera.position));
        // Not a uniform: lavapipe crashes on indexing one in a loop that none of a subgroup's threads has reached.
        let buffer = graph.resources.buffer("shadow_maps", size_of::<Directory>() as u64);
        graph.gpu.upload(&buffer, 0, bytemuck::bytes_of(&directory));
        Ok(maps)
    }
}

impl Map {
    fn draw(&self, graph: &mut Graph, view: &View, world: &World) {
        let from_light = graph.push_uniform(&View::from_light(&self.camera, self.side, &world.placement));
        let area = graph.push_uniform(&[self.first_texel, self.side]);
        graph.compute("shadow_maps/depths", "clear").bind("map_area", area.clone()).pixels([self.side; 2]);
        for surface in visibility::solid_surfaces(world) {
            let clusters = visibility::cull_from(graph, world, &from_light, surface);
            visibility::rasterize(graph, view, &clusters, "shadow_maps/draw", |step| {
                let step = step.constant("MASKED", surface == flag::MASKED);
                step.bind("view", from_light.clone()).bind("map_area", area.clone())
            });
        }
    }

    fn record(&self, eye: DVec3) -> MapRecord {
        let axis = |axis: DVec3| (self.camera.orientation * axis).as_vec3();
        let [texel_height, texel_spread] = opening(&self.camera).map(|half| 2.0 * half as f32 / self.side as f32);
        MapRecord {
            right: axis(DVec3::X),
            side: self.side,
            up: axis(DVec3::Y),
            first_texel: self.first_texel,
            forward: axis(DVec3::NEG_Z),
            texel_height,
            origin: (self.camera.position - eye).as_vec3(),
            texel_spread,
        }
    }
}

/// Half the height of what a camera sees at its own position, and how much that grows with each metre.
fn opening(camera: &Camera) -> [f64; 2] {
    match camera.projection {
        Projection::Perspective { vertical_fov } => [0.0, f64::from(vertical_fov / 2.0).tan()],
        Projection::Orthographic { half_height } => [half_height.abs().into(), 0.0],
    }
}

fn aspect(view: &View) -> f64 {
    f64::from(view.output_size[0]) / f64::from(view.output_size[1])
}

/// Leaves `mapped_shadows`, if the plan has maps.
pub fn receive(graph: &mut Graph, view: &View, plan: &Plan) {
    if plan.shadow_maps.is_some() {
        graph.pass("shadow_lookup");
        graph.resources.texture("mapped_shadows", wgpu::TextureFormat::Rgba16Float, view.capacity);
        graph.compute("shadow_maps/receive", "receive").pixels(view.size);
    }
}
