//! Plain scene data for the Kawara renderer, with glTF import, animation and generated demo scenes.
//!
//! Units and axes are glTF's: metres, +Y up, right-handed, linear Rec. 709 colour. Nothing here touches a GPU.

mod animation;
mod camera;
mod camera_path;
mod deform;
pub mod demo;
mod environment;
mod error;
mod file;
mod gltf;
mod light;
mod material;
mod mesh;
mod panorama;
mod scene;
mod sky;
mod split;
mod texture;
mod validate;

pub use animation::{Animation, Rig};
pub use camera::{Camera, Projection};
pub use camera_path::CameraPath;
pub use environment::Environment;
pub use error::{Fault, SceneError};
pub use glam;
pub use gltf::LoadOptions;
pub use light::{Light, LightKind};
pub use material::{AlphaMode, Material, TextureBinding, TextureSlot};
pub use mesh::{JointInfluences, Mesh, MorphTarget, Topology};
pub use scene::{Bounds, Instance, Pose, Scene};
pub use texture::{GeneratedImage, ImageSource, Region, Texture, Wrap};
