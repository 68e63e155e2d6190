//! Block compression.

mod bc7;
mod line;
mod partition;

use crate::layout::{Encoding, Texel, Window, area, crop};
use block_compression::{BC7Settings, CompressionVariant};

fn variant(encoding: Encoding) -> Option<CompressionVariant> {
    match encoding {
        Encoding::Plain => None,
        Encoding::Bc1 => Some(CompressionVariant::BC1),
        Encoding::Bc3 => Some(CompressionVariant::BC3),
        Encoding::Bc4 => Some(CompressionVariant::BC4),
        Encoding::Bc5 => Some(CompressionVariant::BC5),
        Encoding::Bc7 => Some(CompressionVariant::BC7(BC7Settings::alpha_very_fast())),
    }
}

/// Encodes an image whose size is in whole blocks. Equal blocks get equal bytes, so borders match their neighbours.
pub fn encode(encoding: Encoding, texels: &[Texel], size: [u32; 2]) -> Vec<u8> {
    let Some(variant) = variant(encoding) else { return texels.as_flattened().to_vec() };
    let mut bytes = vec![0; encoding.bytes(size) as usize];
    if encoding == Encoding::Bc7 {
        let width = size[0] as usize;
        let corners = (0..size[1] as usize).step_by(4).flat_map(|y| (0..width).step_by(4).map(move |x| y * width + x));
        for (block, corner) in bytes.as_chunks_mut().0.iter_mut().zip(corners) {
            *block = bc7::encode(&std::array::from_fn(|index| texels[corner + index / 4 * width + index % 4]));
        }
    } else {
        block_compression::encode::compress_rgba8(
            variant,
            texels.as_flattened(),
            &mut bytes,
            size[0],
            size[1],
            4 * size[0],
        );
    }
    bytes
}

/// Decodes the blocks that cover `size` texels, as a GPU does.
pub fn decode(encoding: Encoding, bytes: &[u8], size: [u32; 2]) -> Vec<Texel> {
    let Some(variant) = variant(encoding) else { return bytes.as_chunks().0.to_vec() };
    let mut texels = decode_variant(variant, bytes, size);
    if matches!(encoding, Encoding::Bc4 | Encoding::Bc5) {
        texels.iter_mut().for_each(|texel| texel[3] = u8::MAX);
    }
    texels
}

pub fn decode_variant(variant: CompressionVariant, bytes: &[u8], size: [u32; 2]) -> Vec<Texel> {
    let padded = size.map(|side| side.next_multiple_of(4));
    let mut texels = vec![[0; 4]; area(padded) as usize];
    block_compression::decode::decompress_blocks_as_rgba8(
        variant,
        padded[0],
        padded[1],
        bytes,
        texels.as_flattened_mut(),
    );
    if padded == size { texels } else { crop(&texels, Window::whole(padded[0]), size, 1) }
}
