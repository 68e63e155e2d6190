//! Instances on the GPU, and the numbering of their clusters.

use std::ops::Range;

use bytemuck::{Pod, Zeroable};
use glam::{DAffine3, DMat3, Vec4};
use kawara_scene::{Instance, Material, Mesh, Scene, Topology};

use super::Placement;
use super::array::GpuArray;
use super::marks::Marks;
use super::materials::Opacity;
use super::mesh::{CLUSTER_TRIANGLES, GeometryId, MeshAddresses, PosedArrays, StoredMesh};
use super::pool::{ABSENT, GeometryPool};
use super::ranges::Ranges;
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
}

/// What an instance draws. A removed one has the default, which is nothing.
#[derive(Default)]
pub struct InstanceGeometry {
    pub mesh: Option<GeometryId>,
    pub posed: Option<PosedArrays>,
    /// Whether `posed` holds the last frame's pose, which is false until it has been written once.
    has_history: bool,
    clusters: Range<u32>,
}

pub struct Instances {
    records: GpuArray<InstanceRecord>,
    geometries: Vec<InstanceGeometry>,
    cluster_instances: GpuArray<u32>,
    cluster_numbers: Ranges,
    triangle_count: u64,
    /// Those changed since the last frame, and those of them whose pose has.
    changed: Marks,
    posed: Marks,
    /// Every flag that any instance has had since the last [survey](Self::survey_flags). Shaders are specialised on
    /// it, so it doesn't follow each removal.
    pub flags_in_use: u32,
}

impl Instances {
    /// Each list of clusters may fill `byte_limit`.
    pub fn new(byte_limit: u64) -> Self {
        // Ids have 32 bits, and the hardware rasteriser may list a cluster once for each side.
        let most_clusters = (byte_limit / 8).min(u64::from(u32::MAX / CLUSTER_TRIANGLES));
        Self {
            records: GpuArray::new("instances"),
            geometries: Vec::new(),
            cluster_instances: GpuArray::new("cluster_instances"),
            cluster_numbers: Ranges::new(most_clusters as u32),
            triangle_count: 0,
            changed: Marks::default(),
            posed: Marks::default(),
            flags_in_use: 0,
        }
    }

    pub fn records(&self) -> &[InstanceRecord] {
        self.records.items()
    }

    pub fn geometry(&self, index: usize) -> &InstanceGeometry {
        &self.geometries[index]
    }

    /// With the numbers that removed instances have left free.
    pub fn cluster_count(&self) -> u32 {
        self.cluster_instances.len()
    }

    pub fn triangle_count(&self) -> u64 {
        self.triangle_count
    }

    /// The instances that differ from the last frame.
    pub fn changed(&self) -> &[usize] {
        self.changed.list()
    }

    /// The instances whose pose differs from the last frame.
    pub fn posed(&self) -> &[usize] {
        self.posed.list()
    }

    /// Finds room for what the instances draw: for all of them, or for none.
    pub fn reserve(
        &mut self,
        instances: &[&Instance],
        meshes: &[StoredMesh],
        pool: &mut GeometryPool,
    ) -> Result<Vec<InstanceGeometry>, Error> {
        let deforms = |instance: &Instance| instance.pose.is_some() && meshes[instance.mesh].deforms();
        let deformed = instances.iter().filter(|instance| deforms(instance));
        let blocks = pool.allocate(deformed.flat_map(|instance| meshes[instance.mesh].posed_lengths()))?;
        let mut posed = blocks.as_chunks().0.iter().copied().map(PosedArrays::new);
        let mut reserved: Vec<InstanceGeometry> = Vec::with_capacity(instances.len());
        for instance in instances {
            let mesh = &meshes[instance.mesh];
            let Some(clusters) = self.cluster_numbers.take(mesh.cluster_count()) else {
                reserved.into_iter().for_each(|geometry| self.cluster_numbers.give_back(geometry.clusters));
                pool.free(&blocks);
                let limit = u64::from(self.cluster_numbers.limit()) * u64::from(CLUSTER_TRIANGLES);
                return Err(Error::TooManyTriangles { limit });
            };
            let posed = if deforms(instance) { posed.next() } else { None };
            reserved.push(InstanceGeometry { mesh: Some(mesh.id), posed, has_history: false, clusters });
        }
        Ok(reserved)
    }

