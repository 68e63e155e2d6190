//! Opening a device, its errors, its buffers and its budgets.

use kawara_gpu::{BufferUploads, Gpu, GpuError, GpuOptions, UploadPath, describe_adapters, testing};
use wgpu::BufferUsages as Usages;

use crate::support::gpu_with;

#[test]
fn buffers_hold_the_same_bytes_on_both_paths() {
    for path in [UploadPath::Staged, UploadPath::Direct] {
        let Some(gpu) = gpu_with(Some(path), None) else { continue };
        let usage = Usages::STORAGE | Usages::COPY_SRC | Usages::COPY_DST;
        let buffer = gpu.buffer_with("odd", usage, &[1, 2, 3, 4, 5, 6, 7, 8, 9]);
        assert_eq!(buffer.usage().contains(Usages::MAP_WRITE), path == UploadPath::Direct);
        assert_eq!(gpu.read_buffer(&buffer).unwrap(), [1, 2, 3, 4, 5, 6, 7, 8, 9, 0, 0, 0]);
        gpu.upload(&buffer, 4, &[40; 4]);
        assert_eq!(gpu.read_buffer(&buffer).unwrap(), [1, 2, 3, 4, 40, 40, 40, 40, 9, 0, 0, 0]);
        assert_eq!(gpu.read_buffer(&gpu.buffer_with("empty", usage, &[])), Ok(Vec::new()));
    }
}

#[test]
fn a_new_buffer_is_filled_in_parts_and_copied_only_when_staged() {
    for (path, direct_bytes, staged_bytes) in [(UploadPath::Staged, 0, 12), (UploadPath::Direct, 12, 0)] {
        let Some(gpu) = gpu_with(Some(path), None) else { continue };
        let mut new = gpu.new_buffer("parts", Usages::STORAGE | Usages::COPY_SRC, 19).unwrap();
        new.write(12, &[2; 8]).unwrap();
        new.write(4, &[1; 4]).unwrap();
        for (offset, length) in [(2, 4), (0, 3), (16, 8), (u64::MAX - 3, 4)] {
            assert!(matches!(new.write(offset, &vec![9; length]), Err(GpuError::Validation(_))));
        }
        assert_eq!(gpu.read_buffer(&new.finish()).unwrap(), [[0; 4], [1; 4], [0; 4], [2; 4], [2; 4]].concat());
        assert_eq!(gpu.buffer_uploads(), BufferUploads { direct_bytes, staged_bytes });
    }
}

#[test]
fn a_wrong_command_is_an_error_that_names_the_call() {
    let Some(gpu) = testing::gpu() else { return };
    let buffer = gpu.buffer_with("too small", Usages::COPY_DST, &[0; 4]);
    assert_eq!(gpu.wait(), Ok(()));
    gpu.upload(&buffer, 0, &[0; 8]);
    assert!(matches!(gpu.check(), Err(GpuError::Validation(message)) if message.contains("write_buffer")));
}

#[test]
fn a_lost_device_is_an_error() {
    let Some(gpu) = testing::gpu() else { return };
    let buffer = gpu.buffer_with("kept", Usages::COPY_SRC, &[0; 4]);
    gpu.device.destroy();
    assert!(matches!(gpu.wait(), Err(GpuError::DeviceLost(_))));
    gpu.buffer_with("too late", Usages::STORAGE, &[0; 4]);
    assert!(matches!(gpu.read_buffer(&buffer), Err(GpuError::DeviceLost(_))));
}

#[test]
fn an_unknown_adapter_is_answered_with_the_list() {
    let Some(gpu) = testing::gpu() else { return };
    let error = Gpu::open(&GpuOptions { adapter: Some("abacus".into()), ..Default::default() }).unwrap_err();
    assert!(error.to_string().contains(&gpu.description().name), "{error}");
}

#[test]
fn the_budget_follows_the_limit_at_once() {
    let Some(gpu) = testing::gpu() else { return };
    let budget = || gpu.budgets()[0].budget_bytes;
    gpu.limit_budget(Some(1 << 20));
    assert_eq!(budget(), 1 << 20);
    gpu.limit_budget(Some(u64::MAX));
    let heaps: u64 = gpu.description().heaps.iter().map(|heap| heap.bytes).sum();
    assert!(heaps == 0 || ((2 << 20)..=heaps).contains(&budget()), "{} of {heaps}", budget());
}

#[test]
fn adapters_are_described_in_json_and_as_a_table() {
    let Some(gpu) = testing::gpu() else { return };
    let adapters = describe_adapters();
    assert!(adapters.to_string().contains(&gpu.description().name));
    let json = serde_json::to_value(&adapters).unwrap();
    for adapter in json["adapters"].as_array().unwrap() {
        assert!(adapter["name"].is_string() && adapter["features"].is_array());
        let architecture = &adapter["architecture"];
        assert_eq!(architecture["node_index"], 0);
        assert!(["tile_based", "uma", "cache_coherent_uma"].iter().all(|flag| architecture[flag].is_boolean()));
        let reported = adapter["backend"] == "dx12";
        assert_eq!(architecture["source"], if reported { "reported" } else { "inferred" });
        assert_eq!(architecture["isolated_mmu"].is_boolean(), reported);
        if adapter["backend"] != "metal" {
            assert_eq!(adapter["budgets"].as_array().unwrap().len(), if architecture["uma"] == true { 1 } else { 2 });
        }
    }
}
