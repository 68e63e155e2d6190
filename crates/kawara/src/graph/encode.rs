//! Turns a frame's steps into wgpu commands.

use std::collections::HashSet;

use rayon::prelude::*;

use super::kernel::{Kernel, KernelKey, Pipeline, STREAM_GROUP};
use super::{Draw, Graph, Resource, Step, Work};
use crate::Error;

/// Workgroups in each row of a dispatch over items; `ITEM_ROW` in `common/items.wgsl`.
const ITEM_ROW: u32 = 32768;
/// Textures with history swap every frame, so a bind group is in use if either of the last two used it.
const BIND_GROUP_LIFETIME: u32 = 2;

/// What steps bind that the graph doesn't own.
pub struct Shared<'a> {
    pub stream_layout: &'a wgpu::BindGroupLayout,
    pub stream_group: &'a wgpu::BindGroup,
    pub structure: Option<&'a wgpu::Tlas>,
}

/// Sets a pipeline and its bind groups; wgpu's three kinds of pass share no trait.
macro_rules! bind {
    ($pass:expr, $pipeline:expr, $group:expr, $stream:expr) => {
        $pass.set_pipeline($pipeline);
        $pass.set_bind_group(0, $group, &[]);
        if let Some(stream) = $stream {
            $pass.set_bind_group(STREAM_GROUP, stream, &[]);
        }
    };
}

impl Graph {
    /// Submits the steps added so far, if there are any, for work outside the graph that needs their results.
    pub fn submit_steps(&mut self, shared: &Shared) -> Result<(), Error> {
        if !self.steps.is_empty() {
            let mut encoder = self.new_encoder();
            self.record(&mut encoder, shared)?;
            self.gpu.queue.submit([encoder.finish()]);
        }
        Ok(())
    }

    pub fn new_encoder(&self) -> wgpu::CommandEncoder {
        self.gpu.device.create_command_encoder(&wgpu::CommandEncoderDescriptor { label: Some("frame") })
    }

    /// Records the remaining steps, and ends the frame. The caller submits what is left in `encoder`.
    pub fn encode(&mut self, encoder: &mut wgpu::CommandEncoder, shared: &Shared) -> Result<(), Error> {
        let recorded = self.record(encoder, shared);
        self.end_frame();
        recorded
    }

    /// Forgets the frame's uniforms, and frees what it didn't use.
    fn end_frame(&mut self) {
        self.uniforms.clear();
        self.resources.end_frame();
        self.bind_groups.retain(|_, (_, age)| {
            *age += 1;
            *age <= BIND_GROUP_LIFETIME
        });
    }

    fn record(&mut self, encoder: &mut wgpu::CommandEncoder, shared: &Shared) -> Result<(), Error> {
        let steps = std::mem::take(&mut self.steps);
        self.gpu.queue.write_buffer(&self.uniform_buffer, 0, &self.uniforms);
        self.compile(&steps, shared.stream_layout)?;
        for pass in steps.chunk_by(|_, next| !matches!(next, Step::Pass(_) | Step::Submit)) {
            match pass[0] {
                Step::Pass(name) => self.encode_pass(encoder, name, &pass[1..], shared)?,
                _ => _ = self.gpu.queue.submit([std::mem::replace(encoder, self.new_encoder()).finish()]),
            }
        }
        Ok(())
    }

    fn encode_pass(
        &mut self,
        encoder: &mut wgpu::CommandEncoder,
        name: &'static str,
        steps: &[Step],
        shared: &Shared,
    ) -> Result<(), Error> {
        self.timer.begin(encoder, name);
        // Dispatches in a row share one of wgpu's passes, each of which costs it a command buffer. So do draws in a row,
        // with the first one's attachments: between two passes a tiler would store and load those.
        let (mut compute, mut raster) = (None, None);
        for step in steps {
            match step {
                Step::Clear(buffer, bytes) => {
                    (compute, raster) = (None, None);
                    encoder.clear_buffer(buffer, 0, Some(*bytes));
                }
                Step::Run { key, bindings, work } => {
                    let group = self.bind_group(key, bindings, shared.structure)?;
                    let (kernel, label) = (&self.kernels[key], Some(key.file));
                    let stream = kernel.streams_textures.then_some(shared.stream_group);
                    match (&kernel.pipeline, work) {
                        (Pipeline::Compute { pipeline, workgroup_size }, _) => {
                            raster = None;
                            let descriptor = wgpu::ComputePassDescriptor { label: Some(name), timestamp_writes: None };
                            let pass = compute
                                .get_or_insert_with(|| encoder.begin_compute_pass(&descriptor).forget_lifetime());
                            bind!(pass, pipeline, &group, stream);
                            dispatch(pass, *workgroup_size, work);
                        }
                        (Pipeline::Draw(pipeline), Work::Draw(draw)) => {
                            compute = None;
                            let pass = raster.get_or_insert_with(|| begin_draw(encoder, label, draw).forget_lifetime());
                            bind!(pass, pipeline, &group, stream);
                            pass.draw_indirect(&draw.arguments, draw.offset);
                        }
                        (Pipeline::Rays(pipeline), Work::Items(count)) => {
                            (compute, raster) = (None, None);
                            let mut pass = encoder.begin_ray_tracing_pass(&wgpu::RayTracingPassDescriptor { label });
                            bind!(pass, pipeline, &group, stream);
                            pass.trace_rays(*count, 1, 1);
                        }
                        _ => unreachable!("ray steps take items, and raster steps a draw"),
                    }
                }
                Step::Pass(_) | Step::Submit => unreachable!("these end a pass"),
            }
        }
        drop((compute, raster));
        self.timer.end(encoder);
        Ok(())
    }

