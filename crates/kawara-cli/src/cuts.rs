//! Times how long textures take to sharpen after the camera jumps.

use std::time::Instant;

use crate::failure::Failure;
use crate::setup::Setup;

/// Rays that keep finding new tiles may never let textures settle.
const MOST_FRAMES: u32 = 2000;

/// One jump, after which the camera holds still. Times are in milliseconds from the jump.
#[derive(serde::Serialize)]
pub struct Cut {
    /// Until the GPU finished the frame that showed 99% of the new tiles. The rest are slivers of a few pixels.
    pub sharp_ms: f64,
    /// The same for the last of them.
    pub complete_ms: f64,
    /// Until feedback from every pixel had confirmed that, if it did.
    pub settled_ms: Option<f64>,
    pub tiles_loaded: u64,
    pub worst_frame_ms: f64,
}

/// Jumps to the start of each shot of the camera's path after the first, where the timed frames began.
pub fn measure(setup: &mut Setup) -> Result<Vec<Cut>, Failure> {
    let path = setup.viewpoint.path(setup.renderer.scene());
    let times: Vec<_> = path.into_iter().flat_map(|path| path.cuts().skip(1)).collect();
    times.into_iter().map(|seconds| jump(setup, seconds)).collect()
}

fn jump(setup: &mut Setup, seconds: f64) -> Result<Cut, Failure> {
    let camera = setup.camera(Some(seconds));
    let before = setup.renderer.statistics().textures.tiles_loaded;
    let mut cut = Cut { sharp_ms: 0.0, complete_ms: 0.0, settled_ms: None, tiles_loaded: 0, worst_frame_ms: 0.0 };
    let (start, mut last_ms) = (Instant::now(), 0.0);
    let mut arrivals = Vec::new();
    setup.renderer.cut();
    for _ in 0..MOST_FRAMES {
        setup.renderer.render(&camera, setup.size)?;
        setup.gpu.wait()?;
        let now_ms = 1e3 * start.elapsed().as_secs_f64();
        cut.worst_frame_ms = cut.worst_frame_ms.max(now_ms - std::mem::replace(&mut last_ms, now_ms));
        let loaded = setup.renderer.statistics().textures.tiles_loaded - before;
        if loaded != cut.tiles_loaded {
            (cut.complete_ms, cut.tiles_loaded) = (now_ms, loaded);
            arrivals.push((now_ms, loaded));
        }
        if setup.renderer.textures_are_settled() {
            cut.settled_ms = Some(now_ms);
            break;
        }
    }
    cut.sharp_ms = arrivals.iter().find(|(_, loaded)| 100 * loaded >= 99 * cut.tiles_loaded).map_or(0.0, |&(ms, _)| ms);
    Ok(cut)
}
