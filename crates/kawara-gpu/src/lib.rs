//! Adapters, memory budgets, timers and the native layer under the Kawara renderer.

mod adapter;
mod error;
mod gpu;
mod native;
#[doc(hidden)]
pub mod testing;
mod timer;

pub use error::GpuError;
pub use gpu::{Gpu, GpuOptions};
pub use timer::{PassTime, Timer};
pub use wgpu;
