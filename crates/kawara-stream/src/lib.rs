//! Feedback-driven virtual textures for any wgpu program.

mod bindings;
mod description;
mod error;
mod options;
mod statistics;
mod streamer;

pub use description::{Fill, Source, TextureDescription, Usage, Wrap};
pub use error::Error;
pub use options::{Feedback, FrameHints, Grain, Options, Ranking, Store, TileFormat};
pub use statistics::Statistics;
pub use streamer::{Baked, Progress, Streamer, bake, clear_cache};
