//! Baking and streaming, through the public interface and on a real device.

mod baking;
mod cache;
mod rig;
mod sampling;
mod streaming;
mod system_cache;
