//! What a frame does, decided once from the settings, the adapter and the scene.

use kawara_gpu::{Gpu, Timer};

use crate::rays::{self, PathRules};
use crate::screen_occlusion::OcclusionRules;
use crate::settings::{
    AntiAliasing, LightCulling, LightLists, Mode, Rasterizer, RayBackend, Settings, ShadowMapSettings, Show,
};
use crate::world::{UNLIMITED, World, flag};
use crate::{Error, visibility};

/// The reach of ambient occlusion where no setting gives one, in scene radii.
const OCCLUSION_DISTANCE_PER_RADIUS: f64 = 0.125;

/// The cache holds light of any number of bounces, so it would overrule a setting of only a few.
const FEWEST_CACHED_BOUNCES: u32 = 4;

/// The cache or roulette ends nearly all paths within this many bounces.
const WAVES: u32 = 3;

#[derive(Clone, Debug, PartialEq)]
pub struct Plan {
    pub compute_raster: bool,
    pub occlusion_culling: bool,
    pub light_culling: bool,
    /// Whether opaque surfaces are lit from a list for each block, in place of each tile.
    pub block_lists: bool,
    /// Never `Auto`.
    pub backend: RayBackend,
    pub shadows: bool,
    /// The paths that gather light for the matte and the glossy lobes, where those are traced.
    pub matte: Option<PathRules>,
    pub glossy: Option<PathRules>,
    pub adaptive: bool,
    pub radiance_cache: bool,
    /// For how many rays in a row paths go in waves.
    pub waves: u32,
    /// What stands in for shadow rays and for the matte paths where there are no rays.
    pub shadow_maps: Option<ShadowMapSettings>,
    pub screen_occlusion: Option<OcclusionRules>,
    /// Set in reference mode, which has none of the above effects.
    pub reference: Option<PathRules>,
    /// Whether the environment gives any light.
    pub ambient: bool,
    /// Whether any surface is blended or transmissive.
    pub transparent: bool,
    /// Whether the reference's paths start all over their pixels.
    pub anti_aliased: bool,
    /// `AntiAliasing::None` for the reference and for views of inner values.
    pub aa: AntiAliasing,
    /// Whether shaders count lights and rays.
    pub counts: bool,
    /// Whether history was dropped before this frame.
    pub starts_afresh: bool,
}

impl Plan {
    /// Fails if the adapter can't honour a setting.
    pub fn check(gpu: &Gpu, settings: &Settings) -> Result<(), Error> {
        let can_compute = gpu.device.features().contains(visibility::COMPUTE_FEATURES);
        if settings.visibility.rasterizer == Rasterizer::Compute && !can_compute {
            return Err(Error::Unsupported("64-bit atomics, which `visibility.rasterizer=compute` needs".into()));
        }
        if settings.target_ms > 0.0 && !gpu.device.features().contains(Timer::FEATURES) {
            return Err(Error::Unsupported("timestamps, which `target_ms` needs".into()));
        }
        if settings.lights.lists == LightLists::Blocks && !gpu.device.features().contains(wgpu::Features::SUBGROUP) {
            return Err(Error::Unsupported("subgroups, which `lights.lists=blocks` needs".into()));
        }
        let backend = rays::choose_backend(gpu, settings.rays.backend)?;
        let is_reference = settings.mode == Mode::Reference;
        if backend == RayBackend::Off && (is_reference || settings.show.is_traced()) {
            let setting = if is_reference { "`mode=reference`" } else { "this value of `show`" };
            return Err(match settings.rays.backend {
                RayBackend::Off => Error::Setting(format!("{setting} traces rays, but `rays.backend` is `off`")),
                _ => Error::Unsupported(format!("ray tracing, which {setting} needs")),
            });
        }
        Ok(())
    }

