//! Turns the validation layer's errors, which wgpu only logs, into errors of the device.

use std::ffi::{CStr, c_void};
use std::sync::Arc;

use ash::{ext::debug_utils, vk};
use wgpu::hal::api::Vulkan;

use crate::GpuError;
use crate::error::FirstError;

/// Reports that wgpu 31 provokes with correct programs, and silences itself.
const WAIVED: [&CStr; 3] = [
    c"VUID-StandaloneSpirv-None-10684",
    c"VUID-VkSwapchainCreateInfoKHR-pNext-07781",
    c"VUID-vkCmdCopyImageToBuffer-pRegions-00184",
];

/// Listens for as long as it lives.
pub(crate) struct ValidationListener {
    functions: debug_utils::Instance,
    messenger: vk::DebugUtilsMessengerEXT,
    _errors: Arc<FirstError>,
    _instance: wgpu::Instance,
}

impl ValidationListener {
    pub fn new(instance: &wgpu::Instance, errors: &FirstError) -> Option<Self> {
        // SAFETY: the instance is only read, and `self` keeps it alive.
        let shared = unsafe { instance.as_hal::<Vulkan>() }?.shared_instance();
        if !shared.extensions().contains(&debug_utils::NAME) {
            return None;
        }
        let functions = debug_utils::Instance::new(shared.entry(), shared.raw_instance());
        let errors = Arc::new(errors.clone());
        let info = vk::DebugUtilsMessengerCreateInfoEXT::default()
            .message_severity(vk::DebugUtilsMessageSeverityFlagsEXT::ERROR)
            .message_type(vk::DebugUtilsMessageTypeFlagsEXT::VALIDATION)
            .pfn_user_callback(Some(report))
            .user_data(Arc::as_ptr(&errors).cast_mut().cast());
        // SAFETY: the extension is enabled, and `errors` outlives the messenger.
        let messenger = unsafe { functions.create_debug_utils_messenger(&info, None) }.ok()?;
        Some(Self { functions, messenger, _errors: errors, _instance: instance.clone() })
    }
}

impl Drop for ValidationListener {
    fn drop(&mut self) {
        // SAFETY: the messenger is ours, and its instance is dropped after this.
        unsafe { self.functions.destroy_debug_utils_messenger(self.messenger, None) };
    }
}

unsafe extern "system" fn report(
    _: vk::DebugUtilsMessageSeverityFlagsEXT,
    _: vk::DebugUtilsMessageTypeFlagsEXT,
    data: *const vk::DebugUtilsMessengerCallbackDataEXT<'_>,
    errors: *mut c_void,
) -> vk::Bool32 {
    // SAFETY: Vulkan passes valid callback data, and the pointer that `ValidationListener::new` gave it.
    let (name, message, errors) =
        unsafe { ((*data).message_id_name_as_c_str(), (*data).message_as_c_str(), &*errors.cast::<FirstError>()) };
    let (name, message) = (name.unwrap_or_default(), message.unwrap_or_default());
    if !WAIVED.contains(&name) {
        errors.report(GpuError::Validation(format!("{}: {}", name.to_string_lossy(), message.to_string_lossy())));
    }
    vk::FALSE
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::native::hal;
    use crate::testing;

    /// Without this, tests that pass "under the validation layer" might never have heard from it.
    #[test]
    fn an_error_that_only_the_layer_sees_fails_the_check() {
        let Some(gpu) = testing::gpu().filter(|gpu| gpu.description().backend == "vulkan") else { return };
        let device = hal::device::<Vulkan>(&gpu.device);
        // SAFETY: a query of Vulkan 1.0.
        let layers = unsafe { device.shared_instance().entry().enumerate_instance_layer_properties() }.unwrap();
        if !layers.iter().any(|layer| layer.layer_name_as_c_str() == Ok(c"VK_LAYER_KHRONOS_validation")) {
            return testing::skip("the Vulkan validation layer is not installed");
        }
        assert_eq!(gpu.check(), Ok(()));
        // SAFETY: a buffer with no usage is invalid, but it is never used.
        unsafe {
            if let Ok(buffer) = device.raw_device().create_buffer(&vk::BufferCreateInfo::default().size(4), None) {
                device.raw_device().destroy_buffer(buffer, None);
            }
        }
        assert!(matches!(gpu.check(), Err(GpuError::Validation(message)) if message.contains("VkBufferCreateInfo")));
    }
}
