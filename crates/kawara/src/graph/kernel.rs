//! Compiles a shader into a pipeline whose bindings are known by name.
//!
//! WGSL here declares resources without `@group` or `@binding`. Those that an entry point uses are numbered
//! into group 0. Group 1 is the texture streamer's, which numbers its own.

use kawara_gpu::Gpu;
use wgpu::naga;
use wgpu::util::TextureFormatExt;

use super::shaders::{self, Composed};
use crate::Error;

/// The bind group that belongs to the texture streamer.
pub const STREAM_GROUP: u32 = 1;
pub const DRAW_COLOR_FORMAT: wgpu::TextureFormat = wgpu::TextureFormat::R32Uint;
pub const DRAW_DEPTH_FORMAT: wgpu::TextureFormat = wgpu::TextureFormat::Depth32Float;

/// All that tells one kernel from another.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct KernelKey {
    pub file: &'static str,
    pub program: Program,
    /// WGSL declarations of the constants that specialise it.
    pub constants: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Program {
    /// The compute entry point of this name.
    Compute(&'static str),
    /// The file's `ray_main`, behind the entry points of whichever ray back end is imported.
    Rays,
    /// The entry points `vertex` and `fragment`, drawing ids under a reversed-Z test.
    Draw,
}

pub enum Pipeline {
    Compute { pipeline: wgpu::ComputePipeline, workgroup_size: [u32; 3] },
    Rays(wgpu::RayTracingPipeline),
    Draw(wgpu::RenderPipeline),
}

pub struct Kernel {
    pub file: &'static str,
    pub pipeline: Pipeline,
    pub layout: wgpu::BindGroupLayout,
    /// The variable's name for each binding of group 0.
    pub variables: Vec<String>,
    pub streams_textures: bool,
    pub source: Composed,
}

impl Kernel {
    pub fn compile(
        gpu: &Gpu,
        key: &KernelKey,
        source: Composed,
        stream: &wgpu::BindGroupLayout,
    ) -> Result<Self, Error> {
        let _span = tracing::debug_span!("compile", key.file).entered();
        let mut module = shaders::parse(key.file, &source.text, |name| match key.program {
            Program::Compute(entry) => name == entry,
            Program::Rays => name.starts_with("ray_"),
            Program::Draw => name == "vertex" || name == "fragment",
        })?;
        let first = module.entry_points.first().ok_or_else(|| Error::shader(key.file, "no such entry point"))?;
        let (is_compute, workgroup_size) = (first.stage == naga::ShaderStage::Compute, first.workgroup_size);
        let stages = match key.program {
            _ if is_compute => wgpu::ShaderStages::COMPUTE,
            Program::Draw => wgpu::ShaderStages::VERTEX_FRAGMENT,
            _ => wgpu::ShaderStages::RAY_GENERATION,
        };
        let streams_textures = module.global_variables.iter().any(|(_, variable)| variable.binding.is_some());
        let (variables, entries): (_, Vec<_>) = number_bindings(&mut module, stages).into_iter().unzip();

        let (device, label) = (&gpu.device, Some(key.file));
        let layout = device.create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor { label, entries: &entries });
        let pipeline_layout = device.create_pipeline_layout(&wgpu::PipelineLayoutDescriptor {
            label,
            bind_group_layouts: &[Some(&layout), Some(stream)][..1 + usize::from(streams_textures)],
            immediate_size: 0,
        });
        let module = gpu.shader(key.file, module);
        let pipeline = if is_compute {
            let pipeline = device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
                label,
                layout: Some(&pipeline_layout),
                module: &module,
                entry_point: None,
                compilation_options: Default::default(),
                cache: None,
            });
            Pipeline::Compute { pipeline, workgroup_size }
        } else if key.program == Program::Draw {
            Pipeline::Draw(draw_pipeline(device, label, &pipeline_layout, &module))
        } else {
            Pipeline::Rays(ray_pipeline(device, label, &pipeline_layout, &module))
        };
        Ok(Self { file: key.file, pipeline, layout, variables, streams_textures, source })
    }
}

/// Gives each unnumbered resource a binding in group 0, and describes it.
fn number_bindings(
    module: &mut naga::Module,
    visibility: wgpu::ShaderStages,
) -> Vec<(String, wgpu::BindGroupLayoutEntry)> {
    let mut entries = Vec::new();
    for (_, variable) in module.global_variables.iter_mut().filter(|(_, variable)| variable.binding.is_none()) {
        let name = variable.name.clone().unwrap_or_default();
        if let Some(ty) = binding_type(&name, variable.space, &module.types[variable.ty].inner) {
            let binding = entries.len() as u32;
            variable.binding = Some(naga::ResourceBinding { group: 0, binding });
            entries.push((name, wgpu::BindGroupLayoutEntry { binding, visibility, ty, count: None }));
        }
    }
    entries
}

