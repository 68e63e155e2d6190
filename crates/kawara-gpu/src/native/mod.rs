//! What wgpu lacks, done through the graphics API beneath it.
#![allow(unsafe_code)]

mod vulkan;

pub(crate) use vulkan::ValidationListener;
