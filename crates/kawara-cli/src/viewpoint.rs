//! Where the camera is.

use kawara::scene::{Bounds, CameraPath, Projection};
use kawara::{Camera, Scene};

use crate::arguments::CameraArguments;
use crate::failure::Failure;

/// Where the camera comes from.
#[derive(Clone, PartialEq)]
pub enum Viewpoint {
    /// One of the scene's, which an animation may move.
    Scene(usize),
    /// The scene's camera path.
    Path,
    Fixed(Camera),
}

impl Viewpoint {
    /// The camera in the scene as it is posed. One that follows a path stands at the scene's first without a time.
    pub fn camera(&self, scene: &Scene, seconds: Option<f64>, fov: Option<f32>, size: [u32; 2]) -> Camera {
        let mut camera = match (self, scene.camera_path.as_ref().zip(seconds)) {
            (Self::Scene(index), _) => scene.cameras[*index].clone(),
            (Self::Fixed(camera), _) => camera.clone(),
            (Self::Path, Some((path, seconds))) => path.at(seconds),
            (Self::Path, None) => kawara::default_camera(scene, size),
        };
        if let Some(vertical_fov) = fov {
            camera.projection = Projection::Perspective { vertical_fov };
        }
        camera
    }

    /// Whether the camera's path has a cut between two times.
    pub fn jumps(&self, scene: &Scene, earlier: Option<f64>, later: Option<f64>) -> bool {
        self.path(scene)
            .zip(earlier.zip(later))
            .is_some_and(|(path, (earlier, later))| path.cuts_between(earlier, later))
    }

    /// How long its path or else the animation is, in seconds; `None` if there is neither.
    pub fn duration(&self, scene: &Scene, animation: Option<usize>) -> Option<f64> {
        self.path(scene).map(CameraPath::duration).or_else(|| Some(scene.animations().get(animation?)?.duration))
    }

    /// The path that it follows, if any.
    pub fn path<'a>(&self, scene: &'a Scene) -> Option<&'a CameraPath> {
        scene.camera_path.as_ref().filter(|_| *self == Self::Path)
    }
}

impl CameraArguments {
    /// A camera that frames the scene has room for the `animation` that is to play.
    pub fn viewpoint(&self, scene: &Scene, animation: Option<usize>, size: [u32; 2]) -> Result<Viewpoint, Failure> {
        let fov = self.fov.unwrap_or(Camera::DEFAULT_FOV);
        let bounds = || bounds_in_motion(scene, animation);
        let framing = |fov| kawara::framing_camera(bounds(), fov, size);
        if let Some(name) = &self.name {
            return Ok(Viewpoint::Scene(scene.find_camera(name)?));
        }
        if self.eye.or(self.target).is_some() {
            let eye = self.eye.or(scene.cameras.first().map(|camera| camera.position));
            let eye = eye.unwrap_or_else(|| framing(Camera::DEFAULT_FOV).position);
            let target = self.target.or_else(|| bounds().map(Bounds::center)).unwrap_or_default();
            if eye == target {
                return Err(Failure::Usage("--eye and --target are the same point".into()));
            }
            return Ok(Viewpoint::Fixed(Camera::look_at(eye, target, fov)));
        }
        Ok(match (&scene.camera_path, scene.cameras.is_empty()) {
            (Some(_), _) => Viewpoint::Path,
            (None, false) => Viewpoint::Scene(0),
            (None, true) => Viewpoint::Fixed(framing(fov)),
        })
    }
}

/// The times that stand for all of a clip, whichever part of it is rendered: its ends, and three between them.
pub fn sample_times(duration: f64) -> impl Iterator<Item = f64> {
    [0.0, 0.25, 0.5, 0.75, 1.0].into_iter().take(if duration > 0.0 { 5 } else { 1 }).map(move |share| share * duration)
}

/// A box round the scene at the [sample times](sample_times) of an animation, or as it is with none.
pub fn bounds_in_motion(scene: &Scene, animation: Option<usize>) -> Option<Bounds> {
    let Some(animation) = animation else { return scene.bounds() };
    let mut posed = scene.clone();
    let boxes = sample_times(scene.animations()[animation].duration).filter_map(|seconds| {
        posed.animate(animation, seconds);
        posed.bounds()
    });
    boxes.reduce(Bounds::union)
}
