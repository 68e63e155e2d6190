//! Where the camera is.

use kawara::glam::DVec3;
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

/// Where the arguments put the camera, before the picture's size is known.
#[derive(Clone)]
pub enum Aim {
    Given(Viewpoint),
    /// From where a lens of this many radians sees all of the bounds, and at their middle unless there is a target.
    Framing {
        bounds: Option<Bounds>,
        fov: f32,
        target: Option<DVec3>,
    },
}

impl Aim {
    pub fn viewpoint(&self, size: [u32; 2]) -> Viewpoint {
        match *self {
            Self::Given(ref viewpoint) => viewpoint.clone(),
            Self::Framing { bounds, fov, target } => {
                let eye = kawara::framing_camera(bounds, Camera::DEFAULT_FOV, size).position;
                let aimed = target.filter(|&target| target != eye).map(|target| Camera::look_at(eye, target, fov));
                Viewpoint::Fixed(aimed.unwrap_or_else(|| kawara::framing_camera(bounds, fov, size)))
            }
        }
    }
}

impl CameraArguments {
    /// A camera that frames the scene has room for the `animation` that is to play.
    pub fn aim(&self, scene: &Scene, animation: Option<usize>) -> Result<Aim, Failure> {
        let fov = self.fov.unwrap_or(Camera::DEFAULT_FOV);
        let bounds = || bounds_in_motion(scene, animation);
        if let Some(name) = &self.name {
            return Ok(Aim::Given(Viewpoint::Scene(scene.find_camera(name)?)));
        }
        let first_position = scene.cameras.first().map(|camera| camera.position);
        let viewpoint = match (self.eye.or(first_position), self.eye.or(self.target)) {
            (Some(eye), Some(_)) => {
                let target = self.target.or_else(|| bounds().map(Bounds::center)).unwrap_or_default();
                if eye == target {
                    return Err(Failure::Usage("--eye and --target are the same point".into()));
                }
                Viewpoint::Fixed(Camera::look_at(eye, target, fov))
            }
            (_, None) if scene.camera_path.is_some() => Viewpoint::Path,
            (Some(_), None) => Viewpoint::Scene(0),
            (None, _) => return Ok(Aim::Framing { bounds: bounds(), fov, target: self.target }),
        };
        Ok(Aim::Given(viewpoint))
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
