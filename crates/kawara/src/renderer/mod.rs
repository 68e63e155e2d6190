//! The renderer that programs hold.

mod edit;
mod frame;
mod pick;
mod present;
mod still;

use std::panic::resume_unwind;

use kawara_gpu::Gpu;
use kawara_scene::{Camera, Light, Scene};
use kawara_stream::{Store, Streamer, TextureDescription};

use crate::anti_alias::Resolution;
use crate::deform::Deformer;
use crate::denoise::Denoiser;
use crate::graph::{Graph, Resource};
use crate::plan::Plan;
use crate::rays::RayScene;
use crate::settings::{RayBackend, Settings, TextureSettings};
use crate::shadow_maps::ShadowMaps;
use crate::statistics::{self, LightStatistics, RayStatistics, Statistics};
use crate::view::View;
use crate::world::{Materials, World};
use crate::{Error, Picture, material, visibility};
use edit::Ledger;
pub use pick::Hit;

/// How far some long work has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Progress {
    /// The work.
    pub task: Task,
    /// How much of `total` is done.
    pub done: u64,
    /// All of it, in units of the task's own.
    pub total: u64,
}

/// The work that takes long enough to report on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Task {
    /// Compressing textures into tiles, in texels.
    Baking,
    /// Rendering a still picture, in frames or samples.
    Accumulating,
}

/// The textures that a frame leaves. The next frame may write to the same ones.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Frame {
    /// `Rgba8Unorm` that holds sRGB-encoded values: exposed and tone mapped.
    pub picture: wgpu::TextureView,
    /// `Rgba32Float`: linear radiance in cd/m², multiplied by its alpha.
    pub color: wgpu::TextureView,
    /// Width and height.
    pub size: [u32; 2],
    /// What `color` was made from.
    pub samples: Samples,
}

/// A frame before anti-aliasing, as an upscaler such as DLSS or FSR takes it. See [`AntiAliasing::External`].
///
/// [`AntiAliasing::External`]: crate::settings::AntiAliasing::External
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Samples {
    /// `Rgba32Float`: linear radiance in cd/m², multiplied by its alpha.
    pub color: wgpu::TextureView,
    /// `R32Float`: `near` over the distance along the camera's axis, which is reversed Z with no far plane.
    pub depth: wgpu::TextureView,
    /// `Rgba16Float`: in red and green, the pixels right and down to where each point was in the last frame, without
    /// jitter.
    pub motion: wgpu::TextureView,
    /// One `f32`: the factor that the picture is exposed with.
    pub exposure: wgpu::Buffer,
    /// The width and height that are in use, from the textures' top left corner.
    pub size: [u32; 2],
    /// The pixels right and down from each pixel's centre to the point that it shows.
    pub jitter: glam::Vec2,
    /// The distance to the near plane, in metres.
    pub near: f32,
    /// Whether the frame has nothing to do with the last.
    pub is_cut: bool,
}

/// Draws one scene on one device.
pub struct Renderer {
    scene: Scene,
    ledger: Ledger,
    /// What `edit_lights` works on, so that a refused edit changes nothing. It is kept for its memory.
    spare_lights: Vec<Light>,
    settings: Settings,
    progress: Box<dyn Fn(Progress) + Send + Sync>,
    graph: Graph,
    world: World,
    deformer: Deformer,
    streamer: Streamer,
    /// Whether edits have changed which textures the materials need.
    streamer_is_outdated: bool,
    ray_scene: Option<RayScene>,
    denoiser: Denoiser,
    shadow_maps: ShadowMaps,
    resolution: Resolution,
    /// `None` when there is no history.
    last_view: Option<View>,
    /// How many frames in a row before this one showed the same.
    still_frames: u32,
    frame: Option<Frame>,
    /// What `frame` shows, which outlasts a cut.
    shown_view: Option<View>,
    presenter: Option<present::Presenter>,
    counted: Option<[f64; 3]>,
}

impl Renderer {
    /// Uploads a scene, and bakes those of its textures that aren't in the cache.
    pub fn new(gpu: &Gpu, scene: Scene, settings: Settings) -> Result<Self, Error> {
        Self::with_progress(gpu, scene, settings, |_| ())
    }

