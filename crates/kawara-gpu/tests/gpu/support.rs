//! Test data, and reading textures the way a renderer does: through a shader.

use kawara_gpu::{Gpu, GpuOptions, MemoryOverrides, TileRegion, UploadPath, testing};
use wgpu::TextureFormat;

pub fn gpu_with(buffers: Option<UploadPath>, tiles: Option<UploadPath>) -> Option<Gpu> {
    testing::gpu_with(GpuOptions {
        memory: MemoryOverrides { buffers, tiles, ..Default::default() },
        ..Default::default()
    })
}

/// A host program's device on the adapter of `owner`, which hears its validation errors.
pub fn hosted(owner: &Gpu) -> Gpu {
    let request = owner.adapter.request_device(&Gpu::device_descriptor(&owner.adapter));
    let (device, queue) = pollster::block_on(request).unwrap();
    Gpu::from_host(owner.adapter.clone(), device, queue)
}

pub fn descriptor(format: TextureFormat, size: [u32; 3], mip_level_count: u32) -> wgpu::TextureDescriptor<'static> {
    wgpu::TextureDescriptor {
        label: Some("test"),
        size: wgpu::Extent3d { width: size[0], height: size[1], depth_or_array_layers: size[2] },
        mip_level_count,
        sample_count: 1,
        dimension: wgpu::TextureDimension::D2,
        format,
        usage: wgpu::TextureUsages::TEXTURE_BINDING,
        view_formats: &[],
        texture_binding_view_dimension: None,
    }
}

/// A tile's bytes in `format` (RGBA8 or BC7), and the RGBA8 texels that they decode to. Every block differs.
pub fn tile(format: TextureFormat, [width, height]: [u32; 2], seed: u32) -> (Vec<u8>, Vec<u32>) {
    let noise = |index: u32| (index + 1).wrapping_mul(0x9e37_79b9).rotate_left(13) ^ seed.wrapping_mul(0x85eb_ca6b);
    if format == TextureFormat::Rgba8Unorm {
        let texels: Vec<u32> = (0..width * height).map(noise).collect();
        return (bytemuck::cast_slice(&texels).to_vec(), texels);
    }
    // BC7's mode 6 with equal end points and both parity bits clear gives any colour whose channels are even.
    let color = |block: u32| noise(block) & 0xfefe_fefe;
    let encode = |color: u32| {
        let channels = color.to_le_bytes().into_iter().map(|channel| u128::from(channel >> 1));
        channels.zip(0..).fold(1 << 6, |block, (value, index)| block | (value | value << 7) << (7 + 14 * index))
    };
    let bytes = (0..width * height / 16).flat_map(|block| encode(color(block)).to_le_bytes()).collect();
    let texels = (0..width * height).map(|index| color(index / width / 4 * (width / 4) + index % width / 4));
    (bytes, texels.collect())
}

/// Reads texels as RGBA8.
pub struct Reader {
    gpu: Gpu,
    pipeline: wgpu::ComputePipeline,
}

impl Reader {
    pub fn new(gpu: &Gpu) -> Self {
        let source = "
            @group(0) @binding(0) var source: texture_2d_array<f32>;
            @group(0) @binding(1) var<storage> region: array<u32, 6>;
            @group(0) @binding(2) var<storage, read_write> texels: array<u32>;
            @compute @workgroup_size(8, 8) fn main(@builtin(global_invocation_id) id: vec3u) {
                if id.x < region[4] && id.y < region[5] {
                    let texel = textureLoad(source, id.xy + vec2(region[2], region[3]), region[1], region[0]);
                    texels[id.y * region[4] + id.x] = pack4x8unorm(texel);
                }
            }";
        Self { gpu: gpu.clone(), pipeline: compute_pipeline(gpu, source) }
    }

    pub fn read(&self, texture: &wgpu::Texture, region: TileRegion) -> Vec<u32> {
        let TileRegion { mip, layer, origin: [x, y], size: [width, height] } = region;
        let storage = wgpu::BufferUsages::STORAGE | wgpu::BufferUsages::COPY_SRC;
        let region = self.gpu.buffer_with("region", storage, bytemuck::bytes_of(&[mip, layer, x, y, width, height]));
        let texels = self.gpu.buffer_with("texels", storage, &vec![0; (width * height * 4) as usize]);
        let dimension = Some(wgpu::TextureViewDimension::D2Array);
        let view = texture.create_view(&wgpu::TextureViewDescriptor { dimension, ..Default::default() });
        let resources =
            [wgpu::BindingResource::TextureView(&view), region.as_entire_binding(), texels.as_entire_binding()];
        dispatch(&self.gpu, &self.pipeline, resources, [width.div_ceil(8), height.div_ceil(8)]);
        bytemuck::pod_collect_to_vec(&self.gpu.read_buffer(&texels).unwrap())
    }
}

pub fn compute_pipeline(gpu: &Gpu, source: &str) -> wgpu::ComputePipeline {
    gpu.device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
        label: None,
        layout: None,
        module: &gpu.shader("test", wgpu::naga::front::wgsl::parse_str(source).unwrap()),
        entry_point: None,
        compilation_options: Default::default(),
        cache: None,
    })
}

pub fn dispatch<'a>(
    gpu: &Gpu,
    pipeline: &wgpu::ComputePipeline,
    resources: impl IntoIterator<Item = wgpu::BindingResource<'a>>,
    [x, y]: [u32; 2],
) {
    let entries: Vec<_> =
        (0..).zip(resources).map(|(binding, resource)| wgpu::BindGroupEntry { binding, resource }).collect();
    let layout = pipeline.get_bind_group_layout(0);
    let group =
        gpu.device.create_bind_group(&wgpu::BindGroupDescriptor { label: None, layout: &layout, entries: &entries });
    let mut encoder = gpu.device.create_command_encoder(&Default::default());
    let mut pass = encoder.begin_compute_pass(&Default::default());
    pass.set_pipeline(pipeline);
    pass.set_bind_group(0, &group, &[]);
    pass.dispatch_workgroups(x, y, 1);
    drop(pass);
    gpu.queue.submit([encoder.finish()]);
}
