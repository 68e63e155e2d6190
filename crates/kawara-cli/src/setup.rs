//! From the shared arguments to a renderer and a camera.

use std::path::{Path, PathBuf};

use kawara::scene::{Environment, Projection, SceneError};
use kawara::{Camera, Gpu, GpuOptions, Renderer, Scene, Settings};

use crate::arguments::{CameraArguments, Shared};
use crate::failure::Failure;
use crate::progress;

const DEFAULT_SIZE: [u32; 2] = [1920, 1080];
/// A software adapter takes minutes over the other.
pub const DEFAULT_SOFTWARE_SIZE: [u32; 2] = [640, 360];

/// Where the camera comes from.
#[derive(Clone, PartialEq)]
pub enum Viewpoint {
    /// One of the scene's, which an animation may move.
    Scene(usize),
    /// The scene's camera path.
    Path,
    Fixed(Camera),
}

impl Viewpoint {
    /// The camera in the scene as it is posed. One that follows a path stands at the scene's first without a time.
    pub fn camera(&self, scene: &Scene, seconds: Option<f64>, fov: Option<f32>, size: [u32; 2]) -> Camera {
        let mut camera = match (self, scene.camera_path.as_ref().zip(seconds)) {
            (Self::Scene(index), _) => scene.cameras[*index].clone(),
            (Self::Fixed(camera), _) => camera.clone(),
            (Self::Path, Some((path, seconds))) => path.at(seconds),
            (Self::Path, None) => kawara::default_camera(scene, size),
        };
        if let Some(vertical_fov) = fov {
            camera.projection = Projection::Perspective { vertical_fov };
        }
        camera
    }

    /// Whether the camera's path has a cut between two times.
    pub fn jumps(&self, scene: &Scene, earlier: Option<f64>, later: Option<f64>) -> bool {
        let path = scene.camera_path.as_ref().filter(|_| *self == Self::Path);
        path.zip(earlier.zip(later)).is_some_and(|(path, (earlier, later))| path.cuts_between(earlier, later))
    }
}

pub fn is_software(gpu: &Gpu) -> bool {
    gpu.adapter.get_info().device_type == kawara::wgpu::DeviceType::Cpu
}

/// An environment in place of the scene's own.
pub struct Backdrop {
    /// As `--env` takes it.
    pub name: PathBuf,
    pub environment: Option<Environment>,
}

impl Backdrop {
    pub fn open(name: &Path) -> Result<Self, Failure> {
        let environment = match name.to_str() {
            Some("none") => None,
            Some("sky") => Some(Environment::sky()),
            _ => Some(Environment::load(name)?),
        };
        Ok(Self { name: name.into(), environment })
    }
}

/// Gives a scene the variant and the environment that the user has chosen.
pub fn dress(scene: &mut Scene, variant: Option<&str>, backdrop: Option<&Backdrop>) -> Result<(), SceneError> {
    if let Some(backdrop) = backdrop {
        scene.environment = backdrop.environment.clone();
    }
    variant.map_or(Ok(()), |variant| scene.select_variant(variant))
}

pub struct Setup {
    pub gpu: Gpu,
    pub renderer: Renderer,
    pub size: [u32; 2],
    pub viewpoint: Viewpoint,
    fov: Option<f32>,
    animation: Option<usize>,
}

impl Shared {
    pub fn open_gpu(&self, settings: &Settings) -> Result<Gpu, Failure> {
        Ok(Gpu::open(&GpuOptions {
            adapter: self.adapter.clone(),
            memory: settings.memory.clone(),
            ..Default::default()
        })?)
    }

    fn open_scene(&self, name: &Path, settings: &Settings) -> Result<Scene, Failure> {
        let mut scene = kawara::open_scene_with(name, &self.loading.options(), &settings.demo)?;
        let backdrop = self.env.as_deref().map(Backdrop::open).transpose()?;
        dress(&mut scene, self.variant.as_deref(), backdrop.as_ref())?;
        Ok(scene)
    }
}

impl CameraArguments {
    pub fn viewpoint(&self, scene: &Scene, size: [u32; 2]) -> Result<Viewpoint, Failure> {
        let fov = self.fov.unwrap_or(Camera::DEFAULT_FOV);
        if let Some(name) = &self.name {
            return Ok(Viewpoint::Scene(scene.find_camera(name)?));
        }
        if self.eye.or(self.target).is_some() {
            let eye = self.eye.unwrap_or_else(|| kawara::default_camera(scene, size).position);
            let target = self.target.or_else(|| scene.bounds().map(|bounds| bounds.center())).unwrap_or_default();
            if eye == target {
                return Err(Failure::Usage("--eye and --target are the same point".into()));
            }
            return Ok(Viewpoint::Fixed(Camera::look_at(eye, target, fov)));
        }
        Ok(match (&scene.camera_path, scene.cameras.is_empty()) {
            (Some(_), _) => Viewpoint::Path,
            (None, false) => Viewpoint::Scene(0),
            (None, true) => Viewpoint::Fixed(kawara::framing_camera(scene, fov, size)),
        })
    }
}

impl Setup {
    pub fn open(name: &Path, shared: &Shared, settings: Settings, size: Option<[u32; 2]>) -> Result<Self, Failure> {
        // A driver takes about as long to start as a scene to load.
        let (scene, gpu) = std::thread::scope(|threads| {
            let opening = threads.spawn(|| shared.open_gpu(&settings));
            (
                shared.open_scene(name, &settings),
                opening.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)),
            )
        });
        let (scene, gpu) = (scene?, gpu?);
        let size = size.unwrap_or(if is_software(&gpu) { DEFAULT_SOFTWARE_SIZE } else { DEFAULT_SIZE });
        let viewpoint = shared.camera.viewpoint(&scene, size)?;
        let animation = match &shared.animation {
            Some(name) => Some(scene.find_animation(name)?),
            None => (!scene.animations().is_empty()).then_some(0),
        };
        let renderer = Renderer::with_progress(&gpu, scene, settings, progress::reporter())?;
        Ok(Self { gpu, renderer, size, viewpoint, fov: shared.camera.fov, animation })
    }

    /// Poses the scene as it is at a time, if it has an animation.
    pub fn animate(&mut self, seconds: f64) -> Result<(), kawara::Error> {
        self.animation.map_or(Ok(()), |animation| self.renderer.animate(animation, seconds))
    }

    /// How long the camera's path is, in seconds, if it follows one.
    pub fn path_duration(&self) -> Option<f64> {
        let path = self.renderer.scene().camera_path.as_ref();
        path.filter(|_| matches!(self.viewpoint, Viewpoint::Path)).map(|path| path.duration())
    }

    pub fn camera(&self, seconds: Option<f64>) -> Camera {
        self.viewpoint.camera(self.renderer.scene(), seconds, self.fov, self.size)
    }
}
