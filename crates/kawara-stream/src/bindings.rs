//! The bind group that sampling shaders use, and the WGSL that declares it.

use crate::{Feedback, Grain, Options, Store};
use std::num::NonZeroU32;

/// What indexing an array of textures by a value that differs between pixels needs.
pub const ARRAY_FEATURES: wgpu::Features = wgpu::Features::TEXTURE_BINDING_ARRAY
    .union(wgpu::Features::SAMPLED_TEXTURE_AND_STORAGE_BUFFER_ARRAY_NON_UNIFORM_INDEXING);

/// The binding of the first image, after three buffers and the sampler.
const FIRST_IMAGE: u32 = 4;

/// How a store's textures are bound.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Images {
    /// One binding array of this length.
    Array(u32),
    /// This many bindings, chosen between by a `switch`.
    Separate(u32),
}

impl Images {
    pub fn count(self) -> u32 {
        let (Self::Array(count) | Self::Separate(count)) = self;
        count
    }
}

#[derive(Debug)]
pub struct Bindings {
    pub layout: wgpu::BindGroupLayout,
    images: Images,
    sampler: wgpu::Sampler,
    /// Fills the bindings that the store leaves empty.
    blank: wgpu::TextureView,
}

impl Bindings {
    pub fn new(device: &wgpu::Device, images: Images) -> Self {
        let mut visibility = wgpu::ShaderStages::COMPUTE | wgpu::ShaderStages::FRAGMENT;
        if device.features().contains(wgpu::Features::EXPERIMENTAL_RAY_TRACING_PIPELINES) {
            visibility |= wgpu::ShaderStages::RAY_GENERATION;
        }
        let entry = |binding, ty| wgpu::BindGroupLayoutEntry { binding, visibility, ty, count: None };
        let image = image(wgpu::TextureSampleType::Float { filterable: true });
        let mut entries = vec![
            entry(0, storage(true)),
            entry(1, storage(true)),
            entry(2, storage(false)),
            entry(3, wgpu::BindingType::Sampler(wgpu::SamplerBindingType::Filtering)),
        ];
        match images {
            Images::Array(count) => {
                entries.push(wgpu::BindGroupLayoutEntry { count: NonZeroU32::new(count), ..entry(FIRST_IMAGE, image) });
            }
            Images::Separate(count) => entries.extend((0..count).map(|index| entry(FIRST_IMAGE + index, image))),
        }
        let label = Some("virtual textures");
        let sampler = device.create_sampler(&wgpu::SamplerDescriptor {
            label,
            address_mode_u: wgpu::AddressMode::Repeat,
            address_mode_v: wgpu::AddressMode::Repeat,
            mag_filter: wgpu::FilterMode::Linear,
            min_filter: wgpu::FilterMode::Linear,
            ..Default::default()
        });
        let blank = device.create_texture(&texture_descriptor("blank", [1, 1], 1, wgpu::TextureFormat::Rgba8Unorm));
        Self {
            layout: device.create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor { label, entries: &entries }),
            images,
            sampler,
            blank: blank.create_view(&Default::default()),
        }
    }

    /// `buffers` are the state, the pages and the marks.
    pub fn group(
        &self,
        device: &wgpu::Device,
        buffers: [&wgpu::Buffer; 3],
        views: &[Option<wgpu::TextureView>],
    ) -> wgpu::BindGroup {
        let view = |index| views.get(index).and_then(Option::as_ref).unwrap_or(&self.blank);
        let views: Vec<_> = (0..self.images.count() as usize).map(view).collect();
        let mut resources = Vec::from(buffers.map(wgpu::Buffer::as_entire_binding));
        resources.push(wgpu::BindingResource::Sampler(&self.sampler));
        match self.images {
            Images::Array(_) => resources.push(wgpu::BindingResource::TextureViewArray(&views)),
            Images::Separate(_) => resources.extend(views.iter().map(|view| wgpu::BindingResource::TextureView(view))),
        }
        bind_group(device, "virtual textures", &self.layout, resources)
    }

    /// All the WGSL that a sampling shader needs. `options.store` is not `Auto`.
    pub fn shader_source(&self, group: u32, options: &Options, is_empty: bool) -> String {
        let mut source = String::new();
        let image_function = "fn stream_image(image: u32, uv: vec2f, mip: u32) -> vec4f";
        let sample = |image: &str| format!("return textureSampleLevel({image}, stream_sampler, uv, f32(mip));");
        let mut variables = vec![
            "<storage> stream_state: StreamState".to_owned(),
            "<storage> stream_pages: array<u32>".to_owned(),
            "<storage, read_write> stream_marks: array<atomic<u32>>".to_owned(),
            " stream_sampler: sampler".to_owned(),
        ];
        match self.images {
            Images::Array(count) => {
                variables.push(format!(" stream_images: binding_array<texture_2d<f32>, {count}>"));
                source += "enable wgpu_binding_array;\n";
                source += &format!("{image_function} {{ {} }}\n", sample("stream_images[image]"));
            }
            Images::Separate(count) => {
                source += &format!("{image_function} {{\n    switch image {{\n");
                for index in 0..count {
                    variables.push(format!(" stream_image_{index}: texture_2d<f32>"));
                    source += &format!("        case {index}u {{ {} }}\n", sample(&format!("stream_image_{index}")));
                }
                source += "        default { return vec4f(); }\n    }\n}\n";
            }
        }
        for (binding, variable) in variables.iter().enumerate() {
            source += &format!("@group({group}) @binding({binding}) var{variable};\n");
        }
        source += &format!("const stream_gives_feedback = {};\n", options.store != Store::Resident);
        source += &format!("const stream_marks_regions = {};\n", options.grain == Grain::Region);
        source += &format!("const stream_has_borders = {};\n", options.store != Store::Reserved);
        source += &format!("const stream_anisotropy = {}u;\n", options.anisotropy);
        source += &format!("const stream_is_empty = {is_empty};\n");
        source += include_str!("shaders/tables.wgsl");
        source += match options.feedback {
            Feedback::Auto | Feedback::Shader => include_str!("shaders/mark.wgsl"),
            Feedback::Hardware => include_str!("shaders/list.wgsl"),
        };
        source += include_str!("shaders/sample.wgsl");
        source += match options.store {
            Store::Auto | Store::Atlas => {
                concat!(include_str!("shaders/pages.wgsl"), include_str!("shaders/atlas.wgsl"))
            }
            Store::Reserved => concat!(include_str!("shaders/pages.wgsl"), include_str!("shaders/reserved.wgsl")),
            Store::Resident => include_str!("shaders/resident.wgsl"),
        };
        source
    }
}

