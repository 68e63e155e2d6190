//! Instances on the GPU, and the numbering of their clusters.

use bytemuck::{Pod, Zeroable};
use glam::{DAffine3, DMat3, Vec4};
use kawara_scene::{Scene, Topology};

use super::Placement;
use super::array::GpuArray;
use super::materials::Opacity;
use super::mesh::{CLUSTER_TRIANGLES, MeshAddresses, StoredMesh};
use crate::Error;
use crate::graph::Graph;

/// The `INSTANCE_` constants of `world/geometry.wgsl`.
pub mod flag {
    pub const HIDDEN: u32 = 1;
    pub const MIRRORED: u32 = 2;
    pub const DOUBLE_SIDED: u32 = 4;
    pub const MASKED: u32 = 8;
    pub const TRANSPARENT: u32 = 16;
    pub const CONFORMAL: u32 = 32;
    pub const LINES: u32 = 64;
    pub const POINTS: u32 = 128;
    pub const EMITTER: u32 = 256;
}

/// `Instance` in `world/geometry.wgsl`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct InstanceRecord {
    pub transform: [Vec4; 3],
    previous_transform: [Vec4; 3],
    pub mesh: MeshAddresses,
    material: u32,
    pub flags: u32,
    first_cluster: u32,
    pub stretch: f32,
    padding: [u32; 2],
}

pub struct Instances {
    records: GpuArray<InstanceRecord>,
    cluster_instances: GpuArray<u32>,
    /// Those changed since the last frame.
    changed: Vec<usize>,
    /// Every flag that any instance has had.
    pub flags_in_use: u32,
}

impl Instances {
    pub fn new() -> Self {
        Self {
            records: GpuArray::new("instances"),
            cluster_instances: GpuArray::new("cluster_instances"),
            changed: Vec::new(),
            flags_in_use: 0,
        }
    }

    pub fn records(&self) -> &[InstanceRecord] {
        self.records.items()
    }

    pub fn cluster_count(&self) -> u32 {
        self.cluster_instances.len()
    }

    pub fn triangle_count(&self) -> u64 {
        self.records().iter().map(|record| u64::from(record.mesh.triangle_count)).sum()
    }

    /// The instances that differ from the last frame.
    pub fn changed(&self) -> &[usize] {
        &self.changed
    }

    /// Takes in those of the scene's instances that are new. Each list of clusters may fill `byte_limit`.
    pub fn add_new(
        &mut self,
        scene: &Scene,
        meshes: &[StoredMesh],
        placement: &Placement,
        byte_limit: u64,
    ) -> Result<(), Error> {
        let first = self.records().len();
        let clusters =
            |index: usize| meshes[scene.instances[index].mesh].addresses.triangle_count.div_ceil(CLUSTER_TRIANGLES);
        let total = u64::from(self.cluster_count())
            + (first..scene.instances.len()).map(|index| u64::from(clusters(index))).sum::<u64>();
        // Ids have 32 bits, and the hardware rasteriser may list a cluster once for each side.
        let limit = (byte_limit / 8).min(u64::from(u32::MAX / CLUSTER_TRIANGLES));
        if total > limit {
            return Err(Error::TooManyTriangles { limit: limit * u64::from(CLUSTER_TRIANGLES) });
        }
        for index in first..scene.instances.len() {
            let mesh = meshes[scene.instances[index].mesh].addresses;
            self.records.extend([InstanceRecord { mesh, first_cluster: self.cluster_count(), ..Zeroable::zeroed() }]);
            self.cluster_instances.extend(std::iter::repeat_n(index as u32, clusters(index) as usize));
            self.update(scene, index, placement);
            self.stop(index);
        }
        Ok(())
    }

    /// Takes in an instance's transform and material.
    pub fn update(&mut self, scene: &Scene, index: usize, placement: &Placement) {
        let instance = &scene.instances[index];
        let (material, mesh) = (&scene.materials[instance.material], &scene.meshes[instance.mesh]);
        let (stretch, conformal) = stretch(instance.transform.matrix3);
        let is_thin = mesh.topology != Topology::Triangles;
        let opacity = Opacity::of(material, mesh);
        let flags = [
            (flag::HIDDEN, stretch == 0.0 || mesh.indices.is_empty()),
            (flag::MIRRORED, instance.transform.matrix3.determinant() < 0.0 && !is_thin),
            (flag::DOUBLE_SIDED, material.double_sided || is_thin),
            (flag::MASKED, opacity.is_masked),
            (flag::TRANSPARENT, opacity.is_transparent),
            (flag::EMITTER, material.emissive.max_element() > 0.0 && !material.unlit && !is_thin),
            (flag::CONFORMAL, conformal),
            (flag::LINES, mesh.topology == Topology::Lines),
            (flag::POINTS, mesh.topology == Topology::Points),
        ];
        let record = self.records.get_mut(index);
        record.transform = rows(instance.transform, placement);
        record.material = instance.material as u32;
        record.flags = flags.into_iter().filter(|&(_, set)| set).map(|(flag, _)| flag).sum();
        record.stretch = stretch as f32;
        self.flags_in_use |= record.flags;
        self.changed.push(index);
    }

    /// Restates every transform after the anchor moved by `shift`.
    pub fn move_anchor(&mut self, scene: &Scene, placement: &Placement, shift: glam::Vec3) {
        for index in 0..self.records().len() {
            let record = self.records.get_mut(index);
            let was_still = record.transform == record.previous_transform;
            (0..3).for_each(|axis| record.previous_transform[axis].w -= shift[axis]);
            self.update(scene, index, placement);
            if was_still {
                self.stop(index);
            }
        }
    }

    fn stop(&mut self, index: usize) {
        let record = &self.records()[index];
        if record.transform != record.previous_transform {
            let record = self.records.get_mut(index);
            record.previous_transform = record.transform;
        }
    }

    pub fn declare(&mut self, graph: &mut Graph) -> Result<(), Error> {
        self.records.declare(graph)?;
        self.cluster_instances.declare(graph)
    }

    /// Makes this frame's transforms the previous ones.
    pub fn end_frame(&mut self) {
        for index in std::mem::take(&mut self.changed) {
            self.stop(index);
        }
    }
}

fn rows(transform: DAffine3, placement: &Placement) -> [Vec4; 3] {
    let translation = placement.stored(transform.translation);
    std::array::from_fn(|row| transform.matrix3.row(row).as_vec3().extend(translation[row]))
}

/// A bound on how much the matrix lengthens a vector, and whether it keeps angles.
fn stretch(matrix: DMat3) -> (f64, bool) {
    // Gershgorin's bound on the largest eigenvalue of MᵀM, which is exact where there is no shear.
    let gram = matrix.transpose() * matrix;
    let largest = (0..3).map(|axis| gram.col(axis).abs().element_sum()).fold(0.0, f64::max);
    (largest.sqrt(), gram.abs_diff_eq(DMat3::IDENTITY * largest, 1e-4 * largest))
}
