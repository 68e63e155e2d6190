//! The viewer's state, and all that the user can do to it. It knows no window and no widget.

use std::path::{Path, PathBuf};
use std::time::Instant;

use kawara::stream::Store;
use kawara::{Camera, Gpu, Settings};

use super::Waker;
use super::loading::{News, Slot};
use super::navigation::{Gaze, Motion, forward};
use super::pacing::Pacing;
use super::painter::Image;
use super::shot::{Backdrop, Document, Handle, Shot};
use super::studio::{Drawn, Job, Studio};
use crate::arguments::{Loading, Shared, View};
use crate::failure::{Failure, printable};
use crate::setup::{Viewpoint, is_software};

/// A message over the picture.
pub struct Notice {
    pub text: String,
    pub is_error: bool,
    pub since: Instant,
}

/// Why the surface under a pixel is looked for.
#[derive(Clone, Copy, PartialEq)]
enum Probe {
    /// To take the distance of the target from it.
    Ahead,
    /// To turn to it.
    Focus([f32; 2]),
}

impl Probe {
    /// From 0 to 1 across and down the picture.
    fn place(self) -> [f32; 2] {
        if let Self::Focus(place) = self { place } else { [0.5; 2] }
    }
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
    /// The command line's scene, until the picture's size is known, which a framing camera depends on.
    first_scene: Option<PathBuf>,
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
    wants_screenshot: bool,
}

impl Viewer {
    pub fn new(view: &View, settings: Settings, gpu: Gpu, shares_device: bool, waker: Waker) -> Self {
        let arguments = &view.shared;
        let mut viewer = Self {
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
            pacing: Pacing::new(is_software(&gpu)),
            documents: Slot::new(waker.clone()),
            backdrops: Slot::new(waker.clone()),
            studio: Studio::new(gpu.clone(), shares_device, waker),
            gpu,
            arguments: arguments.clone(),
            first_scene: Some(view.scene.clone()),
            drawn: None,
            kept: None,
            refused: None,
            images: Vec::new(),
            camera: None,
            distance: 1.0,
            probe: None,
            metered: None,
            wants_screenshot: false,
        };
        arguments.env.iter().for_each(|name| viewer.backdrops.open(name.clone()));
        viewer
    }

    pub fn title(&self) -> String {
        let name = self.shot.document.as_ref().and_then(|document| document.name.file_name());
        name.map_or("Kawara".into(), |name| format!("{} - Kawara", printable(&name.to_string_lossy())))
    }

    /// Opens a scene, an environment or a settings file, by its extension.
    pub fn open(&mut self, path: PathBuf) {
        match path.extension().map(|extension| extension.to_string_lossy().to_lowercase()).as_deref() {
            Some("hdr" | "exr") => self.backdrops.open(path),
            Some("toml") => self.load_settings(&path),
            _ => {
                // These named parts of the first scene.
                let [camera, animation, variant, gltf_scene] = Default::default();
                let loading = Loading { gltf_scene, ..self.arguments.loading.clone() };
                let (eye, target, fov) = Default::default();
                let arguments =
                    Shared { camera, animation, variant, loading, eye, target, fov, ..self.arguments.clone() };
                self.open_scene(path, arguments);
            }
        }
    }

    pub fn reload(&mut self) {
        if let Some(document) = self.shot.document.clone() {
            self.open_scene(document.name.clone(), document.arguments.clone());
        }
    }

    fn open_scene(&mut self, name: PathBuf, arguments: Shared) {
        self.documents.open(name, arguments, self.shot.settings.clone(), self.pixels);
    }

