//! Direct3D 12's sampler feedback as the source of marks.
//!
//! WGSL can't write feedback maps, so sampling lists its samples, and a native pass replays the list after the frame.
//! The decoded maps become marks, which are ranked and read back like those of shader feedback.

use crate::Grain;
use crate::bindings::{bind_group, buffer, dispatch, image, pipelines, storage};
use crate::catalog::Catalog;
use crate::feedback::{Collector, Phase};
use kawara_gpu::{FeedbackKind, Gpu, GpuError, ReservedTexture, SamplerFeedback, Timer};
use std::collections::VecDeque;
use std::time::Instant;
use wgpu::BufferUsages;

/// A feedback region is at least 4 texels, and at most half a texture. Smaller textures are pinned whole.
pub const LEAST_SIDE: u32 = 8;

/// `stream_list_words` in `list.wgsl`, and its three words for each tile. Two million samples are all that 25,000 tiles
/// can list, at any size of picture.
const SAMPLE_LIST_BYTES: u64 = 64 << 20;
const ZONE_BYTES: u64 = 12;

/// What a frame may spend on replaying and decoding, on the render thread or on the GPU. Decoding is the costly step,
/// so where all maps would take longer, a round of feedback takes several frames.
const BUDGET_MS: f64 = 1.0;
/// So many are decoded however long that takes, and in the first frames.
const FEWEST_DECODES: usize = 4;

const DECODE_SOURCE: &str = concat!(include_str!("shaders/tables.wgsl"), include_str!("shaders/decode.wgsl"));

#[derive(Debug)]
pub struct Replay {
    /// Shaders write this in place of the marks.
    pub samples: wgpu::Buffer,
    /// How many times every map has been decoded. The same pixels give feedback all through a round.
    pub rounds: u64,
    feedback: SamplerFeedback,
    pipeline: wgpu::ComputePipeline,
    /// For each map, its bindings and the count of its texture's tiles.
    decoders: Vec<(wgpu::BindGroup, u32)>,
    /// The first frame of this round with its phase, and how many maps it has decoded.
    round: Option<(u64, Phase, usize)>,
    timer: Timer,
    /// The maps and the CPU's milliseconds of the runs that the GPU's times have yet to come back for.
    untimed: VecDeque<(usize, f64)>,
    /// How many maps fit the budget.
    allowance: usize,
}

/// The allowance after a run in which `maps` took so long.
fn next_allowance(allowance: usize, maps: usize, milliseconds: f64) -> usize {
    // A run's fixed cost is charged to its maps, so a short one that fits tells nothing against a longer one.
    let fitting = (maps as f64 * (BUDGET_MS / milliseconds).min(2.0)) as usize;
    if milliseconds > BUDGET_MS { fitting.min(allowance).max(FEWEST_DECODES) } else { fitting.max(allowance) }
}

impl Replay {
    /// `textures` are those that stream, in order, each with its id.
    pub fn new(
        gpu: &Gpu,
        catalog: &Catalog,
        textures: Vec<(usize, ReservedTexture)>,
        grain: Grain,
        [state, marks]: [&wgpu::Buffer; 2],
    ) -> Result<Self, GpuError> {
        let (ids, textures): (Vec<_>, Vec<_>) = textures.into_iter().unzip();
        let (kind, entry) = match grain {
            Grain::Tile => (FeedbackKind::MipRegionUsed, "mark_used_tiles"),
            Grain::Region => (FeedbackKind::MinMip, "mark_regions"),
        };
        // The samples are single probes, so they need no anisotropy.
        let feedback = SamplerFeedback::new(gpu, &textures, kind, 1)?;
        let label = "decoded feedback";
        let types = [storage(true), storage(false), storage(true), image(wgpu::TextureSampleType::Uint)];
        let (layout, [pipeline]) = pipelines(&gpu.device, label, DECODE_SOURCE, &types, [entry]);
        let decoders = ids.into_iter().zip(feedback.maps()).map(|(id, map)| {
            let words = [map.region_size[0], map.region_size[1], id as u32, 0];
            let paired = gpu.buffer_with(label, BufferUsages::STORAGE, bytemuck::cast_slice(&words));
            let view = map.decoded.create_view(&Default::default());
            let buffers = [state, marks, &paired].map(wgpu::Buffer::as_entire_binding);
            let resources = buffers.into_iter().chain([wgpu::BindingResource::TextureView(&view)]);
            (bind_group(&gpu.device, label, &layout, resources), catalog.layouts[id].tile_count())
        });
        let bytes = SAMPLE_LIST_BYTES + ZONE_BYTES * u64::from(catalog.tile_count());
        let samples = buffer(&gpu.device, "samples", bytes, BufferUsages::STORAGE | BufferUsages::COPY_DST);
        Ok(Self {
            samples,
            rounds: 0,
            decoders: decoders.collect(),
            feedback,
            pipeline,
            round: None,
            timer: Timer::new(&gpu.device, &gpu.queue),
            untimed: VecDeque::new(),
            allowance: FEWEST_DECODES,
        })
    }