    /// [`new`](Self::new), with a function that hears of long work now and later, from any thread.
    pub fn with_progress(
        gpu: &Gpu,
        scene: Scene,
        settings: Settings,
        progress: impl Fn(Progress) + Send + Sync + 'static,
    ) -> Result<Self, Error> {
        settings.validate()?;
        scene.validate()?;
        if !gpu.device.features().contains(wgpu::Features::TEXTURE_ADAPTER_SPECIFIC_FORMAT_FEATURES) {
            return Err(Error::Unsupported(
                "`TEXTURE_ADAPTER_SPECIFIC_FORMAT_FEATURES`, or the device wasn't asked for it".into(),
            ));
        }
        Plan::check(gpu, &settings)?;
        let (mut graph, materials) = (Graph::new(gpu), Materials::new(&scene));
        let textures = materials.textures.clone();
        let mut open = || open_streamer(&mut graph, &textures, &settings.textures, &progress);
        let upload =
            || tracing::debug_span!("upload").in_scope(|| World::new(gpu, &scene, materials, &settings.environment));
        // Each waits much of its time for the driver or the disk. But no other thread may submit while reserved tiles
        // are mapped, and one of rayon's must not wait for a thread that needs rayon.
        let (world, streamer) = if settings.textures.store == Store::Reserved || rayon::current_thread_index().is_some()
        {
            (upload()?, open()?)
        } else {
            std::thread::scope(|threads| {
                let opening = threads.spawn(open);
                let (world, streamer) = (upload(), opening.join().unwrap_or_else(|panic| resume_unwind(panic)));
                Ok::<_, Error>((world?, streamer?))
            })?
        };
        gpu.check()?;
        Ok(Self {
            ledger: Ledger::new(&scene),
            spare_lights: Vec::new(),
            scene,
            settings,
            progress: Box::new(progress),
            graph,
            world,
            deformer: Deformer::new(),
            streamer,
            streamer_is_outdated: false,
            ray_scene: None,
            denoiser: Denoiser::default(),
            shadow_maps: ShadowMaps::default(),
            resolution: Resolution::default(),
            last_view: None,
            still_frames: 0,
            frame: None,
            shown_view: None,
            presenter: None,
            counted: None,
        })
    }

    /// The scene as it is now.
    pub fn scene(&self) -> &Scene {
        &self.scene
    }

    /// The settings as they are now.
    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    /// Changes the settings and drops history. After an error the old ones still hold.
    pub fn set_settings(&mut self, settings: Settings) -> Result<(), Error> {
        settings.validate()?;
        Plan::check(&self.graph.gpu, &settings)?;
        let plan = Plan::new(&self.graph.gpu, &settings, &self.world)?;
        if settings.textures != self.settings.textures {
            self.streamer =
                open_streamer(&mut self.graph, &self.world.materials.textures, &settings.textures, &self.progress)?;
        }
        if settings.environment != self.settings.environment {
            self.world.set_environment_settings(&self.scene, &settings.environment);
        }
        if !plan.traces_rays() {
            self.ray_scene = None;
        }
        self.settings = settings;
        self.cut();
        Ok(())
    }

    /// Drops all history, for when the next frame has nothing to do with the last.
    pub fn cut(&mut self) {
        self.last_view = None;
    }

    /// Submits one real-time frame, or one more sample of the reference, and returns without waiting for it.
    pub fn render(&mut self, camera: &Camera, size: [u32; 2]) -> Result<&Frame, Error> {
        let plan = self.prepare()?;
        self.submit_frame(camera, size, plan, false)
    }

    /// Whether every texture tile that the view needs has arrived.
    pub fn textures_are_settled(&self) -> bool {
        self.streamer.is_settled() && !self.streamer_is_outdated
    }

    /// Waits for the last frame, and reads it as the screen would show it.
    pub fn picture(&self) -> Result<Picture<u8>, Error> {
        let frame = self.last_frame()?;
        Picture::read(&self.graph.gpu, frame.picture.texture(), frame.size)
    }

    /// Waits for the last frame, and reads its linear radiance.
    pub fn radiance(&self) -> Result<Picture<f32>, Error> {
        let frame = self.last_frame()?;
        Picture::read(&self.graph.gpu, frame.color.texture(), frame.size)
    }

