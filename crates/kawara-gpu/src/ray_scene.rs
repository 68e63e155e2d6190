//! Acceleration structures that follow motion by refitting, where wgpu would rebuild them.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use wgpu::AccelerationStructureFlags as Flags;

use crate::native::{CHANGE_BYTES, Refit, Update};
use crate::{Gpu, GpuError, Timer};

/// A refit keeps the old tree, which fits worse as things drift, so every so many are replaced by a rebuild.
const REFITS_PER_REBUILD: u32 = 64;

/// With fewer instances for each kind, showing wgpu one of each saves too little to repay a second build.
const FEWEST_OF_A_KIND: usize = 4;

pub(crate) const TOP_FLAGS: Flags = Flags::PREFER_FAST_TRACE.union(Flags::ALLOW_UPDATE);
pub(crate) const MESH_FLAGS: Flags = Flags::PREFER_FAST_BUILD.union(Flags::ALLOW_UPDATE);

/// Indexed triangles. Where a [`RayScene`] deforms them, the indices must not change and positions must stay finite.
#[derive(Clone, Debug)]
pub struct RayMesh {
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
    /// A structure that is built before the scene's next update, and never again.
    Rigid(wgpu::Blas),
    /// The key of one of the scene's deforming meshes.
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

/// A top-level acceleration structure over numbered instances, any of which may be absent.
///
/// Moving instances refits only the top level and uploads only them; deforming a mesh refits it too. Adding or
/// removing one uploads only it, and rebuilds the top level. wgpu must know every structure that rays can reach, so
/// rigid geometry that is new to the scene also costs a build through wgpu with one instance of each structure. A new
/// deforming mesh costs one that uploads every instance, as every update does without the native layer, on Metal or a
/// host's device.
#[derive(Debug)]
pub struct RayScene {
    gpu: Gpu,
    structures: Structures,
    /// Where each instance is in the structures' list.
    places: Vec<Option<usize>>,
    /// Present if there has been a native update since wgpu's last build.
    refit: Option<Box<dyn Refit>>,
    /// What wgpu checked in its last build. Native updates use nothing else, and keep it alive.
    checked: Arc<HashMap<InstanceKind, wgpu::Blas>>,
    has_unchecked: bool,
    needs_wgpu: bool,
    /// Whether instances came or went, which a refit can't follow.
    is_reshaped: bool,
    /// Places, some of which may no longer exist.
    changed: Vec<usize>,
    deformed: BTreeSet<usize>,
    top_updates: u32,
}

/// The address of an instance's structure, its hit group and its flags.
type InstanceKind = (Option<u64>, u32, wgpu::AccelerationStructureInstanceFlags);

#[derive(Debug)]
pub(crate) struct Structures {
    pub top: wgpu::Tlas,
    /// Each with its index. The list has no gaps: builds would visit them, and lavapipe crashes on inactive instances.
    pub instances: Vec<(usize, RayInstance)>,
    pub meshes: BTreeMap<usize, BuiltMesh>,
}

#[derive(Debug)]
pub(crate) struct BuiltMesh {
    pub triangles: RayMesh,
    pub blas: wgpu::Blas,
    /// Counts start apart, so that rebuilds spread over frames.
    updates: u32,
    is_refitted: bool,
}

/// wgpu only ever builds, and warns about the other mode.
const BUILD: wgpu::AccelerationStructureUpdateMode = wgpu::AccelerationStructureUpdateMode::Build;

impl RayScene {
    /// An empty scene, which its first [update](RayScene::update) builds.
    pub fn new(gpu: &Gpu) -> Self {
        Self {
            gpu: gpu.clone(),
            structures: Structures { top: new_top(&gpu.device, 1), instances: Vec::new(), meshes: BTreeMap::new() },
            places: Vec::new(),
            refit: None,
            checked: Arc::default(),
            has_unchecked: false,
            needs_wgpu: true,
            is_reshaped: false,
            changed: Vec::new(),
            deformed: BTreeSet::new(),
            top_updates: 0,
        }
    }

    /// The structure to bind. Only this scene may build it, and an update that needs more room replaces it.
    pub fn tlas(&self) -> &wgpu::Tlas {
        &self.structures.top
    }

