//! GPU time by pass, read back without a stall.

use std::collections::VecDeque;
use std::sync::{Arc, OnceLock};

/// At most two for each span, and more spans than a frame has passes.
const TIMESTAMPS: u32 = 512;

/// What one pass took on the GPU.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct PassTime {
    /// The name given to [`Timer::begin`]. Spans of one name in a frame are summed.
    pub name: &'static str,
    /// Its duration.
    pub milliseconds: f64,
}

/// Marks passes for debuggers, and times them where the device can write timestamps between passes.
#[derive(Debug)]
pub struct Timer {
    device: wgpu::Device,
    nanoseconds_per_tick: f64,
    stamps_within_passes: bool,
    queries: Option<(wgpu::QuerySet, wgpu::Buffer)>,
    /// For each of the frame's timestamps, the span that starts there.
    starts: Vec<Option<&'static str>>,
    in_flight: VecDeque<TimedFrame>,
    spare_buffers: Vec<wgpu::Buffer>,
    latest: Vec<PassTime>,
}

#[derive(Debug)]
struct TimedFrame {
    starts: Vec<Option<&'static str>>,
    ticks: wgpu::Buffer,
    mapped: Arc<OnceLock<bool>>,
}

impl Timer {
    /// The features without which there are markers but no times.
    pub const FEATURES: wgpu::Features =
        wgpu::Features::TIMESTAMP_QUERY.union(wgpu::Features::TIMESTAMP_QUERY_INSIDE_ENCODERS);

    /// A timer for commands submitted to `queue`.
    pub fn new(device: &wgpu::Device, queue: &wgpu::Queue) -> Self {
        let queries = device.features().contains(Self::FEATURES).then(|| {
            let set = device.create_query_set(&wgpu::QuerySetDescriptor {
                label: Some("pass timestamps"),
                ty: wgpu::QueryType::Timestamp,
                count: TIMESTAMPS,
            });
            (set, tick_buffer(device, wgpu::BufferUsages::QUERY_RESOLVE | wgpu::BufferUsages::COPY_SRC))
        });
        Self {
            device: device.clone(),
            nanoseconds_per_tick: queue.get_timestamp_period().into(),
            stamps_within_passes: device.features().contains(wgpu::Features::TIMESTAMP_QUERY_INSIDE_PASSES),
            queries,
            starts: Vec::new(),
            in_flight: VecDeque::new(),
            spare_buffers: Vec::new(),
            latest: Vec::new(),
        }
    }

    /// Opens a span, and a debug group of its name. Spans don't nest.
    pub fn begin(&mut self, encoder: &mut wgpu::CommandEncoder, name: &'static str) {
        encoder.push_debug_group(name);
        self.switch(encoder, Some(name));
    }

    /// Closes the open span and its debug group.
    pub fn end(&mut self, encoder: &mut wgpu::CommandEncoder) {
        self.switch(encoder, None);
        encoder.pop_debug_group();
    }

    /// Closes the open span and opens the `next`, with one timestamp and no debug group.
    pub fn switch(&mut self, encoder: &mut wgpu::CommandEncoder, next: Option<&'static str>) {
        self.stamp(next, |set, index| encoder.write_timestamp(set, index));
    }

    /// [Switches](Self::switch) without ending a compute pass, which would cost wgpu three more command buffers.
    /// `false` if the device can't.
    #[must_use]
    pub fn switch_within(&mut self, pass: &mut wgpu::ComputePass<'_>, next: Option<&'static str>) -> bool {
        let is_possible = self.queries.is_none() || self.stamps_within_passes;
        if is_possible {
            self.stamp(next, |set, index| pass.write_timestamp(set, index));
        }
        is_possible
    }

    fn stamp(&mut self, next: Option<&'static str>, write: impl FnOnce(&wgpu::QuerySet, u32)) {
        let open = self.starts.last().copied().flatten();
        if let Some((set, _)) = self.queries.as_ref().filter(|_| next != open) {
            write(set, self.starts.len() as u32);
            self.starts.push(next);
        }
    }

    /// Sends the frame's timestamps on their way back once `encoder` is submitted.
    pub fn finish_frame(&mut self, encoder: &mut wgpu::CommandEncoder) {
        self.collect();
        let Some((set, resolved)) = self.queries.as_ref().filter(|_| !self.starts.is_empty()) else { return };
        let readable = wgpu::BufferUsages::MAP_READ | wgpu::BufferUsages::COPY_DST;
        let ticks = self.spare_buffers.pop().unwrap_or_else(|| tick_buffer(&self.device, readable));
        encoder.resolve_query_set(set, 0..self.starts.len() as u32, resolved, 0);
        encoder.copy_buffer_to_buffer(resolved, 0, &ticks, 0, None);
        let mapped = Arc::new(OnceLock::new());
        let report = mapped.clone();
        encoder.map_buffer_on_submit(&ticks, wgpu::MapMode::Read, .., move |result| _ = report.set(result.is_ok()));
        self.in_flight.push_back(TimedFrame { starts: std::mem::take(&mut self.starts), ticks, mapped });
    }

    /// The passes of the newest frame that the GPU has finished, in order.
    pub fn latest(&mut self) -> &[PassTime] {
        self.collect();
        &self.latest
    }

    /// How many frames were finished with [`finish_frame`](Self::finish_frame) after the one that
    /// [`latest`](Self::latest) last gave.
    pub fn frames_in_flight(&self) -> usize {
        self.in_flight.len()
    }

    fn collect(&mut self) {
        while let Some(frame) = self.in_flight.pop_front_if(|frame| frame.mapped.get().is_some()) {
            // Mapping fails only on a lost device, which the owner of the device hears of.
            let Ok(bytes) = frame.ticks.get_mapped_range(..) else { continue };
            self.latest.clear();
            for (&name, &[begin, end]) in
                frame.starts.iter().zip(bytemuck::cast_slice::<u8, u64>(&bytes).array_windows())
            {
                let Some(name) = name else { continue };
                let milliseconds = end.saturating_sub(begin) as f64 * self.nanoseconds_per_tick / 1e6;
                match self.latest.iter_mut().find(|pass| pass.name == name) {
                    Some(pass) => pass.milliseconds += milliseconds,
                    None => self.latest.push(PassTime { name, milliseconds }),
                }
            }
            drop(bytes);
            frame.ticks.unmap();
            self.spare_buffers.push(frame.ticks);
        }
    }
}

fn tick_buffer(device: &wgpu::Device, usage: wgpu::BufferUsages) -> wgpu::Buffer {
    device.create_buffer(&wgpu::BufferDescriptor {
        label: Some("pass timestamps"),
        size: u64::from(TIMESTAMPS * wgpu::QUERY_SIZE),
        usage,
        mapped_at_creation: false,
    })
}
