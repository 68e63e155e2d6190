//! The camera that the user steers. It orbits a target and flies with it, and every step is in proportion to the
//! distance between them, so that a ring and an island handle alike.

use std::f64::consts::FRAC_PI_2;

use kawara::Camera;
use kawara::glam::{DQuat, DVec2, DVec3};
use kawara::scene::Projection;

/// Radians that a drag over the picture's height orbits by.
const ORBIT_RATE: f64 = 4.0;
/// Distances to the target that are flown in a second.
const FLIGHT_RATE: f64 = 0.6;
/// Short of straight up and down, where an upright camera has no right.
const STEEPEST: f64 = FRAC_PI_2 - 1e-3;
/// The distance to the target stays within this many scene radii, so that no amount of scrolling loses the camera.
const DISTANCES: [f64; 2] = [1e-5, 1e3];

/// What the user did in one frame. Drags are in picture heights, to the right and down.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Motion {
    pub orbit: DVec2,
    pub look: DVec2,
    pub pan: DVec2,
    /// The logarithm of how many times nearer to come.
    pub zoom: f64,
    /// Seconds of flight to the right, up the world and backwards.
    pub flight: DVec3,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Gaze {
    pub eye: DVec3,
    pub target: DVec3,
    /// Vertical, in radians.
    pub fov: f32,
}

impl Gaze {
    /// Takes over from any camera, with the target so far ahead.
    pub fn of(camera: &Camera, distance: f64) -> Self {
        let fov = match camera.projection {
            Projection::Perspective { vertical_fov } => vertical_fov,
            // What is as far away as the target keeps its size.
            Projection::Orthographic { half_height } => 2.0 * (half_height.abs() / distance as f32).atan(),
        };
        Self { eye: camera.position, target: camera.position + forward(camera) * distance, fov }
    }

    pub fn camera(&self) -> Camera {
        Camera::look_at(self.eye, self.target, self.fov)
    }

    pub fn distance(&self) -> f64 {
        self.eye.distance(self.target)
    }

    pub fn moved(self, motion: Motion, scene_radius: f64) -> Self {
        let turned = |back: DVec3, by: DVec2| {
            let (yaw, pitch) = (back.x.atan2(back.z) - by.x, back.y.clamp(-1.0, 1.0).asin() + by.y);
            DQuat::from_rotation_y(yaw) * DQuat::from_rotation_x(-pitch.clamp(-STEEPEST, STEEPEST)) * DVec3::Z
        };
        let [nearest, farthest] = DISTANCES.map(|radii| radii * scene_radius);
        let distance = (self.distance() * (-motion.zoom).exp()).clamp(nearest, farthest);
        let back = turned((self.eye - self.target).normalize_or(DVec3::Z), motion.orbit * ORBIT_RATE);
        let mut eye = self.target + back * distance;

        let back = turned(back, motion.look * f64::from(self.fov) * 1.5);
        let right = DVec3::Y.cross(back).normalize();
        // What is as far away as the target follows the pointer.
        let height = 2.0 * distance * f64::from(self.fov / 2.0).tan();
        eye += (back.cross(right) * motion.pan.y - right * motion.pan.x) * height;
        eye += (right * motion.flight.x + DVec3::Y * motion.flight.y + back * motion.flight.z) * FLIGHT_RATE * distance;
        Self { eye, target: eye - back * distance, ..self }
    }
}

pub fn forward(camera: &Camera) -> DVec3 {
    camera.orientation.normalize() * DVec3::NEG_Z
}

#[cfg(test)]
mod tests {
    use super::*;

    const START: Gaze = Gaze { eye: DVec3::new(1.0, 2.0, 7.0), target: DVec3::new(1.0, 2.0, 3.0), fov: 1.0 };

    fn moved(motion: Motion) -> Gaze {
        START.moved(motion, 1.0)
    }

    #[test]
    fn orbiting_keeps_the_target_and_looking_keeps_the_eye() {
        let quarter = moved(Motion { orbit: DVec2::X * FRAC_PI_2 / ORBIT_RATE, ..Default::default() });
        assert!(quarter.target.abs_diff_eq(START.target, 1e-9));
        assert!(quarter.eye.abs_diff_eq(DVec3::new(-3.0, 2.0, 3.0), 1e-9), "{quarter:?}");
        let looked = moved(Motion { look: DVec2::splat(0.2), ..Default::default() });
        assert!(looked.eye.abs_diff_eq(START.eye, 1e-9));
        assert!(looked.target.x > START.target.x && looked.target.y < START.target.y, "{looked:?}");
    }

    #[test]
    fn the_target_follows_a_pan_across_the_picture() {
        let panned = moved(Motion { pan: DVec2::new(0.25, 0.5), ..Default::default() });
        let seen = START.target - panned.eye;
        let on_picture = DVec2::new(seen.x, -seen.y) / -seen.z / (2.0 * 0.5f64.tan());
        assert!(on_picture.abs_diff_eq(DVec2::new(0.25, 0.5), 1e-6), "{on_picture}");
    }

    #[test]
    fn no_motion_however_wild_loses_the_camera() {
        for amount in [-1e9, 1e9] {
            let gaze = moved(Motion { orbit: DVec2::splat(amount), zoom: amount, ..Default::default() });
            assert!((9e-6..1001.0).contains(&gaze.distance()), "{gaze:?}");
            assert!((gaze.camera().orientation * DVec3::Y).y > 0.0, "{gaze:?}");
        }
    }
}
