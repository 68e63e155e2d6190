//! What lies under a pixel.

use glam::{DVec3, UVec2};

use super::Renderer;
use super::results::no_frame;
use crate::Error;
use crate::world::CLUSTER_TRIANGLES;

/// The surface that a pixel shows.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Hit {
    /// Index into the scene's instances.
    pub instance: usize,
    /// In the world.
    pub position: DVec3,
    /// In metres along the camera's axis.
    pub distance: f32,
}

impl Renderer {
    /// Waits for the last frame, and gives the nearest surface, clear or not, in a column and a row of it.
    pub fn pick(&self, pixel: [u32; 2]) -> Result<Option<Hit>, Error> {
        let (view, near) = (self.shown_view.as_ref().ok_or_else(no_frame)?, self.last_frame()?.samples.near);
        let ([x, y], [width, height]) = (pixel, view.output_size);
        if x >= width || y >= height {
            return Err(Error::Argument(format!("the pixel {x},{y} is outside the {width}x{height} picture")));
        }
        let size = UVec2::from(view.size);
        let shaded = ((2 * UVec2::new(x, y) + 1) * size / (2 * UVec2::new(width, height))).as_u64vec2();
        let [id, depth] = self.nearest_triangle(shaded.y * u64::from(size.x) + shaded.x)?;
        if depth == 0 {
            return Ok(None);
        }
        // The GPU's list is still that frame's, whatever has been edited since.
        let instance: u32 = self.read_item("cluster_instances", (id / CLUSTER_TRIANGLES).into())?;
        let distance = near / f32::from_bits(depth);
        let position = view.point_at(shaded.as_vec2() + 0.5, distance);
        Ok(Some(Hit { instance: instance as usize, position, distance }))
    }

    /// Its id and the bits of its depth, at a place in the list of pixels; see `transparency/layers.wgsl`.
    fn nearest_triangle(&self, pixel: u64) -> Result<[u32; 2], Error> {
        if self.graph.resources.get("stacks").is_some() {
            let [first, length]: [u32; 2] = self.read_item("stacks", pixel)?;
            if length as u8 > 0
                && let [depth, triangle @ 1..=u32::MAX] = self.read_item::<[u32; 2]>("layers", first.into())?
            {
                return Ok([triangle - 1, depth]);
            }
        }
        self.read_item("visibility", pixel)
    }

    fn read_item<T: bytemuck::Pod>(&self, name: &str, index: u64) -> Result<T, Error> {
        let (gpu, size) = (&self.graph.gpu, size_of::<T>() as u64);
        let usage = wgpu::BufferUsages::COPY_DST | wgpu::BufferUsages::MAP_READ;
        let descriptor = wgpu::BufferDescriptor { label: Some("pick"), size, usage, mapped_at_creation: false };
        let value = gpu.device.create_buffer(&descriptor);
        let mut encoder = gpu.device.create_command_encoder(&Default::default());
        encoder.copy_buffer_to_buffer(self.frame_buffer(name)?, index * size, &value, 0, size);
        gpu.queue.submit([encoder.finish()]);
        Ok(bytemuck::pod_read_unaligned(&gpu.read_buffer(&value)?))
    }
}
