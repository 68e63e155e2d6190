//! Where the user puts the camera.

use kawara::Camera;

use super::Viewer;
use super::frames::Screenshot;
use crate::view::navigation::{Gaze, Motion};
use crate::viewpoint::Viewpoint;

/// Why the surface under a pixel is looked for.
#[derive(Clone, Copy, PartialEq)]
pub enum Probe {
    /// To take the distance of the target from it.
    Ahead,
    /// To turn to it.
    Focus([f32; 2]),
}

impl Probe {
    /// From 0 to 1 across and down the picture.
    pub fn place(self) -> [f32; 2] {
        if let Self::Focus(place) = self { place } else { [0.5; 2] }
    }
}

impl Viewer {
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

    pub(super) fn jump(&mut self, gaze: Gaze) {
        self.shot.take += 1;
        self.look(gaze);
    }

    fn look(&mut self, gaze: Gaze) {
        (self.shot.viewpoint, self.shot.fov, self.distance) = (Viewpoint::Fixed(gaze.camera()), None, gaze.distance());
        // The view that was asked for is passing.
        self.screenshot = self.screenshot.and(Some(Screenshot::AtOnce));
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
}
