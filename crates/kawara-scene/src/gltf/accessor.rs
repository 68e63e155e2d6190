//! Typed arrays out of buffer views: interleaved, quantised, sparse or implicit.

use bytemuck::Pod;
use rayon::prelude::*;

use super::{
    buffers::Source,
    limits::MAX_IMPLICIT_ELEMENTS,
    schema::{Accessor, Shape, Sparse},
    storage::Span,
};
use crate::{
    error::{Fault, Locate, Result, ensure, item},
    validate::first_bad,
};

/// Elements that one task converts: enough to outweigh a read, and few enough to stay in the cache.
const CHUNK: usize = 1 << 14;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Component {
    I8,
    U8,
    I16,
    U16,
    U32,
    F32,
}

impl Component {
    fn from_code(code: u32) -> Result<Self> {
        Ok(match code {
            5120 => Self::I8,
            5121 => Self::U8,
            5122 => Self::I16,
            5123 => Self::U16,
            // 5124 is a signed integer, which glTF lacks but some exporters use for indices.
            5124 | 5125 => Self::U32,
            5126 => Self::F32,
            _ => return Err(Fault::new(format_args!("{code} is not a componentType"))),
        })
    }

    pub fn bytes(self) -> usize {
        match self {
            Self::I8 | Self::U8 => 1,
            Self::I16 | Self::U16 => 2,
            Self::U32 | Self::F32 => 4,
        }
    }
}

/// What an accessor's numbers mean, which decides how they are converted.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Meaning {
    /// `f32`s, from integers that are normalised if the accessor says so.
    Real,
    /// `f32`s, from integers that are normalised even if the exporter forgot to say so.
    Fraction,
    /// `u32`s.
    Index,
}

/// Elements as they lie in a buffer.
#[derive(Clone)]
pub(super) struct Packed {
    pub bytes: Span,
    pub component: Component,
    pub width: usize,
    pub stride: usize,
    pub count: usize,
}

impl Source {
    pub fn accessor(&self, index: usize) -> Result<&Accessor> {
        item(&self.document.accessors, "accessors", index)
    }

    /// Reads an accessor of the given shape. `T` is made of the 32-bit numbers of one element, or is a single one.
    pub fn read<T: Pod>(&self, index: usize, shape: Shape, meaning: Meaning) -> Result<Vec<T>> {
        self.read_from(index, None, shape, meaning)
    }

    /// As [`Self::read`], with `decoded` in place of the accessor's buffer view.
    pub fn read_from<T: Pod>(
        &self,
        index: usize,
        decoded: Option<&Packed>,
        shape: Shape,
        meaning: Meaning,
    ) -> Result<Vec<T>> {
        let accessor = self.accessor(index)?;
        let read = || {
            let width = shape as usize;
            let name = |shape| format!("{shape:?}").to_uppercase();
            ensure!(accessor.shape == shape, "its type is {} where {} is needed", name(accessor.shape), name(shape));
            let component = Component::from_code(accessor.component_type)?;
            let packed = match (decoded, accessor.buffer_view) {
                (Some(decoded), _) => Some(decoded.clone()),
                (None, Some(view)) => {
                    Some(self.packed(view, accessor.byte_offset, component, width, accessor.count)?)
                }
                (None, None) => None,
            };
            let count = packed.as_ref().map_or(accessor.count, |packed| packed.count);
            ensure!(
                packed.is_some() || count <= MAX_IMPLICIT_ELEMENTS,
                "a count of {count} with no bufferView is past the limit of {MAX_IMPLICIT_ELEMENTS}"
            );
            self.budget.spend(count, 4 * width)?;
            let mut elements = bytemuck::zeroed_vec::<T>(count * 4 * width / size_of::<T>());
            let numbers: &mut [u32] = bytemuck::cast_slice_mut(&mut elements);
            let meaning = if accessor.normalized && meaning == Meaning::Real { Meaning::Fraction } else { meaning };
            if let Some(packed) = packed {
                ensure!(packed.width == width, "its data has {} components where {width} are needed", packed.width);
                packed.unpack(meaning, numbers)?;
            }
            if let Some(sparse) = &accessor.sparse {
                self.substitute(sparse, component, width, meaning, numbers).at("sparse")?;
            }
            Ok(elements)
        };
        read().at_item("accessors", index)
    }

