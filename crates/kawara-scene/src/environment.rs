//! Light from infinitely far away.

use std::sync::Arc;

use glam::Vec3;

/// An equirectangular image of radiance in cd/m².
///
/// The direction (x, y, z) is at `u = atan2(z, x) / 2π + 0.5`, `v = acos(y) / π`, with `v = 0` the top row.
#[derive(Clone, Debug, PartialEq)]
pub struct Environment {
    /// Width and height in texels.
    pub size: [u32; 2],
    /// Row by row; finite and not negative.
    pub texels: Arc<[Vec3]>,
}

impl Environment {
    /// The same radiance from every direction.
    pub fn uniform(radiance: Vec3) -> Self {
        Self { size: [1, 1], texels: Arc::new([radiance]) }
    }
}
