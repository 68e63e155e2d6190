//! Collects what sampling wanted into a ranked queue, and reads that back without a stall.

use crate::bindings::{Program, bind_group, buffer, dispatch, pipelines, storage};
use crate::schedule::Request;
use crate::{FrameHints, Grain};
use kawara_gpu::{Gpu, GpuError};
use std::collections::VecDeque;
use std::sync::{Arc, OnceLock};
use wgpu::BufferUsages;

/// The total, and a word for each score.
const HEADER_WORDS: usize = 1 + 256;

/// Which pixels give feedback in a frame: one in each square of `period`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Phase {
    pub period: u32,
    pub pixel: [u32; 2],
}

impl Phase {
    pub fn new(frame: u64, hints: FrameHints) -> Self {
        let bits = if hints.every_pixel { 0 } else { 2 + u32::from(hints.moving_fast) };
        // The order of a Bayer matrix, in which each pixel is far from those just before it.
        let mut pixel = [0, 0];
        for digit in (0..bits).map(|place| (frame >> (2 * place)) as u32 & 3) {
            pixel = [pixel[0] << 1 | (digit ^ digit >> 1) & 1, pixel[1] << 1 | digit & 1];
        }
        Self { period: 1 << bits, pixel }
    }

    /// A bit for each pixel of an 8x8 square that gives feedback.
    pub fn pixels(self) -> u64 {
        let chosen = |bit: &u32| [bit % 8 % self.period, bit / 8 % self.period] == self.pixel;
        (0..64).filter(chosen).fold(0, |pixels, bit| pixels | 1 << bit)
    }
}

/// One frame's feedback.
#[derive(Debug)]
pub struct Report {
    pub frame: u64,
    /// As [`Phase::pixels`], but only those whose requests are sure to be in this report or the next few.
    pub pixels: u64,
    pub requests: Vec<Request>,
}

#[derive(Debug)]
struct Readback {
    frame: u64,
    phase: Phase,
    buffer: wgpu::Buffer,
    mapped: Arc<OnceLock<()>>,
}

#[derive(Debug)]
pub struct Collector {
    device: wgpu::Device,
    grain: Grain,
    tile_count: u32,
    pipelines: [wgpu::ComputePipeline; 4],
    group: wgpu::BindGroup,
    marks: wgpu::Buffer,
    queue: wgpu::Buffer,
    in_flight: VecDeque<Readback>,
    spare: Vec<wgpu::Buffer>,
}

impl Collector {
    /// What ranks marks.
    pub fn program(device: &wgpu::Device) -> Program<4> {
        let source = concat!(include_str!("shaders/tables.wgsl"), include_str!("shaders/rank.wgsl"));
        let entries = ["resolve_regions", "count", "sum_counts", "enqueue"];
        pipelines(device, "tile requests", source, &[true, false, false].map(storage), entries)
    }

    /// `marks` has two words for each tile. The queue holds `capacity` requests.
    pub fn new(
        device: &wgpu::Device,
        (layout, pipelines): &Program<4>,
        state: &wgpu::Buffer,
        marks: &wgpu::Buffer,
        grain: Grain,
        capacity: u32,
    ) -> Self {
        let (label, tile_count) = ("tile requests", (marks.size() / 8) as u32);
        let bytes = 4 * (HEADER_WORDS as u64 + u64::from(capacity.min(tile_count)));
        let queue =
            buffer(device, label, bytes, BufferUsages::STORAGE | BufferUsages::COPY_SRC | BufferUsages::COPY_DST);
        let group = bind_group(device, label, layout, [state, marks, &queue].map(wgpu::Buffer::as_entire_binding));
        Self {
            device: device.clone(),
            grain,
            tile_count,
            pipelines: pipelines.clone(),
            group,
            marks: marks.clone(),
            queue,
            in_flight: VecDeque::new(),
            spare: Vec::new(),
        }
    }