pub fn image(sample_type: wgpu::TextureSampleType) -> wgpu::BindingType {
    wgpu::BindingType::Texture { sample_type, view_dimension: wgpu::TextureViewDimension::D2, multisampled: false }
}

pub fn storage(read_only: bool) -> wgpu::BindingType {
    let ty = wgpu::BufferBindingType::Storage { read_only };
    wgpu::BindingType::Buffer { ty, has_dynamic_offset: false, min_binding_size: None }
}

/// Binds `resources` in order, from binding 0.
pub fn bind_group<'a>(
    device: &wgpu::Device,
    label: &str,
    layout: &wgpu::BindGroupLayout,
    resources: impl IntoIterator<Item = wgpu::BindingResource<'a>>,
) -> wgpu::BindGroup {
    let entries: Vec<_> =
        (0..).zip(resources).map(|(binding, resource)| wgpu::BindGroupEntry { binding, resource }).collect();
    device.create_bind_group(&wgpu::BindGroupDescriptor { label: Some(label), layout, entries: &entries })
}

pub fn buffer(device: &wgpu::Device, label: &str, size: u64, usage: wgpu::BufferUsages) -> wgpu::Buffer {
    device.create_buffer(&wgpu::BufferDescriptor { label: Some(label), size, usage, mapped_at_creation: false })
}

/// A 2D texture that is sampled.
pub fn texture_descriptor(
    label: &str,
    [width, height]: [u32; 2],
    mip_level_count: u32,
    format: wgpu::TextureFormat,
) -> wgpu::TextureDescriptor<'_> {
    wgpu::TextureDescriptor {
        label: Some(label),
        size: wgpu::Extent3d { width, height, depth_or_array_layers: 1 },
        mip_level_count,
        sample_count: 1,
        dimension: wgpu::TextureDimension::D2,
        format,
        usage: wgpu::TextureUsages::TEXTURE_BINDING,
        view_formats: &[],
        texture_binding_view_dimension: None,
    }
}

/// The layout of some bindings, and compute pipelines that share them.
pub type Program<const COUNT: usize> = (wgpu::BindGroupLayout, [wgpu::ComputePipeline; COUNT]);

/// The compute pipelines of `entries` in `source`, whose bindings are of `types`.
pub fn pipelines<const COUNT: usize>(
    device: &wgpu::Device,
    label: &str,
    source: &str,
    types: &[wgpu::BindingType],
    entries: [&str; COUNT],
) -> Program<COUNT> {
    let (label, visibility) = (Some(label), wgpu::ShaderStages::COMPUTE);
    let entry = |(binding, &ty)| wgpu::BindGroupLayoutEntry { binding, visibility, ty, count: None };
    let bindings: Vec<_> = (0..).zip(types).map(entry).collect();
    let group = device.create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor { label, entries: &bindings });
    let layout = wgpu::PipelineLayoutDescriptor { label, bind_group_layouts: &[Some(&group)], ..Default::default() };
    let layout = device.create_pipeline_layout(&layout);
    let module = device
        .create_shader_module(wgpu::ShaderModuleDescriptor { label, source: wgpu::ShaderSource::Wgsl(source.into()) });
    let pipeline = |entry| {
        device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
            label: Some(entry),
            layout: Some(&layout),
            module: &module,
            entry_point: Some(entry),
            compilation_options: Default::default(),
            cache: None,
        })
    };
    (group, entries.map(pipeline))
}

/// Runs each pipeline in turn, with at least so many invocations in workgroups of 256.
pub fn dispatch(
    encoder: &mut wgpu::CommandEncoder,
    label: &str,
    group: &wgpu::BindGroup,
    steps: &[(&wgpu::ComputePipeline, u32)],
) {
    let mut pass =
        encoder.begin_compute_pass(&wgpu::ComputePassDescriptor { label: Some(label), timestamp_writes: None });
    pass.set_bind_group(0, group, &[]);
    for (pipeline, invocations) in steps {
        pass.set_pipeline(pipeline);
        pass.dispatch_workgroups(invocations.div_ceil(256), 1, 1);
    }
}