    fn packed(&self, view: usize, offset: usize, component: Component, width: usize, count: usize) -> Result<Packed> {
        let bytes = self.view(view)?;
        let size = width * component.bytes();
        let stride = Some(self.document.buffer_views[view].byte_stride).filter(|&stride| stride > 0).unwrap_or(size);
        ensure!(stride >= size, "elements of {size} bytes overlap at the byteStride {stride} of bufferViews[{view}]");
        let length = count.checked_sub(1).map_or(0, |last| last.saturating_mul(stride).saturating_add(size));
        let bytes = bytes.slice(offset, length).map_err(|_| {
            Fault::new(format_args!(
                "a count of {count} at offset {offset} needs {length} bytes, but bufferViews[{view}] has {}",
                bytes.len()
            ))
        })?;
        Ok(Packed { bytes, component, width, stride, count })
    }

    fn substitute(
        &self,
        sparse: &Sparse,
        component: Component,
        width: usize,
        meaning: Meaning,
        numbers: &mut [u32],
    ) -> Result<()> {
        let Sparse { count, indices, values } = sparse;
        let elements = numbers.len() / width;
        ensure!(*count <= elements, "it replaces {count} of {elements} elements");
        let unpack = |view, offset, component, width: usize, meaning| -> Result<Vec<u32>> {
            let packed = self.packed(view, offset, component, width, *count)?;
            let mut numbers = vec![0; count * width];
            packed.unpack(meaning, &mut numbers)?;
            Ok(numbers)
        };
        let index_component = Component::from_code(indices.component_type)?;
        let indices =
            unpack(indices.buffer_view, indices.byte_offset, index_component, 1, Meaning::Index).at("indices")?;
        let values = unpack(values.buffer_view, values.byte_offset, component, width, meaning).at("values")?;
        for (index, value) in indices.into_iter().zip(values.chunks_exact(width)) {
            ensure!((index as usize) < elements, "index {index} is out of range: there are {elements} elements");
            numbers[index as usize * width..][..width].copy_from_slice(value);
        }
        Ok(())
    }
}

impl Packed {
    /// Writes `u32`s, or the bits of `f32`s.
    fn unpack(&self, meaning: Meaning, numbers: &mut [u32]) -> Result<()> {
        let size = self.width * self.component.bytes();
        let native = if meaning == Meaning::Index { Component::U32 } else { Component::F32 };
        numbers.par_chunks_mut(CHUNK * self.width).enumerate().try_for_each(|(chunk, numbers)| -> Result<()> {
            let length = (numbers.len() / self.width - 1) * self.stride + size;
            let bytes = self.bytes.slice(chunk * CHUNK * self.stride, length)?;
            if self.component == native && self.stride == size {
                bytes.read_into(bytemuck::cast_slice_mut(numbers))?;
            } else {
                self.convert(&bytes.read_all()?, meaning, numbers);
            }
            Ok(())
        })?;
        if self.component == Component::F32 && meaning != Meaning::Index {
            let bad = first_bad(bytemuck::cast_slice(numbers), f32::is_finite);
            ensure!(bad.is_none(), "element {} is NaN or infinite", bad.unwrap_or_default() / self.width);
        }
        Ok(())
    }

    fn convert(&self, bytes: &[u8], meaning: Meaning, numbers: &mut [u32]) {
        macro_rules! from {
            ($kind:ty, $one:expr) => {{
                let number = <$kind>::from_le_bytes;
                match meaning {
                    // A negative index becomes one that is far out of range.
                    Meaning::Index => self.map(bytes, numbers, |raw| number(raw) as i64 as u32),
                    Meaning::Real => self.map(bytes, numbers, |raw| (number(raw) as f32).to_bits()),
                    Meaning::Fraction => {
                        self.map(bytes, numbers, |raw| (number(raw) as f32 / $one as f32).max(-1.0).to_bits())
                    }
                }
            }};
        }
        match self.component {
            Component::I8 => from!(i8, i8::MAX),
            Component::U8 => from!(u8, u8::MAX),
            Component::I16 => from!(i16, i16::MAX),
            Component::U16 => from!(u16, u16::MAX),
            Component::U32 => from!(u32, u32::MAX),
            Component::F32 if meaning == Meaning::Index => {
                self.map(bytes, numbers, |raw| f32::from_le_bytes(raw) as i64 as u32)
            }
            Component::F32 => self.map(bytes, numbers, u32::from_le_bytes),
        }
    }

    fn map<const BYTES: usize>(&self, bytes: &[u8], numbers: &mut [u32], convert: impl Fn([u8; BYTES]) -> u32) {
        let run = |numbers: &mut [u32], bytes: &[u8]| {
            numbers.iter_mut().zip(bytes.as_chunks().0).for_each(|(number, raw)| *number = convert(*raw));
        };
        if self.stride == BYTES * self.width {
            run(numbers, bytes);
        } else {
            numbers
                .chunks_mut(self.width)
                .zip(bytes.chunks(self.stride))
                .for_each(|(numbers, bytes)| run(numbers, bytes));
        }
    }
}
