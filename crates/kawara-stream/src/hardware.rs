//! Direct3D 12's sampler feedback as the source of marks.
//!
//! WGSL can't write feedback maps, so sampling lists its samples, and a native pass replays the list after the frame.
//! The decoded maps become marks, which are ranked and read back like those of shader feedback.

use crate::Grain;
use crate::bindings::{bind_group, buffer, dispatch, image, pipelines, storage};
use crate::catalog::Catalog;
use crate::feedback::{Collector, Phase};
use kawara_gpu::{FeedbackKind, Gpu, GpuError, ReservedTexture, SamplerFeedback};
use wgpu::BufferUsages;

/// A feedback region is at least 4 texels, and at most half a texture. Smaller textures are pinned whole.
pub const LEAST_SIDE: u32 = 8;

/// Two million samples: four for each pixel that gives feedback at 4K. Any more in a frame are dropped.
const SAMPLE_LIST_BYTES: u64 = 64 << 20;

/// Decoding is the costly step. With more maps than this, a round of feedback takes several frames.
const DECODES_PER_FRAME: usize = 128;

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
        let samples = buffer(&gpu.device, "samples", SAMPLE_LIST_BYTES, BufferUsages::STORAGE | BufferUsages::COPY_DST);
        Ok(Self { samples, rounds: 0, decoders: decoders.collect(), feedback, pipeline, round: None })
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
        let maps =
            self.feedback.update(&self.samples, if finish_round { left } else { left.min(DECODES_PER_FRAME) })?;
        let mut encoder = gpu.device.create_command_encoder(&Default::default());
        encoder.clear_buffer(&self.samples, 0, Some(4));
        for (group, tiles) in maps.iter().map(|&map| &self.decoders[map]) {
            dispatch(&mut encoder, "mark decoded feedback", group, &[(&self.pipeline, *tiles)]);
        }
        if maps.len() == left {
            collector.collect(&mut encoder, first_frame, phase);
            self.rounds += 1;
        } else {
            self.round = Some((first_frame, phase, decoded + maps.len()));
        }
        gpu.queue.submit([encoder.finish()]);
        Ok(())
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
