//! Turns about one ray a pixel into a clean signal: reproject, trace where history is short, accumulate, filter.

use bytemuck::{Pod, Zeroable};
use wgpu::TextureFormat as Format;

use crate::graph::{Graph, Run};
use crate::plan::Plan;
use crate::view::View;
use crate::world::Changes;

/// The most samples in a history while nothing moves, while the camera does, and while the scene does.
const HISTORY_STILL: f32 = 255.0;
const HISTORY_CAMERA_MOVING: f32 = 32.0;
const HISTORY_SCENE_MOVING: f32 = 12.0;
/// How long the scene counts as moving after it stops, in frames: long enough to forget how it was.
const FRAMES_TO_FORGET: u32 = 64;
/// The share of all light that history may be wrong by after lights change their brightness.
const TOLERATED_LIGHT_CHANGE: f32 = 0.02;

/// The `SIGNAL_` constants of `signal.wgsl`.
#[derive(Clone, Copy, PartialEq)]
pub enum Signal {
    Shadows,
    Matte,
    Glossy,
}

/// The pass that traces a signal, and its textures.
struct Names {
    pass: &'static str,
    mean: &'static str,
    age: &'static str,
    filtered: &'static str,
}

impl Signal {
    fn names(self) -> Names {
        match self {
            Self::Shadows => {
                Names { pass: "shadows", mean: "shadows_mean", age: "shadows_age", filtered: "shadows_filtered" }
            }
            Self::Matte => Names { pass: "indirect", mean: "matte_mean", age: "matte_age", filtered: "matte_filtered" },
            Self::Glossy => {
                Names { pass: "reflections", mean: "glossy_mean", age: "glossy_age", filtered: "glossy_filtered" }
            }
        }
    }

    /// The pixels between taps in each step of the filter. Shadows have less noise and finer detail.
    fn strides(self) -> &'static [i32] {
        match self {
            Self::Shadows => &[1, 2, 4],
            Self::Matte | Self::Glossy => &[1, 2, 4, 8, 16],
        }
    }
}

/// `Signal` in `signal.wgsl`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct SignalUniform {
    kind: u32,
    longest_history: f32,
    adaptive: u32,
    is_moving: u32,
}

/// How far history can be trusted. The CPU knows when the scene changes, so a still one is never second-guessed
/// from noisy samples, and converges without bias.
#[derive(Default)]
pub struct Denoiser {
    frames_to_forget: u32,
    camera_moved: bool,
    light_change: f32,
}

impl Denoiser {
    pub fn begin_frame(&mut self, view: &View, previous: &View, changes: &Changes) {
        self.frames_to_forget = match view.frame {
            0 => 0,
            _ if changes.any() => FRAMES_TO_FORGET,
            _ => self.frames_to_forget.saturating_sub(1),
        };
        self.camera_moved = view.camera != previous.camera;
        self.light_change = changes.light_intensity;
    }

    /// Packs what all signals share.
    pub fn prepare(&self, graph: &mut Graph, view: &View) {
        graph.pass("denoise");
        graph.resources.history("guide", Format::Rg32Uint, view.capacity);
        graph.resources.texture("face_normal", Format::R32Uint, view.capacity);
        graph.resources.texture("samples", Format::Rgba32Float, view.capacity);
        graph.compute("denoise/prepare", "prepare").pixels(view.size);
    }

    /// Leaves the signal's filtered texture. `shader` draws its samples, with what `bind` adds to its step.
    pub fn estimate(
        &self,
        graph: &mut Graph,
        view: &View,
        signal: Signal,
        plan: &Plan,
        shader: &'static str,
        bind: impl FnOnce(Run) -> Run,
    ) {
        let names = signal.names();
        let mean = graph.resources.history(names.mean, Format::Rgba32Float, view.capacity);
        let age = graph.resources.history(names.age, Format::Rgba16Float, view.capacity);
        let queue = graph.resources.buffer("ray_queue", 4 + 4 * view.pixel_capacity());
        let mut targets = [names.filtered, "half_filtered"]
            .map(|name| graph.resources.texture(name, Format::Rgba16Float, view.capacity));
        targets.rotate_left(signal.strides().len() % 2);
        let uniform = self.uniform(signal, plan);

        graph.pass("denoise");
        graph.clear_start(&queue, 4);
        let reproject = graph.compute("denoise/reproject", "reproject").uniform("signal", &uniform);
        let reproject = reproject.bind("previous_mean", &mean.previous).bind("previous_age", &age.previous);
        reproject.bind("mean_out", &mean.current).bind("age_out", &age.current).pixels(view.size);

        graph.pass(names.pass);
        let rays = graph.rays(shader).constant("COUNTS", plan.counts).uniform("signal", &uniform);
        bind(rays.bind("mean", &mean.current).bind("age", &age.current)).items(view.size[0] * view.size[1]);

        graph.pass("denoise");
        let accumulate = graph.compute("denoise/accumulate", "accumulate").uniform("signal", &uniform);
        accumulate
            .bind("mean_out", &mean.current)
            .bind("age_out", &age.current)
            .bind("filtered_out", &targets[0])
            .pixels(view.size);
        for stride in signal.strides() {
            let step = graph.compute("denoise/filter", "blur").uniform("signal", &uniform).uniform("stride", stride);
            step.bind("age", &age.current)
                .bind("unfiltered", &targets[0])
                .bind("filtered_out", &targets[1])
                .pixels(view.size);
            targets.swap(0, 1);
        }
    }

    fn uniform(&self, signal: Signal, plan: &Plan) -> SignalUniform {
        let longest = match (self.frames_to_forget > 0, self.camera_moved) {
            (true, _) => HISTORY_SCENE_MOVING,
            (false, true) => HISTORY_CAMERA_MOVING,
            (false, false) => HISTORY_STILL,
        };
        SignalUniform {
            kind: signal as u32,
            longest_history: longest.min((TOLERATED_LIGHT_CHANGE / self.light_change).floor()),
            adaptive: plan.adaptive.into(),
            is_moving: (self.frames_to_forget > 0 || self.camera_moved).into(),
        }
    }
}