    pub fn load_settings(&mut self, path: &Path) {
        let loaded = Settings::load(path).map(|settings| self.shot.settings = settings);
        self.report(loaded.map(|()| format!("Read {}", path.display())));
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

    pub fn take_screenshot(&mut self) {
        self.wants_screenshot = true;
    }

    pub fn print_command(&mut self) {
        let Some(command) = self.shot.command(self.pixels, self.distance) else { return };
        // The window has it too, so a closed terminal is no failure.
        _ = crate::print(&command);
        self.notice = Some(Notice { text: command, is_error: false, since: Instant::now() });
    }

    pub fn steer(&mut self, motion: Motion) {
        if let Some((gaze, document)) = self.gaze().zip(self.shot.document.clone()) {
            self.probe.take_if(|probe| *probe == Probe::Ahead);
            self.look(gaze.moved(motion, document.bounds.radius()));
        }
    }

    /// Turns to the surface at a place in the picture, and makes it the target.
    pub fn focus(&mut self, place: [f32; 2]) {
        self.probe = Some(Probe::Focus(place));
    }

    pub fn frame_all(&mut self) {
        if let Some((gaze, document)) = self.gaze().zip(self.shot.document.clone()) {
            let eye =
                Camera::framing(document.bounds, gaze.fov, self.pixels[0] as f32 / self.pixels[1] as f32).position;
            self.jump(Gaze { eye, target: document.bounds.center(), ..gaze });
        }
    }

    /// The camera as it would be steered; `None` before the first frame.
    pub fn gaze(&self) -> Option<Gaze> {
        let camera = match &self.shot.viewpoint {
            Viewpoint::Fixed(camera) => camera,
            _ => self.camera.as_ref()?,
        };
        let gaze = Gaze::of(camera, self.distance);
        Some(Gaze { fov: self.shot.fov.unwrap_or(gaze.fov), ..gaze })
    }

    fn jump(&mut self, gaze: Gaze) {
        self.shot.take += 1;
        self.look(gaze);
    }

    fn look(&mut self, gaze: Gaze) {
        (self.shot.viewpoint, self.shot.fov, self.distance) = (Viewpoint::Fixed(gaze.camera()), None, gaze.distance());
        self.pacing.stir();
        self.keep_time();
    }

    /// Looks through one of the scene's cameras, or along its path.
    pub fn choose_viewpoint(&mut self, viewpoint: Viewpoint) {
        if viewpoint == Viewpoint::Path {
            (self.shot.seconds, self.is_playing) = (Some(0.0), true);
        }
        (self.shot.viewpoint, self.shot.fov, self.probe) = (viewpoint, None, Some(Probe::Ahead));
        self.shot.take += 1;
        self.keep_time();
    }

    /// Plays an animation from its start, or returns to the rest pose.
    pub fn choose_animation(&mut self, animation: Option<usize>) {
        (self.shot.animation, self.shot.seconds, self.is_playing) = (animation, Some(0.0), true);
        self.keep_time();
    }

    /// With nothing chosen, it starts the first animation, or else the camera's path.
    pub fn toggle_playing(&mut self) {
        let Some(document) = self.shot.document.clone() else { return };
        if self.shot.duration().is_some() {
            self.is_playing ^= true;
        } else if !document.scene.animations().is_empty() {
            self.choose_animation(Some(0));
        } else if document.scene.camera_path.is_some() {
            self.choose_viewpoint(Viewpoint::Path);
        }
    }

    pub fn seek(&mut self, seconds: f64) {
        self.shot.seconds = Some(seconds);
        self.pacing.stir();
    }

    /// Lets time pass.
    pub fn advance(&mut self, seconds: f64) {
        if let Some(duration) = self.shot.duration().filter(|&duration| self.is_playing && duration > 0.0) {
            self.seek((self.shot.seconds.unwrap_or_default() + seconds) % duration);
        }
    }

    /// There is a time only while something moves with it.
    fn keep_time(&mut self) {
        if self.shot.duration().is_none() {
            (self.shot.seconds, self.is_playing) = (None, false);
        }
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
            None => self.studio.job.as_ref().is_some_and(is_new).then_some(("Compiling shaders", None)),
        }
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

    /// Takes in what other threads have finished. It fails only if nothing can be shown.
    pub fn receive(&mut self) -> Result<(), Failure> {
        if let Some((job, outcome)) = self.studio.receive() {
            match outcome {
                Ok(drawn) => self.take_frame(job, drawn),
                Err(error) => self.undo(job, error.into())?,
            }
        }
        while let Some(news) = self.documents.receive() {
            match news {
                News::Draft(document) | News::Ready(document) => self.take_document(document),
                News::Failed(failure) => self.return_to_kept_scene(failure)?,
                News::Working(_) => {}
            }
        }
        while let Some(news) = self.backdrops.receive() {
            match news {
                News::Draft(backdrop) | News::Ready(backdrop) => self.shot.backdrop = Some(backdrop),
                News::Failed(failure) if self.drawn.is_none() => return Err(failure),
                News::Failed(failure) => self.report(Err(failure)),
                News::Working(_) => {}
            }
        }
        Ok(())
    }

    /// The same file again keeps the camera, the time and the variant, as far as it still has them.
    fn take_document(&mut self, document: Handle<Document>) {
        let (shot, scene) = (&mut self.shot, &document.scene);
        let is_same_file = shot.document.replace(document.clone()).is_some_and(|old| old.name == document.name);
        if is_same_file {
            shot.animation.take_if(|&mut index| index >= scene.animations().len());
            shot.variant.take_if(|name| scene.clone().select_variant(name).is_err());
        } else {
            (shot.animation, shot.seconds) = (document.animation, Some(0.0));
            (shot.variant, self.is_playing) = (document.arguments.variant.clone(), true);
        }
        if !is_same_file || matches!(shot.viewpoint, Viewpoint::Scene(index) if index >= scene.cameras.len()) {
            // A path waits to be played.
            let rests = document.viewpoint == Viewpoint::Path && !scene.cameras.is_empty();
            shot.viewpoint = if rests { Viewpoint::Scene(0) } else { document.viewpoint.clone() };
            shot.fov = document.arguments.fov;
            let camera = shot.viewpoint.camera(scene, None, None, self.pixels);
            let middle = (document.bounds.center() - camera.position).dot(forward(&camera));
            let given = document.arguments.target.map(|target| target.distance(camera.position));
            self.distance = given.unwrap_or(middle.max(document.bounds.radius() / 4.0));
            self.probe = (!matches!(shot.viewpoint, Viewpoint::Fixed(_))).then_some(Probe::Ahead);
            self.camera = Some(camera);
        }
        self.notice.take_if(|notice| notice.is_error);
        self.pacing.stir();
        self.keep_time();
    }

    fn take_frame(&mut self, job: Job, drawn: Drawn) {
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
            self.report(saved.map(|path| format!("Saved {}", path.display())));
        }
        if !job.is_sketch {
            self.kept = Some(job.shot.clone());
        }
        (self.images, self.metered, self.drawn) = (drawn.images, drawn.metered, Some(job));
    }

