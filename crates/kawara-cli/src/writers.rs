//! Threads that encode and write pictures while later ones render.

use std::collections::VecDeque;
use std::path::PathBuf;
use std::thread::JoinHandle;

use kawara::{Error, Renderer};

use crate::outputs::Format;
use crate::{files, joined};

/// What the pictures that are being written may take together. One always may, however large.
const MOST_BYTES: usize = 256 << 20;

/// Oldest first. Dropping it waits for them, so that a failure elsewhere leaves no temporary file.
#[derive(Default)]
pub struct Writers(VecDeque<JoinHandle<Result<(), Error>>>);

impl Writers {
    /// Reads the renderer's last frame, and starts writing it. An error may be that of an earlier picture.
    pub fn start(&mut self, renderer: &Renderer, format: Format, path: PathBuf) -> Result<(), Error> {
        let read_back = tracing::debug_span!("read_back");
        match format {
            Format::Png => {
                let picture = read_back.in_scope(|| renderer.picture())?;
                self.spawn(size_of_val(&picture.pixels[..]), move || picture.save_png(path))
            }
            Format::Exr => {
                let radiance = read_back.in_scope(|| renderer.radiance())?;
                self.spawn(size_of_val(&radiance.pixels[..]), move || radiance.save_exr(path))
            }
        }
    }

    pub fn finish(mut self) -> Result<(), Error> {
        self.wait_until(0)
    }

    fn spawn(&mut self, bytes: usize, save: impl FnOnce() -> Result<(), Error> + Send + 'static) -> Result<(), Error> {
        self.wait_until((MOST_BYTES / bytes).clamp(1, rayon::current_num_threads()) - 1)?;
        self.0.push_back(std::thread::spawn(|| tracing::debug_span!("write").in_scope(|| files::uninterrupted(save))));
        Ok(())
    }

    /// Until no more than `most` are at work.
    fn wait_until(&mut self, most: usize) -> Result<(), Error> {
        let _span = tracing::debug_span!("wait_for_writing").entered();
        loop {
            let is_full = self.0.len() > most;
            let Some(oldest) = self.0.pop_front_if(|oldest| is_full || oldest.is_finished()) else { return Ok(()) };
            joined(oldest.join())?;
        }
    }
}

impl Drop for Writers {
    fn drop(&mut self) {
        self.0.drain(..).for_each(|thread| _ = thread.join());
    }
}
