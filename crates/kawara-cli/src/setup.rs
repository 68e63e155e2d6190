//! From the shared arguments to a renderer and a camera.

use std::path::{Path, PathBuf};

use kawara::scene::{Environment, SceneError};
use kawara::{Camera, Gpu, GpuOptions, Renderer, Scene, Settings};

use crate::arguments::Shared;
use crate::failure::Failure;
use crate::outputs::Outputs;
use crate::viewpoint::Viewpoint;
use crate::{joined, progress};

const DEFAULT_SIZE: [u32; 2] = [1920, 1080];
/// A software adapter takes minutes over the other.
pub const DEFAULT_SOFTWARE_SIZE: [u32; 2] = [640, 360];

/// An environment in place of the scene's own.
pub struct Backdrop {
    /// As `--env` takes it.
    pub name: PathBuf,
    pub environment: Option<Environment>,
}

impl Backdrop {
    pub fn open(name: &Path) -> Result<Self, Failure> {
        let _span = tracing::debug_span!("environment").entered();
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
        let _span = tracing::debug_span!("device").entered();
        Ok(Gpu::open(&GpuOptions {
            adapter: self.adapter.clone(),
            memory: settings.memory.clone(),
            ..Default::default()
        })?)
    }

    /// The animation that is named. Failing that, the first, if the scene is a demo or time is to pass anyway.
    pub fn choose_animation(&self, scene: &Scene, is_timed: bool) -> Result<Option<usize>, SceneError> {
        let plays_first = (is_timed || scene.camera_path.is_some()) && !scene.animations().is_empty();
        self.animation.as_ref().map_or(Ok(plays_first.then_some(0)), |name| scene.find_animation(name).map(Some))
    }
}

/// What a command that draws to files asks for.
pub struct Order<'a> {
    pub scene: &'a Path,
    pub shared: &'a Shared,
    pub settings: Settings,
    pub size: Option<[u32; 2]>,
    /// Whether the scene is to be seen at some time, and not at rest.
    pub is_timed: bool,
    pub outputs: Outputs,
}

impl Setup {
    pub fn open(Order { scene: name, shared, settings, size, is_timed, outputs }: Order) -> Result<Self, Failure> {
        outputs.spare([name].into_iter().chain(shared.env.as_deref()).chain(shared.settings.config.as_deref()))?;
        // A driver takes about as long to start as a scene or a panorama to load.
        let (scene, backdrop, gpu) = std::thread::scope(|threads| {
            let gpu = threads.spawn(|| shared.open_gpu(&settings));
            let backdrop = shared.env.as_deref().map(|name| threads.spawn(|| Backdrop::open(name)));
            let scene = kawara::open_scene_with(name, &shared.loading.options(), &settings.demo);
            (scene, backdrop.map(|thread| joined(thread.join())).transpose(), joined(gpu.join()))
        });
        let mut scene = scene?;
        outputs.spare(scene.files.iter().map(PathBuf::as_path))?;
        dress(&mut scene, shared.variant.as_deref(), backdrop?.as_ref())?;
        let gpu = gpu?;
        let size = size.unwrap_or(if gpu.is_software() { DEFAULT_SOFTWARE_SIZE } else { DEFAULT_SIZE });
        let animation = shared.choose_animation(&scene, is_timed)?;
        let viewpoint = shared.camera.aim(&scene, animation)?.viewpoint(size);
        let renderer = Renderer::with_progress(&gpu, scene, settings, progress::reporter())?;
        Ok(Self { gpu, renderer, size, viewpoint, fov: shared.camera.fov, animation })
    }

    /// Poses the scene as it is at a time, if an animation plays. A demo's starts over with its camera's path.
    pub fn animate(&mut self, seconds: f64) -> Result<(), kawara::Error> {
        let lap = self.renderer.scene().camera_path.as_ref().map(|path| path.duration());
        let seconds = lap.map_or(seconds, |lap| seconds.rem_euclid(lap));
        self.animation.map_or(Ok(()), |animation| self.renderer.animate(animation, seconds))
    }

    /// How long the camera's path or else the animation is, in seconds; `None` if nothing moves.
    pub fn duration(&self) -> Option<f64> {
        self.viewpoint.duration(self.renderer.scene(), self.animation)
    }

    pub fn camera(&self, seconds: Option<f64>) -> Camera {
        self.viewpoint.camera(self.renderer.scene(), seconds, self.fov, self.size)
    }
}
