//! Normals and tangents that the file leaves out or leaves at zero.

use glam::{Mat2, Vec2, Vec3, Vec4};
use rayon::prelude::*;

use super::vertices::BATCH;
use crate::{Bounds, Mesh, Topology};

/// The texture coordinates that tangents follow.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct TangentBasis {
    slot: usize,
    /// The bits of the texture transform's matrix.
    matrix: [u32; 4],
}

impl TangentBasis {
    pub fn new(slot: usize, matrix: Mat2) -> Self {
        // An even scale turns no tangent, so materials that differ only in tiling can share a mesh.
        let scale = matrix.x_axis.length().max(matrix.y_axis.length());
        let matrix = if scale.is_normal() { matrix / scale } else { Mat2::IDENTITY };
        Self { slot, matrix: matrix.to_cols_array().map(|number| (number + 0.0).to_bits()) }
    }
}

/// Gives the mesh usable normals and tangents, and generates tangents along `basis` if it has none.
pub(super) fn complete(mesh: &mut Mesh, basis: Option<TangentBasis>) {
    repair_normals(mesh);
    let is_zero = |tangent: &Vec4| tangent.truncate() == Vec3::ZERO;
    if mesh.tangents.iter().all(is_zero) {
        mesh.tangents = Vec::new();
        mesh.morph_targets.iter_mut().for_each(|target| target.tangents = Vec::new());
        if let Some(basis) = basis {
            generate(mesh, basis);
        }
    }
    for (tangent, normal) in mesh.tangents.iter_mut().zip(&mesh.normals).filter(|(tangent, _)| is_zero(tangent)) {
        *tangent = normal.any_orthonormal_vector().extend(1.0);
    }
}

/// Replaces each zero normal with that of the triangles round it.
fn repair_normals(mesh: &mut Mesh) {
    if !mesh.normals.contains(&Vec3::ZERO) {
        return;
    }
    let mut sums = vec![Vec3::ZERO; mesh.positions.len()];
    if mesh.topology == Topology::Triangles {
        for triangle in mesh.indices.as_chunks::<3>().0 {
            let [a, b, c] = triangle.map(|vertex| mesh.positions[vertex as usize]);
            triangle.iter().for_each(|&vertex| sums[vertex as usize] += (b - a).cross(c - a));
        }
    }
    for (normal, sum) in mesh.normals.iter_mut().zip(sums).filter(|(normal, _)| **normal == Vec3::ZERO) {
        *normal = sum.normalize_or(Vec3::Z);
    }
}

/// MikkTSpace (Mikkelsen, 2008). A vertex is duplicated where its corners disagree, as along a mirrored UV seam.
fn generate(mesh: &mut Mesh, basis: TangentBasis) {
    if mesh.topology != Topology::Triangles || mesh.normals.is_empty() || mesh.uvs[basis.slot].is_empty() {
        return;
    }
    let slabs = Slabs::new(mesh);
    let mut vertices = Vertices::new(mesh.positions.len());
    let mut redirected = Vec::new();
    // One slab for each thread at a time, so that the corners' tangents are never all in memory.
    let mut scratches = vec![Vec::new(); rayon::current_num_threads()];
    for first in (0..slabs.triangles.len()).step_by(scratches.len()) {
        let batch = (first..slabs.triangles.len()).into_par_iter().zip(&mut scratches);
        let batch: Vec<_> = batch.map(|(slab, scratch)| slabs.corner_tangents(slab, mesh, basis, scratch)).collect();
        for (corner, tangent) in batch.into_iter().flatten() {
            let vertex = vertices.with_tangent(mesh.indices[corner], tangent);
            if vertex != mesh.indices[corner] {
                redirected.push((corner, vertex));
            }
        }
    }
    if !redirected.is_empty() {
        let mut indices = std::mem::take(&mut mesh.indices);
        redirected.into_iter().for_each(|(corner, vertex)| indices[corner] = vertex);
        let sources: Vec<_> = (0..mesh.positions.len() as u32).chain(vertices.originals).collect();
        *mesh = mesh.gather(&sources, indices);
    }
    mesh.tangents = vertices.tangents;
}

/// A mesh cut across its longest side, so that threads can share it.
///
/// A corner's tangent depends only on the triangles that meet at its position. A slab has all of those for each of its
/// vertices, so the cuts leave no seams.
struct Slabs {
    of_vertex: Vec<u32>,
    /// For each slab, the triangles with a corner in it.
    triangles: Vec<Vec<u32>>,
}

