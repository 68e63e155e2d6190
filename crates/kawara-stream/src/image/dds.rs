//! DDS files. Of an array or a cube, the first image is used.
//!
//! Most tools tag sRGB colours as `UNORM`, and the older header can't say, so the tag is not believed.

use super::stored::{Number, Stored};
use super::{Cause, Image};
use crate::layout::{Encoding, mip_count, mip_size};
use ddsfile::{D3DFormat, Dds, DxgiFormat, PixelFormat, PixelFormatFlags};
use std::io::Read;

/// The magic number, the header and the Direct3D 10 extension.
const HEADER_BYTES: u64 = 148;

fn parse(reader: impl Read) -> Result<Dds, Cause> {
    Dds::read(reader).map_err(|error| format!("it is a broken DDS file: {error}").into())
}

pub fn size(start: &[u8]) -> Result<[u32; 2], Cause> {
    parse(start.take(HEADER_BYTES)).map(|dds| [dds.get_width(), dds.get_height()])
}

pub fn open(bytes: &[u8], is_color: bool) -> Result<Image, Cause> {
    let dds = parse(bytes)?;
    let size = [dds.get_width(), dds.get_height()];
    if dds.get_depth() > 1 {
        return Err("it is a volume, not an image".into());
    }
    let stored = match &dds.header10 {
        Some(header) => from_dxgi(header.dxgi_format).ok_or_else(|| format!("{:?}", header.dxgi_format)),
        None => from_legacy(&dds).ok_or_else(|| format!("{:?}", dds.header.spf.fourcc)),
    };
    let stored = stored.map_err(|format| format!("its format, {format}, is not supported"))?;
    let mut rest = &dds.data[..];
    let levels = (0..dds.get_num_mipmap_levels().clamp(1, mip_count(size))).map(|mip| {
        let level;
        (level, rest) = rest.split_at(rest.len().min(stored.bytes(mip_size(size, mip)) as usize));
        stored.level(size, mip, level.to_vec(), is_color)
    });
    Ok(Image { levels: levels.collect::<Result<_, _>>()?, linear: false })
}

fn from_legacy(dds: &Dds) -> Option<Stored> {
    let Some(code) = &dds.header.spf.fourcc else { return from_masks(&dds.header.spf) };
    Some(match (&code.0.to_le_bytes(), dds.get_d3d_format()) {
        (b"DXT1", _) => Stored::Blocks(Encoding::Bc1),
        (b"DXT3", _) => Stored::Bc2,
        (b"DXT5", _) => Stored::Blocks(Encoding::Bc3),
        (b"ATI1" | b"BC4U", _) => Stored::Blocks(Encoding::Bc4),
        (b"ATI2" | b"BC5U", _) => Stored::Blocks(Encoding::Bc5),
        (b"BC4S", _) => Stored::Signed(Encoding::Bc4),
        (b"BC5S", _) => Stored::Signed(Encoding::Bc5),
        (_, Some(D3DFormat::A16B16G16R16)) => Stored::Wide(4, Number::Unorm16),
        (_, Some(D3DFormat::A16B16G16R16F)) => Stored::Wide(4, Number::Float16),
        (_, Some(D3DFormat::A32B32G32R32F)) => Stored::Wide(4, Number::Float32),
        _ => return None,
    })
}

fn from_masks(format: &PixelFormat) -> Option<Stored> {
    let bits = format.rgb_bit_count.filter(|bits| matches!(bits, 8 | 16 | 24 | 32))?;
    let [red, green, blue, alpha] =
        [format.r_bit_mask, format.g_bit_mask, format.b_bit_mask, format.a_bit_mask].map(Option::unwrap_or_default);
    if format.flags.contains(PixelFormatFlags::LUMINANCE) {
        let grey = u32::MAX >> (32 - bits) & !alpha;
        return Some(Stored::Packed(bits / 8, [grey, grey, grey, alpha]));
    }
    Some(Stored::Packed(bits / 8, [red, green, blue, alpha]))
}

fn from_dxgi(format: DxgiFormat) -> Option<Stored> {
    use DxgiFormat::*;
    Some(match format {
        BC1_Typeless | BC1_UNorm | BC1_UNorm_sRGB => Stored::Blocks(Encoding::Bc1),
        BC2_Typeless | BC2_UNorm | BC2_UNorm_sRGB => Stored::Bc2,
        BC3_Typeless | BC3_UNorm | BC3_UNorm_sRGB => Stored::Blocks(Encoding::Bc3),
        BC4_Typeless | BC4_UNorm => Stored::Blocks(Encoding::Bc4),
        BC4_SNorm => Stored::Signed(Encoding::Bc4),
        BC5_Typeless | BC5_UNorm => Stored::Blocks(Encoding::Bc5),
        BC5_SNorm => Stored::Signed(Encoding::Bc5),
        BC7_Typeless | BC7_UNorm | BC7_UNorm_sRGB => Stored::Blocks(Encoding::Bc7),
        R8_UNorm => Stored::R8,
        R8G8_UNorm => Stored::RG8,
        R8G8B8A8_Typeless | R8G8B8A8_UNorm | R8G8B8A8_UNorm_sRGB => Stored::Blocks(Encoding::Plain),
        B8G8R8A8_Typeless | B8G8R8A8_UNorm | B8G8R8A8_UNorm_sRGB => Stored::BGRA8,
        B8G8R8X8_Typeless | B8G8R8X8_UNorm | B8G8R8X8_UNorm_sRGB => Stored::Packed(4, [0xff_0000, 0xff00, 0xff, 0]),
        R10G10B10A2_UNorm => Stored::RGB10_A2,
        B5G6R5_UNorm => Stored::RGB565,
        R16_UNorm => Stored::Wide(1, Number::Unorm16),
        R16G16_UNorm => Stored::Wide(2, Number::Unorm16),
        R16G16B16A16_UNorm => Stored::Wide(4, Number::Unorm16),
        R16_Float => Stored::Wide(1, Number::Float16),
        R16G16_Float => Stored::Wide(2, Number::Float16),
        R16G16B16A16_Float => Stored::Wide(4, Number::Float16),
        R32_Float => Stored::Wide(1, Number::Float32),
        R32G32B32A32_Float => Stored::Wide(4, Number::Float32),
        _ => return None,
    })
}
