//! Acceleration structures, kept in step with the world's instances.
//!
//! Neighbouring instances with one transform, such as the primitives of a glTF node, share a bottom-level structure.
//! They usually overlap, and a ray would otherwise have to enter each in turn.

use std::collections::HashMap;
use std::ops::Range;

use kawara_gpu::Gpu;
use kawara_scene::Scene;
use wgpu::{AccelerationStructureFlags as Flags, AccelerationStructureUpdateMode as UpdateMode};

use crate::Error;
use crate::graph::{Graph, Resource};
use crate::world::{InstanceRecord, World, flag};

/// The triangles that are built at once, and the most that instances are merged up to. Scratch memory grows with it.
const BATCH_TRIANGLES: u32 = 1 << 21;
const SEE_THROUGH: u32 = flag::MASKED | flag::TRANSPARENT;
/// What rays don't meet.
const UNTRACED: u32 = flag::HIDDEN | flag::LINES | flag::POINTS;

/// The addresses of the positions of each mesh in a bottom-level structure, which tell it from all others.
type Shape = Vec<u32>;

pub struct Structures {
    /// Runs of instances; each is one entry of the top level.
    groups: Vec<Range<usize>>,
    bottoms: HashMap<Shape, wgpu::Blas>,
    /// Built, and waiting for the size that they will shrink to.
    compacting: Vec<Shape>,
    top: wgpu::Tlas,
    tops_made: u64,
    is_built: bool,
}

impl Structures {
    pub fn new(gpu: &Gpu) -> Self {
        let top = new_top(gpu, 1);
        Self { groups: Vec::new(), bottoms: HashMap::new(), compacting: Vec::new(), top, tops_made: 0, is_built: false }
    }

    pub fn top(&self) -> &wgpu::Tlas {
        &self.top
    }

    /// Builds what changed, which is nothing if nothing moved, and declares `scene_structure`.
    pub fn update(
        &mut self,
        graph: &mut Graph,
        encoder: &mut wgpu::CommandEncoder,
        scene: &Scene,
        world: &World,
    ) -> Result<(), Error> {
        let records = world.instances.records();
        let mut moved: Vec<usize> = world.instances.changed().iter().map(|&index| self.group_of(index)).collect();
        moved.sort_unstable();
        moved.dedup();
        let holds =
            |group: &Range<usize>| records[group.clone()].windows(2).all(|pair| belong_together(&pair[0], &pair[1]));
        let is_known = |group: &Range<usize>| {
            !is_traced(&records[group.start]) || self.bottoms.contains_key(&shape(&records[group.clone()]))
        };
        let regroups = !self.is_built
            || !moved.iter().all(|&group| self.groups.get(group).is_some_and(|group| holds(group) && is_known(group)));
        if regroups {
            self.regroup(&graph.gpu, scene, world)?;
        }
        if self.compact(&graph.gpu) || regroups {
            moved = (0..self.groups.len()).collect();
        }
        if !moved.is_empty() || !self.is_built {
            moved.into_iter().for_each(|group| self.place(group, records));
            graph.timer.begin(encoder, "acceleration_structures");
            encoder.build_acceleration_structures([], [&self.top]);
            graph.timer.end(encoder);
        }
        self.is_built = true;
        graph.resources.set("scene_structure", Resource::Structure(self.tops_made));
        Ok(())
    }

    fn group_of(&self, instance: usize) -> usize {
        self.groups.partition_point(|group| group.end <= instance)
    }

    /// Splits the groups whose instances have parted, groups the new instances, and builds the shapes that are new.
    fn regroup(&mut self, gpu: &Gpu, scene: &Scene, world: &World) -> Result<(), Error> {
        let records = world.instances.records();
        let unseen = self.groups.last().map_or(0, |group| group.end)..records.len();
        for old in std::mem::take(&mut self.groups).into_iter().chain([unseen]) {
            let mut triangles = 0;
            for index in old.clone() {
                triangles += records[index].mesh.triangle_count;
                match self.groups.last_mut() {
                    Some(group)
                        if index > old.start
                            && triangles <= BATCH_TRIANGLES
                            && belong_together(&records[index - 1], &records[index]) =>
                    {
                        group.end += 1
                    }
                    _ => {
                        self.groups.push(index..index + 1);
                        triangles = records[index].mesh.triangle_count;
                    }
                }
            }
        }
        let limit = gpu.device.limits().max_tlas_instance_count as usize;
        if records.len() > limit {
            return Err(Error::Unsupported(format!("ray tracing of more than {limit} instances")));
        }
        if self.groups.len() > self.top.get().len() {
            self.top = new_top(gpu, self.groups.len().max(2 * self.top.get().len()).min(limit));
            self.tops_made += 1;
        }

        let traced = self.groups.iter().filter(|group| is_traced(&records[group.start]));
        let shapes: HashMap<Shape, Range<usize>> =
            traced.map(|group| (shape(&records[group.clone()]), group.clone())).collect();
        self.bottoms.retain(|shape, _| shapes.contains_key(shape));
        let mut missing: Vec<_> = shapes.into_iter().filter(|(shape, _)| !self.bottoms.contains_key(shape)).collect();
        while !missing.is_empty() {
            let mut triangles = 0;
            let count = missing.iter().rev().take_while(|(_, group)| {
                let has_room = triangles < BATCH_TRIANGLES;
                triangles += records[group.clone()].iter().map(|record| record.mesh.triangle_count).sum::<u32>();
                has_room
            });
            let batch = missing.split_off(missing.len() - count.count());
            self.build_bottoms(gpu, batch, scene, world);
            if !missing.is_empty() {
                // Each batch gives back its scratch memory, and what compaction saves, before the next takes more.
                gpu.wait()?;
                self.compact(gpu);
            }
        }
        Ok(())
    }