    /// Gives an instance, or the next new one, what it draws, and frees what it drew. It starts without motion.
    pub fn attach(
        &mut self,
        scene: &Scene,
        index: usize,
        (geometry, mesh): (InstanceGeometry, MeshAddresses),
        pool: &mut GeometryPool,
        placement: &Placement,
    ) {
        if index == self.geometries.len() {
            self.geometries.push(InstanceGeometry::default());
            self.records.extend([InstanceRecord::zeroed()]);
        }
        let missing = self.cluster_numbers.end().saturating_sub(self.cluster_count());
        self.cluster_instances.extend(std::iter::repeat_n(ABSENT, missing as usize));
        geometry.clusters.clone().for_each(|cluster| *self.cluster_instances.get_mut(cluster as usize) = index as u32);
        let record = self.records.get_mut(index);
        self.triangle_count += u64::from(mesh.triangle_count);
        self.triangle_count -= u64::from(record.mesh.triangle_count);
        record.mesh = geometry.posed.as_ref().map_or(mesh, |posed| posed.addresses(mesh));
        record.first_cluster = geometry.clusters.start;

        let old = std::mem::replace(&mut self.geometries[index], geometry);
        old.clusters.clone().for_each(|cluster| *self.cluster_instances.get_mut(cluster as usize) = ABSENT);
        self.cluster_numbers.give_back(old.clusters);
        old.posed.into_iter().for_each(|posed| posed.free(pool));
        self.update(scene, index, placement);
        self.update_pose(index);
        self.stop(index);
    }

    /// Takes in an instance's transform and material.
    pub fn update(&mut self, scene: &Scene, index: usize, placement: &Placement) {
        let instance = &scene.instances[index];
        let mesh = &scene.meshes[instance.mesh];
        let (stretch, conformal) = stretch(instance.transform.matrix3);
        let record = self.records.get_mut(index);
        record.transform = rows(instance.transform, placement);
        record.material = instance.material as u32;
        record.stretch = stretch as f32;
        record.flags = surface_flags(&scene.materials[instance.material], mesh)
            | sum_of([
                (flag::HIDDEN, !instance.is_visible() || record.mesh.triangle_count == 0),
                (
                    flag::MIRRORED,
                    instance.transform.matrix3.determinant() < 0.0 && mesh.topology == Topology::Triangles,
                ),
                (flag::CONFORMAL, conformal),
            ]);
        self.flags_in_use |= record.flags;
        self.changed.mark(index);
    }

    /// Has an instance deformed again in the next frame.
    pub fn update_pose(&mut self, index: usize) {
        let geometry = &self.geometries[index];
        let Some(posed) = &geometry.posed else { return };
        if geometry.has_history {
            self.records.get_mut(index).mesh.previous_positions = posed.previous_positions.address;
        }
        self.posed.mark(index);
        self.changed.mark(index);
    }

    /// Forgets the flags that no instance has any more.
    pub fn survey_flags(&mut self, scene: &Scene) {
        let flags =
            |instance: &Instance| surface_flags(&scene.materials[instance.material], &scene.meshes[instance.mesh]);
        self.flags_in_use = scene.instances.iter().map(flags).fold(0, |all, flags| all | flags);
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
        graph.uniform("instances_changed", &u32::from(!self.changed().is_empty()));
        self.records.declare(graph)?;
        self.cluster_instances.declare(graph)
    }

    /// Makes this frame's transforms and poses the previous ones.
    pub fn end_frame(&mut self) {
        for index in self.changed.take() {
            self.stop(index);
        }
        for index in self.posed.take() {
            let mesh = &mut self.records.get_mut(index).mesh;
            mesh.previous_positions = mesh.positions;
            self.geometries[index].has_history = true;
        }
    }
}

/// The flags that don't depend on the transform.
pub fn surface_flags(material: &Material, mesh: &Mesh) -> u32 {
    let is_thin = mesh.topology != Topology::Triangles;
    let opacity = Opacity::of(material, mesh);
    sum_of([
        (flag::DOUBLE_SIDED, material.double_sided || is_thin),
        (flag::MASKED, opacity.is_masked),
        (flag::TRANSPARENT, opacity.is_transparent),
        (flag::EMITTER, material.emissive.max_element() > 0.0 && !material.unlit && !is_thin),
        (flag::LINES, mesh.topology == Topology::Lines),
        (flag::POINTS, mesh.topology == Topology::Points),
    ])
}

fn sum_of<const COUNT: usize>(flags: [(u32, bool); COUNT]) -> u32 {
    flags.into_iter().map(|(flag, is_set)| flag * u32::from(is_set)).sum()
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
