//! Plain scene data for the Kawara renderer, with glTF import, animation and generated demo scenes.
//!
//! Units and axes are glTF's: metres, +Y up, right-handed, linear Rec. 709 colour. Nothing here touches a GPU.

mod camera;
mod camera_path;
pub mod demo;
mod environment;
mod light;
mod material;
mod mesh;
mod scene;
mod sky;
mod texture;

pub use camera::{Camera, Projection};
pub use camera_path::CameraPath;
pub use environment::Environment;
pub use glam;
pub use light::{Light, LightKind};
pub use material::{AlphaMode, Material, TextureBinding, TextureSlot};
pub use mesh::{JointInfluences, Mesh, MorphTarget, Topology};
pub use scene::{Bounds, Instance, Pose, Scene};
pub use texture::{GeneratedImage, ImageSource, Region, Texture, Wrap};
