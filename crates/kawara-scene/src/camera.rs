//! Viewpoints.

use glam::{DMat3, DQuat, DVec3};

use crate::Bounds;

/// A viewpoint. It looks along its own -Z with +Y up, and takes its aspect ratio from the picture.
#[derive(Clone, Debug, PartialEq)]
pub struct Camera {
    /// What `--camera` selects it by.
    pub name: String,
    /// In the world.
    pub position: DVec3,
    /// From the camera's axes to the world's.
    pub orientation: DQuat,
    /// Its lens.
    pub projection: Projection,
    /// Metres ahead at which drawing starts; `None` picks a distance to suit the scene's size.
    pub near: Option<f32>,
    /// Metres ahead at which drawing ends; `None` is no limit.
    pub far: Option<f32>,
}

/// A camera's lens.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Projection {
    /// Rays meet at the camera.
    Perspective {
        /// From the top of the picture to the bottom, in radians.
        vertical_fov: f32,
    },
    /// Rays are parallel.
    Orthographic {
        /// From the middle of the picture to the top, in metres.
        half_height: f32,
    },
}

impl Camera {
    /// The vertical field of view where none is given, in radians.
    pub const DEFAULT_FOV: f32 = std::f32::consts::FRAC_PI_4;

    /// An upright perspective camera at `eye` that faces `target`, which must be another point.
    pub fn look_at(eye: DVec3, target: DVec3, vertical_fov: f32) -> Self {
        let back = (eye - target).normalize_or(DVec3::Z);
        // Looking straight up or down, any right is as good as another.
        let right = DVec3::Y.cross(back).normalize_or(DVec3::X);
        Self {
            name: String::new(),
            position: eye,
            orientation: DQuat::from_mat3(&DMat3::from_cols(right, back.cross(right), back)),
            projection: Projection::Perspective { vertical_fov },
            near: None,
            far: None,
        }
    }

    /// A camera that sees all of `bounds` from the front, a little to the right and above.
    /// `aspect` is the picture's width over its height.
    pub fn framing(bounds: Bounds, vertical_fov: f32, aspect: f32) -> Self {
        const MARGIN: f64 = 1.1;
        let back = DVec3::new(0.4, 0.35, 1.0).normalize();
        let mut camera = Self::look_at(back, DVec3::ZERO, vertical_fov);
        let slope = f64::from((vertical_fov / 2.0).tan()) / MARGIN;
        let distances = bounds.corners().map(|corner| {
            let seen = camera.orientation.inverse() * (corner - bounds.center());
            seen.z + (seen.x.abs() / f64::from(aspect)).max(seen.y.abs()) / slope
        });
        camera.position = bounds.center() + back * distances.into_iter().fold(0.0, f64::max);
        camera
    }
}
