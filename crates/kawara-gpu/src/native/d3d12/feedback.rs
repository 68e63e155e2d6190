//! The native pass that writes and decodes sampler feedback maps.

use std::mem::ManuallyDrop;
use std::sync::Arc;

use windows::Win32::Graphics::Direct3D12::*;
use windows::Win32::Graphics::Dxgi::Common::*;
use windows::core::Interface;

use super::{Api, Direct3D, compiler, created};
use crate::native::{FeedbackPass, Object, hal};
use crate::sampler_feedback::SAMPLE_BYTES;
use crate::{FeedbackKind, FeedbackMap, GpuError, ReservedTexture};

/// Only the GPU knows the number of samples, so this many groups of 64 threads stride over them.
const GROUPS: u32 = 1024;

const VIEWS: D3D12_DESCRIPTOR_HEAP_TYPE = D3D12_DESCRIPTOR_HEAP_TYPE_CBV_SRV_UAV;
const WRITING: D3D12_RESOURCE_STATES = D3D12_RESOURCE_STATE_UNORDERED_ACCESS;

#[derive(Debug)]
pub(super) struct Pass {
    objects: Arc<Objects>,
    kind: FeedbackKind,
    has_run: bool,
}

#[derive(Debug)]
struct Objects {
    device: ID3D12Device,
    /// wgpu's. Unlike Vulkan's, any thread may use it.
    queue: ID3D12CommandQueue,
    root_signature: ID3D12RootSignature,
    pipeline: ID3D12PipelineState,
    /// A view of each opaque map, then one of each paired texture.
    views: ID3D12DescriptorHeap,
    /// The maps' views again where the CPU can read them, which clearing needs.
    cpu_views: ID3D12DescriptorHeap,
    view_bytes: usize,
    maps: Vec<Map>,
}

#[derive(Debug)]
struct Map {
    opaque: ID3D12Resource,
    decoded: ID3D12Resource,
}

fn resource(texture: &wgpu::Texture) -> Result<ID3D12Resource, GpuError> {
    // SAFETY: this takes a counted reference. It is used only while the texture is held and known to be alive.
    unsafe { texture.as_hal::<Api>().map(|texture| texture.raw_resource().clone()) }
        .ok_or_else(|| GpuError::Validation("a texture for sampler feedback was destroyed".into()))
}

/// An uncounted pointer for a structure that doesn't outlive `object`.
fn borrowed<T: Interface>(object: &T) -> ManuallyDrop<Option<T>> {
    // SAFETY: the pointer is valid, and `ManuallyDrop` keeps it from being released.
    ManuallyDrop::new(Some(unsafe { T::from_raw(object.as_raw()) }))
}

fn source(kind: FeedbackKind, anisotropy: u32) -> String {
    let filter = if anisotropy > 1 { "ANISOTROPIC" } else { "MIN_MAG_MIP_LINEAR" };
    let sampler = |repeat: u32| {
        let [u, v] = [1, 2].map(|bit| if repeat & bit == 0 { "CLAMP" } else { "WRAP" });
        format!(
            "StaticSampler(s{repeat}, filter = FILTER_{filter}, maxAnisotropy = {anisotropy}, \
             addressU = TEXTURE_ADDRESS_{u}, addressV = TEXTURE_ADDRESS_{v})"
        )
    };
    format!(
        "#define KIND SAMPLER_FEEDBACK_{}\n\
         #define ROOT_SIGNATURE \"RootConstants(b0, num32BitConstants = 3), SRV(t0), \
         DescriptorTable(UAV(u0, space = 1, numDescriptors = unbounded, flags = DESCRIPTORS_VOLATILE)), \
         DescriptorTable(SRV(t0, space = 1, numDescriptors = unbounded, flags = DESCRIPTORS_VOLATILE)), {}\"\n{}",
        if kind == FeedbackKind::MinMip { "MIN_MIP" } else { "MIP_REGION_USED" },
        [0, 1, 2, 3].map(sampler).join(", "),
        include_str!("feedback.hlsl"),
    )
}

fn opaque_description(paired: &wgpu::Texture, [width, height]: [u32; 2], kind: FeedbackKind) -> D3D12_RESOURCE_DESC1 {
    D3D12_RESOURCE_DESC1 {
        Dimension: D3D12_RESOURCE_DIMENSION_TEXTURE2D,
        Width: paired.width().into(),
        Height: paired.height(),
        DepthOrArraySize: 1,
        MipLevels: paired.mip_level_count() as u16,
        Format: match kind {
            FeedbackKind::MinMip => DXGI_FORMAT_SAMPLER_FEEDBACK_MIN_MIP_OPAQUE,
            FeedbackKind::MipRegionUsed => DXGI_FORMAT_SAMPLER_FEEDBACK_MIP_REGION_USED_OPAQUE,
        },
        SampleDesc: DXGI_SAMPLE_DESC { Count: 1, Quality: 0 },
        Flags: D3D12_RESOURCE_FLAG_ALLOW_UNORDERED_ACCESS,
        SamplerFeedbackMipRegion: D3D12_MIP_REGION { Width: width, Height: height, Depth: 1 },
        ..Default::default()
    }
}

