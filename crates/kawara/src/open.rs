//! Scenes by the names that users type.

use std::path::Path;

use kawara_scene::{Bounds, Camera, Environment, LoadOptions, Scene, demo};

use crate::Error;
use crate::settings::DemoSettings;

/// Opens a `.gltf` or `.glb` file, or generates `demo:courtyard`, `demo:lights` or `demo:terrain`.
/// A scene with no lights, or only black ones, gets the built-in sky.
pub fn open_scene(name: impl AsRef<Path>) -> Result<Scene, Error> {
    open_scene_with(name, &LoadOptions::default(), &DemoSettings::default())
}

/// [`open_scene`] with other options.
pub fn open_scene_with(name: impl AsRef<Path>, options: &LoadOptions, sizes: &DemoSettings) -> Result<Scene, Error> {
    let _span = tracing::debug_span!("import").entered();
    let name = name.as_ref();
    let mut scene = match name.to_str().and_then(|name| name.strip_prefix("demo:")) {
        Some("courtyard") => demo::courtyard(),
        Some("lights") => demo::lights(sizes.lights as usize, sizes.seed.into()),
        Some("terrain") => match (sizes.terrain_textures as usize, sizes.terrain_lights as usize) {
            (textures, 0) => demo::terrain(textures, sizes.terrain_size),
            (textures, lights) => demo::terrain_with_lanterns(textures, sizes.terrain_size, lights, sizes.seed.into()),
        },
        Some(_) => return Err(Error::file(name, "the demos are demo:courtyard, demo:lights and demo:terrain")),
        None => Scene::load_with(name, options)?,
    };
    if scene.lights.iter().all(|light| light.intensity == glam::Vec3::ZERO) && scene.environment.is_none() {
        scene.environment = Some(Environment::sky());
    }
    Ok(scene)
}

/// The scene's first camera, or else one that frames it in a picture of this size.
pub fn default_camera(scene: &Scene, size: [u32; 2]) -> Camera {
    scene.cameras.first().cloned().unwrap_or_else(|| framing_camera(scene.bounds(), Camera::DEFAULT_FOV, size))
}

/// A camera that sees all of a scene's [bounds](Scene::bounds) in a picture of this size. `vertical_fov` is in radians.
pub fn framing_camera(bounds: Option<Bounds>, vertical_fov: f32, [width, height]: [u32; 2]) -> Camera {
    match bounds.filter(|bounds| bounds.radius() > 0.0) {
        Some(bounds) => Camera::framing(bounds, vertical_fov, width as f32 / height as f32),
        None => {
            let target = bounds.map_or(glam::DVec3::ZERO, |point| point.center());
            Camera::look_at(target + glam::DVec3::Z, target, vertical_fov)
        }
    }
}
