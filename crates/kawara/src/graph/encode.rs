//! Turns a frame's steps into wgpu commands.

use kawara_gpu::Timer;

use super::bind::Bindable;
use super::kernel::{Kernel, Pipeline, STREAM_GROUP};
use super::submit::submit;
use super::{Draw, Graph, Step, Work};
use crate::Error;

/// Workgroups in each row of a dispatch over items; `ITEM_ROW` in `common/items.wgsl`.
const ITEM_ROW: u32 = 32768;
/// A [part](super::submit) ends with the pass that takes it past this many steps. Each costs about as much as three.
const STEPS_IN_PART: usize = 20;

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
    /// Submits the steps added so far, for work outside the graph that needs their results.
    pub fn submit_steps(&mut self, shared: &Shared) -> Result<(), Error> {
        let mut encoder = self.new_encoder();
        self.record(&mut encoder, shared).and(self.submit(encoder))
    }

    pub fn new_encoder(&self) -> wgpu::CommandEncoder {
        new_encoder(&self.gpu.device)
    }

    /// Records the remaining steps, and ends the frame. The caller adds to `encoder`, and [submits](Self::submit) it.
    pub fn encode(&mut self, encoder: &mut wgpu::CommandEncoder, shared: &Shared) -> Result<(), Error> {
        let recorded = self.record(encoder, shared);
        self.uniforms.clear();
        self.resources.end_frame();
        self.kernels.end_frame(self.frame);
        self.frame += 1;
        recorded
    }

    /// Submits the parts that have been recorded, and `last`.
    pub fn submit(&mut self, last: wgpu::CommandEncoder) -> Result<(), Error> {
        Ok(submit(&self.gpu, self.parts.drain(..).chain([last]))?)
    }

    /// Runs as many of the steps as it can: all, or else those that were kept.
    fn record(&mut self, encoder: &mut wgpu::CommandEncoder, shared: &Shared) -> Result<(), Error> {
        let compiled = self.compile(shared).inspect_err(|_| {
            self.drop_steps();
            if self.compile(shared).is_err() {
                self.steps.clear();
            }
        });
        self.kept_steps = 0;
        compiled.and(self.record_compiled(encoder, shared))
    }

    fn compile(&mut self, shared: &Shared) -> Result<(), Error> {
        let keys = self.steps.iter().filter_map(|step| match step {
            Step::Run { key, .. } => Some(key),
            _ => None,
        });
        self.kernels.compile(&self.gpu, keys, shared.stream_layout, &mut self.resources)?;
        Ok(self.gpu.check()?)
    }

    fn record_compiled(&mut self, encoder: &mut wgpu::CommandEncoder, shared: &Shared) -> Result<(), Error> {
        let Self { gpu, resources, timer, kernels, steps, .. } = self;
        let _span = tracing::debug_span!("record").entered();
        gpu.queue.write_buffer(&self.uniform_buffer, 0, &self.uniforms);
        let (device, uniforms, structure) = (&gpu.device, &self.uniform_buffer, shared.structure);
        let bindable = Bindable { device, resources, uniforms, structure, frame: self.frame };
        let mut recorder = Recorder { encoder, timer, name: None, compute: None, raster: None };
        let mut steps_in_part = 0;
        for step in steps.drain(..) {
            steps_in_part += 1;
            match step {
                Step::Pass(name) => {
                    if steps_in_part > STEPS_IN_PART {
                        self.parts.push(std::mem::replace(recorder.finish(), new_encoder(device)));
                        steps_in_part = 0;
                    }
                    recorder.switch(Some(name));
                }
                Step::Clear(buffer, bytes) => recorder.between_passes().clear_buffer(&buffer, 0, Some(bytes)),
                Step::Run { key, bindings, work } => {
                    let (kernel, binder) = kernels.get(&key);
                    recorder.run(kernel, binder.group(kernel, &bindings, &bindable)?, shared.stream_group, &work);
                }
            }
        }
        Ok(())
    }
}

fn new_encoder(device: &wgpu::Device) -> wgpu::CommandEncoder {
    device.create_command_encoder(&wgpu::CommandEncoderDescriptor { label: Some("frame") })
}

/// Puts steps into as few of wgpu's passes as it can, since each costs up to three command buffers.
struct Recorder<'a> {
    encoder: &'a mut wgpu::CommandEncoder,
    timer: &'a mut Timer,
    /// Of the frame's pass that steps belong to.
    name: Option<&'static str>,
    /// It has a debug group open.
    compute: Option<wgpu::ComputePass<'static>>,
    /// Draws in a row have the first one's attachments: between two passes a tiler would store and load those.
    raster: Option<wgpu::RenderPass<'static>>,
}

impl Recorder<'_> {
    /// Ends one of the frame's passes, and starts the `next`.
    fn switch(&mut self, next: Option<&'static str>) {
        self.name = next;
        if let Some(pass) = &mut self.compute
            && self.timer.switch_within(pass, next)
        {
            if let Some(name) = next {
                pass.pop_debug_group();
                pass.push_debug_group(name);
            }
        } else {
            self.between_passes();
            self.timer.switch(self.encoder, next);
        }
    }

    /// Leaves nothing open.
    fn finish(&mut self) -> &mut wgpu::CommandEncoder {
        self.switch(None);
        self.between_passes()
    }

    fn between_passes(&mut self) -> &mut wgpu::CommandEncoder {
        self.raster = None;
        if let Some(mut pass) = self.compute.take() {
            pass.pop_debug_group();
        }
        self.encoder
    }

    fn run(&mut self, kernel: &Kernel, group: &wgpu::BindGroup, stream: &wgpu::BindGroup, work: &Work) {
        let (label, stream) = (self.name, kernel.streams_textures.then_some(stream));
        match (&kernel.pipeline, work) {
            (Pipeline::Compute { pipeline, workgroup_size }, _) => {
                let mut pass = self.compute.take().unwrap_or_else(|| begin_compute(self.between_passes(), label));
                bind!(pass, pipeline, group, stream);
                dispatch(&mut pass, *workgroup_size, work);
                self.compute = Some(pass);
            }
            (Pipeline::Draw(pipeline), Work::Draw(draw)) => {
                let mut pass = self.raster.take().unwrap_or_else(|| begin_draw(self.between_passes(), label, draw));
                bind!(pass, pipeline, group, stream);
                pass.draw_indirect(&draw.arguments, draw.offset);
                self.raster = Some(pass);
            }
            (Pipeline::Rays(pipeline), Work::Items(count)) => {
                let mut pass = self.between_passes().begin_ray_tracing_pass(&wgpu::RayTracingPassDescriptor { label });
                bind!(pass, pipeline, group, stream);
                pass.trace_rays(*count, 1, 1);
            }
            _ => unreachable!("ray steps take items, and raster steps a draw"),
        }
    }
}

impl Drop for Recorder<'_> {
    fn drop(&mut self) {
        self.finish();
    }
}

fn begin_compute(encoder: &mut wgpu::CommandEncoder, label: Option<&str>) -> wgpu::ComputePass<'static> {
    let mut pass = encoder.begin_compute_pass(&Default::default()).forget_lifetime();
    pass.push_debug_group(label.unwrap_or_default());
    pass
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

fn begin_draw(encoder: &mut wgpu::CommandEncoder, label: Option<&str>, draw: &Draw) -> wgpu::RenderPass<'static> {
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
    pass.forget_lifetime()
}