    /// Replays the samples of `frame`, which has been submitted. At the end of a round, which `finish_round` forces,
    /// the marks go to `collector`.
    pub fn run(
        &mut self,
        gpu: &Gpu,
        collector: &mut Collector,
        (frame, phase): (u64, Phase),
        finish_round: bool,
    ) -> Result<(), GpuError> {
        let (first_frame, phase, decoded) = self.round.take().unwrap_or((frame, phase, 0));
        let left = self.decoders.len() - decoded;
        self.follow_times();
        // The native pass goes between two of wgpu's submissions, and so do its timestamps.
        let (start, mut encoder) = (Instant::now(), gpu.device.create_command_encoder(&Default::default()));
        self.timer.switch(&mut encoder, Some("hardware feedback"));
        gpu.queue.submit([encoder.finish()]);
        let maps = self.feedback.update(&self.samples, if finish_round { left } else { left.min(self.allowance) })?;
        let mut encoder = gpu.device.create_command_encoder(&Default::default());
        encoder.clear_buffer(&self.samples, 0, Some(4));
        encoder.clear_buffer(&self.samples, SAMPLE_LIST_BYTES, None);
        for (group, tiles) in maps.iter().map(|&map| &self.decoders[map]) {
            dispatch(&mut encoder, "mark decoded feedback", group, &[(&self.pipeline, *tiles)]);
        }
        self.timer.switch(&mut encoder, None);
        self.timer.finish_frame(&mut encoder);
        if maps.len() == left {
            collector.collect(&mut encoder, first_frame, phase);
            self.rounds += 1;
        } else {
            self.round = Some((first_frame, phase, decoded + maps.len()));
        }
        gpu.queue.submit([encoder.finish()]);
        self.untimed.push_back((maps.len(), 1e3 * start.elapsed().as_secs_f64()));
        Ok(())
    }

    /// Without timestamps, the CPU's time alone counts.
    fn follow_times(&mut self) {
        let on_gpu = self.timer.latest().first().map_or(0.0, |pass| pass.milliseconds);
        let timed = self.untimed.len().saturating_sub(self.timer.frames_in_flight());
        if let Some((maps, on_cpu)) = self.untimed.drain(..timed).next_back() {
            self.allowance = next_allowance(self.allowance, maps, on_cpu.max(on_gpu));
        }
    }

    /// Empties every map into `collector`, and counts rounds from the start.
    pub fn clear(&mut self, gpu: &Gpu, collector: &mut Collector) -> Result<(), GpuError> {
        self.round = None;
        self.run(gpu, collector, Default::default(), true)?;
        self.rounds = 0;
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use crate::bindings::{Bindings, Images};
    use crate::{Feedback, Options, Store};

    #[test]
    fn decoding_finds_its_budget_and_follows_a_change_of_speed() {
        let (mut allowance, mut left) = (super::FEWEST_DECODES, 0);
        for (per_map, fitting) in [(0.005, 140), (0.02, 35), (5.0, super::FEWEST_DECODES), (0.01, 70)] {
            for frame in 0..40 {
                left = if left == 0 { 500 } else { left };
                let maps = allowance.min(left);
                allowance = super::next_allowance(allowance, maps, 0.3 + per_map * maps as f64);
                left -= maps;
                assert!(frame < 20 || allowance.abs_diff(fitting) <= fitting / 10, "{allowance} maps at {per_map} ms");
            }
        }
    }

    #[test]
    fn its_shaders_are_valid_where_they_cannot_run() {
        let Some(gpu) = kawara_gpu::testing::gpu() else { return };
        let options = Options { store: Store::Reserved, feedback: Feedback::Hardware, ..Default::default() };
        let sampling = Bindings::new(&gpu.device, Images::Separate(1)).shader_source(0, &options, false);
        for source in [super::DECODE_SOURCE, &sampling] {
            let source = wgpu::ShaderSource::Wgsl(source.into());
            drop(gpu.device.create_shader_module(wgpu::ShaderModuleDescriptor { label: None, source }));
        }
        gpu.check().unwrap();
    }
}
