//! Draws the last picture into a host's texture.

use wgpu::TextureFormat;

use super::Renderer;
use crate::Error;

/// What draws into targets of one format and sample count.
pub(super) struct Presenter {
    target: (TextureFormat, u32),
    pipeline: wgpu::RenderPipeline,
    sampler: wgpu::Sampler,
}

impl Renderer {
    /// Submits commands that stretch the last frame's picture over `target`, such as a window's surface.
    ///
    /// Its texture needs `RENDER_ATTACHMENT` usage, and if it has several mips or layers the view must be in the
    /// texture's own format. sRGB and floating-point formats are given linear values and all others sRGB-encoded ones,
    /// so each shows the same colours.
    pub fn present(&mut self, target: &wgpu::TextureView) -> Result<(), Error> {
        let picture = self.last_frame()?.picture.clone();
        let (gpu, texture) = (&self.graph.gpu, target.texture());
        // wgpu doesn't tell a view's format, and a host often views a plain surface as sRGB.
        let is_whole = texture.mip_level_count() == 1 && texture.depth_or_array_layers() == 1;
        let kind = (texture.format(), texture.sample_count());
        let kept = self.presenter.take().filter(|presenter| presenter.target == kind);
        let (commands, presenter) = gpu.attempt(|| {
            let target = if is_whole { &texture.create_view(&Default::default()) } else { target };
            let presenter = kept.unwrap_or_else(|| Presenter::new(&gpu.device, kind));
            (presenter.draw(&gpu.device, &picture, target), presenter)
        })?;
        self.presenter = Some(presenter);
        gpu.queue.submit([commands]);
        Ok(gpu.check()?)
    }
}

impl Presenter {
    fn new(device: &wgpu::Device, target @ (format, samples): (TextureFormat, u32)) -> Self {
        use TextureFormat::{Rg11b10Ufloat, Rgba16Float, Rgba32Float};
        let decodes = format.has_srgb_suffix() || matches!(format, Rg11b10Ufloat | Rgba16Float | Rgba32Float);
        let module = &device.create_shader_module(wgpu::include_wgsl!("present.wgsl"));
        let compilation_options =
            wgpu::PipelineCompilationOptions { constants: &[("DECODES", decodes.into())], ..Default::default() };
        let pipeline = device.create_render_pipeline(&wgpu::RenderPipelineDescriptor {
            label: Some("present"),
            layout: None,
            vertex: wgpu::VertexState {
                module,
                entry_point: None,
                compilation_options: compilation_options.clone(),
                buffers: &[],
            },
            primitive: Default::default(),
            depth_stencil: None,
            multisample: wgpu::MultisampleState { count: samples, ..Default::default() },
            fragment: Some(wgpu::FragmentState {
                module,
                entry_point: None,
                compilation_options,
                targets: &[Some(format.into())],
            }),
            multiview_mask: None,
            cache: None,
        });
        let linear = wgpu::FilterMode::Linear;
        let sampler = wgpu::SamplerDescriptor { mag_filter: linear, min_filter: linear, ..Default::default() };
        Self { target, pipeline, sampler: device.create_sampler(&sampler) }
    }

    fn draw(
        &self,
        device: &wgpu::Device,
        picture: &wgpu::TextureView,
        target: &wgpu::TextureView,
    ) -> wgpu::CommandBuffer {
        let label = Some("present");
        let group = device.create_bind_group(&wgpu::BindGroupDescriptor {
            label,
            layout: &self.pipeline.get_bind_group_layout(0),
            entries: &[
                wgpu::BindGroupEntry { binding: 0, resource: wgpu::BindingResource::TextureView(picture) },
                wgpu::BindGroupEntry { binding: 1, resource: wgpu::BindingResource::Sampler(&self.sampler) },
            ],
        });
        let mut encoder = device.create_command_encoder(&wgpu::CommandEncoderDescriptor { label });
        let mut pass = encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
            label,
            color_attachments: &[Some(wgpu::RenderPassColorAttachment {
                view: target,
                depth_slice: None,
                resolve_target: None,
                ops: wgpu::Operations::default(),
            })],
            ..Default::default()
        });
        pass.set_pipeline(&self.pipeline);
        pass.set_bind_group(0, &group, &[]);
        pass.draw(0..3, 0..1);
        drop(pass);
        encoder.finish()
    }
}
