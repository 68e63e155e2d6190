//! Pictures in memory and in files.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::Path;

use bytemuck::Pod;
use image::ImageEncoder;
use kawara_gpu::Gpu;

use crate::Error;

type Cause = Box<dyn std::error::Error + Send + Sync>;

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
    pub fn pixel(&self, x: u32, y: u32) -> [Channel; 4] {
        self.pixels[y as usize * self.size[0] as usize + x as usize]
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
        let mut pixels = bytemuck::zeroed_vec(width as usize * height as usize);
        let mut rows = bytemuck::cast_slice_mut::<_, u8>(&mut pixels).chunks_mut(row_bytes as usize);
        for y in (0..height).step_by(band_rows as usize) {
            let mut encoder = gpu.device.create_command_encoder(&Default::default());
            let layout = wgpu::TexelCopyBufferLayout { offset: 0, bytes_per_row: Some(pitch), rows_per_image: None };
            encoder.copy_texture_to_buffer(
                wgpu::TexelCopyTextureInfo { origin: wgpu::Origin3d { x: 0, y, z: 0 }, ..texture.as_image_copy() },
                wgpu::TexelCopyBufferInfo { buffer: &buffer, layout },
                wgpu::Extent3d { width, height: band_rows.min(height - y), depth_or_array_layers: 1 },
            );
            gpu.queue.submit([encoder.finish()]);
            for (padded, row) in gpu.read_buffer(&buffer)?.chunks(pitch as usize).zip(&mut rows) {
                row.copy_from_slice(&padded[..row.len()]);
            }
        }
        Ok(Self { size, pixels })
    }
}

impl Picture<u8> {
    /// Writes a PNG file, whole or not at all.
    pub fn save_png(&self, path: impl AsRef<Path>) -> Result<(), Error> {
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
        let channels =
            SpecificChannels::rgba(|Vec2(x, y)| <(f32, f32, f32, f32)>::from(self.pixel(x as u32, y as u32)));
        let encoding =
            Encoding { compression: Compression::ZIP16, blocks: Blocks::ScanLines, line_order: LineOrder::Increasing };
        let image = Image::from_encoded_channels((self.size[0] as usize, self.size[1] as usize), encoding, channels);
        write_whole(path.as_ref(), |file| Ok(image.write().to_buffered(file)?))
    }
}

/// Writes beside `path` and renames, so that a failure leaves what was there before.
pub fn write_whole(path: &Path, write: impl FnOnce(&mut BufWriter<&File>) -> Result<(), Cause>) -> Result<(), Error> {
    let attempt = || -> Result<(), Cause> {
        // A link stays, and what it leads to is replaced.
        let path = path.canonicalize().unwrap_or_else(|_| path.to_owned());
        let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
        // Made as any new file is, and not for its owner's eyes alone as temporary files are.
        let temporary = tempfile::Builder::new().prefix(".kawara-").make_in(folder, |path| File::create_new(path))?;
        let mut file = BufWriter::new(temporary.as_file());
        write(&mut file)?;
        file.flush()?;
        drop(file);
        temporary.persist(&path).map_err(|failure| failure.error)?;
        Ok(())
    };
    attempt().map_err(|cause| Error::file(path, cause))
}
