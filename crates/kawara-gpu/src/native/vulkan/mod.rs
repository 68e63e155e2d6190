//! The native layer on Vulkan.

mod validation;

pub(crate) use validation::ValidationListener;
