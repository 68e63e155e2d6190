//! Skins and morph targets, in compute.
//!
//! A deformed instance has its own positions, normals, tangents and cluster bounds in the geometry pool. They are
//! written when its pose changes, and every later pass reads them as it reads any mesh.

use bytemuck::{Pod, Zeroable};
use glam::Mat4;
use kawara_scene::{Pose, Scene};

use crate::Error;
use crate::graph::Graph;
use crate::world::{CLUSTER_TRIANGLES, GpuArray, PosedArrays, StoredMesh, World};

/// `ITEM_GROUP` in `common/items.wgsl`.
const GROUP_VERTICES: u32 = 64;

/// `Deformation` in `deform.wgsl`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Deformation {
    first_groups: [u32; 2],
    vertex_count: u32,
    triangle_count: u32,
    rest: [u32; 3],
    indices: u32,
    posed: [u32; 3],
    previous_positions: u32,
    joints: [u32; 2],
    influence_sets: [u32; 2],
    morph_targets: [u32; 2],
    clusters: u32,
    padding: u32,
}

pub struct Deformer {
    deformations: GpuArray<Deformation>,
    rows: GpuArray<[u32; 4]>,
}

impl Deformer {
    pub fn new() -> Self {
        Self { deformations: GpuArray::new("deformations"), rows: GpuArray::new("pose_rows") }
    }

    /// Deforms the instances whose pose has changed since the last frame.
    pub fn deform(&mut self, graph: &mut Graph, scene: &Scene, world: &World) -> Result<(), Error> {
        self.deformations.replace([]);
        self.rows.replace([]);
        let mut groups = [0; 2];
        for &index in world.instances.posed() {
            let instance = &scene.instances[index];
            if let (Some(pose), Some(arrays)) = (&instance.pose, &world.instances.geometry(index).posed) {
                let mesh = &world.meshes[instance.mesh];
                self.add(mesh, pose, arrays, groups);
                groups[0] += mesh.vertex_count.div_ceil(GROUP_VERTICES);
                groups[1] += mesh.cluster_count();
            }
        }
        if self.deformations.items().is_empty() {
            return Ok(());
        }
        self.deformations.declare(graph)?;
        self.rows.declare(graph)?;
        graph.uniform("deformation_count", &self.deformations.len());
        graph.pass("deform");
        graph.compute("deform/deform", "pose_vertices").items(groups[0] * GROUP_VERTICES);
        graph.compute("deform/deform", "bound_clusters").items(groups[1] * CLUSTER_TRIANGLES);
        Ok(())
    }

    fn add(&mut self, mesh: &StoredMesh, pose: &Pose, arrays: &PosedArrays, first_groups: [u32; 2]) {
        let joints = pose.joints.iter().flat_map(|&joint| [0, 1, 2].map(|row| Mat4::from(joint).row(row)));
        let influence_sets = mesh.influence_sets.iter().filter(|_| !pose.joints.is_empty());
        let morph_targets = mesh.morph_targets.iter().zip(&pose.morph_weights).filter(|(_, weight)| **weight != 0.0);
        let rest = &mesh.addresses;
        let deformation = Deformation {
            first_groups,
            vertex_count: mesh.vertex_count,
            triangle_count: rest.triangle_count,
            rest: [rest.positions, rest.normals, rest.tangents],
            indices: rest.indices,
            posed: [arrays.positions, arrays.normals, arrays.tangents].map(|block| block.address),
            previous_positions: arrays.previous_positions.address,
            joints: self.add_rows(joints.map(bytemuck::cast)),
            influence_sets: self.add_rows(influence_sets.map(|&address| [address; 4])),
            morph_targets: self.add_rows(morph_targets.map(|(&[a, b, c], weight)| [a, b, c, weight.to_bits()])),
            clusters: arrays.clusters.address,
            padding: 0,
        };
        self.deformations.extend([deformation]);
    }

    /// Gives the first of them, and their number.
    fn add_rows(&mut self, rows: impl Iterator<Item = [u32; 4]>) -> [u32; 2] {
        let first = self.rows.len();
        self.rows.extend(rows);
        [first, self.rows.len() - first]
    }
}
