//! The memory policy on descriptions of each kind of adapter. No GPU is needed.

use kawara_gpu::UploadPath::{self, CopyQueue, Direct, Staged};
use kawara_gpu::{
    AdapterDescription, Architecture, GpuError, Heap, MemoryOverrides, MemoryPolicy, NativeSupport, PathTimes,
    UploadTimes,
};

const EVERYTHING: NativeSupport = NativeSupport {
    reserved_textures: true,
    copy_queue: true,
    direct_buffers: true,
    direct_tiles: true,
    sampler_feedback: true,
};

fn adapter(architecture: Architecture) -> AdapterDescription {
    let name = "Example".into();
    AdapterDescription { name, vendor_id: 0x10de, device_id: 7, architecture, native: EVERYTHING, ..Default::default() }
}

fn uma(cache_coherent_uma: bool) -> AdapterDescription {
    adapter(Architecture { uma: true, cache_coherent_uma, ..Default::default() })
}

fn policy(adapter: &AdapterDescription, overrides: &str) -> Result<MemoryPolicy, GpuError> {
    MemoryPolicy::new(adapter, &serde_json::from_str::<MemoryOverrides>(overrides).unwrap())
}

fn paths(adapter: &AdapterDescription, overrides: &str) -> (UploadPath, UploadPath) {
    let policy = policy(adapter, overrides).unwrap();
    (policy.buffers.path, policy.tiles.path)
}

#[test]
fn a_discrete_card_stages_with_or_without_resizable_bar() {
    for host_visible in [false, true] {
        let heaps = vec![Heap { bytes: 8 << 30, device_local: true, host_visible }];
        let mut card = AdapterDescription { heaps, ..adapter(Architecture::default()) };
        assert_eq!(paths(&card, "{}"), (Staged, CopyQueue));
        let policy = policy(&card, "{}").unwrap();
        assert!(policy.system_tile_cache && !policy.transient_attachments);
        card.native.copy_queue = false;
        assert_eq!(paths(&card, "{}"), (Staged, Staged));
    }
}

#[test]
fn coherent_uma_is_written_in_place() {
    assert_eq!(paths(&uma(false), "{}"), (Staged, Staged));
    let mut coherent = uma(true);
    assert_eq!(paths(&coherent, "{}"), (Direct, Direct));
    assert!(!policy(&coherent, "{}").unwrap().system_tile_cache);
    coherent.native.direct_tiles = false;
    assert_eq!(paths(&coherent, "{}"), (Direct, Staged));
}

#[test]
fn other_uma_is_too_where_that_measured_clearly_faster() {
    let times = |direct_ms| Some(PathTimes { direct_ms, staged_ms: 1.0 });
    let timed = |adapter, [buffers, tiles]: [f32; 2]| AdapterDescription {
        upload_times: UploadTimes { buffers: times(buffers), tiles: times(tiles) },
        ..adapter
    };
    assert_eq!(paths(&timed(uma(false), [0.5, 2.0]), "{}"), (Direct, Staged));
    assert_eq!(paths(&timed(uma(false), [0.95, 0.5]), "{}"), (Staged, Direct));
    assert_eq!(paths(&timed(uma(false), [0.5, 2.0]), r#"{"buffers": "staged", "tiles": "direct"}"#), (Staged, Direct));
    assert_eq!(paths(&timed(adapter(Architecture::default()), [0.5; 2]), "{}"), (Staged, CopyQueue));
}

#[test]
fn a_tiler_gets_transient_attachments() {
    let tiler = adapter(Architecture { tile_based: true, uma: true, ..Default::default() });
    assert!(policy(&tiler, "{}").unwrap().transient_attachments);
}

#[test]
fn the_second_cache_and_transient_attachments_can_be_overridden() {
    let overrides = r#"{
        "system_tile_cache": true, "transient_attachments": true,
        "adapters": [
            { "vendor_id": 1, "system_tile_cache": false },
            { "vendor_id": 2, "transient_attachments": false }
        ]
    }"#;
    let outcome = |vendor_id| {
        let policy = policy(&AdapterDescription { vendor_id, ..uma(true) }, overrides).unwrap();
        [policy.system_tile_cache, policy.transient_attachments]
    };
    assert_eq!([0, 1, 2].map(outcome), [[true, true], [false, true], [true, false]]);
}

#[test]
fn overrides_apply_by_vendor_and_device() {
    let overrides = r#"{
        "tiles": "copy_queue", "budget_mib": 100,
        "adapters": [
            { "vendor_id": 4318, "buffers": "direct", "budget_mib": 200 },
            { "vendor_id": 4318, "device_id": 7, "tiles": "direct" }
        ]
    }"#;
    let outcome = |vendor_id, device_id| {
        let adapter = AdapterDescription { vendor_id, device_id, ..uma(false) };
        (paths(&adapter, overrides), policy(&adapter, overrides).unwrap().budget_limit_bytes)
    };
    assert_eq!(outcome(0x10de, 7), ((Direct, Direct), Some(200 << 20)));
    assert_eq!(outcome(0x10de, 8), ((Direct, CopyQueue), Some(200 << 20)));
    assert_eq!(outcome(0x1002, 7), ((Staged, CopyQueue), Some(100 << 20)));
}

#[test]
fn an_override_that_cannot_be_honoured_is_an_error() {
    let plain = AdapterDescription { native: NativeSupport::default(), ..uma(true) };
    for overrides in [r#"{"tiles": "direct"}"#, r#"{"tiles": "copy_queue"}"#, r#"{"buffers": "direct"}"#] {
        assert!(policy(&plain, overrides).unwrap_err().to_string().contains("on Example"));
    }
    assert!(policy(&uma(true), r#"{"buffers": "copy_queue"}"#).is_err());
    assert!(serde_json::from_str::<MemoryOverrides>(r#"{"tile": "direct"}"#).is_err());
}
