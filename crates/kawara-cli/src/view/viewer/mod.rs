//! The viewer's state, and all that the user can do to it. It knows no window and no widget.

mod frames;
mod opening;
mod playback;
mod steering;

use std::time::Instant;

use kawara::{Camera, Gpu, Settings};

use super::Waker;
use super::loading::{Files, Slot};
use super::pacing::Pacing;
use super::painter::Image;
use super::shot::{Document, Shot};
use super::studio::{Job, Studio};
use crate::arguments::{Shared, View};
use crate::failure::{Failure, printable};
use crate::setup::Backdrop;
use crate::viewpoint::Viewpoint;
use frames::Screenshot;
use steering::Probe;

/// A message over the picture.
pub struct Notice {
    pub text: String,
    pub is_error: bool,
    pub since: Instant,
}

pub struct Viewer {
    pub shot: Shot,
    pub is_playing: bool,
    /// Keeps frames coming after the picture has converged.
    pub draws_always: bool,
    /// How many pixels of the window the picture fills.
    pub pixels: [u32; 2],
    pub notice: Option<Notice>,
    pub pacing: Pacing,
    pub documents: Slot<Document>,
    pub backdrops: Slot<Backdrop>,
    gpu: Gpu,
    studio: Studio,
    arguments: Shared,
    /// Until the picture's size is known, which a framing camera depends on, files wait for a call of this.
    take_files: Option<Waker>,
    /// The last job that was drawn, and the last shot that was drawn as more than a sketch.
    drawn: Option<Job>,
    kept: Option<Shot>,
    /// A job that failed with nothing to undo, and isn't tried again.
    refused: Option<Job>,
    images: Vec<Image>,
    /// That of the last frame, and how far ahead its target is.
    camera: Option<Camera>,
    distance: f64,
    probe: Option<Probe>,
    metered: Option<f32>,
    screenshot: Option<Screenshot>,
}

impl Viewer {
    pub fn new(view: &View, settings: Settings, files: Files, gpu: Gpu, shares_device: bool, waker: Waker) -> Self {
        Self {
            shot: Shot {
                document: None,
                backdrop: None,
                variant: None,
                animation: None,
                seconds: None,
                viewpoint: Viewpoint::Path,
                fov: None,
                settings,
                compares: false,
                take: 0,
            },
            is_playing: false,
            draws_always: false,
            pixels: [1; 2],
            notice: None,
            pacing: Pacing::new(gpu.is_software()),
            documents: files.documents,
            backdrops: files.backdrops,
            studio: Studio::new(gpu.clone(), shares_device, waker.clone()),
            gpu,
            arguments: view.shared.clone(),
            take_files: Some(waker),
            drawn: None,
            kept: None,
            refused: None,
            images: Vec::new(),
            camera: None,
            distance: 1.0,
            probe: None,
            metered: None,
            screenshot: None,
        }
    }

    pub fn title(&self) -> String {
        let name = self.shot.document.as_ref().and_then(|document| document.name.file_name());
        name.map_or("Kawara".into(), |name| format!("{} - Kawara", printable(&name.to_string_lossy())))
    }

    pub fn set(&mut self, key: &str, value: &str) {
        if let Err(error) = self.shot.settings.set(key, value) {
            self.report(Err(error));
        }
    }

    /// What `auto` has made of a setting, where that is known.
    pub fn automatic(&self, key: &str) -> Option<f64> {
        match key {
            "exposure" => self.metered.map(f64::from),
            "textures.budget_mib" => Some((self.pacing.samples.back()?.statistics.textures.budget_bytes >> 20) as f64),
            _ => None,
        }
    }

    /// Tells the user, in the window and on the terminal.
    pub fn report(&mut self, outcome: Result<String, impl ToString>) {
        let is_error = outcome.is_err();
        let text = printable(&outcome.unwrap_or_else(|error| error.to_string()));
        crate::print_aside(format_args!("{}{text}", if is_error { "error: " } else { "" }));
        self.notice = Some(Notice { text, is_error, since: Instant::now() });
    }

    pub fn print_command(&mut self) {
        let Some(command) = self.shot.command(self.pixels, self.distance) else { return };
        // The window has it too, so a closed terminal is no failure.
        _ = crate::print(&command);
        self.notice = Some(Notice { text: command, is_error: false, since: Instant::now() });
    }

    /// What the user is waiting for, and the share of it that is done if that is known.
    pub fn work(&self) -> Option<(&'static str, Option<f32>)> {
        let is_new = |job: &Job| {
            self.drawn
                .as_ref()
                .is_none_or(|drawn| drawn.shot.document != job.shot.document || drawn.is_sketch != job.is_sketch)
        };
        match self.documents.working.or(self.backdrops.working) {
            Some(Some(share)) => Some(("Baking textures", Some(share))),
            Some(None) => Some(("Loading", None)),
            None if self.studio.job.as_ref().is_some_and(is_new) => Some(("Compiling shaders", None)),
            None => self.screenshot.map(|_| ("Sharpening the screenshot", None)),
        }
    }

    /// Takes in what other threads have finished. It fails only if nothing can be shown.
    pub fn receive(&mut self) -> Result<(), Failure> {
        if let Some((job, outcome)) = self.studio.receive() {
            match outcome {
                Ok(drawn) => self.take_frame(job, drawn),
                Err(error) => self.undo(job, error.into())?,
            }
        }
        if self.take_files.is_some() { Ok(()) } else { self.receive_files() }
    }
}
