//! Acceleration structures that follow motion by refitting, where wgpu would rebuild them.

use std::collections::BTreeSet;

use wgpu::AccelerationStructureFlags as Flags;

use crate::native::{Refit, Update};
use crate::{Gpu, GpuError, Timer};

/// A refit keeps the old tree, which fits worse as things drift, so every so many are replaced by a rebuild.
const REFITS_PER_REBUILD: u32 = 64;

pub(crate) const TOP_FLAGS: Flags = Flags::PREFER_FAST_TRACE.union(Flags::ALLOW_UPDATE);
pub(crate) const MESH_FLAGS: Flags = Flags::PREFER_FAST_BUILD.union(Flags::ALLOW_UPDATE);

/// Indexed triangles whose positions change. The indices must not, and positions must stay finite.
#[derive(Clone, Debug)]
pub struct DeformingMesh {
    /// Three `f32` for each vertex, tightly packed, in a buffer with `BLAS_INPUT` usage.
    pub positions: wgpu::Buffer,
    /// The vertex in `positions` that index 0 means.
    pub first_vertex: u32,
    /// The number of vertices.
    pub vertex_count: u32,
    /// Three `u32` for each triangle, in a buffer with `BLAS_INPUT` usage.
    pub indices: wgpu::Buffer,
    /// Where they start in `indices`.
    pub first_index: u32,
    /// Three times the number of triangles.
    pub index_count: u32,
    /// Whether it is opaque.
    pub flags: wgpu::AccelerationStructureGeometryFlags,
}

/// What a [`RayInstance`] shows.
#[derive(Clone, Debug)]
pub enum RayGeometry {
    /// A structure that is built, and compacted if it will be, before the scene's first update.
    Rigid(wgpu::Blas),
    /// An index into the scene's deforming meshes.
    Deforming(usize),
}

/// A [`wgpu::TlasInstance`] whose geometry may deform.
#[derive(Clone, Debug)]
pub struct RayInstance {
    /// Its triangles.
    pub geometry: RayGeometry,
    /// From object to world: the three rows of four.
    pub transform: [f32; 12],
    /// 24 bits for shaders.
    pub custom_data: u32,
    /// Only rays whose mask shares a bit can hit it.
    pub mask: u8,
    /// Its hit group in a ray pipeline; 0 on a device that has none.
    pub intersection_index: u32,
    /// Overrides of opacity and winding.
    pub flags: wgpu::AccelerationStructureInstanceFlags,
}

/// What one [`RayScene::update`] did. The counts are of structures, the top level included.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct RaySceneWork {
    /// Structures refitted.
    pub refitted: usize,
    /// Structures built afresh.
    pub rebuilt: usize,
    /// Instances sent to the GPU.
    pub instances_uploaded: usize,
}

/// A top-level acceleration structure over a fixed set of instances. To add or remove one, make a new scene.
///
/// Moving instances refits only the top level and uploads only them; deforming a mesh refits it too. Without the
/// native layer, on Metal or a host's device, wgpu rebuilds instead.
#[derive(Debug)]
pub struct RayScene {
    gpu: Gpu,
    structures: Structures,
    refit: Option<Box<dyn Refit>>,
    built: bool,
    moved: BTreeSet<usize>,
    deformed: BTreeSet<usize>,
    /// Updates of the top level, and of each mesh. The meshes' counts start apart, so that rebuilds spread over frames.
    top_updates: u32,
    mesh_updates: Vec<u32>,
}

#[derive(Debug)]
pub(crate) struct Structures {
    pub top: wgpu::Tlas,
    pub instances: Vec<RayInstance>,
    pub meshes: Vec<(DeformingMesh, wgpu::Blas)>,
}

impl RayScene {
    /// A scene that its first [update](RayScene::update) builds.
    pub fn new(gpu: &Gpu, instances: Vec<RayInstance>, meshes: Vec<DeformingMesh>) -> Result<Self, GpuError> {
        if let Some(index) = instances
            .iter()
            .position(|instance| matches!(instance.geometry, RayGeometry::Deforming(mesh) if mesh >= meshes.len()))
        {
            return Err(GpuError::Validation(format!("ray instance {index} names a mesh that doesn't exist")));
        }
        // wgpu only ever builds them, and warns about the other mode.
        let update_mode = wgpu::AccelerationStructureUpdateMode::Build;
        let structures = gpu.allocate(|device| {
            let with_structure = |mesh: DeformingMesh| {
                let descriptor =
                    wgpu::CreateBlasDescriptor { label: Some("deforming mesh"), flags: MESH_FLAGS, update_mode };
                let sizes = wgpu::BlasGeometrySizeDescriptors::Triangles { descriptors: vec![mesh.size()] };
                (mesh, device.create_blas(&descriptor, sizes))
            };
            let max_instances = u32::try_from(instances.len().max(1)).unwrap_or(u32::MAX);
            let top =
                wgpu::CreateTlasDescriptor { label: Some("ray scene"), max_instances, flags: TOP_FLAGS, update_mode };
            Structures {
                top: device.create_tlas(&top),
                instances,
                meshes: meshes.into_iter().map(with_structure).collect(),
            }
        })?;
        gpu.check()?;
        Ok(Self {
            gpu: gpu.clone(),
            refit: None,
            built: false,
            moved: BTreeSet::new(),
            deformed: (0..structures.meshes.len()).collect(),
            top_updates: 0,
            mesh_updates: (0..structures.meshes.len() as u32).collect(),
            structures,
        })
    }

    /// The structure to bind. It stays the same object, and only this scene may build it.
    pub fn tlas(&self) -> &wgpu::Tlas {
        &self.structures.top
    }