    /// The settings have passed [`check`](Self::check).
    pub fn new(gpu: &Gpu, settings: &Settings, world: &World) -> Result<Self, Error> {
        let can_compute = gpu.device.features().contains(visibility::COMPUTE_FEATURES);
        let block_lists = match settings.lights.lists {
            LightLists::Auto => gpu.device.features().contains(wgpu::Features::SUBGROUP) && gpu.is_software(),
            lists => lists == LightLists::Blocks,
        };
        let light_culling = settings.lights.culling == LightCulling::Tiled;
        let backend = rays::choose_backend(gpu, settings.rays.backend)?;
        let is_reference = settings.mode == Mode::Reference;
        let effects = &settings.effects;
        let traces =
            settings.show.is_traced() || (backend != RayBackend::Off && !is_reference && settings.show == Show::Color);
        let is_plain = backend == RayBackend::Off && settings.show == Show::Color;
        let ambient = world.has_ambient_light();
        let has_emitters = world.instances.flags_in_use & flag::EMITTER != 0;
        let has_lights = world.lights.sun().is_some() || world.lights.listed_count() > 0;
        let open_distance = effects.ao_distance.or((world.placement.radius * OCCLUSION_DISTANCE_PER_RADIUS) as f32);
        let bouncing =
            PathRules { bounces: settings.rays.bounces, sky_distance: UNLIMITED, open_distance, is_real_time: 1 };
        let matte = if effects.gi {
            Some(bouncing)
        } else {
            // One bounce is the light of the environment and of emissive triangles.
            let sky_distance = if effects.ao { open_distance } else { 0.0 };
            ((effects.ao && ambient) || (effects.shadows && has_emitters)).then_some(PathRules {
                bounces: 1,
                sky_distance,
                ..bouncing
            })
        };
        // Without indirect light, what a mirror shows is still lit directly.
        let glossy = effects
            .reflections
            .then_some(PathRules { bounces: if effects.gi { bouncing.bounces.max(2) } else { 2 }, ..bouncing });
        let reference = PathRules { bounces: settings.reference.bounces, is_real_time: 0, ..bouncing };
        let compute_raster = can_compute && settings.visibility.rasterizer != Rasterizer::Hardware;
        let repays_two_phases = visibility::repays_two_phases(gpu, world, compute_raster);
        Ok(Self {
            compute_raster,
            occlusion_culling: settings.visibility.occlusion_culling.unwrap_or(repays_two_phases),
            light_culling,
            block_lists: block_lists && light_culling,
            backend,
            shadows: traces && effects.shadows && has_lights,
            matte: matte.filter(|_| traces),
            glossy: glossy.filter(|_| traces),
            adaptive: settings.rays.adaptive,
            radiance_cache: settings.rays.cache && effects.gi && settings.rays.bounces >= FEWEST_CACHED_BOUNCES,
            waves: settings.rays.waves.or(if gpu.is_software() { 0 } else { WAVES + u32::from(is_reference) }),
            shadow_maps: (is_plain && effects.shadows && has_lights).then_some(settings.shadow_maps),
            screen_occlusion: (is_plain && (effects.ao || effects.gi) && ambient && open_distance > 0.0)
                .then_some(OcclusionRules { reach: open_distance, bounces: effects.gi.into() }),
            reference: (is_reference && settings.show == Show::Color).then_some(reference),
            ambient,
            transparent: world.instances.flags_in_use & flag::TRANSPARENT != 0,
            anti_aliased: settings.aa != AntiAliasing::None,
            aa: if is_reference || settings.show != Show::Color { AntiAliasing::None } else { settings.aa },
            counts: false,
            starts_afresh: false,
        })
    }

    /// The same frame with no rays and no stand-ins for them, which is enough to find the textures that the camera sees.
    pub fn without_rays(self) -> Self {
        Self {
            shadows: false,
            matte: None,
            glossy: None,
            reference: None,
            shadow_maps: None,
            screen_occlusion: None,
            ..self
        }
    }

    pub fn follows_paths(&self) -> bool {
        self.matte.or(self.glossy).or(self.reference).is_some() || (self.transparent && self.shadows)
    }

    pub fn traces_rays(&self) -> bool {
        self.shadows || self.follows_paths()
    }
}