impl Pass {
    pub fn new(
        native: &Direct3D,
        textures: &[ReservedTexture],
        maps: &[FeedbackMap],
        kind: FeedbackKind,
        anisotropy: u32,
    ) -> Result<Self, GpuError> {
        let (device, count): (ID3D12Device8, _) = (native.raw.cast()?, textures.len());
        let code = compiler::compile(&source(kind, anisotropy))?;
        // SAFETY: the code holds its root signature and outlives the calls. Each map has its texture's size and mips
        // and a legal region, and each view's slot lies in its heap.
        unsafe {
            let root_signature: ID3D12RootSignature = device.CreateRootSignature(0, &code)?;
            let pipeline = device.CreateComputePipelineState(&D3D12_COMPUTE_PIPELINE_STATE_DESC {
                pRootSignature: borrowed(&root_signature),
                CS: D3D12_SHADER_BYTECODE { pShaderBytecode: code.as_ptr().cast(), BytecodeLength: code.len() },
                ..Default::default()
            })?;
            let heap = |views: usize, flags| {
                let description =
                    D3D12_DESCRIPTOR_HEAP_DESC { Type: VIEWS, NumDescriptors: views as u32, Flags: flags, NodeMask: 0 };
                device.CreateDescriptorHeap(&description)
            };
            let mut objects = Objects {
                device: native.raw.clone(),
                queue: hal::device::<Api>(&native.device).raw_queue().clone(),
                root_signature,
                pipeline,
                views: heap(2 * count, D3D12_DESCRIPTOR_HEAP_FLAG_SHADER_VISIBLE)?,
                cpu_views: heap(count, D3D12_DESCRIPTOR_HEAP_FLAG_NONE)?,
                view_bytes: device.GetDescriptorHandleIncrementSize(VIEWS) as usize,
                maps: Vec::new(),
            };
            let memory = D3D12_HEAP_PROPERTIES { Type: D3D12_HEAP_TYPE_DEFAULT, ..Default::default() };
            for (index, (paired, map)) in textures.iter().zip(maps).enumerate() {
                let description = opaque_description(paired.texture(), map.region_size, kind);
                let opaque: ID3D12Resource = created(|out| {
                    device.CreateCommittedResource2(
                        &memory,
                        D3D12_HEAP_FLAG_NONE,
                        &description,
                        WRITING,
                        None,
                        None,
                        out,
                    )
                })?;
                let paired = resource(paired.texture())?;
                for heap in [&objects.views, &objects.cpu_views] {
                    device.CreateSamplerFeedbackUnorderedAccessView(&paired, &opaque, objects.cpu_handle(heap, index));
                }
                device.CreateShaderResourceView(&paired, None, objects.cpu_handle(&objects.views, count + index));
                objects.maps.push(Map { opaque, decoded: resource(&map.decoded)? });
            }
            Ok(Self { objects: Arc::new(objects), kind, has_run: false })
        }
    }
}

impl FeedbackPass for Pass {
    fn run(&mut self, samples: &wgpu::Buffer, decodes: &[usize]) -> Result<Arc<Object>, GpuError> {
        let objects = &self.objects;
        let count = objects.maps.len();
        // The shader's byte offsets have 32 bits.
        let capacity = samples.size().min(1 << 32) / SAMPLE_BYTES - 1;
        let limits = [capacity as u32, count as u32, GROUPS * 64];
        // SAFETY: the caller has put the samples and paired textures in their readable states and the decoded maps in
        // `COPY_DEST`, and keeps them all. The shader checks every index against `limits`.
        unsafe {
            let address = samples.as_hal::<Api>().map(|buffer| buffer.raw_resource().GetGPUVirtualAddress());
            let address = address.ok_or_else(|| GpuError::Validation("the feedback samples were destroyed".into()))?;
            let allocator: ID3D12CommandAllocator =
                objects.device.CreateCommandAllocator(D3D12_COMMAND_LIST_TYPE_DIRECT)?;
            let list: ID3D12GraphicsCommandList1 =
                objects.device.CreateCommandList(0, D3D12_COMMAND_LIST_TYPE_DIRECT, &allocator, &objects.pipeline)?;
            list.SetDescriptorHeaps(&[Some(objects.views.clone())]);
            if !self.has_run {
                (0..count).for_each(|index| objects.clear(&list, index));
                list.ResourceBarrier(&[D3D12_RESOURCE_BARRIER {
                    Type: D3D12_RESOURCE_BARRIER_TYPE_UAV,
                    ..Default::default()
                }]);
            }
            list.SetComputeRootSignature(&objects.root_signature);
            list.SetComputeRoot32BitConstants(0, limits.len() as u32, limits.as_ptr().cast(), 0);
            list.SetComputeRootShaderResourceView(1, address);
            list.SetComputeRootDescriptorTable(2, objects.gpu_handle(0));
            list.SetComputeRootDescriptorTable(3, objects.gpu_handle(count));
            list.Dispatch(GROUPS, 1, 1);
            if !decodes.is_empty() {
                objects.decode(&list, decodes, self.kind);
            }
            list.Close()?;
            objects.queue.ExecuteCommandLists(&[Some(list.clone().into())]);
            self.has_run = true;
            Ok(Arc::new((objects.clone(), allocator, list)))
        }
    }
}