    pub fn collect(&mut self, encoder: &mut wgpu::CommandEncoder, frame: u64, phase: Phase) {
        let ([resolve_regions, count, sum_counts, enqueue], tiles) = (&self.pipelines, self.tile_count);
        let steps = [(resolve_regions, tiles), (count, tiles), (sum_counts, 1), (enqueue, tiles)];
        encoder.clear_buffer(&self.queue, 0, Some(4 * HEADER_WORDS as u64));
        dispatch(encoder, "rank tile requests", &self.group, &steps[usize::from(self.grain == Grain::Tile)..]);

        let readable = BufferUsages::MAP_READ | BufferUsages::COPY_DST;
        let buffer =
            self.spare.pop().unwrap_or_else(|| buffer(&self.device, "tile requests", self.queue.size(), readable));
        encoder.copy_buffer_to_buffer(&self.queue, 0, &buffer, 0, None);
        let mapped = Arc::new(OnceLock::new());
        let signal = mapped.clone();
        encoder.map_buffer_on_submit(&buffer, wgpu::MapMode::Read, .., move |_| _ = signal.set(()));
        self.in_flight.push_back(Readback { frame, phase, buffer, mapped });
    }

    /// Waits for the GPU, and forgets all marks and reports.
    pub fn clear(&mut self, gpu: &Gpu) -> Result<(), GpuError> {
        let mut encoder = gpu.device.create_command_encoder(&Default::default());
        encoder.clear_buffer(&self.marks, 0, None);
        gpu.queue.submit([encoder.finish()]);
        self.in_flight.clear();
        gpu.wait()
    }

    /// The oldest report that has come back. Its frame, and all before it, are finished.
    pub fn next_report(&mut self) -> Option<Report> {
        // Frames before the first that has come back were never submitted.
        let first = self.in_flight.iter().position(|readback| readback.mapped.get().is_some())?;
        let Readback { frame, phase, buffer, .. } = self.in_flight.drain(..=first).next_back()?;
        // Mapping fails only on a lost device, which the streamer hears of.
        let bytes = buffer.get_mapped_range(..).ok()?;
        let (header, words) = bytemuck::cast_slice::<u8, u32>(&bytes).split_at(HEADER_WORDS);
        let total = header[0] as usize;
        let pixels = if total <= words.len() { phase.pixels() } else { 1 << (frame % 64) };
        let request = |&word: &u32| Request { tile: word & 0xff_ffff, score: (word >> 24) as u8 };
        let requests = words.iter().take(total).map(request).collect();
        drop(bytes);
        buffer.unmap();
        self.spare.push(buffer);
        Some(Report { frame, pixels, requests })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_run_of_frames_visits_every_pixel_once() {
        for (moving_fast, every_pixel, frames) in [(false, false, 16), (true, false, 64), (true, true, 1)] {
            let hints = FrameHints { moving_fast, every_pixel };
            let pixels = (37..37 + frames).map(|frame| Phase::new(frame, hints).pixels());
            assert_eq!(pixels.fold(0, |seen, pixels| seen ^ pixels), u64::MAX);
        }
    }

    #[test]
    fn a_full_queue_is_in_order_and_loses_nothing() {
        let Some(gpu) = kawara_gpu::testing::gpu() else { return };
        // One texture, whose tiles are all of mip 0, ranked by nearness alone.
        let mut state = vec![0; 8 + 128 + 24];
        (state[4], state[8 + 128 + 2]) = (1f32.to_bits(), 1 << 22);
        let marks: Vec<[u32; 2]> =
            (0..1000).map(|tile| if tile % 4 == 0 { [1, 1 + tile * 7 % 255] } else { [0; 2] }).collect();
        let storage = |words: &[u32]| gpu.buffer_with("test", BufferUsages::STORAGE, bytemuck::cast_slice(words));
        let program = Collector::program(&gpu.device);
        let mut collector =
            Collector::new(&gpu.device, &program, &storage(&state), &storage(marks.as_flattened()), Grain::Tile, 100);
        let reports = [1, 2, 3, 4].map(|frame| {
            let mut encoder = gpu.device.create_command_encoder(&Default::default());
            collector.collect(&mut encoder, frame, Phase { period: 1, pixel: [0, 0] });
            gpu.queue.submit([encoder.finish()]);
            gpu.wait().unwrap();
            collector.next_report().unwrap()
        });
        let summaries = reports.each_ref().map(|report| (report.requests.len(), report.pixels == u64::MAX));
        assert_eq!(summaries, [(100, false), (100, false), (50, true), (0, true)]);
        let mut tiles: Vec<_> =
            reports.iter().flat_map(|report| &report.requests).map(|request| request.tile).collect();
        assert!(tiles.windows(2).all(|pair| marks[pair[0] as usize][1] + 1 >= marks[pair[1] as usize][1]));
        tiles.sort_unstable();
        assert!(tiles.into_iter().eq((0..1000).step_by(4)));
    }
}
