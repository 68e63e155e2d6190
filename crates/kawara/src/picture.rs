//! Pictures in memory and in files.

use std::path::Path;

use bytemuck::Pod;
use image::ImageEncoder;
use kawara_gpu::Gpu;

use crate::{Error, write_whole};

/// RGBA pixels, row by row from the top left.
///
/// `Picture<u8>` is exposed, tone mapped and sRGB-encoded. `Picture<f32>` is linear radiance in cd/m², multiplied by
/// its alpha.
#[derive(Clone, Debug, PartialEq)]
pub struct Picture<Channel> {
    /// Width and height.
    pub size: [u32; 2],
    /// Width times height of them.
    pub pixels: Vec<[Channel; 4]>,
}

impl<Channel: Pod> Picture<Channel> {
    /// The pixel in a column and a row.
    ///
    /// # Panics
    ///
    /// If that is outside the picture, as an index outside a slice does.
    #[track_caller]
    pub fn pixel(&self, x: u32, y: u32) -> [Channel; 4] {
        let [width, height] = self.size;
        assert!(x < width && y < height, "{x},{y} is outside a picture of {width}x{height}");
        self.pixels[y as usize * width as usize + x as usize]
    }

    /// The fields are public, so they may disagree.
    fn check_size(&self) -> Result<(), Error> {
        let ([width, height], count) = (self.size, self.pixels.len());
        if count == 0 || count as u64 != u64::from(width) * u64::from(height) {
            return Err(Error::Argument(format!("a picture of {width}x{height} with {count} pixels can't be saved")));
        }
        Ok(())
    }

    /// Waits for the GPU, and reads the top left corner of a texture.
    pub(crate) fn read(gpu: &Gpu, texture: &wgpu::Texture, size @ [width, height]: [u32; 2]) -> Result<Self, Error> {
        /// Read in bands, since a large picture outgrows a buffer.
        const BAND_BYTES: u32 = 64 << 20;
        let row_bytes = width * size_of::<[Channel; 4]>() as u32;
        let pitch = row_bytes.next_multiple_of(wgpu::COPY_BYTES_PER_ROW_ALIGNMENT);
        let band_rows = (BAND_BYTES / pitch).min(height);
        let buffer = gpu.device.create_buffer(&wgpu::BufferDescriptor {
            label: Some("picture"),
            size: u64::from(pitch * band_rows),
            usage: wgpu::BufferUsages::COPY_DST | wgpu::BufferUsages::MAP_READ,
            mapped_at_creation: false,
        });
        let mut pixels = Vec::with_capacity(width as usize * height as usize);
        for y in (0..height).step_by(band_rows as usize) {
            let rows = band_rows.min(height - y);
            let mut encoder = gpu.device.create_command_encoder(&Default::default());
            let layout = wgpu::TexelCopyBufferLayout { offset: 0, bytes_per_row: Some(pitch), rows_per_image: None };
            encoder.copy_texture_to_buffer(
                wgpu::TexelCopyTextureInfo { origin: wgpu::Origin3d { x: 0, y, z: 0 }, ..texture.as_image_copy() },
                wgpu::TexelCopyBufferInfo { buffer: &buffer, layout },
                wgpu::Extent3d { width, height: rows, depth_or_array_layers: 1 },
            );
            gpu.queue.submit([encoder.finish()]);
            gpu.read_buffer_with(&buffer, |band| {
                for padded in band.chunks(pitch as usize).take(rows as usize) {
                    pixels.extend_from_slice(bytemuck::cast_slice(&padded[..row_bytes as usize]));
                }
            })?;
        }
        Ok(Self { size, pixels })
    }
}

impl Picture<u8> {
    /// Writes a PNG file, whole or not at all.
    pub fn save_png(&self, path: impl AsRef<Path>) -> Result<(), Error> {
        self.check_size()?;
        write_whole(path.as_ref(), |file| {
            let encoder = image::codecs::png::PngEncoder::new(file);
            Ok(encoder.write_image(
                self.pixels.as_flattened(),
                self.size[0],
                self.size[1],
                image::ExtendedColorType::Rgba8,
            )?)
        })
    }
}

impl Picture<f32> {
    /// Writes a lossless single-precision OpenEXR file, whole or not at all.
    pub fn save_exr(&self, path: impl AsRef<Path>) -> Result<(), Error> {
        use exr::prelude::{Blocks, Compression, Encoding, Image, LineOrder, SpecificChannels, Vec2, WritableImage};
        self.check_size()?;
        let channels =
            SpecificChannels::rgba(|Vec2(x, y)| <(f32, f32, f32, f32)>::from(self.pixel(x as u32, y as u32)));
        let encoding =
            Encoding { compression: Compression::ZIP16, blocks: Blocks::ScanLines, line_order: LineOrder::Increasing };
        let image = Image::from_encoded_channels((self.size[0] as usize, self.size[1] as usize), encoding, channels);
        write_whole(path.as_ref(), |file| Ok(image.write().to_buffered(file)?))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    #[should_panic = "2,0 is outside a picture of 2x2"]
    fn a_column_past_the_edge_is_not_the_next_row() {
        Picture { size: [2, 2], pixels: vec![[0u8; 4]; 4] }.pixel(2, 0);
    }

    #[test]
    fn a_picture_that_belies_its_size_is_not_saved() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("picture");
        for (size, count) in [([2, 2], 3), ([2, 2], 5), ([0, 2], 0), ([u32::MAX; 2], 1)] {
            let png = Picture { size, pixels: vec![[0u8; 4]; count] }.save_png(&path);
            let exr = Picture { size, pixels: vec![[0f32; 4]; count] }.save_exr(&path);
            assert!(matches!((png, exr), (Err(Error::Argument(_)), Err(Error::Argument(_)))), "{size:?}, {count}");
        }
        assert!(!path.exists());
    }
}