fn binding_type(name: &str, space: naga::AddressSpace, inner: &naga::TypeInner) -> Option<wgpu::BindingType> {
    use naga::{AddressSpace, ImageClass, StorageAccess, TypeInner};
    let buffer = |ty| wgpu::BindingType::Buffer { ty, has_dynamic_offset: false, min_binding_size: None };
    Some(match (space, inner) {
        (AddressSpace::Uniform, _) => buffer(wgpu::BufferBindingType::Uniform),
        (AddressSpace::Storage { access }, _) => {
            buffer(wgpu::BufferBindingType::Storage { read_only: !access.contains(StorageAccess::STORE) })
        }
        (_, TypeInner::Sampler { .. }) => wgpu::BindingType::Sampler(wgpu::SamplerBindingType::Filtering),
        (_, TypeInner::AccelerationStructure { .. }) => {
            wgpu::BindingType::AccelerationStructure { vertex_return: false }
        }
        (_, &TypeInner::Image { arrayed, class, .. }) => {
            let view_dimension =
                if arrayed { wgpu::TextureViewDimension::D2Array } else { wgpu::TextureViewDimension::D2 };
            let sampled = |sample_type| wgpu::BindingType::Texture { sample_type, view_dimension, multisampled: false };
            match class {
                ImageClass::Storage { format, access } => wgpu::BindingType::StorageTexture {
                    access: match access.contains(StorageAccess::LOAD) {
                        true => wgpu::StorageTextureAccess::ReadWrite,
                        false => wgpu::StorageTextureAccess::WriteOnly,
                    },
                    format: wgpu::TextureFormat::from_storage_format(format),
                    view_dimension,
                },
                ImageClass::Sampled { kind: naga::ScalarKind::Uint, .. } => sampled(wgpu::TextureSampleType::Uint),
                // WGSL's type doesn't tell, and not every adapter can filter 32-bit floats.
                _ => sampled(wgpu::TextureSampleType::Float { filterable: name.ends_with("_map") }),
            }
        }
        _ => return None,
    })
}

fn ray_pipeline(
    device: &wgpu::Device,
    label: Option<&str>,
    layout: &wgpu::PipelineLayout,
    module: &wgpu::ShaderModule,
) -> wgpu::RayTracingPipeline {
    let stage =
        |entry| wgpu::RayTracingStage { module, entry_point: Some(entry), compilation_options: Default::default() };
    device.create_ray_tracing_pipeline(&wgpu::RayTracingPipelineDescriptor {
        label,
        layout: Some(layout),
        ray_generation: stage("ray_generation"),
        miss: stage("ray_miss"),
        // In the order of `TlasInstance::intersection_index`.
        intersections: &["ray_hit_opaque", "ray_hit_see_through"]
            .map(|entry| wgpu::RayTracingIntersectionDescriptor::Triangle { closest_hit: stage(entry), any_hit: None }),
        max_recursion_depth: 1,
        cache: None,
    })
}

fn draw_pipeline(
    device: &wgpu::Device,
    label: Option<&str>,
    layout: &wgpu::PipelineLayout,
    module: &wgpu::ShaderModule,
) -> wgpu::RenderPipeline {
    device.create_render_pipeline(&wgpu::RenderPipelineDescriptor {
        label,
        layout: Some(layout),
        vertex: wgpu::VertexState { module, entry_point: None, compilation_options: Default::default(), buffers: &[] },
        primitive: wgpu::PrimitiveState { cull_mode: Some(wgpu::Face::Back), ..Default::default() },
        depth_stencil: Some(wgpu::DepthStencilState {
            format: DRAW_DEPTH_FORMAT,
            depth_write_enabled: Some(true),
            depth_compare: Some(wgpu::CompareFunction::Greater),
            stencil: Default::default(),
            bias: Default::default(),
        }),
        multisample: Default::default(),
        fragment: Some(wgpu::FragmentState {
            module,
            entry_point: None,
            compilation_options: Default::default(),
            targets: &[Some(DRAW_COLOR_FORMAT.into())],
        }),
        multiview_mask: None,
        cache: None,
    })
}