    fn build_bottoms(&mut self, gpu: &Gpu, batch: Vec<(Shape, Range<usize>)>, scene: &Scene, world: &World) {
        let records = world.instances.records();
        let size = |index: usize| wgpu::BlasTriangleGeometrySizeDescriptor {
            vertex_format: wgpu::VertexFormat::Float32x3,
            vertex_count: scene.meshes[scene.instances[index].mesh].positions.len() as u32,
            index_format: Some(wgpu::IndexFormat::Uint32),
            index_count: Some(3 * records[index].mesh.triangle_count),
            // Holes are found by the ray's own shader, so traversal never has to ask.
            flags: wgpu::AccelerationStructureGeometryFlags::OPAQUE,
        };
        let sizes: Vec<Vec<_>> = batch.iter().map(|(_, group)| group.clone().map(size).collect()).collect();
        let descriptor = wgpu::CreateBlasDescriptor {
            label: Some("meshes"),
            flags: Flags::PREFER_FAST_TRACE | Flags::ALLOW_COMPACTION,
            update_mode: UpdateMode::Build,
        };
        let create = |sizes: &Vec<_>| {
            gpu.device
                .create_blas(&descriptor, wgpu::BlasGeometrySizeDescriptors::Triangles { descriptors: sizes.clone() })
        };
        let bottoms: Vec<_> = sizes.iter().map(create).collect();
        let entries = batch.iter().zip(&sizes).zip(&bottoms).map(|(((_, group), sizes), blas)| {
            let geometries = records[group.clone()].iter().zip(sizes).map(|(record, size)| {
                let (vertex_buffer, first_word) = world.pool.locate(record.mesh.positions);
                let (index_buffer, first_index) = world.pool.locate(record.mesh.indices);
                wgpu::BlasTriangleGeometry {
                    size,
                    vertex_buffer,
                    first_vertex: first_word / 3,
                    vertex_stride: 12,
                    index_buffer: Some(index_buffer),
                    first_index: Some(first_index),
                    transform_buffer: None,
                    transform_buffer_offset: None,
                }
            });
            wgpu::BlasBuildEntry { blas, geometry: wgpu::BlasGeometries::TriangleGeometries(geometries.collect()) }
        });
        let mut encoder =
            gpu.device.create_command_encoder(&wgpu::CommandEncoderDescriptor { label: Some("build meshes") });
        encoder.build_acceleration_structures(&entries.collect::<Vec<_>>(), []);
        gpu.queue.submit([encoder.finish()]);
        for ((shape, _), blas) in batch.into_iter().zip(bottoms) {
            blas.prepare_compaction_async(|_| ());
            self.compacting.push(shape.clone());
            self.bottoms.insert(shape, blas);
        }
    }

    /// Swaps in compact copies of the structures that are ready, and tells whether there were any.
    fn compact(&mut self, gpu: &Gpu) -> bool {
        let waiting = self.compacting.len();
        self.compacting.retain(|shape| match self.bottoms.get_mut(shape) {
            Some(blas) if blas.ready_for_compaction() => {
                *blas = gpu.queue.compact_blas(blas);
                false
            }
            other => other.is_some(),
        });
        self.compacting.len() < waiting
    }

    fn place(&mut self, group: usize, records: &[InstanceRecord]) {
        let members = self.groups[group].clone();
        let first = &records[members.start];
        self.top[group] = is_traced(first).then(|| {
            let mut entry = wgpu::TlasInstance::from_blas_transformed(
                &self.bottoms[&shape(&records[members.clone()])],
                bytemuck::cast(first.transform),
            );
            entry.custom_data = members.start as u32;
            entry.intersection_index = (first.flags & SEE_THROUGH != 0).into();
            entry
        });
    }
}

fn is_traced(record: &InstanceRecord) -> bool {
    record.flags & UNTRACED == 0
}

fn belong_together(a: &InstanceRecord, b: &InstanceRecord) -> bool {
    let is_rigid = |record: &InstanceRecord| record.mesh.positions == record.mesh.previous_positions;
    let sees_through = |record: &InstanceRecord| record.flags & SEE_THROUGH != 0;
    a.transform == b.transform
        && sees_through(a) == sees_through(b)
        && [a, b].into_iter().all(|record| is_traced(record) && is_rigid(record))
}

fn shape(records: &[InstanceRecord]) -> Shape {
    records.iter().map(|record| record.mesh.positions).collect()
}

fn new_top(gpu: &Gpu, capacity: usize) -> wgpu::Tlas {
    gpu.device.create_tlas(&wgpu::CreateTlasDescriptor {
        label: Some("scene"),
        max_instances: capacity as u32,
        flags: Flags::PREFER_FAST_TRACE,
        update_mode: UpdateMode::Build,
    })
}
