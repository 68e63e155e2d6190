//! Colour arithmetic.

use glam::Vec3;

/// Of a linear Rec. 709 colour.
pub fn luminance(color: Vec3) -> f32 {
    color.dot(Vec3::new(0.2126, 0.7152, 0.0722))
}
