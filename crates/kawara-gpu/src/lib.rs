//! Adapters, memory budgets, timers and the native layer under the Kawara renderer.

mod timer;

pub use timer::{PassTime, Timer};
pub use wgpu;
