//! `KHR_meshopt_compression` and `EXT_meshopt_compression`.
//!
//! The decoders are safe on any bytes but assert on sizes, so every size is checked first.

use bytemuck::{cast_slice, cast_slice_mut};

use super::{
    limits::Budget,
    schema::{Meshopt, MeshoptFilter, MeshoptMode},
};
use crate::error::{Fault, Result, ensure};

pub(super) fn decode(view: &Meshopt, encoded: &[u8], budget: &Budget) -> Result<Vec<u8>> {
    let (count, stride) = (view.count, view.byte_stride);
    ensure!(count > 0, "the meshopt count is 0");
    budget.spend(count, stride)?;
    let broken =
        |_| Fault::new(format_args!("the meshopt data is broken, or is not {count} elements of {stride} bytes"));
    let indices: Vec<u32> = match view.mode {
        MeshoptMode::Attributes => {
            let words = vertex_decoder(stride)?(encoded, count).map_err(broken)?;
            return unfilter(words, view.filter, stride);
        }
        _ if stride != 2 && stride != 4 => {
            return Err(Fault::new(format_args!("a meshopt index can't have {stride} bytes")));
        }
        MeshoptMode::Triangles => {
            ensure!(count.is_multiple_of(3), "{count} meshopt indices are not whole triangles");
            meshopt::decode_index_buffer(encoded, count).map_err(broken)?
        }
        MeshoptMode::Indices => meshopt::decode_index_sequence(encoded, count).map_err(broken)?,
    };
    Ok(match stride {
        2 => indices.into_iter().flat_map(|index| (index as u16).to_le_bytes()).collect(),
        _ => cast_slice(&indices).to_vec(),
    })
}

type VertexDecoder = fn(&[u8], usize) -> meshopt::Result<Vec<u32>>;

/// The crate takes the stride as a type, so each that the extension allows has its own function.
fn vertex_decoder(stride: usize) -> Result<VertexDecoder> {
    #[derive(Clone)]
    struct Vertex<const WORDS: usize>([u32; WORDS]);

    impl<const WORDS: usize> Default for Vertex<WORDS> {
        fn default() -> Self {
            Self([0; WORDS])
        }
    }

    fn decode<const WORDS: usize>(encoded: &[u8], count: usize) -> meshopt::Result<Vec<u32>> {
        let vertices = meshopt::decode_vertex_buffer::<Vertex<WORDS>>(encoded, count)?;
        Ok(vertices.into_iter().map(|vertex| vertex.0).collect::<Vec<_>>().into_flattened())
    }

    macro_rules! by_words {
        ($($words:literal)*) => { [$(decode::<$words> as VertexDecoder),*] };
    }
    let decoders = by_words!(
        1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26 27 28 29 30 31 32
        33 34 35 36 37 38 39 40 41 42 43 44 45 46 47 48 49 50 51 52 53 54 55 56 57 58 59 60 61 62 63 64
    );
    ensure!(stride.is_multiple_of(4) && (4..=256).contains(&stride), "a meshopt vertex can't have {stride} bytes");
    Ok(decoders[stride / 4 - 1])
}

fn unfilter(mut words: Vec<u32>, filter: MeshoptFilter, stride: usize) -> Result<Vec<u8>> {
    match (filter, stride) {
        (MeshoptFilter::None, _) => {}
        (MeshoptFilter::Octahedral, 4) => meshopt::decode_filter_oct::<i8>(cast_slice_mut(&mut words)),
        (MeshoptFilter::Octahedral, 8) => meshopt::decode_filter_oct::<i16>(cast_slice_mut(&mut words)),
        (MeshoptFilter::Quaternion, 8) => meshopt::decode_filter_quat(cast_slice_mut(&mut words)),
        (MeshoptFilter::Exponential, _) => meshopt::decode_filter_exp::<1>(cast_slice_mut(&mut words)),
        (MeshoptFilter::Color, 4) => meshopt::decode_filter_color::<u8>(cast_slice_mut(&mut words)),
        (MeshoptFilter::Color, 8) => meshopt::decode_filter_color::<u16>(cast_slice_mut(&mut words)),
        _ => return Err(Fault::new(format_args!("the meshopt filter {filter:?} can't have a stride of {stride}"))),
    }
    Ok(cast_slice(&words).to_vec())
}
