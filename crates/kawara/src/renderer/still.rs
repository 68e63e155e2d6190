//! Still pictures, which come out the same every time.

use kawara_scene::Camera;

use super::{Progress, Renderer, Task};
use crate::plan::Plan;
use crate::settings::AntiAliasing;
use crate::{Error, Picture};

/// Real-time frames in a still picture where no setting says, on a GPU and on a software adapter.
const FRAMES: u32 = 64;
const SOFTWARE_FRAMES: u32 = 16;
/// Streaming is given up on as unsettled after this many frames, so that a picture always comes.
const MOST_SETTLING_FRAMES: u32 = 64;
/// Each round finds the textures that the last one's reflections and holes uncovered.
const MOST_RAY_ROUNDS: u32 = 3;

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
        if !self.world.materials.textures.is_empty() {
            for _ in 0..MOST_SETTLING_FRAMES {
                self.still_frame(camera, size, plan.clone().without_rays())?;
                if self.streamer.is_settled() {
                    break;
                }
            }
        }
        // Rays ask for tiles as they go. Where a picture is one of a sequence, it is made again until it has had
        // them all from its first frame, or it would depend on what earlier pictures left in the pool.
        let is_in_sequence = !self.scene.animations().is_empty();
        for round in 0..=MOST_RAY_ROUNDS {
            let loaded = self.streamer.statistics().tiles_loaded;
            let mut starts_over = false;
            self.cut();
            for frame in 0..frames {
                self.still_frame(camera, size, plan.clone())?;
                (self.progress)(Progress { task: Task::Accumulating, done: (frame + 1).into(), total: frames.into() });
                let has_loaded = self.streamer.statistics().tiles_loaded != loaded;
                starts_over = has_loaded
                    && round < MOST_RAY_ROUNDS
                    && if is_in_sequence { frame + 1 == frames } else { frame == 0 && round == 0 };
                if starts_over {
                    break;
                }
            }
            if !starts_over {
                break;
            }
        }
        Ok(())
    }

    fn still_frame(&mut self, camera: &Camera, size: [u32; 2], plan: Plan) -> Result<(), Error> {
        self.submit_frame(camera, size, plan, true)?;
        self.graph.gpu.wait()?;
        Ok(self.streamer.flush()?)
    }

    fn still_frame_count(&self, plan: &Plan) -> u32 {
        let is_software = self.graph.gpu.adapter.get_info().device_type == wgpu::DeviceType::Cpu;
        match plan.reference {
            Some(_) => self.settings.reference.samples,
            None if plan.traces_rays() || plan.aa == AntiAliasing::Taa => {
                self.settings.still_frames.or(if is_software { SOFTWARE_FRAMES } else { FRAMES })
            }
            None => 1,
        }
    }
}