    /// Gives instance `index` a transform. The one that it already has, or an index past the end, changes nothing.
    pub fn set_transform(&mut self, index: usize, transform: [f32; 12]) {
        if let Some(instance) = self.structures.instances.get_mut(index).filter(|old| old.transform != transform) {
            instance.transform = transform;
            self.moved.insert(index);
        }
    }

    /// Notes that the positions of deforming mesh `index` change before the next update.
    pub fn mark_deformed(&mut self, index: usize) {
        if index < self.structures.meshes.len() {
            self.deformed.insert(index);
        }
    }

    /// Brings the structures up to date, after what `encoder` holds and before what is added to it.
    ///
    /// wgpu can't mix native commands with its own. So if there is anything to do, `encoder` is submitted and replaced
    /// by a new one, and must have no debug group or `timer` span open. The work is timed as "acceleration structures".
    pub fn update(&mut self, encoder: &mut wgpu::CommandEncoder, timer: &mut Timer) -> Result<RaySceneWork, GpuError> {
        if self.built && self.moved.is_empty() && self.deformed.is_empty() {
            return Ok(RaySceneWork::default());
        }
        // Refitting a structure whose build was refused would be undefined.
        self.gpu.check()?;
        if let Some(native) = self.gpu.native().filter(|_| self.built && self.refit.is_none()) {
            self.refit = Some(native.refit(&self.structures)?);
            self.moved = (0..self.structures.instances.len()).collect();
        }

        timer.begin(encoder, "acceleration structures");
        let update = self.next_update();
        let (work, native_commands) = match &self.refit {
            Some(refit) => (update.work(), refit.record(&self.structures, &update, &self.gpu.queue)),
            None => (self.structures.rebuild(&self.deformed, encoder), Vec::new()),
        };
        // A debug group can't span command buffers, though the span's timestamps can.
        encoder.pop_debug_group();
        let next = self.gpu.device.create_command_encoder(&wgpu::CommandEncoderDescriptor::default());
        self.gpu.queue.submit(std::iter::once(std::mem::replace(encoder, next).finish()).chain(native_commands));
        encoder.push_debug_group("acceleration structures");
        timer.end(encoder);
        if let Some(refit) = &self.refit {
            let in_use = refit.resources();
            self.gpu.queue.on_submitted_work_done(|| drop(in_use));
        }

        self.built = true;
        self.moved.clear();
        self.deformed.clear();
        Ok(work)
    }

    fn next_update(&mut self) -> Update {
        let is_due = |updates: &mut u32| {
            *updates = updates.wrapping_add(1);
            updates.is_multiple_of(REFITS_PER_REBUILD)
        };
        Update {
            moved: self.moved.iter().copied().collect(),
            meshes: self.deformed.iter().map(|&index| (index, is_due(&mut self.mesh_updates[index]))).collect(),
            rebuild_top: is_due(&mut self.top_updates),
        }
    }
}

impl Update {
    fn work(&self) -> RaySceneWork {
        let rebuilt = self.meshes.iter().filter(|(_, rebuild)| *rebuild).count() + usize::from(self.rebuild_top);
        RaySceneWork { refitted: self.meshes.len() + 1 - rebuilt, rebuilt, instances_uploaded: self.moved.len() }
    }
}

impl Structures {
    pub fn blas<'a>(&'a self, instance: &'a RayInstance) -> &'a wgpu::Blas {
        match &instance.geometry {
            RayGeometry::Rigid(blas) => blas,
            RayGeometry::Deforming(index) => &self.meshes[*index].1,
        }
    }

    /// Builds through wgpu, which also checks every buffer, range and instance that a later refit relies on.
    fn rebuild(&mut self, deformed: &BTreeSet<usize>, encoder: &mut wgpu::CommandEncoder) -> RaySceneWork {
        for (index, instance) in self.instances.iter().enumerate() {
            let &RayInstance { transform, custom_data, mask, intersection_index, flags, .. } = instance;
            let blas = self.blas(instance);
            self.top[index] =
                Some(wgpu::TlasInstance::new(blas, transform, custom_data, mask, intersection_index, flags));
        }
        let sized: Vec<_> = deformed.iter().map(|&index| (&self.meshes[index], self.meshes[index].0.size())).collect();
        let entries: Vec<_> = sized
            .iter()
            .map(|((mesh, blas), size)| wgpu::BlasBuildEntry {
                blas,
                geometry: wgpu::BlasGeometries::TriangleGeometries(vec![mesh.geometry(size)]),
            })
            .collect();
        encoder.build_acceleration_structures(&entries, [&self.top]);
        RaySceneWork { refitted: 0, rebuilt: entries.len() + 1, instances_uploaded: self.instances.len() }
    }
}

impl DeformingMesh {
    pub(crate) const VERTEX_FORMAT: wgpu::VertexFormat = wgpu::VertexFormat::Float32x3;

    fn size(&self) -> wgpu::BlasTriangleGeometrySizeDescriptor {
        wgpu::BlasTriangleGeometrySizeDescriptor {
            vertex_format: Self::VERTEX_FORMAT,
            vertex_count: self.vertex_count,
            index_format: Some(wgpu::IndexFormat::Uint32),
            index_count: Some(self.index_count),
            flags: self.flags,
        }
    }

    fn geometry<'a>(&'a self, size: &'a wgpu::BlasTriangleGeometrySizeDescriptor) -> wgpu::BlasTriangleGeometry<'a> {
        wgpu::BlasTriangleGeometry {
            size,
            vertex_buffer: &self.positions,
            first_vertex: self.first_vertex,
            vertex_stride: Self::VERTEX_FORMAT.size(),
            index_buffer: Some(&self.indices),
            first_index: Some(self.first_index),
            transform_buffer: None,
            transform_buffer_offset: None,
        }
    }
}
