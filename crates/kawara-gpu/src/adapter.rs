//! Finding adapters and choosing one.

use crate::GpuError;

/// An adapter with the instance that it came from.
#[derive(Debug)]
pub(crate) struct Found {
    pub instance: wgpu::Instance,
    pub adapter: wgpu::Adapter,
}

/// Every adapter, best first. Its place in this list is an adapter's index.
pub(crate) fn enumerate(validation: bool) -> Vec<Found> {
    let enabled = wgpu::Backends::all().with_env() & wgpu::Instance::enabled_backend_features();
    // Vulkan comes before Direct3D 12 because it has ray pipelines and needs no compiler DLL.
    let mut found: Vec<Found> = [wgpu::Backends::METAL, wgpu::Backends::VULKAN, wgpu::Backends::DX12]
        .into_iter()
        .filter(|&backend| enabled.contains(backend))
        .flat_map(|backend| {
            let instance = instance(backend, validation);
            let adapters = pollster::block_on(instance.enumerate_adapters(backend));
            adapters.into_iter().map(move |adapter| Found { instance: instance.clone(), adapter })
        })
        .collect();
    let low_power = wgpu::PowerPreference::from_env() == Some(wgpu::PowerPreference::LowPower);
    found.sort_by_key(|found| rank(found.adapter.get_info().device_type, low_power));
    found
}

/// Each back end has an instance of its own: Vulkan needs the `DEBUG` flag to show labels, whereas Direct3D 12 shows
/// them anyway and takes the flag to mean unoptimised shaders.
fn instance(backend: wgpu::Backends, validation: bool) -> wgpu::Instance {
    let mut flags = wgpu::InstanceFlags::empty();
    flags.set(wgpu::InstanceFlags::DEBUG, backend == wgpu::Backends::VULKAN);
    flags.set(wgpu::InstanceFlags::VALIDATION, validation);
    let descriptor = wgpu::InstanceDescriptor { flags, ..wgpu::InstanceDescriptor::new_without_display_handle() };
    wgpu::Instance::new(wgpu::InstanceDescriptor { backends: backend, ..descriptor.with_env() })
}

fn rank(kind: wgpu::DeviceType, low_power: bool) -> u8 {
    match kind {
        wgpu::DeviceType::IntegratedGpu if low_power => 0,
        wgpu::DeviceType::DiscreteGpu => 1,
        wgpu::DeviceType::IntegratedGpu => 2,
        wgpu::DeviceType::VirtualGpu => 3,
        wgpu::DeviceType::Other => 4,
        wgpu::DeviceType::Cpu => 5,
    }
}

/// The index that `wanted` means among `names`. A number past the last index is part of a name, as in "4090".
pub(crate) fn choose(names: &[String], wanted: Option<&str>) -> Result<usize, GpuError> {
    if names.is_empty() {
        return Err(GpuError::NoAdapter);
    }
    let Some(wanted) = wanted else { return Ok(0) };
    let by_name = || names.iter().position(|name| name.to_lowercase().contains(&wanted.to_lowercase()));
    match wanted.parse::<usize>() {
        Ok(index) if index < names.len() => Some(index),
        // A stray small index must not match a digit somewhere in a name.
        Ok(0..100) => None,
        _ => by_name(),
    }
    .ok_or_else(|| {
        let listed: Vec<_> = names.iter().enumerate().map(|(index, name)| format!("{index}: {name}")).collect();
        GpuError::UnknownAdapter { wanted: wanted.into(), available: listed.join(", ") }
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_adapter_is_chosen_by_index_or_by_part_of_its_name() {
        let names = ["GeForce RTX 4090".to_owned(), "llvmpipe (LLVM 21, 256 bits)".to_owned()];
        for (wanted, index) in [(None, 0), (Some("1"), 1), (Some("LLVMpipe"), 1), (Some("4090"), 0)] {
            assert_eq!(choose(&names, wanted), Ok(index), "{wanted:?}");
        }
        for wanted in ["2", "Radeon"] {
            let message = choose(&names, Some(wanted)).unwrap_err().to_string();
            assert!(message.contains(wanted) && message.contains("0: GeForce RTX 4090"), "{message}");
        }
        assert_eq!(choose(&[], Some("0")), Err(GpuError::NoAdapter));
    }

    #[test]
    fn software_comes_last() {
        use wgpu::DeviceType::*;
        let mut kinds = [Cpu, IntegratedGpu, DiscreteGpu];
        kinds.sort_by_key(|&kind| rank(kind, false));
        assert_eq!(kinds, [DiscreteGpu, IntegratedGpu, Cpu]);
        kinds.sort_by_key(|&kind| rank(kind, true));
        assert_eq!(kinds, [IntegratedGpu, DiscreteGpu, Cpu]);
    }
}
