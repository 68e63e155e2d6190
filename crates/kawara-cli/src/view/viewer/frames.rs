//! Which frames the studio is asked for, and what is done with those that come back.

use std::path::PathBuf;

use kawara::stream::Store;

use super::Viewer;
use super::steering::Probe;
use crate::failure::Failure;
use crate::view::navigation::Gaze;
use crate::view::painter::Image;
use crate::view::shot::Shot;
use crate::view::studio::{Drawn, Job};

/// When a screenshot that the user has asked for is to be taken.
#[derive(Clone, Copy, PartialEq)]
pub enum Screenshot {
    WhenSharp,
    AtOnce,
}

impl Viewer {
    /// Starts the next frame, if the last is done and the next would differ.
    pub fn request_frame(&mut self) {
        if let Some(wake) = self.take_files.take() {
            wake();
        }
        let awaits_first_backdrop = self.drawn.is_none() && self.backdrops.working.is_some();
        let Some(document) = self.shot.document.as_ref().filter(|_| !self.is_drawing() && !awaits_first_backdrop)
        else {
            return;
        };
        let is_sketch = document.is_draft || self.shown().is_none_or(|shown| shown.document != self.shot.document);
        let takes_screenshot = self.screenshot.is_some() && !is_sketch;
        let size =
            if takes_screenshot { self.pacing.whole_size(self.pixels) } else { self.pacing.next_size(self.pixels) };
        let is_same = |job: &Option<Job>| job.as_ref().is_some_and(|job| job.shot == self.shot && job.size == size);
        let is_final = size == self.pacing.whole_size(self.pixels) && self.pacing.has_converged(&self.shot);
        let is_idle = !(self.draws_always || takes_screenshot || self.probe.is_some());
        if is_same(&self.refused) {
            self.screenshot = None;
            return;
        }
        if is_same(&self.drawn) && is_final && is_idle {
            return;
        }
        let probe = self.probe.map(Probe::place);
        let screenshot = takes_screenshot.then(unused_screenshot_name);
        let has_streamed_enough = is_same(&self.drawn) && self.pacing.has_given_up_on_textures();
        let awaits_textures =
            self.screenshot == Some(Screenshot::WhenSharp) && !self.is_playing && !has_streamed_enough;
        self.studio.start(Job { shot: self.shot.clone(), size, is_sketch, probe, screenshot, awaits_textures });
    }

    pub(super) fn take_frame(&mut self, job: Job, drawn: Drawn) {
        if self.drawn.is_none() {
            tracing::info!("the first picture came after {:.0} ms", crate::stages::elapsed_ms());
        }
        let is_repeat = self
            .drawn
            .as_ref()
            .is_some_and(|last| last.shot == job.shot && (last.size, last.is_sketch) == (job.size, job.is_sketch));
        self.pacing.record(&job, &drawn, is_repeat, self.pixels);
        if job.shot.document == self.shot.document {
            let probe = self
                .probe
                .take_if(|probe| job.probe == Some(probe.place()) && job.shot.viewpoint == self.shot.viewpoint);
            let surface = drawn.surface.filter(|&surface| surface != drawn.camera.position);
            self.camera = Some(drawn.camera.clone());
            match probe.zip(surface).zip(self.gaze()) {
                Some(((Probe::Ahead, surface), _)) => self.distance = surface.distance(drawn.camera.position),
                Some(((Probe::Focus(_), target), gaze)) => self.jump(Gaze { target, ..gaze }),
                None => {}
            }
        }
        if let Some(saved) = drawn.saved {
            self.screenshot = None;
            self.report(saved.map(|path| format!("Saved {}", path.display())));
        }
        if !job.is_sketch {
            self.kept = Some(job.shot.clone());
        }
        (self.images, self.metered, self.drawn) = (drawn.images, drawn.metered, Some(job));
    }

    /// Takes back whatever made a job fail.
    pub(super) fn undo(&mut self, job: Job, failure: Failure) -> Result<(), Failure> {
        self.gpu.check()?;
        self.screenshot.take_if(|_| job.screenshot.is_some());
        match self.drawn.as_ref().filter(|drawn| drawn.shot.document == job.shot.document) {
            Some(drawn) if drawn.shot == job.shot => self.refused = Some(job),
            Some(drawn) if self.shot.document == job.shot.document => self.shot = drawn.shot.clone(),
            None if self.shot.document == job.shot.document => {
                self.documents.abandon();
                return self.return_to_kept_scene(failure);
            }
            // Another scene has come meanwhile.
            _ => return Ok(()),
        }
        self.report(Err(failure));
        Ok(())
    }

    /// Saves the picture once its textures are sharp, or at once if this is the second time of asking.
    pub fn take_screenshot(&mut self) {
        self.screenshot = Some(if self.screenshot.is_some() { Screenshot::AtOnce } else { Screenshot::WhenSharp });
    }

    /// The shot of the picture on the screen.
    pub fn shown(&self) -> Option<&Shot> {
        self.drawn.as_ref().map(|job| &job.shot)
    }

    pub fn is_drawing(&self) -> bool {
        self.studio.job.is_some()
    }

    pub fn is_resting(&self) -> bool {
        !self.is_drawing() && self.pacing.has_converged(&self.shot)
    }

    /// The pictures that have come since the last call.
    pub fn take_images(&mut self) -> Vec<Image> {
        std::mem::take(&mut self.images)
    }

    /// Whether the window must leave the renderer's device alone for now. Only the thread that submits may map
    /// reserved tiles, and only an idle device can configure a surface.
    pub fn needs_device_alone(&self, configures_surface: bool) -> bool {
        let maps_tiles = |job: &Job| job.shot.settings.textures.store == Store::Reserved;
        let is_at_risk = configures_surface || self.studio.job.iter().chain(&self.drawn).any(maps_tiles);
        self.is_drawing() && is_at_risk
    }
}

fn unused_screenshot_name() -> PathBuf {
    let mut names = (1u64..).map(|number| PathBuf::from(format!("kawara-{number:04}.png")));
    names.find(|name| name.symlink_metadata().is_err()).unwrap_or_default()
}
