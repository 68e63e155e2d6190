//! The renderer that programs hold.

mod edit;
mod frame;
mod loading;
mod pick;
mod present;
mod progress;
mod results;
mod still;

use kawara_gpu::Gpu;
use kawara_scene::{Camera, Light, Scene};
use kawara_stream::Streamer;

use crate::Error;
use crate::anti_alias::Resolution;
use crate::deform::Deformer;
use crate::denoise::Denoiser;
use crate::graph::Graph;
use crate::plan::Plan;
use crate::rays::RayScene;
use crate::settings::Settings;
use crate::shadow_maps::ShadowMaps;
use crate::view::View;
use crate::world::World;
use edit::Ledger;
pub use loading::bake;
use loading::open_streamer;
pub use pick::Hit;
pub use progress::{Progress, Task};
pub use results::{Frame, Samples};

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
        let mut graph = Graph::new(gpu);
        let (world, streamer) = loading::load(&mut graph, &scene, &settings, &progress)?;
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
}