impl Objects {
    fn cpu_handle(&self, heap: &ID3D12DescriptorHeap, index: usize) -> D3D12_CPU_DESCRIPTOR_HANDLE {
        // SAFETY: a plain query.
        let start = unsafe { heap.GetCPUDescriptorHandleForHeapStart() };
        D3D12_CPU_DESCRIPTOR_HANDLE { ptr: start.ptr + index * self.view_bytes }
    }

    fn gpu_handle(&self, index: usize) -> D3D12_GPU_DESCRIPTOR_HANDLE {
        // SAFETY: a plain query of a shader-visible heap.
        let start = unsafe { self.views.GetGPUDescriptorHandleForHeapStart() };
        D3D12_GPU_DESCRIPTOR_HANDLE { ptr: start.ptr + (index * self.view_bytes) as u64 }
    }

    /// # Safety
    ///
    /// `list` has `views` set, and the map is in its writing state.
    unsafe fn clear(&self, list: &ID3D12GraphicsCommandList1, index: usize) {
        let (gpu, cpu) = (self.gpu_handle(index), self.cpu_handle(&self.cpu_views, index));
        // SAFETY: both handles are views of this map. The values are ignored for feedback maps.
        unsafe { list.ClearUnorderedAccessViewUint(gpu, cpu, &self.maps[index].opaque, &[0; 4], &[]) };
    }

    /// # Safety
    ///
    /// As for [`Self::clear`], and the decoded maps are in `COPY_DEST`.
    unsafe fn decode(&self, list: &ID3D12GraphicsCommandList1, indices: &[usize], kind: FeedbackKind) {
        let maps = || indices.iter().map(|&index| &self.maps[index]);
        let transitions = |back: bool| {
            let changes = maps().flat_map(|map| {
                [
                    (&map.opaque, WRITING, D3D12_RESOURCE_STATE_RESOLVE_SOURCE),
                    (&map.decoded, D3D12_RESOURCE_STATE_COPY_DEST, D3D12_RESOURCE_STATE_RESOLVE_DEST),
                ]
            });
            changes
                .map(|(map, from, to)| if back { transition(map, to, from) } else { transition(map, from, to) })
                .collect::<Vec<_>>()
        };
        let all = D3D12_RESOURCE_BARRIER_ALL_SUBRESOURCES;
        let target = if kind == FeedbackKind::MinMip { 0 } else { all };
        let mode = D3D12_RESOLVE_MODE_DECODE_SAMPLER_FEEDBACK;
        // SAFETY: as the caller promises. The decoded maps have the size and mips that the specification asks for.
        unsafe {
            list.ResourceBarrier(&transitions(false));
            for map in maps() {
                list.ResolveSubresourceRegion(
                    &map.decoded,
                    target,
                    0,
                    0,
                    &map.opaque,
                    all,
                    None,
                    DXGI_FORMAT_R8_UINT,
                    mode,
                );
            }
            list.ResourceBarrier(&transitions(true));
            indices.iter().for_each(|&index| self.clear(list, index));
        }
    }
}

fn transition(
    resource: &ID3D12Resource,
    from: D3D12_RESOURCE_STATES,
    to: D3D12_RESOURCE_STATES,
) -> D3D12_RESOURCE_BARRIER {
    let transition = D3D12_RESOURCE_TRANSITION_BARRIER {
        pResource: borrowed(resource),
        Subresource: D3D12_RESOURCE_BARRIER_ALL_SUBRESOURCES,
        StateBefore: from,
        StateAfter: to,
    };
    D3D12_RESOURCE_BARRIER {
        Type: D3D12_RESOURCE_BARRIER_TYPE_TRANSITION,
        Flags: D3D12_RESOURCE_BARRIER_FLAG_NONE,
        Anonymous: D3D12_RESOURCE_BARRIER_0 { Transition: ManuallyDrop::new(transition) },
    }
}
