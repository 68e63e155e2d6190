//! Direct3D 12's sampler feedback: the texture unit itself says which regions a sample would read.

use crate::native::FeedbackPass;
use crate::{Gpu, GpuError, ReservedTexture};

/// Where the first sample lies in a sample buffer, and how far apart they are.
pub(crate) const SAMPLE_BYTES: u64 = 32;

/// What a decoded feedback map holds, in one `R8Uint` texel for each region.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FeedbackKind {
    /// The finest mip wanted in each region of mip 0, or 255 for none. A want of mip `m` may fill one texel or the
    /// whole aligned square of `2^m` around it.
    MinMip,
    /// For each region of each mip, 255 if it was wanted and 0 if not.
    MipRegionUsed,
}

/// One texture's decoded feedback.
#[derive(Clone, Debug)]
pub struct FeedbackMap {
    /// The regions from the top left corner on, with padding beyond them. It is undefined until first decoded.
    pub decoded: wgpu::Texture,
    /// A region's size in texels: a tile, or less in a texture under two tiles across.
    pub region_size: [u32; 2],
}

/// Feedback maps for a set of reserved textures.
///
/// WGSL can't write feedback, so shaders list the samples that they took, and a native pass replays them through
/// `WriteSamplerFeedbackGrad`. The list is a storage buffer of this type:
///
/// ```wgsl
/// struct Samples { count: atomic<u32>, @align(32) samples: array<Sample> }
/// // Bits 0 and 1 of `repeat` make U and V repeat; otherwise they clamp.
/// struct Sample { uv: vec2f, uv_dx: vec2f, uv_dy: vec2f, texture: u32, repeat: u32 }
/// ```
#[derive(Debug)]
pub struct SamplerFeedback {
    gpu: Gpu,
    textures: Vec<ReservedTexture>,
    maps: Vec<FeedbackMap>,
    pass: Box<dyn FeedbackPass>,
    next_to_decode: usize,
}

impl SamplerFeedback {
    /// Empty maps for `textures`, as filtered trilinearly with `anisotropy` from 1 to 16.
    pub fn new(gpu: &Gpu, textures: &[ReservedTexture], kind: FeedbackKind, anisotropy: u32) -> Result<Self, GpuError> {
        let description = gpu.description();
        let native = gpu.native().filter(|_| description.native.sampler_feedback).ok_or_else(|| {
            GpuError::Unsupported(format!("sampler feedback on {} under {}", description.name, description.backend))
        })?;
        if textures.is_empty() || textures.iter().any(|texture| *texture.device() != gpu.device) {
            return Err(GpuError::Validation("sampler feedback needs textures of its own device".into()));
        }
        let map = |paired: &ReservedTexture| {
            let (region_size, descriptor) = layout(paired, kind)?;
            Ok(FeedbackMap { decoded: native.ordinary_texture(&descriptor)?, region_size })
        };
        let maps = textures.iter().map(map).collect::<Result<Vec<_>, GpuError>>()?;
        let pass = native.feedback_pass(textures, &maps, kind, anisotropy.clamp(1, 16))?;
        Ok(Self { gpu: gpu.clone(), textures: textures.to_vec(), maps, pass, next_to_decode: 0 })
    }

    /// The map of each texture.
    pub fn maps(&self) -> &[FeedbackMap] {
        &self.maps
    }

    /// After all that has been submitted, writes the feedback of `samples`, then decodes and clears up to
    /// `max_decodes` maps, and returns which. Decoding is the costly part; the other maps keep what they have
    /// gathered until their turn.
    ///
    /// Samples past the buffer's end, or of no texture, are ignored.
    pub fn update(&mut self, samples: &wgpu::Buffer, max_decodes: usize) -> Result<Vec<usize>, GpuError> {
        if !samples.usage().contains(wgpu::BufferUsages::STORAGE) || samples.size() < SAMPLE_BYTES {
            return Err(GpuError::Validation("feedback samples need a storage buffer with a count".into()));
        }
        let count = self.maps.len();
        let decodes: Vec<_> = (0..max_decodes.min(count)).map(|step| (self.next_to_decode + step) % count).collect();
        self.next_to_decode = (self.next_to_decode + decodes.len()) % count;

        let Gpu { device, queue, .. } = &self.gpu;
        let mut encoder = device.create_command_encoder(&wgpu::CommandEncoderDescriptor { label: Some("feedback") });
        let sampled = self.textures.iter().map(|paired| (paired.texture(), wgpu::TextureUses::RESOURCE));
        let written = decodes.iter().map(|&index| (&self.maps[index].decoded, wgpu::TextureUses::COPY_DST));
        encoder.transition_resources(
            [wgpu::BufferTransition { buffer: samples, state: wgpu::BufferUses::STORAGE_READ_ONLY }].into_iter(),
            sampled.chain(written).map(|(texture, state)| wgpu::TextureTransition { texture, selector: None, state }),
        );
        queue.submit([encoder.finish()]);
        // wgpu has now checked that every resource is alive and of this device.
        self.gpu.check()?;
        let in_use = (self.pass.run(samples, &decodes)?, samples.clone(), self.textures.clone(), self.maps.clone());
        // wgpu's fence covers the native commands only once it has submitted something after them.
        queue.submit([]);
        queue.on_submitted_work_done(|| drop(in_use));
        Ok(decodes)
    }
}

/// The region size for `paired`, and its decoded map.
fn layout(
    paired: &ReservedTexture,
    kind: FeedbackKind,
) -> Result<([u32; 2], wgpu::TextureDescriptor<'static>), GpuError> {
    let (texture, tile) = (paired.texture(), paired.tiling().tile_size);
    let size = [texture.width(), texture.height()];
    // A region is a power of two from 4 texels to half the texture.
    if size.iter().any(|&side| side < 8) {
        return Err(GpuError::Unsupported("sampler feedback for a texture under 8 texels across".into()));
    }
    let region = [0, 1].map(|axis| tile[axis].min(1 << (size[axis] / 2).ilog2()));
    // Powers of two leave room for the regions of every mip, and the width must allow that many mips.
    let [width, height] = [0, 1].map(|axis| size[axis].div_ceil(region[axis]).next_power_of_two());
    let mip_level_count = if kind == FeedbackKind::MinMip { 1 } else { texture.mip_level_count() };
    let descriptor = wgpu::TextureDescriptor {
        label: Some("decoded feedback"),
        size: wgpu::Extent3d { width: width.max(1 << (mip_level_count - 1)), height, depth_or_array_layers: 1 },
        mip_level_count,
        sample_count: 1,
        dimension: wgpu::TextureDimension::D2,
        format: wgpu::TextureFormat::R8Uint,
        usage: wgpu::TextureUsages::TEXTURE_BINDING | wgpu::TextureUsages::COPY_SRC | wgpu::TextureUsages::COPY_DST,
        view_formats: &[],
        texture_binding_view_dimension: None,
    };
    Ok((region, descriptor))
}