    /// Adds, replaces or removes instance `index`. Memory grows with the highest index.
    pub fn set_instance(&mut self, index: usize, instance: Option<RayInstance>) {
        if index >= self.places.len() {
            self.places.resize(index + 1, None);
        }
        self.has_unchecked = self.has_unchecked
            || instance.as_ref().is_some_and(|new| !self.checked.contains_key(&self.structures.kind(new)));
        let instances = &mut self.structures.instances;
        let place = self.places[index].unwrap_or(instances.len());
        match (self.places[index].take(), instance) {
            (None, None) => return,
            (None, Some(new)) => instances.push((index, new)),
            (Some(_), Some(new)) => instances[place].1 = new,
            (Some(_), None) => drop(instances.swap_remove(place)),
        }
        if let Some(&(index, _)) = instances.get(place) {
            self.places[index] = Some(place);
        }
        self.needs_wgpu |= instances.is_empty() || instances.len() > self.structures.top.get().len();
        self.changed.push(place);
        self.is_reshaped = true;
    }

    /// Gives instance `index` a transform. The one that it already has, or an absent instance, changes nothing.
    pub fn set_transform(&mut self, index: usize, transform: [f32; 12]) {
        let Some(&Some(place)) = self.places.get(index) else { return };
        if std::mem::replace(&mut self.structures.instances[place].1.transform, transform) != transform {
            self.changed.push(place);
        }
    }

    /// Adds, replaces or removes the deforming mesh with the number `key`.
    pub fn set_mesh(&mut self, key: usize, mesh: Option<RayMesh>) -> Result<(), GpuError> {
        if let Some(triangles) = mesh {
            let descriptor =
                wgpu::CreateBlasDescriptor { label: Some("deforming mesh"), flags: MESH_FLAGS, update_mode: BUILD };
            let sizes = wgpu::BlasGeometrySizeDescriptors::Triangles { descriptors: vec![triangles.size()] };
            let blas = self.gpu.allocate(|device| device.create_blas(&descriptor, sizes))?;
            self.structures.meshes.insert(key, BuiltMesh { triangles, blas, updates: key as u32, is_refitted: false });
            self.deformed.insert(key);
            self.needs_wgpu = true;
        } else if self.structures.meshes.remove(&key).is_some() {
            self.deformed.remove(&key);
            self.needs_wgpu = true;
        }
        Ok(())
    }

    /// Notes that the positions of deforming mesh `key` change before the next update.
    pub fn mark_deformed(&mut self, key: usize) {
        if self.structures.meshes.contains_key(&key) {
            self.deformed.insert(key);
        }
    }

    /// An [update](RayScene::update) that leaves nothing refitted, so that the structures don't depend on the past.
    pub fn rebuild(&mut self, encoder: &mut wgpu::CommandEncoder, timer: &mut Timer) -> Result<RaySceneWork, GpuError> {
        let refitted = self.structures.meshes.iter().filter(|(_, mesh)| mesh.is_refitted);
        self.deformed.extend(refitted.map(|(&key, _)| key));
        self.needs_wgpu |= self.refit.is_some() || self.is_outdated();
        self.update(encoder, timer)
    }

    /// Brings the structures up to date, after what `encoder` holds and before what is added to it.
    ///
    /// wgpu can't mix native commands with its own. So if there is anything to do, `encoder` is submitted and replaced
    /// by a new one, and must have no debug group or `timer` span open. The work is timed as "acceleration_structures".
    pub fn update(&mut self, encoder: &mut wgpu::CommandEncoder, timer: &mut Timer) -> Result<RaySceneWork, GpuError> {
        const SPAN: &str = "acceleration_structures";
        if !self.is_outdated() {
            return Ok(RaySceneWork::default());
        }
        // Refitting a structure whose build was refused would be undefined.
        self.gpu.check()?;
        let examples = self.prepare()?;

        timer.begin(encoder, SPAN);
        let (update, checked_before) = (self.next_update(), self.checked.clone());
        if let Some(examples) = &examples {
            self.build_through_wgpu(if self.refit.is_some() { &[] } else { &update.meshes }, examples, encoder);
        }
        let (work, native_commands) = match &mut self.refit {
            Some(refit) => (update.work(), refit.record(&self.gpu, &self.structures, &update)),
            None => {
                let (rebuilt, instances_uploaded) = (update.meshes.len() + 1, self.structures.instances.len());
                (RaySceneWork { refitted: 0, rebuilt, instances_uploaded }, Vec::new())
            }
        };
        // A debug group can't span command buffers, though the span's timestamps can.
        encoder.pop_debug_group();
        let [mut closing, next] = [(); 2].map(|()| self.gpu.device.create_command_encoder(&Default::default()));
        closing.push_debug_group(SPAN);
        timer.end(&mut closing);
        let opening = std::mem::replace(encoder, next).finish();
        self.gpu.queue.submit([opening].into_iter().chain(native_commands).chain([closing.finish()]));
        // wgpu frees a structure as soon as no top level lists it, even while earlier frames are still tracing it.
        let in_use = (self.refit.as_ref().map(|refit| refit.resources()), checked_before, self.checked.clone());
        self.gpu.queue.on_submitted_work_done(|| drop(in_use));
        Ok(work)
    }

