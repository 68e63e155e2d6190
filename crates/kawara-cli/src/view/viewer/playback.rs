//! The time in the animation and on the camera's path.

use super::Viewer;
use crate::viewpoint::Viewpoint;

impl Viewer {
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
    pub(super) fn keep_time(&mut self) {
        if self.shot.duration().is_none() {
            (self.shot.seconds, self.is_playing) = (None, false);
        }
    }
}
