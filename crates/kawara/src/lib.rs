//! A real-time renderer for glTF scenes with more texture than the GPU has memory, thousands of lights, and
//! ray-traced shadows, reflections and indirect light.
//!
//! ```no_run
//! use kawara::{Gpu, Renderer, Settings};
//!
//! let size = [1920, 1080];
//! let scene = kawara::open_scene("scene.glb")?;
//! let camera = kawara::default_camera(&scene, size);
//! let gpu = Gpu::open(&Default::default())?;
//! let mut renderer = Renderer::new(&gpu, scene, Settings::default())?;
//! renderer.capture(&camera, size)?.save_png("scene.png")?;
//! # Ok::<(), kawara::Error>(())
//! ```
//!
//! To read the source, start with `add_passes` in `renderer/frame.rs`. Each pass is a module with its WGSL beside it.

mod anti_alias;
mod bloom;
mod color;
mod deform;
mod denoise;
mod display;
mod environment;
mod error;
mod file;
mod graph;
mod lighting;
mod material;
mod open;
mod picture;
mod plan;
mod rays;
mod renderer;
mod screen_occlusion;
pub mod settings;
mod shadow_maps;
mod statistics;
mod transparency;
mod view;
mod visibility;
mod world;

pub use error::{Cause, Error};
#[doc(hidden)]
pub use file::write_whole;
pub use kawara_gpu::{self as gpu, Gpu, GpuOptions, wgpu};
pub use kawara_scene::{self as scene, Camera, Scene, glam};
pub use kawara_stream as stream;
pub use open::{default_camera, framing_camera, open_scene, open_scene_with};
pub use picture::Picture;
pub use renderer::{Frame, Hit, Progress, Renderer, Samples, Task, bake};
pub use settings::Settings;
pub use statistics::{LightStatistics, RayStatistics, Statistics};
