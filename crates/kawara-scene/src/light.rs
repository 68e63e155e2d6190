//! Lights as `KHR_lights_punctual` defines them.

use glam::{DVec3, Vec3};

/// A light with no area.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Light {
    /// Its shape and place.
    pub kind: LightKind,
    /// Linear colour times candela, or times lux for a directional light.
    pub intensity: Vec3,
}

/// The shape and place of a light. Directions are unit vectors along which the light travels.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum LightKind {
    /// Shines equally in all directions.
    Point {
        /// In the world.
        position: DVec3,
        /// Metres at which the light has faded to nothing; `None` is no limit.
        range: Option<f32>,
    },
    /// Shines in a cone.
    Spot {
        /// In the world.
        position: DVec3,
        /// Metres at which the light has faded to nothing; `None` is no limit.
        range: Option<f32>,
        /// The cone's axis.
        direction: Vec3,
        /// Radians from the axis at which the light starts to fade.
        inner_angle: f32,
        /// Radians from the axis at which it is gone.
        outer_angle: f32,
    },
    /// Comes from infinitely far away, like the sun.
    Directional {
        /// The way that the light travels.
        direction: Vec3,
        /// Half the angle that the source spans, in radians. It softens shadows; glTF's lights have 0.
        angular_radius: f32,
    },
}
