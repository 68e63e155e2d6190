//! GPU time by pass, read back without a stall.

use std::collections::VecDeque;
use std::sync::{Arc, OnceLock};

/// Two timestamps for each span, and more spans than a frame has passes.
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
    queries: Option<(wgpu::QuerySet, wgpu::Buffer)>,
    spans: Vec<&'static str>,
    in_flight: VecDeque<TimedFrame>,
    spare_buffers: Vec<wgpu::Buffer>,
    latest: Vec<PassTime>,
}

#[derive(Debug)]
struct TimedFrame {
    spans: Vec<&'static str>,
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
            queries,
            spans: Vec::new(),
            in_flight: VecDeque::new(),
            spare_buffers: Vec::new(),
            latest: Vec::new(),
        }
    }

    /// Opens a span. Spans don't nest.
    pub fn begin(&mut self, encoder: &mut wgpu::CommandEncoder, name: &'static str) {
        encoder.push_debug_group(name);
        if let Some((set, _)) = &self.queries {
            encoder.write_timestamp(set, 2 * self.spans.len() as u32);
            self.spans.push(name);
        }
    }

    /// Closes the open span.
    pub fn end(&mut self, encoder: &mut wgpu::CommandEncoder) {
        if let Some((set, _)) = &self.queries {
            encoder.write_timestamp(set, 2 * self.spans.len() as u32 - 1);
        }
        encoder.pop_debug_group();
    }

    /// Sends the frame's timestamps on their way back once `encoder` is submitted.
    pub fn finish_frame(&mut self, encoder: &mut wgpu::CommandEncoder) {
        self.collect();
        let Some((set, resolved)) = self.queries.as_ref().filter(|_| !self.spans.is_empty()) else { return };
        let readable = wgpu::BufferUsages::MAP_READ | wgpu::BufferUsages::COPY_DST;
        let ticks = self.spare_buffers.pop().unwrap_or_else(|| tick_buffer(&self.device, readable));
        encoder.resolve_query_set(set, 0..2 * self.spans.len() as u32, resolved, 0);
        encoder.copy_buffer_to_buffer(resolved, 0, &ticks, 0, None);
        let mapped = Arc::new(OnceLock::new());
        let report = mapped.clone();
        encoder.map_buffer_on_submit(&ticks, wgpu::MapMode::Read, .., move |result| _ = report.set(result.is_ok()));
        self.in_flight.push_back(TimedFrame { spans: std::mem::take(&mut self.spans), ticks, mapped });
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
            for (&name, &[begin, end]) in frame.spans.iter().zip(bytemuck::cast_slice::<u8, [u64; 2]>(&bytes)) {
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
