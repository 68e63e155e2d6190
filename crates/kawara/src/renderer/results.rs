//! What a frame leaves: its textures, and the pictures and figures that are read from them.

use kawara_scene::Camera;

use super::Renderer;
use crate::graph::Resource;
use crate::plan::Plan;
use crate::settings::RayBackend;
use crate::statistics::{self, LightStatistics, RayStatistics, Statistics};
use crate::{Error, Picture, material, visibility};

/// The textures that a frame leaves. The next frame may write to the same ones.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Frame {
    /// `Rgba8Unorm` that holds sRGB-encoded values: exposed and tone mapped.
    pub picture: wgpu::TextureView,
    /// `Rgba32Float`: linear radiance in cd/m², multiplied by its alpha.
    pub color: wgpu::TextureView,
    /// Width and height.
    pub size: [u32; 2],
    /// What `color` was made from.
    pub samples: Samples,
}

/// A frame before anti-aliasing, as an upscaler such as DLSS or FSR takes it. See [`AntiAliasing::External`].
///
/// [`AntiAliasing::External`]: crate::settings::AntiAliasing::External
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Samples {
    /// `Rgba32Float`: linear radiance in cd/m², multiplied by its alpha.
    pub color: wgpu::TextureView,
    /// `R32Float`: `near` over the distance along the camera's axis, which is reversed Z with no far plane.
    pub depth: wgpu::TextureView,
    /// `Rgba16Float`: in red and green, the pixels right and down to where each point was in the last frame, without
    /// jitter.
    pub motion: wgpu::TextureView,
    /// One `f32`: the factor that the picture is exposed with.
    pub exposure: wgpu::Buffer,
    /// The width and height that are in use, from the textures' top left corner.
    pub size: [u32; 2],
    /// The pixels right and down from each pixel's centre to the point that it shows.
    pub jitter: glam::Vec2,
    /// The distance to the near plane, in metres.
    pub near: f32,
    /// Whether the frame has nothing to do with the last.
    pub is_cut: bool,
}

/// # Results
impl Renderer {
    /// Waits for the last frame, and reads it as the screen would show it.
    pub fn picture(&self) -> Result<Picture<u8>, Error> {
        let frame = self.last_frame()?;
        Picture::read(&self.graph.gpu, frame.picture.texture(), frame.size)
    }

    /// Waits for the last frame, and reads its linear radiance.
    pub fn radiance(&self) -> Result<Picture<f32>, Error> {
        let frame = self.last_frame()?;
        Picture::read(&self.graph.gpu, frame.color.texture(), frame.size)
    }

    /// Waits for the last frame, and gives the factor that it was exposed with.
    pub fn exposure(&self) -> Result<f32, Error> {
        Ok(bytemuck::pod_read_unaligned(&self.read_buffer("exposure")?[..4]))
    }

    /// Renders one more, slower frame that counts its lights and rays for [`statistics`](Self::statistics).
    pub fn count_work(&mut self, camera: &Camera, size: [u32; 2]) -> Result<(), Error> {
        let counters = self.graph.resources.buffer("counters", statistics::COUNTER_BYTES);
        self.graph.gpu.upload(&counters, 0, &[0; statistics::COUNTER_BYTES as usize]);
        let plan = self.prepare()?;
        self.submit_frame(camera, size, Plan { counts: true, ..plan }, false)?;
        let shaded_size = self.last_view.as_ref().map_or(size, |view| view.size);
        self.counted = Some(statistics::counter_means(&self.read_buffer("counters")?, shaded_size));
        Ok(())
    }

    /// The latest figures. It doesn't wait for the GPU.
    pub fn statistics(&mut self) -> Statistics {
        let counted = |counter: usize| self.counted.map(|means| means[counter]);
        Statistics {
            adapter: self.graph.gpu.adapter.get_info().name,
            gbuffer_bytes_per_pixel: material::gbuffer_bytes_per_pixel(self.settings.gbuffer),
            visibility_bytes_per_pixel: visibility::BYTES_PER_PIXEL as u32,
            motion_bytes_per_pixel: material::motion_bytes_per_pixel(),
            triangles: self.world.instances.triangle_count(),
            lights: LightStatistics {
                count: self.ledger.lights.live_count(),
                evaluated_per_pixel: counted(0),
                contributing_per_pixel: counted(1),
            },
            rays: RayStatistics {
                backend: self.plan().map_or(RayBackend::Off, |plan| plan.backend),
                per_pixel: counted(2),
            },
            textures: self.streamer.statistics(),
            passes: self.graph.timer.latest().iter().map(|pass| (pass.name, pass.milliseconds)).collect(),
        }
    }

    pub(super) fn last_frame(&self) -> Result<&Frame, Error> {
        self.frame.as_ref().ok_or_else(no_frame)
    }

    pub(super) fn frame_buffer(&self, name: &str) -> Result<&wgpu::Buffer, Error> {
        let Some(Resource::Buffer(buffer)) = self.graph.resources.get(name) else { return Err(no_frame()) };
        Ok(buffer)
    }

    fn read_buffer(&self, name: &str) -> Result<Vec<u8>, Error> {
        Ok(self.graph.gpu.read_buffer(self.frame_buffer(name)?)?)
    }
}

pub fn no_frame() -> Error {
    Error::Argument("nothing has been rendered yet".into())
}
