//! Tests of `kawara-gpu` through its public interface.

mod device;
mod policy;
mod ray_scene;
mod reserved;
mod sampler_feedback;
mod support;
mod uploads;
