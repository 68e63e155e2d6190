//! The window's surface.

use std::sync::Arc;

use kawara::{Gpu, wgpu};
use winit::window::Window;

use super::painter::Painter;
use crate::failure::Failure;

pub struct Screen {
    pub painter: Painter,
    gpu: Gpu,
    window: Arc<Window>,
    /// `None` after it is lost.
    surface: Option<wgpu::Surface<'static>>,
    configuration: wgpu::SurfaceConfiguration,
    /// The window's size when the surface was configured; `None` if it has to be again.
    configured: Option<[u32; 2]>,
}

impl Screen {
    /// Fails if the adapter can't draw to the window.
    pub fn new(gpu: &Gpu, window: &Arc<Window>) -> Result<Self, Failure> {
        let surface = create_surface(gpu, window)?;
        // egui blends encoded colours, and pictures come encoded.
        let formats = surface.get_capabilities(&gpu.adapter).formats;
        let plain = [wgpu::TextureFormat::Bgra8Unorm, wgpu::TextureFormat::Rgba8Unorm];
        let format = plain.into_iter().find(|format| formats.contains(format));
        let Some((format, default)) = format.zip(surface.get_default_config(&gpu.adapter, 1, 1)) else {
            return Err(Failure::window(format_args!("{} can't draw to this display", gpu.adapter.get_info().name)));
        };
        Ok(Self {
            painter: Painter::new(gpu, format),
            gpu: gpu.clone(),
            window: window.clone(),
            surface: Some(surface),
            configuration: wgpu::SurfaceConfiguration { format, present_mode: wgpu::PresentMode::AutoVsync, ..default },
            configured: None,
        })
    }

    /// Whether drawing would configure the surface first, which fails if another thread submits meanwhile.
    pub fn needs_configuring(&self, size: [u32; 2]) -> bool {
        self.configured != Some(size)
    }

    /// Shows one frame of the interface. `false` means that it is worth trying again at once.
    pub fn draw(
        &mut self,
        size: [u32; 2],
        meshes: Vec<egui::ClippedPrimitive>,
        mut textures: egui::TexturesDelta,
        pixels_per_point: f32,
    ) -> Result<bool, Failure> {
        use wgpu::CurrentSurfaceTexture::*;
        let freed = std::mem::take(&mut textures.free);
        for (id, deltas) in std::mem::take(&mut textures.set) {
            deltas.iter().for_each(|delta| self.painter.update(id, delta));
        }
        let surface = match &self.surface {
            Some(surface) => surface,
            None => self.surface.insert(create_surface(&self.gpu, &self.window)?),
        };
        if self.configured.replace(size) != Some(size) {
            let longest = self.gpu.device.limits().max_texture_dimension_2d;
            [self.configuration.width, self.configuration.height] = size.map(|side| side.min(longest));
            self.gpu.configure_surface(surface, &self.configuration);
        }
        let current = surface.get_current_texture();
        let is_done = matches!(current, Success(_) | Suboptimal(_) | Occluded);
        if matches!(current, Suboptimal(_) | Outdated | Lost) {
            self.configured = None;
        }
        match current {
            Success(target) | Suboptimal(target) => {
                self.painter.paint(&target.texture, meshes, pixels_per_point);
                self.window.pre_present_notify();
                self.gpu.queue.present(target);
            }
            Lost => self.surface = None,
            Timeout | Occluded | Outdated | Validation => {}
        }
        freed.into_iter().for_each(|id| self.painter.free(id));
        self.gpu.check()?;
        Ok(is_done)
    }
}

fn create_surface(gpu: &Gpu, window: &Arc<Window>) -> Result<wgpu::Surface<'static>, Failure> {
    let instance = gpu.instance().expect("the program opens its own devices");
    instance.create_surface(window.clone()).map_err(Failure::window)
}