    fn is_outdated(&self) -> bool {
        self.needs_wgpu || !self.changed.is_empty() || !self.deformed.is_empty()
    }

    /// Makes `refit` if the update can be native, and else drops it. If wgpu must build, it gives
    /// [an instance of each kind](Structures::examples).
    fn prepare(&mut self) -> Result<Option<Vec<usize>>, GpuError> {
        let count = self.structures.instances.len();
        // Native updates bind their instances as storage, which has a lower limit than the structure itself.
        let fits = CHANGE_BYTES * self.structures.top.get().len() as u64
            <= self.gpu.device.limits().max_storage_buffer_binding_size;
        let native = self.gpu.native().filter(|_| !self.needs_wgpu && fits);
        let examples = (self.has_unchecked && native.is_some()).then(|| self.structures.examples());
        let repays = examples.as_ref().is_none_or(|examples| FEWEST_OF_A_KIND * examples.len() <= count);
        let Some(native) = native.filter(|_| repays) else {
            self.refit = None;
            self.structures.instances.sort_unstable_by_key(|&(index, _)| index);
            for (place, &(index, _)) in self.structures.instances.iter().enumerate() {
                self.places[index] = Some(place);
            }
            self.structures.describe_top(&self.gpu, 0..count)?;
            return Ok(Some(self.structures.examples()));
        };
        if let Some(examples) = &examples {
            self.structures.describe_top(&self.gpu, examples.iter().copied())?;
        }
        if self.refit.is_none() {
            self.refit = Some(native.refit(&self.structures)?);
            self.changed = (0..count).collect();
        }
        Ok(examples)
    }

    fn next_update(&mut self) -> Update {
        let is_due = |updates: &mut u32| {
            *updates = updates.wrapping_add(1);
            updates.is_multiple_of(REFITS_PER_REBUILD)
        };
        let meshes = std::mem::take(&mut self.deformed).into_iter().filter_map(|key| {
            let mesh = self.structures.meshes.get_mut(&key)?;
            mesh.is_refitted = !is_due(&mut mesh.updates) && self.refit.is_some();
            Some((key, !mesh.is_refitted))
        });
        let meshes = meshes.collect();
        let mut changed = std::mem::take(&mut self.changed);
        changed.retain(|&place| place < self.structures.instances.len());
        changed.sort_unstable();
        changed.dedup();
        Update { changed, meshes, rebuild_top: is_due(&mut self.top_updates) | std::mem::take(&mut self.is_reshaped) }
    }

