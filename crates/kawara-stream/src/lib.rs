//! Feedback-driven virtual textures for any wgpu program.
//!
//! Images of any size are baked once into block-compressed tiles on disk. A shader samples them with one WGSL
//! function, which also notes the tiles that it wanted, and a [`Streamer`] keeps just those on the GPU, within a
//! budget.
//!
//! ```text
//! sample and mark -> rank (compute) -> read back -> schedule -> read and verify -> copy -> publish
//! ```
//!
//! ```no_run
//! use kawara_stream::{FrameHints, Gpu, Options, Source, Streamer, TextureDescription, Usage, Wrap};
//! # fn run(adapter: wgpu::Adapter, device: wgpu::Device, queue: wgpu::Queue) -> Result<(), kawara_stream::Error> {
//! let gpu = Gpu::from_host(adapter, device, queue);
//! let map = TextureDescription {
//!     name: "map".into(),
//!     source: Source::File("map.jpg".into()),
//!     usage: Usage::Color { alpha_cutoff: None },
//!     wrap: [Wrap::Clamp; 2],
//!     nearest: false,
//! };
//! let mut streamer = Streamer::new(&gpu, &Options::default(), &[map], &|_| {})?;
//! // Put this before your own WGSL, which calls
//! // `stream_sample(0u, uv, uv_dx, uv_dy, stream_request(pixel, distance))`.
//! let source = streamer.shader_source(1);
//! loop {
//!     let mut encoder = gpu.device.create_command_encoder(&Default::default());
//!     streamer.begin_frame(&mut encoder, FrameHints::default())?;
//!     // Your passes, with `streamer.bind_group()` as group 1.
//!     streamer.end_frame(&mut encoder);
//!     gpu.queue.submit([encoder.finish()]);
//! }
//! # }
//! ```
//!
//! `examples/huge_image.rs` is a whole program, and `docs/streaming.md` the manual.

mod bake;
mod bindings;
mod budget;
mod catalog;
mod codec;
mod description;
mod error;
mod feedback;
mod hardware;
mod image;
mod layout;
mod library;
mod list;
mod loader;
mod options;
mod pack;
mod schedule;
mod srgb;
mod statistics;
mod store;
mod streamer;
mod system_cache;
mod tables;
mod temporary;

pub use bake::{Baked, Progress, bake, clear_cache};
pub use description::{Fill, Source, TextureDescription, Usage, Wrap};
pub use error::Error;
pub use kawara_gpu::Gpu;
pub use options::{Feedback, FrameHints, Grain, Options, Ranking, Store, TileFormat};
pub use statistics::Statistics;
pub use streamer::Streamer;
pub use temporary::remove_temporary_files;

use std::sync::{Mutex, MutexGuard, PoisonError};

/// A panic under one of this crate's locks reaches the caller by itself; a second one would only hide it.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A property test that tries the same cases in every run.
#[cfg(test)]
fn seeded(cases: u32) -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(1);
    proptest::test_runner::Config { cases, rng_seed, failure_persistence: None, ..Default::default() }
}