    fn compile(&mut self, steps: &[Step], stream: &wgpu::BindGroupLayout) -> Result<(), Error> {
        let missing = steps.iter().filter_map(|step| match step {
            Step::Run { key, .. } if !self.kernels.contains_key(key) => Some(key),
            _ => None,
        });
        let missing: HashSet<_> = missing.collect();
        if !missing.is_empty() {
            let (gpu, shaders) = (&self.gpu, &self.shaders);
            let compile = |key: &KernelKey| {
                // A host's device may have lower limits than a shader needs, and wgpu's message names the one.
                let kernel = gpu.attempt(|| Kernel::compile(gpu, shaders, key, stream))?;
                Ok((key.clone(), kernel?))
            };
            let compiled = Vec::from_iter(missing).into_par_iter().with_max_len(1).map(compile);
            self.kernels.extend(compiled.collect::<Result<Vec<_>, Error>>()?);
        }
        Ok(self.gpu.check()?)
    }

    fn bind_group(
        &mut self,
        key: &KernelKey,
        bindings: &[(&str, Resource)],
        structure: Option<&wgpu::Tlas>,
    ) -> Result<wgpu::BindGroup, Error> {
        let kernel = &self.kernels[key];
        let find = |name: &String| {
            let own = bindings.iter().find(|(bound, _)| bound == name).map(|(_, resource)| resource);
            let resource = own.or_else(|| self.resources.get(name)).cloned();
            resource.ok_or_else(|| Error::shader(key.file, format!("no resource is declared for `{name}`")))
        };
        let resources = kernel.bindings.iter().map(find).collect::<Result<_, _>>()?;
        let (group, age) =
            self.bind_groups.entry((kernel.layout.clone(), resources)).or_insert_with_key(|(layout, resources)| {
                let entries = (0..).zip(resources).filter_map(|(binding, resource)| {
                    let resource = match resource {
                        Resource::Buffer(buffer) => buffer.as_entire_binding(),
                        &Resource::Uniform { offset, size } => wgpu::BindingResource::Buffer(wgpu::BufferBinding {
                            buffer: &self.uniform_buffer,
                            offset,
                            size: wgpu::BufferSize::new(size),
                        }),
                        Resource::Texture(view) => wgpu::BindingResource::TextureView(view),
                        Resource::Sampler(sampler) => wgpu::BindingResource::Sampler(sampler),
                        Resource::Structure(_) => structure?.as_binding(),
                    };
                    Some(wgpu::BindGroupEntry { binding, resource })
                });
                let entries = &entries.collect::<Vec<_>>();
                (
                    self.gpu.device.create_bind_group(&wgpu::BindGroupDescriptor {
                        label: Some(key.file),
                        layout,
                        entries,
                    }),
                    0,
                )
            });
        *age = 0;
        Ok(group.clone())
    }
}

fn dispatch(pass: &mut wgpu::ComputePass, workgroup_size: [u32; 3], work: &Work) {
    match work {
        Work::Threads(threads) => {
            let [x, y, z] = std::array::from_fn(|axis| threads[axis].div_ceil(workgroup_size[axis]));
            pass.dispatch_workgroups(x, y, z);
        }
        Work::Items(count) => {
            let groups = count.div_ceil(workgroup_size[0]);
            pass.dispatch_workgroups(groups.min(ITEM_ROW), groups.div_ceil(ITEM_ROW), 1);
        }
        Work::Indirect(arguments, offset) => pass.dispatch_workgroups_indirect(arguments, *offset),
        Work::Draw(_) => unreachable!("a compute step was given a draw"),
    }
}

fn begin_draw<'a>(encoder: &'a mut wgpu::CommandEncoder, label: Option<&str>, draw: &Draw) -> wgpu::RenderPass<'a> {
    fn operations<T: Default>(attachment: &wgpu::TextureView, clear: bool) -> wgpu::Operations<T> {
        let load = if clear { wgpu::LoadOp::Clear(T::default()) } else { wgpu::LoadOp::Load };
        let is_transient = attachment.texture().usage().contains(wgpu::TextureUsages::TRANSIENT_ATTACHMENT);
        wgpu::Operations { load, store: if is_transient { wgpu::StoreOp::Discard } else { wgpu::StoreOp::Store } }
    }
    let mut pass = encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
        label,
        color_attachments: &[Some(wgpu::RenderPassColorAttachment {
            view: &draw.ids,
            depth_slice: None,
            resolve_target: None,
            ops: operations(&draw.ids, draw.clear),
        })],
        depth_stencil_attachment: Some(wgpu::RenderPassDepthStencilAttachment {
            view: &draw.depth,
            depth_ops: Some(operations(&draw.depth, draw.clear)),
            stencil_ops: None,
        }),
        ..Default::default()
    });
    pass.set_viewport(0.0, 0.0, draw.size[0] as f32, draw.size[1] as f32, 0.0, 1.0);
    pass
}
