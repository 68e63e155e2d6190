//! A primitive's attributes, read and made fit to draw.

use bytemuck::Pod;
use glam::{Vec3, Vec4};
use rayon::prelude::*;

use super::{
    accessor::Meaning,
    buffers::Source,
    draco::Decoded,
    material::UvSets,
    schema::{Attributes, Shape},
};
use crate::{
    JointInfluences, Mesh, MorphTarget,
    error::{Locate, Result, ensure},
};

/// Vertices that one task takes, where the work on each is slight.
pub(super) const BATCH: usize = 1 << 14;

struct Reader<'a> {
    source: &'a Source,
    attributes: &'a Attributes,
    draco: Option<&'a Decoded>,
    /// How long each attribute must be, once the positions have told.
    count: Option<usize>,
}

/// Reads everything but the indices, with the file's UV sets `uv_sets` in the mesh's slots.
pub(super) fn read(
    source: &Source,
    attributes: &Attributes,
    targets: &[Attributes],
    draco: Option<&Decoded>,
    uv_sets: UvSets,
) -> Result<Mesh> {
    let mut reader = Reader { source, attributes, draco, count: None };
    let positions: Vec<Vec3> = reader.attribute("POSITION", Shape::Vec3, Meaning::Real)?;
    reader.count = Some(positions.len());
    let mut normals: Vec<Vec3> = reader.attribute("NORMAL", Shape::Vec3, Meaning::Fraction)?;
    normals
        .par_chunks_mut(BATCH)
        .for_each(|normals| normals.iter_mut().for_each(|normal| *normal = unit_or_zero(*normal)));
    // The specification has tangents ignored where normals are missing.
    let mut tangents: Vec<Vec4> =
        if normals.is_empty() { Vec::new() } else { reader.attribute("TANGENT", Shape::Vec4, Meaning::Fraction)? };
    tangents.par_iter_mut().with_min_len(BATCH).for_each(|tangent| {
        *tangent = unit_or_zero(tangent.truncate()).extend(if tangent.w < 0.0 { -1.0 } else { 1.0 });
    });

    let morph_targets = targets.iter().enumerate().map(|(index, attributes)| {
        let reader = Reader { attributes, draco: None, ..reader };
        let offsets = |name, is_used: bool, meaning| {
            if is_used {
                reader.attribute(name, Shape::Vec3, meaning).at_item("targets", index)
            } else {
                Ok(Vec::new())
            }
        };
        Ok(MorphTarget {
            positions: offsets("POSITION", true, Meaning::Real)?,
            normals: offsets("NORMAL", !normals.is_empty(), Meaning::Fraction)?,
            tangents: offsets("TANGENT", !tangents.is_empty(), Meaning::Fraction)?,
        })
    });
    let mut uvs: [Vec<_>; Mesh::UV_SETS] = Default::default();
    for (uvs, set) in uvs.iter_mut().zip(uv_sets) {
        if let Some(set) = set {
            *uvs = reader.attribute(&format!("TEXCOORD_{set}"), Shape::Vec2, Meaning::Real)?;
        }
    }
    Ok(Mesh {
        morph_targets: morph_targets.collect::<Result<_>>()?,
        uvs,
        colors: reader.colors()?,
        influences: reader.influences()?,
        positions,
        normals,
        tangents,
        ..Mesh::default()
    })
}

/// Leaves a vector that is of unit length already exactly as the file has it.
fn unit_or_zero(vector: Vec3) -> Vec3 {
    if (vector.length_squared() - 1.0).abs() < 1e-5 { vector } else { vector.normalize_or_zero() }
}

impl Reader<'_> {
    /// Empty if the primitive lacks it.
    fn attribute<T: Pod>(&self, name: &str, shape: Shape, meaning: Meaning) -> Result<Vec<T>> {
        let Some(&accessor) = self.attributes.get(name) else { return Ok(Vec::new()) };
        let read = || {
            let decoded = self.draco.and_then(|draco| draco.attributes.get(name));
            let values = self.source.read_from(accessor, decoded, shape, meaning)?;
            let (found, expected) = (values.len(), self.count.unwrap_or(values.len()));
            ensure!(found == expected, "accessors[{accessor}] has {found} elements for {expected} vertices");
            Ok(values)
        };
        read().at(name)
    }

    fn colors(&self) -> Result<Vec<Vec4>> {
        const NAME: &str = "COLOR_0";
        let Some(&accessor) = self.attributes.get(NAME) else { return Ok(Vec::new()) };
        let mut colors: Vec<Vec4> = if self.source.accessor(accessor).at(NAME)?.shape == Shape::Vec3 {
            self.attribute(NAME, Shape::Vec3, Meaning::Fraction)?.into_iter().map(|rgb: Vec3| rgb.extend(1.0)).collect()
        } else {
            self.attribute(NAME, Shape::Vec4, Meaning::Fraction)?
        };
        colors.par_iter_mut().with_min_len(BATCH).for_each(|color| *color = color.clamp(Vec4::ZERO, Vec4::ONE));
        Ok(colors)
    }

    fn influences(&self) -> Result<Vec<Vec<JointInfluences>>> {
        let mut sets = Vec::new();
        loop {
            let set = sets.len();
            let joints: Vec<[u32; 4]> = self.attribute(&format!("JOINTS_{set}"), Shape::Vec4, Meaning::Index)?;
            let weights: Vec<[f32; 4]> = self.attribute(&format!("WEIGHTS_{set}"), Shape::Vec4, Meaning::Fraction)?;
            if joints.is_empty() || weights.is_empty() {
                break;
            }
            let influences = joints.into_iter().zip(weights).map(|(joints, weights)| JointInfluences {
                // Exporters leave anything in the slots that have no weight.
                joints: std::array::from_fn(|slot| {
                    if weights[slot] > 0.0 { u16::try_from(joints[slot]).unwrap_or(u16::MAX) } else { 0 }
                }),
                weights: weights.map(|weight| weight.max(0.0)),
            });
            sets.push(influences.collect::<Vec<_>>());
        }
        for vertex in 0..sets.first().map_or(0, Vec::len) {
            let total: f64 = sets.iter().flat_map(|set| set[vertex].weights).map(f64::from).sum();
            if total > 0.0 {
                let weights = sets.iter_mut().flat_map(|set| &mut set[vertex].weights);
                weights.for_each(|weight| *weight = (f64::from(*weight) / total) as f32);
            } else {
                sets[0][vertex].weights[0] = 1.0;
            }
        }
        Ok(sets)
    }
}
