//! Scenes that are generated on the spot, and so need no files.
//!
//! Each has a camera and a [`CameraPath`](crate::CameraPath) that starts from it, and is the same on every run.

mod builder;
mod courtyard;
mod lights;
mod noise;
mod shape;
mod terrain;

pub use courtyard::courtyard;
pub use lights::lights;
pub use terrain::{terrain, terrain_with_lanterns};

use std::hash::{DefaultHasher, Hash, Hasher};

use crate::{GeneratedImage, Region};

/// A key for [`GeneratedImage::key`] that holds a hash of texels from all over the image, so that tiles baked from
/// an older version of its code are not reused.
fn image_key(name: &str, image: &impl GeneratedImage) -> String {
    let size = image.size();
    let mut random = noise::Random::new(0);
    let mut hasher = DefaultHasher::new();
    for _ in 0..256 {
        let mut texel = [[0; 4]];
        let origin = size.map(|side| random.below(side as usize) as u32);
        image.fill(Region { origin, size: [1, 1] }, &mut texel);
        texel.hash(&mut hasher);
    }
    format!("demo {name} {}x{} {:016x}", size[0], size[1], hasher.finish())
}
