//! The bottom-level structures of rigid meshes: shared by instances, built in batches, and compacted.

use std::collections::{HashMap, HashSet};

use kawara_gpu::{Gpu, RayMesh};
use wgpu::AccelerationStructureFlags as Flags;

use crate::Error;
use crate::world::GeometryId;

/// The triangles that are built at once, and the most that instances are merged up to. Scratch memory grows with it.
pub const BATCH_TRIANGLES: u32 = 1 << 21;

/// The meshes in one structure, in order.
pub type Shape = Vec<GeometryId>;

struct Bottom {
    blas: wgpu::Blas,
    users: u32,
}

#[derive(Default)]
pub struct Bottoms {
    bottoms: HashMap<Shape, Bottom>,
    /// With the triangles of each of their meshes.
    unbuilt: Vec<(Shape, Vec<RayMesh>)>,
    /// Built, and waiting for the size that they will shrink to.
    compacting: Vec<Shape>,
    unused: Vec<Shape>,
}

impl Bottoms {
    pub fn get(&self, shape: &[GeometryId]) -> &wgpu::Blas {
        &self.bottoms[shape].blas
    }

    /// Counts one more user of a shape. `meshes` is called if it is new.
    pub fn acquire(&mut self, gpu: &Gpu, shape: Shape, meshes: impl FnOnce() -> Vec<RayMesh>) {
        let bottom = self.bottoms.entry(shape).or_insert_with_key(|shape| {
            let meshes = meshes();
            let descriptor = wgpu::CreateBlasDescriptor {
                label: Some("meshes"),
                flags: Flags::PREFER_FAST_TRACE | Flags::ALLOW_COMPACTION,
                update_mode: wgpu::AccelerationStructureUpdateMode::Build,
            };
            let descriptors = meshes.iter().map(RayMesh::size).collect();
            self.unbuilt.push((shape.clone(), meshes));
            let sizes = wgpu::BlasGeometrySizeDescriptors::Triangles { descriptors };
            Bottom { blas: gpu.device.create_blas(&descriptor, sizes), users: 0 }
        });
        bottom.users += 1;
    }

    /// Counts one user less. The shape stays until the next [build](Self::build), for another to take it up.
    pub fn release(&mut self, shape: Shape) {
        if let Some(bottom) = self.bottoms.get_mut(&shape) {
            bottom.users -= 1;
            self.unused.extend((bottom.users == 0).then_some(shape));
        }
    }

    /// Frees what has no user and builds what is new. Gives the first mesh of each shape that now has a compact copy.
    pub fn build(&mut self, gpu: &Gpu) -> Result<HashSet<GeometryId>, Error> {
        for shape in self.unused.drain(..) {
            if self.bottoms.get(&shape).is_some_and(|bottom| bottom.users == 0) {
                self.bottoms.remove(&shape);
            }
        }
        let mut compacted = HashSet::new();
        self.compact(gpu, &mut compacted);
        while !self.unbuilt.is_empty() {
            let mut triangles = 0;
            let count = self.unbuilt.iter().rev().take_while(|(_, meshes)| {
                let has_room = triangles < BATCH_TRIANGLES;
                triangles += meshes.iter().map(|mesh| mesh.index_count / 3).sum::<u32>();
                has_room
            });
            let batch = self.unbuilt.split_off(self.unbuilt.len() - count.count());
            self.build_batch(gpu, batch);
            if !self.unbuilt.is_empty() {
                // Each batch gives back its scratch memory, and what compaction saves, before the next takes more.
                gpu.wait()?;
                self.compact(gpu, &mut compacted);
            }
        }
        Ok(compacted)
    }

    /// wgpu gives all the builds of one call one scratch buffer.
    fn build_batch(&mut self, gpu: &Gpu, batch: Vec<(Shape, Vec<RayMesh>)>) {
        let sizes: Vec<Vec<_>> = batch.iter().map(|(_, meshes)| meshes.iter().map(RayMesh::size).collect()).collect();
        let entries = batch.iter().zip(&sizes).map(|((shape, meshes), sizes)| {
            let geometries = meshes.iter().zip(sizes).map(|(mesh, size)| mesh.geometry(size)).collect();
            wgpu::BlasBuildEntry {
                blas: self.get(shape),
                geometry: wgpu::BlasGeometries::TriangleGeometries(geometries),
            }
        });
        let mut encoder =
            gpu.device.create_command_encoder(&wgpu::CommandEncoderDescriptor { label: Some("build meshes") });
        encoder.build_acceleration_structures(&entries.collect::<Vec<_>>(), []);
        gpu.queue.submit([encoder.finish()]);
        for (shape, _) in batch {
            self.get(&shape).prepare_compaction_async(|_| ());
            self.compacting.push(shape);
        }
    }

    fn compact(&mut self, gpu: &Gpu, compacted: &mut HashSet<GeometryId>) {
        self.compacting.retain(|shape| match self.bottoms.get_mut(shape) {
            Some(Bottom { blas, .. }) if blas.ready_for_compaction() => {
                *blas = gpu.queue.compact_blas(blas);
                compacted.extend(shape.first());
                false
            }
            other => other.is_some(),
        });
    }
}
