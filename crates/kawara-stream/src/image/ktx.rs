//! KTX2 files. Of an array or a cube, the first image is used.

use super::stored::{Number, Stored};
use super::{Cause, Image, Level};
use crate::layout::{Encoding, mip_count, mip_size};
use ktx2::{Format, SupercompressionScheme};
use std::io::Read;

pub fn size(start: &[u8]) -> Result<[u32; 2], Cause> {
    let header = ktx2::Header::from_bytes(start.first_chunk().ok_or("it is cut short in its header")?)?;
    Ok([header.pixel_width, header.pixel_height.max(1)])
}

pub fn open(bytes: &[u8], is_color: bool, plain: bool) -> Result<Image, Cause> {
    let size = size(bytes)?;
    let reader = ktx2::Reader::new(bytes).map_err(|error| format!("it is a broken KTX2 file: {error}"))?;
    let header = reader.header();
    let mips = 0..header.level_count.clamp(1, mip_count(size));
    let linear = reader.transfer_function() == Some(ktx2::TransferFunction::Linear);
    let Some(format) = header.format else {
        // No block of Basis Universal is larger than 16 bytes for 4x4 texels; a greater claim would be allocated.
        let images = u64::from(header.layer_count.clamp(1, 64) * header.face_count.min(6));
        if reader.levels().any(|level| level.uncompressed_byte_length > images * Encoding::Bc7.bytes(size)) {
            return Err("it claims a mip that is larger than its size allows".into());
        }
        return Ok(Image { levels: transcode(bytes, size, mips, plain)?, linear });
    };
    let stored = stored(format).ok_or_else(|| format!("its format, {format:?}, is not supported"))?;
    let level = |(mip, level): (u32, ktx2::Level)| {
        let length = stored.bytes(mip_size(size, mip));
        let mut texels = Vec::new();
        match header.supercompression_scheme {
            None => level.data.take(length).read_to_end(&mut texels)?,
            Some(SupercompressionScheme::Zstandard) => {
                ruzstd::StreamingDecoder::new(level.data)?.take(length).read_to_end(&mut texels)?
            }
            Some(SupercompressionScheme::ZLIB) => {
                flate2::bufread::ZlibDecoder::new(level.data).take(length).read_to_end(&mut texels)?
            }
            Some(scheme) => return Err(format!("its supercompression, {scheme:?}, is not supported").into()),
        };
        stored.level(size, mip, texels, is_color)
    };
    let levels = mips.zip(reader.levels()).map(level).collect::<Result<_, _>>()?;
    Ok(Image { levels, linear: linear && !matches!(stored, Stored::Wide(..)) })
}

/// Basis Universal, whose blocks turn into BC7 without a search.
fn transcode(bytes: &[u8], size: [u32; 2], mips: std::ops::Range<u32>, plain: bool) -> Result<Vec<Level>, Cause> {
    let cause = |error| format!("its Basis Universal data can't be transcoded: {error:?}");
    let (target, encoding) = match plain {
        true => (basisu::TargetFormat::Rgba32, Encoding::Plain),
        false => (basisu::TargetFormat::Bc7Rgba, Encoding::Bc7),
    };
    let transcoder = basisu::Transcoder::new(bytes).map_err(cause)?;
    mips.map(|mip| {
        let blocks = transcoder.transcode_image(mip, 0, 0, target, basisu::DecodeFlags::NONE).map_err(cause)?;
        Stored::Blocks(encoding).level(size, mip, blocks, false)
    })
    .collect()
}

fn stored(format: Format) -> Option<Stored> {
    Some(match format {
        Format::BC1_RGB_UNORM_BLOCK | Format::BC1_RGB_SRGB_BLOCK => Stored::OpaqueBc1,
        Format::BC1_RGBA_UNORM_BLOCK | Format::BC1_RGBA_SRGB_BLOCK => Stored::Blocks(Encoding::Bc1),
        Format::BC2_UNORM_BLOCK | Format::BC2_SRGB_BLOCK => Stored::Bc2,
        Format::BC3_UNORM_BLOCK | Format::BC3_SRGB_BLOCK => Stored::Blocks(Encoding::Bc3),
        Format::BC4_UNORM_BLOCK => Stored::Blocks(Encoding::Bc4),
        Format::BC4_SNORM_BLOCK => Stored::Signed(Encoding::Bc4),
        Format::BC5_UNORM_BLOCK => Stored::Blocks(Encoding::Bc5),
        Format::BC5_SNORM_BLOCK => Stored::Signed(Encoding::Bc5),
        Format::BC7_UNORM_BLOCK | Format::BC7_SRGB_BLOCK => Stored::Blocks(Encoding::Bc7),
        Format::R8_UNORM | Format::R8_SRGB => Stored::R8,
        Format::R8G8_UNORM | Format::R8G8_SRGB => Stored::RG8,
        Format::R8G8B8_UNORM | Format::R8G8B8_SRGB => Stored::Packed(3, [0xff, 0xff00, 0xff_0000, 0]),
        Format::B8G8R8_UNORM | Format::B8G8R8_SRGB => Stored::Packed(3, [0xff_0000, 0xff00, 0xff, 0]),
        Format::R8G8B8A8_UNORM | Format::R8G8B8A8_SRGB => Stored::Blocks(Encoding::Plain),
        Format::B8G8R8A8_UNORM | Format::B8G8R8A8_SRGB => Stored::BGRA8,
        Format::A2B10G10R10_UNORM_PACK32 => Stored::RGB10_A2,
        Format::R5G6B5_UNORM_PACK16 => Stored::RGB565,
        Format::R16_UNORM => Stored::Wide(1, Number::Unorm16),
        Format::R16G16_UNORM => Stored::Wide(2, Number::Unorm16),
        Format::R16G16B16_UNORM => Stored::Wide(3, Number::Unorm16),
        Format::R16G16B16A16_UNORM => Stored::Wide(4, Number::Unorm16),
        Format::R16_SFLOAT => Stored::Wide(1, Number::Float16),
        Format::R16G16_SFLOAT => Stored::Wide(2, Number::Float16),
        Format::R16G16B16_SFLOAT => Stored::Wide(3, Number::Float16),
        Format::R16G16B16A16_SFLOAT => Stored::Wide(4, Number::Float16),
        Format::R32_SFLOAT => Stored::Wide(1, Number::Float32),
        Format::R32G32_SFLOAT => Stored::Wide(2, Number::Float32),
        Format::R32G32B32_SFLOAT => Stored::Wide(3, Number::Float32),
        Format::R32G32B32A32_SFLOAT => Stored::Wide(4, Number::Float32),
        _ => return None,
    })
}