impl Slabs {
    const TRIANGLES_IN_EACH: usize = 1 << 16;
    const SAMPLES_IN_EACH: usize = 64;

    fn new(mesh: &Mesh) -> Self {
        let spacing = 3 * Self::TRIANGLES_IN_EACH / Self::SAMPLES_IN_EACH;
        let mut samples: Vec<_> =
            mesh.indices.iter().step_by(spacing).map(|&vertex| mesh.positions[vertex as usize].as_dvec3()).collect();
        let axis = Bounds::of(samples.iter().copied()).map_or(0, |bounds| (bounds.max - bounds.min).max_position());
        samples.sort_unstable_by(|a, b| a[axis].total_cmp(&b[axis]));
        let cuts: Vec<_> = samples.iter().step_by(Self::SAMPLES_IN_EACH).skip(1).map(|at| at[axis] as f32).collect();
        let slab_of = |position: &Vec3| cuts.partition_point(|&cut| cut <= position[axis]) as u32;
        let of_vertex: Vec<_> = mesh.positions.par_iter().with_min_len(BATCH).map(slab_of).collect();

        let mut triangles = vec![Vec::new(); cuts.len() + 1];
        for (triangle, corners) in (0..).zip(mesh.indices.as_chunks::<3>().0) {
            for &vertex in corners {
                let list = &mut triangles[of_vertex[vertex as usize] as usize];
                if list.last() != Some(&triangle) {
                    list.push(triangle);
                }
            }
        }
        Self { of_vertex, triangles }
    }

    /// The slab's own corners, as places in the mesh's indices, with their tangents.
    fn corner_tangents(
        &self,
        slab: usize,
        mesh: &Mesh,
        basis: TangentBasis,
        scratch: &mut Vec<u32>,
    ) -> Vec<(usize, Vec4)> {
        let corners =
            || self.triangles[slab].iter().flat_map(|&triangle| [0, 1, 2].map(|corner| 3 * triangle as usize + corner));
        let part = mesh.subset(&Vec::from_iter(corners().map(|corner| mesh.indices[corner])), scratch);
        // MikkTSpace has v going up the image, as a normal map's green does; glTF's goes down.
        let matrix =
            Mat2::from_diagonal(Vec2::new(1.0, -1.0)) * Mat2::from_cols_array(&basis.matrix.map(f32::from_bits));
        let tangents = meshopt::generate_tangents(
            Some(&part.indices),
            bytemuck::cast_slice(&part.positions),
            bytemuck::cast_slice(&part.normals),
            &Vec::from_iter(part.uvs[basis.slot].iter().map(|&uv| (matrix * uv).to_array())),
            meshopt::TangentOptions::Compatible | meshopt::TangentOptions::ZeroFallback,
        );
        let mut own = Vec::with_capacity(tangents.len());
        for (corner, tangent) in corners().zip(tangents.into_iter().map(Vec4::from_array)) {
            if self.of_vertex[mesh.indices[corner] as usize] as usize == slab {
                own.push((corner, if tangent.is_finite() { tangent } else { Vec4::W }));
            }
        }
        own
    }
}

/// A mesh's vertices followed by their copies, one for each further tangent.
struct Vertices {
    /// A `w` of 0 is a tangent not yet set.
    tangents: Vec<Vec4>,
    /// Each vertex heads a chain of its copies, which ends at 0.
    next_copy: Vec<u32>,
    /// What each copy is a copy of.
    originals: Vec<u32>,
}

impl Vertices {
    fn new(count: usize) -> Self {
        Self { tangents: vec![Vec4::ZERO; count], next_copy: vec![0; count], originals: Vec::new() }
    }

    /// The vertex, or a copy of it, that has this tangent.
    fn with_tangent(&mut self, vertex: u32, tangent: Vec4) -> u32 {
        let own = &mut self.tangents[vertex as usize];
        if own.w == 0.0 || *own == tangent {
            *own = tangent;
            return vertex;
        }
        let next = |&copy: &u32| Some(self.next_copy[copy as usize]).filter(|&next| next != 0);
        // Looking only at the newest copies keeps the centre of a huge fan from taking quadratic time.
        let found =
            std::iter::successors(next(&vertex), next).take(8).find(|&copy| self.tangents[copy as usize] == tangent);
        found.unwrap_or_else(|| {
            let copy = self.tangents.len() as u32;
            let older = std::mem::replace(&mut self.next_copy[vertex as usize], copy);
            self.next_copy.push(older);
            self.originals.push(vertex);
            self.tangents.push(tangent);
            copy
        })
    }
}
