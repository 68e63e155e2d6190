//! Draws egui's meshes with wgpu.

use std::collections::HashMap;

use egui::epaint::{ImageData, ImageDelta, Primitive, Vertex};
use egui::{ClippedPrimitive, Rect, TextureId, pos2, vec2};
use kawara::{Gpu, Picture, wgpu};

/// A picture from the renderer.
pub enum Image {
    /// On the window's device.
    Texture(wgpu::Texture),
    /// Read back from another.
    Pixels(Picture<u8>),
}

/// A texture for sRGB-encoded values that can be drawn to, written and shown.
pub fn create_texture(gpu: &Gpu, [width, height]: [u32; 2]) -> wgpu::Texture {
    use wgpu::TextureUsages as Usages;
    gpu.device.create_texture(&wgpu::TextureDescriptor {
        label: Some("interface"),
        size: wgpu::Extent3d { width, height, depth_or_array_layers: 1 },
        mip_level_count: 1,
        sample_count: 1,
        dimension: wgpu::TextureDimension::D2,
        texture_binding_view_dimension: None,
        format: wgpu::TextureFormat::Rgba8Unorm,
        usage: Usages::TEXTURE_BINDING | Usages::COPY_DST | Usages::RENDER_ATTACHMENT,
        view_formats: &[],
    })
}

pub struct Painter {
    gpu: Gpu,
    pipeline: wgpu::RenderPipeline,
    sampler: wgpu::Sampler,
    textures: HashMap<TextureId, (wgpu::Texture, wgpu::BindGroup)>,
}

impl Painter {
    pub fn new(gpu: &Gpu, format: wgpu::TextureFormat) -> Self {
        let module = &gpu.device.create_shader_module(wgpu::include_wgsl!("painter.wgsl"));
        let vertices = wgpu::VertexBufferLayout {
            array_stride: size_of::<Vertex>() as u64,
            step_mode: wgpu::VertexStepMode::Vertex,
            attributes: &wgpu::vertex_attr_array![0 => Float32x2, 1 => Float32x2, 2 => Unorm8x4],
        };
        let blend = Some(wgpu::BlendState::PREMULTIPLIED_ALPHA_BLENDING);
        let pipeline = gpu.device.create_render_pipeline(&wgpu::RenderPipelineDescriptor {
            label: Some("interface"),
            layout: None,
            vertex: wgpu::VertexState {
                module,
                entry_point: None,
                compilation_options: Default::default(),
                buffers: &[Some(vertices)],
            },
            primitive: Default::default(),
            depth_stencil: None,
            multisample: Default::default(),
            fragment: Some(wgpu::FragmentState {
                module,
                entry_point: None,
                compilation_options: Default::default(),
                targets: &[Some(wgpu::ColorTargetState { blend, ..format.into() })],
            }),
            multiview_mask: None,
            cache: None,
        });
        let linear = wgpu::FilterMode::Linear;
        let sampler = wgpu::SamplerDescriptor { mag_filter: linear, min_filter: linear, ..Default::default() };
        Self { gpu: gpu.clone(), pipeline, sampler: gpu.device.create_sampler(&sampler), textures: HashMap::new() }
    }

    pub fn set_image(&mut self, id: TextureId, image: Image) {
        match image {
            Image::Texture(texture) => self.bind(id, texture),
            Image::Pixels(picture) => self.write(id, None, picture.size, picture.pixels.as_flattened()),
        }
    }

    /// Changes one of egui's own textures.
    pub fn update(&mut self, id: TextureId, delta: &ImageDelta) {
        let ImageData::Color(image) = &delta.image;
        let narrow = |pair: [usize; 2]| pair.map(|texels| texels as u32);
        self.write(id, delta.pos.map(narrow), narrow(image.resolution()), image.as_raw());
    }

    pub fn free(&mut self, id: TextureId) {
        self.textures.remove(&id);
    }

