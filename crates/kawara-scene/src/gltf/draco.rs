//! `KHR_draco_mesh_compression`.

use std::collections::BTreeMap;

use draco_core::{DataType, DecodeLimits, DecoderBuffer, MeshDecoder, PointAttribute, PointIndex};

use super::{
    accessor::{Component, Packed},
    buffers::Source,
    schema::Draco,
};
use crate::error::{Fault, Locate, Result};

/// What stands in for the buffer views of a primitive's accessors.
pub(super) struct Decoded {
    /// A list of triangles; empty for a point cloud.
    pub indices: Vec<u32>,
    pub attributes: BTreeMap<String, Packed>,
}

pub(super) fn decode(source: &Source, draco: &Draco) -> Result<Decoded> {
    let decode = || {
        let encoded = source.view(draco.buffer_view)?.read_all()?;
        // A point takes at least a position, and a face its indices and the decoder's corner table.
        let bytes = source.budget.left() as u64;
        let limits = DecodeLimits::default()
            .with_max_decoded_bytes(bytes)
            .with_max_points(bytes / 12)
            .with_max_faces(bytes / 48);
        let mut mesh = draco_core::Mesh::new();
        MeshDecoder::new().decode(&mut DecoderBuffer::new(&encoded).with_limits(limits), &mut mesh).map_err(
            |error| Fault::new(format_args!("bufferViews[{}] can't be decoded: {error}", draco.buffer_view)),
        )?;

        source.budget.spend(mesh.num_faces(), size_of::<[u32; 3]>())?;
        let attributes = draco.attributes.iter().map(|(name, &id)| {
            let attribute = mesh
                .attribute_by_unique_id(id)
                .ok_or_else(|| Fault::new(format_args!("the data has no attribute {id}")));
            let packed = attribute.and_then(|attribute| by_point(source, attribute, mesh.num_points()));
            Ok((name.clone(), packed.at(name.escape_debug())?))
        });
        let indices = mesh.faces().iter().flatten().map(|point| point.0).collect();
        Ok(Decoded { indices, attributes: attributes.collect::<Result<_>>()? })
    };
    decode().at("KHR_draco_mesh_compression")
}

/// Draco stores each distinct value once, where glTF has one for each vertex.
fn by_point(source: &Source, attribute: &PointAttribute, count: usize) -> Result<Packed> {
    let component = match attribute.data_type() {
        DataType::Int8 => Component::I8,
        DataType::Uint8 => Component::U8,
        DataType::Int16 => Component::I16,
        DataType::Uint16 => Component::U16,
        DataType::Int32 | DataType::Uint32 => Component::U32,
        DataType::Float32 => Component::F32,
        other => return Err(Fault::new(format_args!("glTF has no components of type {other:?}"))),
    };
    let width = usize::from(attribute.num_components());
    let stride = width * component.bytes();
    source.budget.spend(count, stride)?;
    let mut bytes = Vec::with_capacity(count * stride);
    for point in 0..count {
        let start = (attribute.mapped_index(PointIndex(point as u32)).0 as usize)
            .saturating_mul(attribute.byte_stride() as usize);
        let value = attribute.buffer().data().get(start..).and_then(|rest| rest.get(..stride));
        bytes.extend_from_slice(value.ok_or_else(|| Fault::new(format_args!("point {point} has no value")))?);
    }
    Ok(Packed { bytes: bytes.into(), component, width, stride, count })
}
