//! Small scenes, and a renderer for them.

use std::f32::consts::{PI, TAU};
use std::sync::Arc;

use kawara::glam::{DAffine3, DVec3, Vec2, Vec3};
use kawara::scene::{
    GeneratedImage, ImageSource, Instance, Light, LightKind, Material, Mesh, Projection, Region, Texture, Wrap,
};
use kawara::settings::{AntiAliasing, Auto, Effects, LightLists};
use kawara::{Camera, Gpu, Picture, Renderer, Scene, Settings};

/// Opens an adapter under the validation layer, or ends the test as skipped.
macro_rules! gpu {
    () => {
        match kawara::gpu::testing::gpu() {
            Some(gpu) => gpu,
            None => return,
        }
    };
}
pub(crate) use gpu;

/// The settings for inline queries and for a ray pipeline. One that the adapter lacks is skipped, and the other
/// takes its place.
pub fn backends(gpu: &Gpu) -> [&'static str; 2] {
    use kawara::wgpu::Features;
    let needs = [
        ("rays.backend=inline", Features::EXPERIMENTAL_RAY_QUERY),
        ("rays.backend=pipeline", Features::EXPERIMENTAL_RAY_TRACING_PIPELINES),
    ];
    needs.map(|(setting, feature)| {
        if gpu.device.features().contains(feature) {
            return setting;
        }
        kawara::gpu::testing::skip(format_args!("the adapter can't do {setting}"));
        "rays.backend=auto"
    })
}

/// The settings for the two kinds of light list.
pub const LISTS: [&str; 2] = ["lights.lists=tiles", "lights.lists=blocks"];

/// Settings under which each pixel is the exact value at its centre, changed by `KEY=VALUE` words.
pub fn exact(changes: &str) -> Settings {
    let mut settings =
        Settings { aa: AntiAliasing::None, exposure: Auto::Value(1.0), effects: Effects::NONE, ..Default::default() };
    settings.textures.cache_dir = Some(std::path::Path::new(env!("CARGO_TARGET_TMPDIR")).join("tiles"));
    // What GPUs run, also where the tests have a software adapter.
    settings.lights.lists = LightLists::Tiles;
    settings.rays.waves = Auto::Value(3);
    for (key, value) in changes.split_whitespace().map(|change| change.split_once('=').unwrap()) {
        settings.set(key, value).unwrap();
    }
    settings
}

/// The settled radiance under [`exact`] settings.
pub fn render(gpu: &Gpu, scene: &Scene, camera: &Camera, size: [u32; 2], changes: &str) -> Picture<f32> {
    let mut renderer = Renderer::new(gpu, scene.clone(), exact(changes)).unwrap();
    renderer.settle(camera, size).unwrap();
    renderer.radiance().unwrap()
}

/// A camera with a field of view of 45 degrees.
pub fn looking(eye: [f64; 3], target: [f64; 3]) -> Camera {
    Camera::look_at(eye.into(), target.into(), Camera::DEFAULT_FOV)
}

/// A parallel camera that sees the floor from -1 to 1, with +X to the right and +Z down the picture.
pub fn from_above() -> Camera {
    Camera { projection: Projection::Orthographic { half_height: 1.0 }, ..looking([0.0, 5.0, 0.0], [0.0; 3]) }
}

/// The origin and unit direction of the ray through a pixel's centre.
pub fn pixel_ray(camera: &Camera, [width, height]: [u32; 2], x: u32, y: u32) -> (DVec3, DVec3) {
    let [width, height, x, y] = [width, height, x, y].map(f64::from);
    let across = DVec3::new(2.0 * x + 1.0 - width, height - 2.0 * y - 1.0, 0.0) / height;
    let (origin, direction) = match camera.projection {
        Projection::Perspective { vertical_fov } => {
            (DVec3::ZERO, across * f64::from(vertical_fov / 2.0).tan() - DVec3::Z)
        }
        Projection::Orthographic { half_height } => (across * f64::from(half_height), DVec3::NEG_Z),
    };
    (camera.position + camera.orientation * origin, camera.orientation * direction.normalize())
}

/// The picture that a formula gives for each pixel's point of the plane y = 0.
pub fn floor_picture(camera: &Camera, size: [u32; 2], radiance: impl Fn(Vec3) -> Vec3) -> Picture<f32> {
    let pixel = |index: u32| {
        let (origin, direction) = pixel_ray(camera, size, index % size[0], index / size[0]);
        radiance((origin - direction * origin.y / direction.y).as_vec3()).extend(1.0).to_array()
    };
    Picture { size, pixels: (0..size[0] * size[1]).map(pixel).collect() }
}

