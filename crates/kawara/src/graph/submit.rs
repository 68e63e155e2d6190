//! Hands a frame's commands to the GPU.
//!
//! wgpu does most of its work, and has the driver do all of its own, when an encoder is finished. So a frame is cut
//! into parts, which idle cores finish while the render thread gets the GPU started on the first.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use kawara_gpu::{Gpu, GpuError};
use rayon::prelude::*;

/// Whichever thread comes first finishes it, so a frame never waits for rayon's other work.
struct Part {
    /// Taken together, so that a thread that comes late holds nothing of the device.
    unfinished: Option<(Gpu, wgpu::CommandEncoder)>,
    commands: Option<wgpu::CommandBuffer>,
    /// Caught, since a host's error scopes hold only for its own thread.
    refusal: Option<GpuError>,
}

fn finished(part: &Mutex<Part>) -> MutexGuard<'_, Part> {
    let mut part = part.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some((gpu, encoder)) = part.unfinished.take() {
        let _span = tracing::debug_span!("finish").entered();
        part.refusal = gpu.attempt(|| part.commands = Some(encoder.finish())).err();
    }
    part
}

/// Submits the encoders in order.
pub fn submit(gpu: &Gpu, encoders: impl Iterator<Item = wgpu::CommandEncoder>) -> Result<(), GpuError> {
    let part = |encoder| Mutex::new(Part { unfinished: Some((gpu.clone(), encoder)), commands: None, refusal: None });
    let parts: Arc<[_]> = encoders.map(part).collect();
    if parts.len() > 1 {
        let parts = parts.clone();
        rayon::spawn(move || parts[1..].par_iter().for_each(|part| drop(finished(part))));
    }
    for batch in [&parts[..1], &parts[1..]].into_iter().filter(|batch| !batch.is_empty()) {
        let commands: Vec<_> = batch.iter().filter_map(|part| finished(part).commands.take()).collect();
        tracing::debug_span!("submit").in_scope(|| gpu.queue.submit(commands));
    }
    parts.iter().find_map(|part| finished(part).refusal.take()).map_or(Ok(()), Err)
}