    /// Takes back whatever made a job fail.
    fn undo(&mut self, job: Job, failure: Failure) -> Result<(), Failure> {
        self.gpu.check()?;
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

    fn return_to_kept_scene(&mut self, failure: Failure) -> Result<(), Failure> {
        match &self.kept {
            Some(kept) if kept.document != self.shot.document => self.shot = kept.clone(),
            Some(_) => {}
            None if self.drawn.is_none() => return Err(failure),
            None => {}
        }
        self.report(Err(failure));
        Ok(())
    }

    /// Starts the next frame, if the last is done and the next would differ.
    pub fn request_frame(&mut self) {
        if let Some(name) = self.first_scene.take() {
            self.open_scene(name, self.arguments.clone());
        }
        let awaits_first_backdrop = self.drawn.is_none() && self.backdrops.working.is_some();
        let Some(document) = self.shot.document.as_ref().filter(|_| !self.is_drawing() && !awaits_first_backdrop)
        else {
            return;
        };
        let is_sketch = document.is_draft || self.shown().is_none_or(|shown| shown.document != self.shot.document);
        let takes_screenshot = self.wants_screenshot && !is_sketch;
        let size =
            if takes_screenshot { self.pacing.whole_size(self.pixels) } else { self.pacing.next_size(self.pixels) };
        let is_same = |job: &Option<Job>| job.as_ref().is_some_and(|job| job.shot == self.shot && job.size == size);
        let is_final = size == self.pacing.whole_size(self.pixels) && self.pacing.has_converged(&self.shot);
        let is_idle = !(self.draws_always || takes_screenshot || self.probe.is_some());
        if is_same(&self.refused) || (is_same(&self.drawn) && is_final && is_idle) {
            return;
        }
        let probe = self.probe.map(Probe::place);
        self.wants_screenshot &= !takes_screenshot;
        let screenshot = takes_screenshot.then(unused_screenshot_name);
        self.studio.start(Job { shot: self.shot.clone(), size, is_sketch, probe, screenshot });
    }
}

fn unused_screenshot_name() -> PathBuf {
    let mut names = (1u64..).map(|number| PathBuf::from(format!("kawara-{number:04}.png")));
    names.find(|name| name.symlink_metadata().is_err()).unwrap_or_default()
}
