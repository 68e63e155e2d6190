//! The destination of tile uploads.

use std::sync::Arc;

use crate::native::DirectTexture;
use crate::{Gpu, GpuError, UploadPath};

/// A 2D texture or array that an [`UploadBatch`](crate::UploadBatch) can write. Clones share it.
///
/// Texels are undefined until they are written.
#[derive(Clone, Debug)]
pub struct TileTexture {
    pub(super) texture: wgpu::Texture,
    pub(super) device: wgpu::Device,
    pub(super) direct: Option<Arc<dyn DirectTexture>>,
}

/// A rectangle of one mip of one layer, in texels. It is made of whole compression blocks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct TileRegion {
    /// The mip level.
    pub mip: u32,
    /// The array layer.
    pub layer: u32,
    /// The top left corner.
    pub origin: [u32; 2],
    /// Width and height.
    pub size: [u32; 2],
}

impl Gpu {
    /// A texture for tiles. Uploads need no usage of their own.
    ///
    /// Only one whose usage is `TEXTURE_BINDING` alone takes [direct](UploadPath::Direct) writes, because any other
    /// use changes its layout under the writing thread.
    pub fn tile_texture(&self, descriptor: &wgpu::TextureDescriptor<'_>) -> Result<TileTexture, GpuError> {
        self.texture_for_tiles(descriptor, false)
    }

    /// A [`tile_texture`](Self::tile_texture) whose memory goes back to the driver with it, where wgpu would keep it
    /// as part of a larger block. Drivers may allow only a few thousand.
    pub fn tile_slab(&self, descriptor: &wgpu::TextureDescriptor<'_>) -> Result<TileTexture, GpuError> {
        self.texture_for_tiles(descriptor, true)
    }

    fn texture_for_tiles(
        &self,
        descriptor: &wgpu::TextureDescriptor<'_>,
        is_separate: bool,
    ) -> Result<TileTexture, GpuError> {
        validate(self, descriptor)?;
        let device = self.device.clone();
        if self.policy().tiles.path == UploadPath::Direct
            && descriptor.usage == wgpu::TextureUsages::TEXTURE_BINDING
            && let Some(native) = self.native()
            && let Some((texture, direct)) = native.direct_texture(descriptor)?
        {
            return Ok(TileTexture { texture, device, direct: Some(direct) });
        }
        let descriptor = copyable(descriptor);
        let texture = match self.native() {
            Some(native) if is_separate => native.separate_texture(&descriptor)?,
            Some(native) => native.ordinary_texture(&descriptor)?,
            None => self.allocate(|device| device.create_texture(&descriptor))?,
        };
        Ok(TileTexture { texture, device, direct: None })
    }
}

impl TileTexture {
    /// The texture, to make views of.
    pub fn texture(&self) -> &wgpu::Texture {
        &self.texture
    }

    pub(crate) fn device(&self) -> &wgpu::Device {
        &self.device
    }

    /// The bytes in one row of blocks of `region`, if it lies in the texture and `bytes` is its tightly packed size.
    pub(super) fn row_bytes(&self, region: &TileRegion, bytes: usize) -> Result<usize, GpuError> {
        let (texture, format) = (&self.texture, self.texture.format());
        let block: [u32; 2] = format.block_dimensions().into();
        let inside = region.mip < texture.mip_level_count() && region.layer < texture.depth_or_array_layers() && {
            let mip = texture.size().mip_level_size(region.mip, texture.dimension()).physical_size(format);
            [mip.width, mip.height].into_iter().enumerate().all(|(axis, limit)| {
                let (origin, size) = (region.origin[axis], region.size[axis]);
                let whole_blocks = origin.is_multiple_of(block[axis]) && size.is_multiple_of(block[axis]);
                whole_blocks && origin < limit && (1..=limit - origin).contains(&size)
            })
        };
        if !inside {
            return Err(GpuError::Validation(format!("{region:?} is not whole blocks within its texture")));
        }
        let row_bytes = (region.size[0] / block[0] * format.block_copy_size(None).unwrap_or(0)) as usize;
        let expected = row_bytes * (region.size[1] / block[1]) as usize;
        if bytes != expected {
            return Err(GpuError::Validation(format!("{region:?} holds {expected} bytes, not {bytes}")));
        }
        Ok(row_bytes)
    }
}

pub(super) fn copyable<'a>(descriptor: &wgpu::TextureDescriptor<'a>) -> wgpu::TextureDescriptor<'a> {
    wgpu::TextureDescriptor { usage: descriptor.usage | wgpu::TextureUsages::COPY_DST, ..descriptor.clone() }
}

/// The checks that wgpu makes on its own textures, which those of the native layer bypass.
pub(super) fn validate(gpu: &Gpu, descriptor: &wgpu::TextureDescriptor<'_>) -> Result<(), GpuError> {
    use wgpu::TextureUsages as Usages;
    let &wgpu::TextureDescriptor { size, format, usage, dimension, .. } = descriptor;
    let (limits, (block_width, block_height)) = (gpu.device.limits(), format.block_dimensions());
    let side = 1..=limits.max_texture_dimension_2d;
    let problem = if dimension != wgpu::TextureDimension::D2 || descriptor.sample_count != 1 {
        "is not 2D with one sample"
    } else if !format.has_color_aspect() || !gpu.device.features().contains(format.required_features()) {
        "has a format that isn't a colour format of this device"
    } else if descriptor.view_formats.iter().any(|view| view.remove_srgb_suffix() != format.remove_srgb_suffix()) {
        "has a view format that differs in more than sRGB"
    } else if !(Usages::TEXTURE_BINDING | Usages::COPY_SRC | Usages::COPY_DST).contains(usage) {
        "has a usage other than sampling and copying"
    } else if !side.contains(&size.width)
        || !side.contains(&size.height)
        || !(1..=limits.max_texture_array_layers).contains(&size.depth_or_array_layers)
    {
        "is empty or past the device's limits"
    } else if !size.width.is_multiple_of(block_width) || !size.height.is_multiple_of(block_height) {
        "is not whole blocks"
    } else if !(1..=size.max_mips(dimension)).contains(&descriptor.mip_level_count) {
        "has no mips or too many"
    } else {
        return Ok(());
    };
    let label = descriptor.label.unwrap_or_default();
    Err(GpuError::Validation(format!("the {}x{} tile texture \"{label}\" {problem}", size.width, size.height)))
}
