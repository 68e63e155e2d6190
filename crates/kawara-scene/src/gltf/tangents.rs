//! Normals and tangents that the file leaves out or leaves at zero.

use glam::{Mat2, Vec2, Vec3, Vec4};

use crate::{Mesh, Topology};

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
    // MikkTSpace has v going up the image, as a normal map's green does; glTF's goes down.
    let matrix = Mat2::from_diagonal(Vec2::new(1.0, -1.0)) * Mat2::from_cols_array(&basis.matrix.map(f32::from_bits));
    let uvs: Vec<_> = mesh.uvs[basis.slot].iter().map(|&uv| (matrix * uv).to_array()).collect();
    let corners = meshopt::generate_tangents(
        Some(&mesh.indices),
        bytemuck::cast_slice(&mesh.positions),
        bytemuck::cast_slice(&mesh.normals),
        &uvs,
        meshopt::TangentOptions::Compatible | meshopt::TangentOptions::ZeroFallback,
    );
    drop(uvs);

    // Each vertex heads a chain of its copies, one for each tangent. A `w` of 0 is a tangent not yet set.
    let count = mesh.positions.len();
    let mut tangents = vec![Vec4::ZERO; count];
    let mut next_copy = vec![0; count];
    let mut originals = Vec::new();
    for (index, corner) in mesh.indices.iter_mut().zip(corners) {
        let tangent = Some(Vec4::from_array(corner)).filter(|tangent| tangent.is_finite()).unwrap_or(Vec4::W);
        let first = *index as usize;
        if tangents[first].w == 0.0 {
            tangents[first] = tangent;
        }
        let chain =
            std::iter::successors(Some(first), |&copy| Some(next_copy[copy] as usize).filter(|&next| next != 0));
        // Looking at the newest copies only keeps the centre of a huge fan from taking quadratic time.
        let found = chain.take(8).find(|&copy| tangents[copy] == tangent);
        *index = found.unwrap_or_else(|| {
            let older = std::mem::replace(&mut next_copy[first], tangents.len() as u32);
            next_copy.push(older);
            originals.push(first as u32);
            tangents.push(tangent);
            tangents.len() - 1
        }) as u32;
    }
    if !originals.is_empty() {
        let vertices: Vec<_> = (0..count as u32).chain(originals).collect();
        let indices = std::mem::take(&mut mesh.indices);
        *mesh = mesh.gather(&vertices, indices);
    }
    mesh.tangents = tangents;
}
