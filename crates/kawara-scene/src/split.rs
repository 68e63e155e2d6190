//! Meshes made from parts of others.

use rayon::prelude::*;

use crate::{Mesh, MorphTarget};

impl Mesh {
    pub(crate) fn is_within_limits(&self) -> bool {
        self.positions.len().max(self.indices.len() / self.topology.corners()) <= Self::MAX_ELEMENTS
    }

    /// The mesh in as many pieces as [`Self::MAX_ELEMENTS`] demands; none if it is empty. Indices must be in range.
    pub(crate) fn split(self) -> Vec<Mesh> {
        if self.indices.is_empty() {
            Vec::new()
        } else if self.is_within_limits() {
            vec![self]
        } else {
            // A piece can't have more vertices than indices.
            let length = Self::MAX_ELEMENTS - Self::MAX_ELEMENTS % self.topology.corners();
            self.indices
                .par_chunks(length)
                .map_init(Vec::new, |scratch, indices| self.subset(indices, scratch))
                .collect()
        }
    }

    /// A mesh of `indices` with only the vertices that they use.
    ///
    /// `scratch` starts empty. Reusing it keeps the time in line with `indices` and not with the whole mesh.
    pub(crate) fn subset(&self, indices: &[u32], scratch: &mut Vec<u32>) -> Mesh {
        // For each vertex, its new index plus one.
        if scratch.is_empty() {
            *scratch = vec![0; self.positions.len()];
        }
        let mut vertices = Vec::new();
        let renumbered = indices.iter().map(|&vertex| {
            let slot = &mut scratch[vertex as usize];
            if *slot == 0 {
                vertices.push(vertex);
                *slot = vertices.len() as u32;
            }
            *slot - 1
        });
        let indices = renumbered.collect();
        vertices.iter().for_each(|&vertex| scratch[vertex as usize] = 0);
        self.gather(&vertices, indices)
    }

    /// A mesh of copies of `vertices`, which `indices` count through.
    pub(crate) fn gather(&self, vertices: &[u32], indices: Vec<u32>) -> Mesh {
        fn pick<T: Copy>(values: &[T], vertices: &[u32]) -> Vec<T> {
            if values.is_empty() {
                Vec::new()
            } else {
                vertices.iter().map(|&vertex| values[vertex as usize]).collect()
            }
        }
        let morph_targets = self.morph_targets.iter().map(|target| MorphTarget {
            positions: pick(&target.positions, vertices),
            normals: pick(&target.normals, vertices),
            tangents: pick(&target.tangents, vertices),
        });
        Mesh {
            topology: self.topology,
            indices,
            positions: pick(&self.positions, vertices),
            normals: pick(&self.normals, vertices),
            tangents: pick(&self.tangents, vertices),
            uvs: self.uvs.each_ref().map(|uvs| pick(uvs, vertices)),
            colors: pick(&self.colors, vertices),
            influences: self.influences.iter().map(|set| pick(set, vertices)).collect(),
            morph_targets: morph_targets.collect(),
        }
    }

    /// The memory that all attributes of one vertex take.
    pub(crate) fn vertex_bytes(&self) -> usize {
        fn first<T>(values: &[T]) -> usize {
            values.first().map_or(0, size_of_val)
        }
        let targets =
            self.morph_targets.iter().flat_map(|target| [&target.positions, &target.normals, &target.tangents]);
        [&self.positions, &self.normals].into_iter().chain(targets).map(|values| first(values)).sum::<usize>()
            + self.influences.iter().map(|set| first(set)).sum::<usize>()
            + first(&self.tangents)
            + first(&self.colors)
            + self.uvs.iter().map(|set| first(set)).sum::<usize>()
    }
}