/// A parallelogram with no normals. It faces along `right` × `up`, and its texture is upright.
pub fn quad(center: Vec3, right: Vec3, up: Vec3) -> Mesh {
    Mesh {
        indices: vec![0, 1, 2, 0, 2, 3],
        positions: vec![center - right - up, center + right - up, center + right + up, center - right + up],
        uvs: [vec![Vec2::Y, Vec2::ONE, Vec2::X, Vec2::ZERO], Vec::new(), Vec::new(), Vec::new()],
        ..Default::default()
    }
}

/// A level square that faces up, with its texture upright for [`from_above`].
pub fn floor(center: [f32; 3], half_side: f32) -> Mesh {
    quad(center.into(), Vec3::X * half_side, Vec3::NEG_Z * half_side)
}

/// A smooth-shaded sphere of twice as many segments as `rings`.
pub fn sphere(center: [f32; 3], radius: f32, rings: u32) -> Mesh {
    let segments = 2 * rings;
    let normal = |index: u32| {
        let (polar, around) =
            (PI * (index / segments) as f32 / rings as f32, TAU * (index % segments) as f32 / segments as f32);
        Vec3::new(polar.sin() * around.cos(), polar.cos(), polar.sin() * around.sin())
    };
    let normals: Vec<_> = (0..(rings + 1) * segments).map(normal).collect();
    let indices = (0..rings * segments).flat_map(|corner| {
        let next = corner / segments * segments + (corner + 1) % segments;
        [corner, next, next + segments, corner, next + segments, corner + segments]
    });
    let positions = normals.iter().map(|normal| Vec3::from(center) + normal * radius).collect();
    Mesh { indices: indices.collect(), positions, normals, ..Default::default() }
}

/// A Lambertian material.
pub fn matte(albedo: [f32; 3]) -> Material {
    Material { base_color: Vec3::from(albedo).extend(1.0), metallic: 0.0, specular: 0.0, ..Default::default() }
}

pub fn unlit(color: [f32; 3]) -> Material {
    Material { unlit: true, ..matte(color) }
}

/// A white light.
pub fn point_light(position: [f64; 3], candela: f32, range: Option<f32>) -> Light {
    Light { kind: LightKind::Point { position: position.into(), range }, intensity: Vec3::splat(candela) }
}

/// A white light with hard shadows that travels along `direction`.
pub fn sun(direction: [f32; 3], lux: f32) -> Light {
    Light {
        kind: LightKind::Directional { direction: Vec3::from(direction).normalize(), angular_radius: 0.0 },
        intensity: Vec3::splat(lux),
    }
}

/// Each mesh once with its material, untransformed.
pub fn scene_of(parts: impl IntoIterator<Item = (Mesh, Material)>, lights: impl IntoIterator<Item = Light>) -> Scene {
    let mut scene = Scene { lights: lights.into_iter().collect(), ..Default::default() };
    parts.into_iter().for_each(|(mesh, material)| add(&mut scene, mesh, material));
    scene
}

pub fn add(scene: &mut Scene, mesh: Mesh, material: Material) {
    scene.instances.push(Instance::new(scene.meshes.len(), scene.materials.len(), DAffine3::IDENTITY));
    scene.meshes.push(Arc::new(mesh));
    scene.materials.push(material);
}

#[derive(Debug)]
struct Painted {
    side: u32,
    texels: Vec<[u8; 4]>,
}

impl GeneratedImage for Painted {
    fn key(&self) -> String {
        format!(
            "test {:x}",
            std::hash::BuildHasher::hash_one(
                &std::hash::BuildHasherDefault::<std::hash::DefaultHasher>::new(),
                &self.texels
            )
        )
    }

    fn size(&self) -> [u32; 2] {
        [self.side; 2]
    }

    fn fill(&self, Region { origin, size }: Region, texels: &mut [[u8; 4]]) {
        for (y, row) in (origin[1]..).zip(texels.chunks_mut(size[0] as usize)) {
            row.copy_from_slice(&self.texels[(y * self.side + origin[0]) as usize..][..row.len()]);
        }
    }
}

/// A square repeating texture with the texels that `paint` gives for each column and row.
pub fn texture(side: u32, paint: impl Fn(u32, u32) -> [u8; 4]) -> Texture {
    let texels = (0..side * side).map(|index| paint(index % side, index / side)).collect();
    let source = ImageSource::Generated(Arc::new(Painted { side, texels }));
    Texture { name: "painted".into(), source, wrap: [Wrap::Repeat; 2], nearest: false }
}

/// Seeded uniform numbers in [0, 1): SplitMix64.
pub fn random(mut state: u64) -> impl FnMut() -> f32 {
    move || {
        state = state.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (state ^ state >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        ((mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb) >> 40) as f32 / 16_777_216.0
    }
}
