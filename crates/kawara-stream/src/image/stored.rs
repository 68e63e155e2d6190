//! The texel formats of KTX2 and DDS files.

use super::{Cause, Level};
use crate::layout::{Encoding, Texel, area, mip_size};
use crate::{codec, srgb};
use block_compression::CompressionVariant;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Stored {
    Blocks(Encoding),
    /// BC1 whose transparent texels are opaque black.
    OpaqueBc1,
    Bc2,
    /// BC4 or BC5 from -1 to 1.
    Signed(Encoding),
    /// A little-endian word of so many bytes, and the masks of red, green, blue and alpha in it.
    Packed(u32, [u32; 4]),
    /// So many linear channels.
    Wide(u32, Number),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Number {
    Unorm16,
    Float16,
    Float32,
}

impl Number {
    fn bytes(self) -> u32 {
        if self == Self::Float32 { 4 } else { 2 }
    }

    fn read(self, bytes: &[u8]) -> f32 {
        match self {
            Self::Unorm16 => f32::from(u16::from_le_bytes([bytes[0], bytes[1]])) / f32::from(u16::MAX),
            Self::Float16 => half::f16::from_le_bytes([bytes[0], bytes[1]]).to_f32(),
            Self::Float32 => f32::from_le_bytes([bytes[0], bytes[1], bytes[2], bytes[3]]),
        }
    }
}

impl Stored {
    pub const R8: Self = Self::Packed(1, [0xff, 0, 0, 0]);
    pub const RG8: Self = Self::Packed(2, [0xff, 0xff00, 0, 0]);
    pub const BGRA8: Self = Self::Packed(4, [0xff_0000, 0xff00, 0xff, 0xff00_0000]);
    pub const RGB10_A2: Self = Self::Packed(4, [0x3ff, 0x3ff << 10, 0x3ff << 20, 3 << 30]);
    pub const RGB565: Self = Self::Packed(2, [0xf800, 0x7e0, 0x1f, 0]);

    pub fn bytes(self, size: [u32; 2]) -> u64 {
        match self {
            Self::Blocks(encoding) | Self::Signed(encoding) => encoding.bytes(size),
            Self::OpaqueBc1 => Encoding::Bc1.bytes(size),
            Self::Bc2 => Encoding::Bc3.bytes(size),
            Self::Packed(bytes, _) => area(size) * u64::from(bytes),
            Self::Wide(channels, number) => area(size) * u64::from(channels * number.bytes()),
        }
    }

    /// A mip of an image of `size`, from its bytes. Wide colours become sRGB, which 8 bits hold without bands.
    pub fn level(self, size: [u32; 2], mip: u32, mut bytes: Vec<u8>, is_color: bool) -> Result<Level, Cause> {
        let size = mip_size(size, mip);
        if (bytes.len() as u64) < self.bytes(size) {
            return Err(format!("it is cut short in mip {mip}").into());
        }
        bytes.truncate(self.bytes(size) as usize);
        let texels: Vec<Texel> = match self {
            // The BC1 encoder, which makes borders and missing mips, can't write transparent texels.
            Self::Blocks(Encoding::Bc1) | Self::OpaqueBc1 if bytes.as_chunks().0.iter().any(has_transparent_texel) => {
                let least_alpha = if self == Self::OpaqueBc1 { u8::MAX } else { 0 };
                let mut texels = codec::decode(Encoding::Bc1, &bytes, size);
                texels.iter_mut().for_each(|texel| texel[3] |= least_alpha);
                texels
            }
            Self::OpaqueBc1 => return Ok(Level::stored(size, Encoding::Bc1, bytes)),
            Self::Blocks(encoding) => return Ok(Level::stored(size, encoding, bytes)),
            Self::Signed(encoding) => {
                // Adding 128 to both endpoints keeps their order, and with it the block's mode.
                bytes.chunks_mut(8).flat_map(|block| &mut block[..2]).for_each(|endpoint| *endpoint ^= 0x80);
                return Ok(Level::stored(size, encoding, bytes));
            }
            Self::Bc2 => codec::decode_variant(CompressionVariant::BC2, &bytes, size),
            Self::Packed(length, masks) => bytes.chunks(length as usize).map(|word| unpack(word, masks)).collect(),
            Self::Wide(channels, number) => {
                let narrow = |texel: &[u8]| {
                    let mut values = glam::Vec4::W;
                    for (channel, bytes) in texel.chunks(number.bytes() as usize).enumerate() {
                        values[channel] = number.read(bytes);
                    }
                    srgb::to_texel(values, is_color)
                };
                bytes.chunks((channels * number.bytes()) as usize).map(narrow).collect()
            }
        };
        Ok(Level::stored(size, Encoding::Plain, texels.into_flattened()))
    }
}

/// Index 3 is transparent in a block whose first endpoint is not the greater.
fn has_transparent_texel(block: &[u8; 8]) -> bool {
    let block = u64::from_le_bytes(*block);
    let indices = block >> 32;
    block as u16 <= (block >> 16) as u16 && indices & indices >> 1 & 0x5555_5555 != 0
}

fn unpack(word: &[u8], masks: [u32; 4]) -> Texel {
    let word = word.iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte));
    std::array::from_fn(|channel| match u64::from(masks[channel]) {
        0 => [0, 0, 0, u8::MAX][channel],
        mask => (((word & mask) * 255 + mask / 2) / mask) as u8,
    })
}