    /// wgpu also checks every buffer, range and instance that a later refit relies on.
    fn build_through_wgpu(&mut self, meshes: &[(usize, bool)], examples: &[usize], encoder: &mut wgpu::CommandEncoder) {
        let structures = &self.structures;
        let meshes = meshes.iter().map(|(key, _)| &structures.meshes[key]);
        let sized: Vec<_> = meshes.map(|mesh| (mesh, mesh.triangles.size())).collect();
        let entries = sized.iter().map(|(mesh, size)| wgpu::BlasBuildEntry {
            blas: &mesh.blas,
            geometry: wgpu::BlasGeometries::TriangleGeometries(vec![mesh.triangles.geometry(size)]),
        });
        encoder.build_acceleration_structures(&entries.collect::<Vec<_>>(), [&structures.top]);

        let examples = examples.iter().map(|&place| &structures.instances[place].1);
        let checked =
            examples.filter_map(|example| Some((structures.kind(example), structures.blas(example)?.clone())));
        (self.checked, self.has_unchecked, self.needs_wgpu) = (Arc::new(checked.collect()), false, false);
    }
}

impl Update {
    fn work(&self) -> RaySceneWork {
        let rebuilt = self.meshes.iter().filter(|(_, rebuild)| *rebuild).count() + usize::from(self.rebuild_top);
        RaySceneWork { refitted: self.meshes.len() + 1 - rebuilt, rebuilt, instances_uploaded: self.changed.len() }
    }
}

impl Structures {
    pub fn blas<'a>(&'a self, instance: &'a RayInstance) -> Option<&'a wgpu::Blas> {
        match &instance.geometry {
            RayGeometry::Rigid(blas) => Some(blas),
            RayGeometry::Deforming(key) => self.meshes.get(key).map(|mesh| &mesh.blas),
        }
    }

    fn kind(&self, instance: &RayInstance) -> InstanceKind {
        (self.blas(instance).and_then(wgpu::Blas::handle), instance.intersection_index, instance.flags)
    }

    /// The place of the first instance of each kind.
    fn examples(&self) -> Vec<usize> {
        let mut kinds: Vec<_> = self.instances.iter().map(|(_, instance)| self.kind(instance)).zip(0..).collect();
        kinds.dedup_by_key(|&mut (kind, _)| kind);
        let mut seen = HashSet::new();
        kinds.into_iter().filter(|&(kind, _)| seen.insert(kind)).map(|(_, place)| place).collect()
    }

    /// Gives wgpu's top level room for all instances, and a copy of those in these places.
    fn describe_top(&mut self, gpu: &Gpu, mut places: impl Iterator<Item = usize>) -> Result<(), GpuError> {
        let (room, limit) = (self.top.get().len(), gpu.device.limits().max_tlas_instance_count as usize);
        if self.instances.len() > limit {
            return Err(GpuError::Unsupported(format!("ray tracing of more than {limit} instances")));
        }
        if self.instances.len() > room {
            let capacity = (self.instances.len() + self.instances.len() / 4).min(limit);
            self.top = gpu.allocate(|device| new_top(device, capacity as u32))?;
        }
        for slot in 0..self.top.get().len() {
            let describe = |(index, instance): &(usize, RayInstance)| {
                let &RayInstance { transform, custom_data, mask, intersection_index, flags, .. } = instance;
                let missing = || GpuError::Validation(format!("ray instance {index} names a mesh that doesn't exist"));
                let blas = self.blas(instance).ok_or_else(missing)?;
                Ok::<_, GpuError>(wgpu::TlasInstance::new(
                    blas,
                    transform,
                    custom_data,
                    mask,
                    intersection_index,
                    flags,
                ))
            };
            let described = places.next().map(|place| describe(&self.instances[place])).transpose()?;
            if described.is_none() && self.top[slot].is_none() {
                break;
            }
            self.top[slot] = described;
        }
        Ok(())
    }
}

fn new_top(device: &wgpu::Device, max_instances: u32) -> wgpu::Tlas {
    let label = Some("ray scene");
    device.create_tlas(&wgpu::CreateTlasDescriptor { label, max_instances, flags: TOP_FLAGS, update_mode: BUILD })
}

impl RayMesh {
    pub(crate) const VERTEX_FORMAT: wgpu::VertexFormat = wgpu::VertexFormat::Float32x3;

    /// What its structure is created with.
    pub fn size(&self) -> wgpu::BlasTriangleGeometrySizeDescriptor {
        wgpu::BlasTriangleGeometrySizeDescriptor {
            vertex_format: Self::VERTEX_FORMAT,
            vertex_count: self.vertex_count,
            index_format: Some(wgpu::IndexFormat::Uint32),
            index_count: Some(self.index_count),
            flags: self.flags,
        }
    }

    /// What its structure is built from, given its [size](Self::size).
    pub fn geometry<'a>(
        &'a self,
        size: &'a wgpu::BlasTriangleGeometrySizeDescriptor,
    ) -> wgpu::BlasTriangleGeometry<'a> {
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