    /// Waits for the last frame, and gives the factor that it was exposed with.
    pub fn exposure(&self) -> Result<f32, Error> {
        Ok(bytemuck::pod_read_unaligned(&self.read_buffer("exposure")?[..4]))
    }

    /// Renders one more, slower frame that counts its lights and rays for [`statistics`](Self::statistics).
    pub fn count_work(&mut self, camera: &Camera, size: [u32; 2]) -> Result<(), Error> {
        let counters = self.graph.resources.buffer("counters", statistics::COUNTER_BYTES);
        self.graph.gpu.upload(&counters, 0, &[0; statistics::COUNTER_BYTES as usize]);
        let plan = self.prepare()?;
        self.submit_frame(camera, size, Plan { counts: true, ..plan }, false)?;
        let shaded_size = self.last_view.as_ref().map_or(size, |view| view.size);
        self.counted = Some(statistics::counter_means(&self.read_buffer("counters")?, shaded_size));
        Ok(())
    }

    /// The latest figures. It doesn't wait for the GPU.
    pub fn statistics(&mut self) -> Statistics {
        let counted = |counter: usize| self.counted.map(|means| means[counter]);
        Statistics {
            adapter: self.graph.gpu.adapter.get_info().name,
            gbuffer_bytes_per_pixel: material::gbuffer_bytes_per_pixel(self.settings.gbuffer),
            visibility_bytes_per_pixel: visibility::BYTES_PER_PIXEL as u32,
            motion_bytes_per_pixel: material::motion_bytes_per_pixel(),
            triangles: self.world.instances.triangle_count(),
            lights: LightStatistics {
                count: self.ledger.lights.live_count(),
                evaluated_per_pixel: counted(0),
                contributing_per_pixel: counted(1),
            },
            rays: RayStatistics {
                backend: self.plan().map_or(RayBackend::Off, |plan| plan.backend),
                per_pixel: counted(2),
            },
            textures: self.streamer.statistics(),
            passes: self.graph.timer.latest().iter().map(|pass| (pass.name, pass.milliseconds)).collect(),
        }
    }

    /// Finishes what edits have left for the next frame, and plans that.
    fn prepare(&mut self) -> Result<Plan, Error> {
        self.follow_texture_edits()?;
        if self.last_view.is_none() {
            self.world.survey(&self.scene);
        }
        self.plan()
    }

    fn plan(&self) -> Result<Plan, Error> {
        Plan::new(&self.graph.gpu, &self.settings, &self.world)
    }

    fn last_frame(&self) -> Result<&Frame, Error> {
        self.frame.as_ref().ok_or_else(no_frame)
    }

    fn frame_buffer(&self, name: &str) -> Result<&wgpu::Buffer, Error> {
        let Some(Resource::Buffer(buffer)) = self.graph.resources.get(name) else { return Err(no_frame()) };
        Ok(buffer)
    }

    fn read_buffer(&self, name: &str) -> Result<Vec<u8>, Error> {
        Ok(self.graph.gpu.read_buffer(self.frame_buffer(name)?)?)
    }
}

fn no_frame() -> Error {
    Error::Argument("nothing has been rendered yet".into())
}

fn report_baking(progress: &(impl Fn(Progress) + Sync)) -> impl Fn(kawara_stream::Progress) + Sync {
    |kawara_stream::Progress { done, total }| progress(Progress { task: Task::Baking, done, total })
}

fn open_streamer(
    graph: &mut Graph,
    textures: &[TextureDescription],
    settings: &TextureSettings,
    progress: &(impl Fn(Progress) + Sync),
) -> Result<Streamer, Error> {
    let _span = tracing::debug_span!("open_textures").entered();
    let streamer = Streamer::new(&graph.gpu, settings, textures, &report_baking(progress))?;
    graph.follow_streamer(&streamer);
    Ok(streamer)
}

/// Bakes those of a scene's textures that aren't in the cache, so that a renderer starts at once. Needs no GPU.
pub fn bake(
    scene: &Scene,
    settings: &TextureSettings,
    progress: impl Fn(Progress) + Sync,
) -> Result<kawara_stream::Baked, Error> {
    scene.validate()?;
    Ok(kawara_stream::bake(&Materials::new(scene).textures, settings, &report_baking(&progress))?)
}
