//! Morphing and skinning on the CPU.

use glam::{Affine3A, Mat3A, Vec3, Vec3A};

use crate::{Mesh, MorphTarget, Pose};

impl Mesh {
    /// The mesh with `pose` baked in, and so without joints or morph targets.
    ///
    /// Each vertex is morphed, then moved by the weighted sum of its joints' matrices. Tangents go through that
    /// matrix and normals through its inverse transpose, and both are normalised; one that collapses keeps its rest
    /// value. The tangent's `w` doesn't change.
    pub fn posed(&self, pose: &Pose) -> Mesh {
        let normal = |(vertex, &rest): (usize, &Vec3)| {
            let Mat3A { x_axis: x, y_axis: y, z_axis: z } = self.skin_matrix(pose, vertex).matrix3;
            // The cofactors are the inverse transpose times the determinant, and exist for a flattened joint too.
            let cofactors = Mat3A::from_cols(y.cross(z), z.cross(x), x.cross(y));
            let sign = if x.dot(cofactors.x_axis) < 0.0 { -1.0 } else { 1.0 };
            (cofactors * (rest + self.morph_offset(pose, vertex, |target| &target.normals)) * sign).normalize_or(rest)
        };
        let tangents = self.tangents.iter().enumerate().map(|(vertex, rest)| {
            let morphed = rest.truncate() + self.morph_offset(pose, vertex, |target| &target.tangents);
            self.skin_matrix(pose, vertex).transform_vector3(morphed).normalize_or(rest.truncate()).extend(rest.w)
        });
        Mesh {
            topology: self.topology,
            indices: self.indices.clone(),
            positions: self.posed_positions(pose).collect(),
            normals: self.normals.iter().enumerate().map(normal).collect(),
            tangents: tangents.collect(),
            uvs: self.uvs.clone(),
            colors: self.colors.clone(),
            influences: Vec::new(),
            morph_targets: Vec::new(),
        }
    }

    pub(crate) fn posed_positions(&self, pose: &Pose) -> impl Iterator<Item = Vec3> {
        self.positions.iter().enumerate().map(|(vertex, rest)| {
            let morphed = rest + self.morph_offset(pose, vertex, |target| &target.positions);
            self.skin_matrix(pose, vertex).transform_point3(morphed)
        })
    }

    fn morph_offset(&self, pose: &Pose, vertex: usize, attribute: impl Fn(&MorphTarget) -> &[Vec3]) -> Vec3 {
        let active = self.morph_targets.iter().zip(&pose.morph_weights).filter(|(_, weight)| **weight != 0.0);
        active.filter_map(|(target, weight)| Some(attribute(target).get(vertex)? * weight)).sum()
    }

    fn skin_matrix(&self, pose: &Pose, vertex: usize) -> Affine3A {
        if pose.joints.is_empty() || self.influences.is_empty() {
            return Affine3A::IDENTITY;
        }
        let mut sum = Affine3A { matrix3: Mat3A::ZERO, translation: Vec3A::ZERO };
        for influences in self.influences.iter().filter_map(|set| set.get(vertex)) {
            for (joint, weight) in influences.joints.into_iter().zip(influences.weights) {
                if let Some(matrix) = pose.joints.get(usize::from(joint)) {
                    sum.matrix3 += matrix.matrix3 * weight;
                    sum.translation += matrix.translation * weight;
                }
            }
        }
        sum
    }
}
