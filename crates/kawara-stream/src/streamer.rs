//! The streamer, with every texture resident and uncompressed.

use crate::bindings::{self, ARRAY_FEATURES, Bindings, Images};
use crate::{Error, FrameHints, Options, Source, Statistics, Store, TextureDescription, Usage};
use kawara_gpu::Gpu;
use rayon::prelude::*;

/// How far baking has come. It is reported only while there is something to bake.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Progress {
    /// Texels that are baked.
    pub done: u64,
    /// Texels to bake in all.
    pub total: u64,
}

/// What [`bake`] did.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Baked {
    /// How many packs were made.
    pub baked: usize,
    /// How many were in the cache already.
    pub reused: usize,
    /// Their size on disk.
    pub bytes: u64,
    /// The folder that holds them.
    pub folder: std::path::PathBuf,
}

/// Decodes every texture, to see that it can be.
pub fn bake(textures: &[TextureDescription], _: &Options, _: &(dyn Fn(Progress) + Sync)) -> Result<Baked, Error> {
    textures.par_iter().try_for_each(|texture| decode(texture).map(drop)).map(|()| Baked::default())
}

/// Deletes the tile packs, and returns how many bytes they took. There are none yet.
pub fn clear_cache(_: &Options) -> Result<u64, Error> {
    Ok(0)
}

fn decode(texture: &TextureDescription) -> Result<image::RgbaImage, Error> {
    let failure = |cause: &dyn ToString| Error::Image { name: texture.name.clone(), cause: cause.to_string() };
    let load = |bytes: &[u8]| Ok::<_, Error>(image::load_from_memory(bytes).map_err(|e| failure(&e))?.into_rgba8());
    let mut image = match &texture.source {
        Source::File(path) => load(&std::fs::read(path).map_err(|error| failure(&error))?)?,
        Source::Encoded(bytes) => load(bytes)?,
        Source::Generated { size, fill, .. } => {
            let mut image = image::RgbaImage::new(size[0], size[1]);
            fill([0, 0], *size, image.as_chunks_mut().0);
            image
        }
    };
    if let Usage::Channel(channel) = texture.usage {
        image.pixels_mut().for_each(|texel| texel[0] = texel[usize::from(channel & 3)]);
    }
    Ok(image)
}

/// Virtual textures on one device.
#[derive(Debug)]
pub struct Streamer {
    options: Options,
    bindings: Bindings,
    group: wgpu::BindGroup,
    is_empty: bool,
}

impl Streamer {
    /// Opens `textures`, whose indices are their ids in shaders.
    pub fn new(
        gpu: &Gpu,
        options: &Options,
        textures: &[TextureDescription],
        _: &(dyn Fn(Progress) + Sync),
    ) -> Result<Self, Error> {
        if !gpu.device.features().contains(ARRAY_FEATURES) {
            return Err(Error::Option { key: "store", cause: "the device has no binding arrays".into() });
        }
        let mut state = vec![0u32; 8 + 128];
        state[7] = textures.len() as u32;
        let mut views = Vec::new();
        for texture in textures {
            let mut image = decode(texture)?;
            let size = [image.width(), image.height()];
            let last_mip = size[0].max(size[1]).ilog2();
            let format = match texture.usage {
                Usage::Color { .. } => wgpu::TextureFormat::Rgba8UnormSrgb,
                _ => wgpu::TextureFormat::Rgba8Unorm,
            };
            let mut data = image.to_vec();
            for _ in 0..last_mip {
                image = image::imageops::thumbnail(&image, (image.width() / 2).max(1), (image.height() / 2).max(1));
                data.extend_from_slice(&image);
            }
            let descriptor = bindings::texture_descriptor(&texture.name, size, last_mip + 1, format);
            let order = Default::default();
            let made =
                wgpu::util::DeviceExt::create_texture_with_data(&gpu.device, &gpu.queue, &descriptor, order, &data);
            views.push(Some(made.create_view(&Default::default())));
            let [across, down] = texture.wrap.map(|wrap| wrap as u32);
            state.extend([
                size[0],
                size[1],
                across << 8 | down << 12 | u32::from(texture.nearest) << 16 | last_mip << 20,
            ]);
            state.extend([0; 19]);
        }
        state.extend([0; 24]);
        let usage = wgpu::BufferUsages::STORAGE | wgpu::BufferUsages::COPY_DST;
        let buffers = [4 * state.len() as u64, 16, 16].map(|size| bindings::buffer(&gpu.device, "stream", size, usage));
        gpu.queue.write_buffer(&buffers[0], 0, bytemuck::cast_slice(&state));
        let count = textures.len().max(1) as u32;
        let bindings = Bindings::new(&gpu.device, if count > 1 { Images::Array(count) } else { Images::Separate(1) });
        let group = bindings.group(&gpu.device, buffers.each_ref(), &views);
        let options = Options { store: Store::Resident, ..options.clone() };
        Ok(Self { options, bindings, group, is_empty: textures.is_empty() })
    }

    /// The WGSL of `stream_sample` and its fellows, with their bindings in `group`.
    /// It may open with an `enable` directive, so it goes before all other declarations.
    pub fn shader_source(&self, group: u32) -> String {
        self.bindings.shader_source(group, &self.options, self.is_empty)
    }

    /// The layout of [`Self::bind_group`].
    pub fn bind_group_layout(&self) -> &wgpu::BindGroupLayout {
        &self.bindings.layout
    }

    /// The group to bind. Fetch it anew after each [`Self::begin_frame`].
    pub fn bind_group(&self) -> &wgpu::BindGroup {
        &self.group
    }

    /// Uploads the tiles that have arrived. Call it before any pass that samples, and submit once for each frame.
    pub fn begin_frame(&mut self, _: &mut wgpu::CommandEncoder, _: FrameHints) -> Result<(), Error> {
        Ok(())
    }

    /// Sends the frame's feedback on its way. Call it after the last pass that samples.
    pub fn end_frame(&mut self, _: &mut wgpu::CommandEncoder) {}

    /// Waits for the feedback of the submitted frames, and loads all that it asks for.
    pub fn flush(&mut self) -> Result<(), Error> {
        Ok(())
    }

    /// Says that the view has changed, so that earlier feedback no longer counts as settled.
    pub fn unsettle(&mut self) {}

    /// Whether feedback from every pixel has come back since [`Self::unsettle`], and nothing is pending.
    pub fn is_settled(&self) -> bool {
        true
    }

    /// What is held, and what has been done.
    pub fn statistics(&self) -> Statistics {
        Statistics { store: self.options.store, ..Default::default() }
    }
}
