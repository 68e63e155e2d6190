//! Adapters, memory budgets, timers and the native layer under the Kawara renderer.
//!
//! Start from [`Gpu`]. Beyond wgpu it offers [budgets](Gpu::budgets), [reserved textures](Gpu::reserved_texture),
//! [refitted acceleration structures](RayScene) and [tile uploads from worker threads](TileUploader), which follow a
//! [`MemoryPolicy`] fitted to the adapter. Those are done natively on Vulkan and Direct3D 12; elsewhere there is a
//! plainer path, or a way to ask first.

mod adapter;
mod budget;
mod buffers;
mod description;
mod error;
mod frame_list;
mod gpu;
mod native;
mod policy;
mod ray_scene;
mod sampler_feedback;
#[doc(hidden)]
pub mod testing;
mod tiles;
mod timer;
mod upload_times;

use std::sync::{Mutex, MutexGuard, PoisonError};

pub use budget::{Budget, MemoryPool};
pub use buffers::{BufferUploads, NewBuffer};
pub use description::{
    AdapterDescription, AdapterReport, Adapters, Architecture, ArchitectureSource, Heap, NativeSupport, QueueFamily,
    Tiers, describe_adapters,
};
pub use error::GpuError;
pub use frame_list::FrameList;
pub use gpu::{Gpu, GpuOptions};
pub use policy::{AdapterRule, MemoryOverrides, MemoryPolicy, UploadChoice, UploadPath};
pub use ray_scene::{RayGeometry, RayInstance, RayMesh, RayScene, RaySceneWork};
pub use sampler_feedback::{FeedbackKind, FeedbackMap, SamplerFeedback};
pub use tiles::{
    ReservedTexture, SentBatch, TILE_BYTES, TileAddress, TileHeap, TileRegion, TileTexture, TileUploader, Tiling,
    UploadBatch, UploadStats,
};
pub use timer::{PassTime, Timer};
pub use upload_times::{PathTimes, UploadTimes};
pub use wgpu;

/// No lock in this crate guards a change of several steps, so one that a panic poisoned is still sound.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
