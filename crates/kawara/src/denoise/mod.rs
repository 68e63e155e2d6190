//! Turns about one ray a pixel into clean signals: reproject, trace where history is short, accumulate, filter.

use bytemuck::{Pod, Zeroable};
use wgpu::TextureFormat as Format;

use crate::graph::Graph;
use crate::plan::Plan;
use crate::view::View;
use crate::world::Changes;

/// The most samples in a history while nothing moves, while the camera does, and while the scene does.
const HISTORY_STILL: f32 = 255.0;
const HISTORY_CAMERA_MOVING: f32 = 24.0;
const HISTORY_SCENE_MOVING: f32 = 12.0;
/// How long the scene counts as moving after it stops, in frames: long enough to forget how it was.
const FRAMES_TO_FORGET: u32 = 96;
/// After this many frames with no change it has stopped, and isn't just updated less often than it is drawn.
const FRAMES_TO_STOP: u32 = 4;
/// What is then left of history, much of which is of how it was.
const HISTORY_AFTER_STOPPING: f32 = 2.0;
/// The share of all light that history may be wrong by after lights change their brightness.
const TOLERATED_LIGHT_CHANGE: f32 = 0.02;
/// History is shorter than this only after a sudden change, which leaves nothing in the world worth keeping.
const SHORTEST_HISTORY: f32 = 4.0;
/// The pixels between taps in each step of the filter. They share no factor, so that the taps leave no grid.
const STRIDES: [u32; 4] = [1, 3, 7, 16];
/// A small picture leaves out the strides that would span its features.
const PICTURE_WIDTH_IN_STRIDES: u32 = 32;

/// `Signals` in `signal.wgsl`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Signals {
    layers: [u32; 4],
    longest_history: f32,
    thrift: u32,
    camera_moves: u32,
    scene_moves: u32,
}

/// The pixels that are due a sample of shadows, and of matte or glossy light.
pub struct Queues {
    pub shadows: wgpu::Buffer,
    pub paths: wgpu::Buffer,
}

/// How far history can be trusted. The CPU knows when the scene changes, so a still one is never second-guessed
/// from noisy samples, and converges without bias.
#[derive(Default)]
pub struct Denoiser {
    frames_to_forget: u32,
    is_still: bool,
    camera_moved: bool,
    light_change: f32,
    /// For how many frames the light that is stored by position in the world has been worth keeping.
    pub world_age: u32,
}

impl Denoiser {
    /// `light_change` is the share of all light that has come or gone.
    pub fn begin_frame(&mut self, view: &View, previous: &View, changes: &Changes, light_change: f32, is_still: bool) {
        // One lamp of many may be all that lights the view. A scene at rest would lose its history soon anyway.
        let was_at_rest = self.frames_to_forget <= FRAMES_TO_FORGET - FRAMES_TO_STOP;
        self.light_change = if was_at_rest && light_change > 0.0 { 1.0 } else { light_change };
        self.is_still = is_still;
        self.frames_to_forget = match view.frame {
            0 => 0,
            _ if changes.any() => FRAMES_TO_FORGET,
            _ => self.frames_to_forget.saturating_sub(1),
        };
        self.camera_moved = view.camera != previous.camera;
        let is_outdated = view.frame == 0 || changes.anchor || self.longest_history() < SHORTEST_HISTORY;
        self.world_age = if is_outdated { 0 } else { self.world_age.saturating_add(1) };
    }

    /// The most samples that history of the world's light may count for, wherever it is seen from.
    pub fn longest_history(&self) -> f32 {
        let longest = match self.frames_to_forget {
            0 => HISTORY_STILL,
            frames if frames == FRAMES_TO_FORGET - FRAMES_TO_STOP => HISTORY_AFTER_STOPPING,
            _ => HISTORY_SCENE_MOVING,
        };
        longest.min((TOLERATED_LIGHT_CHANGE / self.light_change).floor())
    }

    /// Leaves `signals_filtered` with the plan's signals in it. `trace` draws the samples that the queues ask for.
    pub fn estimate(&self, graph: &mut Graph, view: &View, plan: &Plan, trace: impl FnOnce(&mut Graph, &Queues)) {
        let traced = [plan.shadows, plan.matte.is_some(), plan.glossy.is_some(), plan.matte.is_some()];
        let count = |signals: &[bool]| signals.iter().map(|&is_traced| u32::from(is_traced)).sum();
        let signals = Signals {
            layers: std::array::from_fn(|signal| if traced[signal] { count(&traced[..signal]) } else { u32::MAX }),
            longest_history: self.longest_history().min(if self.camera_moved {
                HISTORY_CAMERA_MOVING
            } else {
                HISTORY_STILL
            }),
            // A still picture has a fixed number of frames to converge in, and so skips fewer.
            thrift: u32::from(plan.adaptive) * if self.is_still { 1 } else { 2 },
            camera_moves: self.camera_moved.into(),
            scene_moves: (self.frames_to_forget > 0).into(),
        };
        graph.uniform("signals", &signals);

        // Later passes name these textures even if there is nothing in them.
        let is_idle = count(&traced) == 0;
        let shape_of = |signals| if is_idle { [1; 3] } else { [view.capacity[0], view.capacity[1], count(signals)] };
        let shape = shape_of(&traced);
        graph.resources.history("signal_means", Format::Rgba32Float, shape);
        graph.resources.history("signal_ages", Format::Rgba16Float, shape_of(&traced[..3]));
        let mut filtered = ["signals_filtered", "signals_half_filtered"]
            .map(|name| graph.resources.texture(name, Format::Rgba16Float, shape));
        if is_idle {
            return;
        }
        graph.resources.texture("signal_samples", Format::Rgba32Float, shape);
        graph.resources.history("guide", Format::Rg32Uint, view.capacity);
        graph.resources.texture("face_normal", Format::R32Uint, view.capacity);
        let mut queue =
            |name, signals| graph.resources.buffer(name, 4 + 4 * view.pixel_capacity() * u64::from(count(signals)));
        let queues = Queues { shadows: queue("shadow_queue", &traced[..1]), paths: queue("path_queue", &traced[1..3]) };

        graph.pass("reproject");
        graph.clear_start(&queues.shadows, 4);
        graph.clear_start(&queues.paths, 4);
        graph.compute("denoise/prepare", "prepare").pixels(view.size);
        graph.compute("denoise/reproject", "reproject").pixels(view.size);

        trace(graph, &queues);

        graph.pass("denoise");
        let longest = (view.capacity[0].max(view.capacity[1]) / PICTURE_WIDTH_IN_STRIDES).max(STRIDES[1]);
        let strides = &STRIDES[..STRIDES.partition_point(|&stride| stride <= longest)];
        filtered.rotate_left(strides.len() % 2);
        graph.compute("denoise/accumulate", "accumulate").bind("signals_filtered_out", &filtered[0]).pixels(view.size);
        for stride in strides {
            let step = graph.compute("denoise/filter", "blur").uniform("stride", stride);
            step.bind("signals_filtered", &filtered[0]).bind("signals_filtered_out", &filtered[1]).pixels(view.size);
            filtered.swap(0, 1);
        }
    }
}
