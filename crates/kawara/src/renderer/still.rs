//! Still pictures, which come out the same every time.

use kawara_scene::Camera;

use super::{Progress, Renderer, Task};
use crate::plan::Plan;
use crate::settings::AntiAliasing;
use crate::{Error, Picture};

/// Real-time frames in a still picture where no setting says, on a GPU and on a software adapter.
const FRAMES: u32 = 48;
const SOFTWARE_FRAMES: u32 = 16;
/// Streaming is given up on as unsettled after this many frames, so that a picture always comes.
const MOST_SETTLING_FRAMES: u32 = 64;

impl Renderer {
    /// Renders a still picture and reads it back: [`settle`](Self::settle), then [`picture`](Self::picture).
    pub fn capture(&mut self, camera: &Camera, size: [u32; 2]) -> Result<Picture<u8>, Error> {
        self.settle(camera, size)?;
        self.picture()
    }

    /// Lets streaming settle, drops all history, and accumulates a fixed number of frames. So the same scene, camera
    /// and settings give the same picture on the same adapter.
    pub fn settle(&mut self, camera: &Camera, size: [u32; 2]) -> Result<(), Error> {
        self.cut();
        let plan = self.prepare()?;
        let frames = self.still_frame_count(&plan);
        // Rays ask for tiles as they go, so a picture would otherwise depend on what earlier ones left in the pool.
        tracing::debug_span!("empty_pool").in_scope(|| self.streamer.clear())?;
        if !self.streamer.is_settled() {
            let _span = tracing::debug_span!("stream").entered();
            for _ in 0..MOST_SETTLING_FRAMES {
                self.still_frame(camera, size, plan.clone().without_rays())?;
                if self.streamer.is_settled() {
                    break;
                }
            }
            // One frame of rays finds nearly all that mirrors and shadows need from outside the view.
            if plan.traces_rays() {
                self.still_frame(camera, size, plan.clone())?;
            }
            self.cut();
        }
        let _span = tracing::debug_span!("accumulate").entered();
        for frame in 1..=frames {
            self.still_frame(camera, size, plan.clone())?;
            (self.progress)(Progress { task: Task::Accumulating, done: frame.into(), total: frames.into() });
        }
        Ok(())
    }

    fn still_frame(&mut self, camera: &Camera, size: [u32; 2], plan: Plan) -> Result<(), Error> {
        self.submit_frame(camera, size, plan, true)?;
        self.graph.gpu.wait()?;
        Ok(tracing::debug_span!("load_tiles").in_scope(|| self.streamer.flush())?)
    }

    fn still_frame_count(&self, plan: &Plan) -> u32 {
        match plan.reference {
            Some(_) => self.settings.reference.samples,
            None if plan.traces_rays() || plan.aa == AntiAliasing::Taa => {
                self.settings.still_frames.or(if self.graph.gpu.is_software() { SOFTWARE_FRAMES } else { FRAMES })
            }
            None => 1,
        }
    }
}