    /// Writes a part of a texture, or with no `corner` a whole one.
    fn write(&mut self, id: TextureId, corner: Option<[u32; 2]>, size @ [width, height]: [u32; 2], bytes: &[u8]) {
        let fits = self.textures.get(&id).is_some_and(|(texture, _)| [texture.width(), texture.height()] == size);
        if corner.is_none() && !fits {
            self.bind(id, create_texture(&self.gpu, size));
        }
        let Some((texture, _)) = self.textures.get(&id) else { return };
        let [x, y] = corner.unwrap_or_default();
        self.gpu.queue.write_texture(
            wgpu::TexelCopyTextureInfo { origin: wgpu::Origin3d { x, y, z: 0 }, ..texture.as_image_copy() },
            bytes,
            wgpu::TexelCopyBufferLayout { offset: 0, bytes_per_row: Some(4 * width), rows_per_image: None },
            wgpu::Extent3d { width, height, depth_or_array_layers: 1 },
        );
    }

    fn bind(&mut self, id: TextureId, texture: wgpu::Texture) {
        let view = texture.create_view(&Default::default());
        let group = self.gpu.device.create_bind_group(&wgpu::BindGroupDescriptor {
            label: Some("interface"),
            layout: &self.pipeline.get_bind_group_layout(0),
            entries: &[
                wgpu::BindGroupEntry { binding: 0, resource: wgpu::BindingResource::TextureView(&view) },
                wgpu::BindGroupEntry { binding: 1, resource: wgpu::BindingResource::Sampler(&self.sampler) },
            ],
        });
        self.textures.insert(id, (texture, group));
    }

    /// Clears `target`, and submits the meshes.
    pub fn paint(&self, target: &wgpu::Texture, primitives: Vec<ClippedPrimitive>, pixels_per_point: f32) {
        let whole = Rect::from_min_size(pos2(0.0, 0.0), vec2(target.width() as f32, target.height() as f32));
        let to_clip = vec2(2.0, -2.0) * pixels_per_point / whole.size();
        let (mut vertices, mut indices, mut draws) = (Vec::new(), Vec::new(), Vec::new());
        for ClippedPrimitive { clip_rect, primitive } in primitives {
            let Primitive::Mesh(mesh) = primitive else { continue };
            let scissor = clip_rect * pixels_per_point;
            let scissor = Rect::from_min_max(scissor.min.round(), scissor.max.round()).intersect(whole);
            if let Some((_, group)) = self.textures.get(&mesh.texture_id).filter(|_| scissor.is_positive()) {
                let range = indices.len() as u32..(indices.len() + mesh.indices.len()) as u32;
                draws.push((scissor, group, range, vertices.len() as i32));
                indices.extend(mesh.indices);
                let placed =
                    |vertex: Vertex| Vertex { pos: pos2(-1.0, 1.0) + vertex.pos.to_vec2() * to_clip, ..vertex };
                vertices.extend(mesh.vertices.into_iter().map(placed));
            }
        }

        let mut encoder = self.gpu.device.create_command_encoder(&Default::default());
        let mut pass = encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
            label: Some("interface"),
            color_attachments: &[Some(wgpu::RenderPassColorAttachment {
                view: &target.create_view(&Default::default()),
                depth_slice: None,
                resolve_target: None,
                ops: wgpu::Operations { load: wgpu::LoadOp::Clear(wgpu::Color::BLACK), store: wgpu::StoreOp::Store },
            })],
            ..Default::default()
        });
        if !indices.is_empty() {
            let vertices =
                self.gpu.buffer_with("interface", wgpu::BufferUsages::VERTEX, bytemuck::cast_slice(&vertices));
            let indices = self.gpu.buffer_with("interface", wgpu::BufferUsages::INDEX, bytemuck::cast_slice(&indices));
            pass.set_pipeline(&self.pipeline);
            pass.set_vertex_buffer(0, vertices.slice(..));
            pass.set_index_buffer(indices.slice(..), wgpu::IndexFormat::Uint32);
            for (scissor, group, range, first_vertex) in draws {
                let [x, y, width, height] = [scissor.min.x, scissor.min.y, scissor.width(), scissor.height()];
                pass.set_scissor_rect(x as u32, y as u32, width as u32, height as u32);
                pass.set_bind_group(0, group, &[]);
                pass.draw_indexed(range, first_vertex, 0..1);
            }
        }
        drop(pass);
        self.gpu.queue.submit([encoder.finish()]);
    }
}
