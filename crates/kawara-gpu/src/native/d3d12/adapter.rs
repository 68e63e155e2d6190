//! What a Direct3D 12 adapter says about itself.

use windows::Win32::Graphics::Direct3D::D3D_FEATURE_LEVEL_11_0;
use windows::Win32::Graphics::Direct3D12::*;
use windows::Win32::Graphics::Dxgi::*;

use super::{Api, Feature, created, support};
use crate::error::GET_DXC;
use crate::{AdapterDescription, Architecture, ArchitectureSource, Budget, Heap, MemoryPool, QueueFamily};

pub(in crate::native) struct Adapter {
    raw: IDXGIAdapter3,
    features: wgpu::Features,
}

impl Adapter {
    pub fn of(adapter: &wgpu::Adapter) -> Option<Self> {
        // SAFETY: this takes a counted reference, which is only queried.
        let raw = unsafe { adapter.as_hal::<Api>() }?.as_raw().clone();
        Some(Self { raw, features: adapter.features() })
    }

    pub fn describe(&self, description: &mut AdapterDescription) {
        // SAFETY: a plain call. An adapter has one device in a process, so this is the one that wgpu already made.
        let device =
            created::<ID3D12Device>(|out| unsafe { D3D12CreateDevice(&self.raw, D3D_FEATURE_LEVEL_11_0, out) });
        let device = match device {
            Ok(device) => device,
            Err(error) => return description.problem = Some(error.to_string()),
        };

        // SAFETY: plain queries.
        let (node_count, memory) = unsafe { (device.GetNodeCount(), self.raw.GetDesc1().unwrap_or_default()) };
        let mut nodes = (0..node_count).filter_map(|node| architecture(&device, node));
        description.architecture = nodes.next().unwrap_or(description.architecture);
        description.other_nodes = nodes.collect();
        let uma = description.architecture.uma;
        description.heaps = [
            Heap { bytes: memory.DedicatedVideoMemory as u64, device_local: true, host_visible: uma },
            Heap { bytes: memory.SharedSystemMemory as u64, device_local: uma, host_visible: true },
        ]
        .into_iter()
        .filter(|heap| heap.bytes > 0)
        .collect();

        let tiled = support::<D3D12_FEATURE_DATA_D3D12_OPTIONS>(&device).TiledResourcesTier.0;
        let queue = |graphics, compute| QueueFamily { count: None, graphics, compute, sparse_binding: tiled > 0 };
        description.queues = vec![queue(true, true), queue(false, true), queue(false, false)];
        let tiers = &mut description.tiers;
        tiers.sparse_textures = (tiled > 0).then(|| format!("tier {tiled}"));
        let rays = support::<D3D12_FEATURE_DATA_D3D12_OPTIONS5>(&device).RaytracingTier.0;
        tiers.ray_tracing = tiers.ray_tracing.take().map(|ways| format!("tier {}.{}: {ways}", rays / 10, rays % 10));
        let feedback = support::<D3D12_FEATURE_DATA_D3D12_OPTIONS7>(&device).SamplerFeedbackTier.0;
        tiers.sampler_feedback = (feedback > 0).then(|| format!("tier {}.{}", feedback / 100, feedback / 10 % 10));

        // At tier 1, reading an unmapped tile may remove the device.
        description.native.reserved_textures = tiled >= D3D12_TILED_RESOURCES_TIER_2.0;
        description.native.sampler_feedback = feedback > 0 && description.native.reserved_textures;
        description.native.copy_queue = true;
        description.native.direct_tiles = uma;

        // Without DXC, wgpu silently falls back to FXC and shader model 5.1, and hides all that needs model 6.
        let has_waves = support::<D3D12_FEATURE_DATA_D3D12_OPTIONS1>(&device).WaveOps.as_bool();
        if has_waves && !self.features.contains(wgpu::Features::SUBGROUP) {
            description.problem = Some(GET_DXC.into());
        }
    }

    pub fn budgets(&self, uma: bool) -> Vec<Budget> {
        let pools: &[_] = if uma {
            &[(MemoryPool::Unified, DXGI_MEMORY_SEGMENT_GROUP_LOCAL)]
        } else {
            &[
                (MemoryPool::Device, DXGI_MEMORY_SEGMENT_GROUP_LOCAL),
                (MemoryPool::System, DXGI_MEMORY_SEGMENT_GROUP_NON_LOCAL),
            ]
        };
        let ask = |&(pool, group)| {
            let mut info = DXGI_QUERY_VIDEO_MEMORY_INFO::default();
            // SAFETY: a plain query of node 0, which every adapter has.
            unsafe { self.raw.QueryVideoMemoryInfo(0, group, &mut info) }.ok()?;
            Some(Budget { pool, budget_bytes: info.Budget, used_bytes: info.CurrentUsage })
        };
        pools.iter().map_while(ask).collect()
    }
}

fn architecture(device: &ID3D12Device, node_index: u32) -> Option<Architecture> {
    let reported = D3D12_FEATURE_DATA_ARCHITECTURE1 { NodeIndex: node_index, ..Default::default() }.ask(device)?;
    Some(Architecture {
        node_index,
        tile_based: reported.TileBasedRenderer.as_bool(),
        uma: reported.UMA.as_bool(),
        cache_coherent_uma: reported.CacheCoherentUMA.as_bool(),
        isolated_mmu: Some(reported.IsolatedMMU.as_bool()),
        source: ArchitectureSource::Reported,
    })
}
