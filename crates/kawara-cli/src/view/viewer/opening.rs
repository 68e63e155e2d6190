//! Opening files, and what becomes of the shot when they arrive or fail.

use std::path::{Path, PathBuf};

use kawara::Settings;

use super::Viewer;
use super::steering::Probe;
use crate::arguments::Shared;
use crate::failure::Failure;
use crate::view::loading::News;
use crate::view::navigation::forward;
use crate::view::shot::{Document, Handle};
use crate::viewpoint::Viewpoint;

impl Viewer {
    /// Opens a scene, an environment or a settings file, by its extension.
    pub fn open(&mut self, path: PathBuf) {
        match path.extension().map(|extension| extension.to_string_lossy().to_lowercase()).as_deref() {
            Some("hdr" | "exr") => self.backdrops.open(path),
            Some("toml") => self.load_settings(&path),
            _ => self.open_scene(path, self.arguments.for_another_scene()),
        }
    }

    pub fn reload(&mut self) {
        if let Some(document) = self.shot.document.clone() {
            self.open_scene(document.name.clone(), document.arguments.clone());
        }
    }

    fn open_scene(&mut self, name: PathBuf, arguments: Shared) {
        self.documents.open(name, arguments, self.shot.settings.clone());
    }

    pub fn load_settings(&mut self, path: &Path) {
        let loaded = Settings::load(path).map(|settings| self.shot.settings = settings);
        self.report(loaded.map(|()| format!("Read {}", path.display())));
    }

    /// Takes in the scenes and environments that have been read.
    pub(super) fn receive_files(&mut self) -> Result<(), Failure> {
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
            let viewpoint = document.aim.viewpoint(self.pixels);
            // A path waits to be played.
            let rests = viewpoint == Viewpoint::Path && !scene.cameras.is_empty();
            shot.viewpoint = if rests { Viewpoint::Scene(0) } else { viewpoint };
            shot.fov = document.arguments.camera.fov;
            let camera = shot.viewpoint.camera(scene, None, None, self.pixels);
            let middle = (document.bounds.center() - camera.position).dot(forward(&camera));
            let given = document.arguments.camera.target.map(|target| target.distance(camera.position));
            self.distance = given.unwrap_or(middle.max(document.bounds.radius() / 4.0));
            self.probe = (!matches!(shot.viewpoint, Viewpoint::Fixed(_))).then_some(Probe::Ahead);
            self.camera = Some(camera);
        }
        self.notice.take_if(|notice| notice.is_error);
        self.pacing.stir();
        self.keep_time();
    }

    pub(super) fn return_to_kept_scene(&mut self, failure: Failure) -> Result<(), Failure> {
        match &self.kept {
            Some(kept) if kept.document != self.shot.document => self.shot = kept.clone(),
            Some(_) => {}
            None if self.drawn.is_none() => return Err(failure),
            None => {}
        }
        self.report(Err(failure));
        Ok(())
    }
}
