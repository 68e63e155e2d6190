//! Timed frames in Chrome's Trace Event format, which Perfetto opens.

use serde_json::{Value, json};

use crate::timing::TimedFrame;

const PROCESS: u32 = 1;
const RENDER_THREAD: u32 = 1;
const GPU: u32 = 2;

/// The GPU's clock is not the CPU's. So a frame's passes keep their lengths and order, and are laid end to end up to
/// the moment at which the GPU was drained.
pub fn events(adapter: &str, frames: &[TimedFrame]) -> Value {
    let name = |what: &str, track: u32, name: &str| json!({ "ph": "M", "name": what, "pid": PROCESS, "tid": track, "args": { "name": name } });
    let mut events = vec![
        name("process_name", RENDER_THREAD, "kawara"),
        name("thread_name", RENDER_THREAD, "render thread"),
        name("thread_name", GPU, adapter),
    ];
    for frame in frames {
        let (submitted_ms, end_ms) = (frame.start_ms + frame.cpu_ms, frame.start_ms + frame.frame_ms);
        events.extend([
            slice("frame", RENDER_THREAD, frame.start_ms, end_ms),
            slice("record and submit", RENDER_THREAD, frame.start_ms, submitted_ms),
            slice("wait for the GPU", RENDER_THREAD, submitted_ms, end_ms),
        ]);
        let (passes, textures) = (&frame.statistics.passes, &frame.statistics.textures);
        let mut at_ms = end_ms - passes.iter().map(|(_, milliseconds)| milliseconds).sum::<f64>();
        for (name, milliseconds) in passes {
            events.push(slice(name, GPU, at_ms, at_ms + milliseconds));
            at_ms += milliseconds;
        }
        let counters = json!({
            "resident_bytes": textures.resident_bytes,
            "tiles_loaded": textures.tiles_loaded,
            "tiles_evicted": textures.tiles_evicted,
        });
        events.push(
            json!({ "ph": "C", "name": "textures", "pid": PROCESS, "ts": microseconds(end_ms), "args": counters }),
        );
    }
    json!({ "displayTimeUnit": "ms", "traceEvents": events })
}

fn slice(name: &str, track: u32, start_ms: f64, end_ms: f64) -> Value {
    let [start, end] = [start_ms, end_ms].map(microseconds);
    json!({ "ph": "X", "name": name, "pid": PROCESS, "tid": track, "ts": start, "dur": end - start })
}

/// Whole ones, since slices that overlap by a rounding error are not shown as neighbours.
fn microseconds(milliseconds: f64) -> i64 {
    (1e3 * milliseconds).round() as i64
}
