//! Refits of acceleration structures. `wgpu::hal` has them for every back end; only wgpu itself doesn't use them.
//!
//! wgpu is not told of a refit. To it its own last build still stands.

use std::collections::BTreeMap;
use std::fmt::Debug;
use std::marker::PhantomData;
use std::ops::Deref;
use std::sync::{Arc, Mutex};

use wgpu::BufferUses;
use wgpu::hal::{
    self, AccelerationStructureBuildMode as Mode, AccelerationStructureEntries as Entries,
    AccelerationStructureUses as Uses, Api, CommandEncoder as _, Device as _,
};

use super::Object;
use super::hal::device;
use crate::ray_scene::{MESH_FLAGS, Structures, TOP_FLAGS};
use crate::{FrameList, Gpu, GpuError, RayInstance, RayMesh, lock};

/// Meshes share this much scratch memory, or what the largest one needs, and take turns if that isn't enough.
const SHARED_SCRATCH_BYTES: u64 = 32 << 20;
/// Direct3D 12's alignment, and the most that Vulkan may ask for.
const SCRATCH_ALIGNMENT: u64 = 256;
/// The size of an instance in both APIs.
const INSTANCE_BYTES: u64 = 64;
/// The size of `Change` in `refit.wgsl`, and of its workgroups.
pub(crate) const CHANGE_BYTES: u64 = INSTANCE_BYTES + 4;
const GROUP_CHANGES: usize = 256;

/// What has changed in a scene.
pub(crate) struct Update {
    /// Places in the list of instances, in rising order.
    pub changed: Vec<usize>,
    /// Meshes, each with whether to rebuild it.
    pub meshes: Vec<(usize, bool)>,
    pub rebuild_top: bool,
}

/// The instance buffer and scratch memory of one scene, which wgpu has built without error.
pub(crate) trait Refit: Debug + Send + Sync {
    /// Queues the upload of the changed instances, and returns the commands that follow it.
    fn record(&mut self, gpu: &Gpu, scene: &Structures, update: &Update) -> Vec<wgpu::CommandBuffer>;

    /// What those commands use without wgpu's knowledge, which must be kept until they are done.
    fn resources(&self) -> Arc<Object>;
}

#[derive(Debug)]
pub(super) struct Refitter<A> {
    device: wgpu::Device,
    instances: wgpu::Buffer,
    /// The changed instances, packed, on their way into `instances`.
    changes: FrameList,
    scatter: wgpu::ComputePipeline,
    held: Arc<Held>,
    mesh_sizes: BTreeMap<usize, hal::AccelerationStructureBuildSizes>,
    api: PhantomData<fn() -> A>,
}

#[derive(Debug)]
struct Held {
    scratch: wgpu::Buffer,
    /// Reaching its native object takes a mutable borrow.
    top: Mutex<wgpu::Tlas>,
    meshes: BTreeMap<usize, wgpu::Blas>,
}

/// Lets go of wgpu's guard, since its lock is not re-entrant and a build needs several resources at once.
///
/// # Safety
///
/// The resource is not dropped or destroyed during `'a`.
unsafe fn unguarded<'a, T>(guard: Option<impl Deref<Target = T>>) -> Option<&'a T> {
    // SAFETY: the guard points into the resource's own allocation, which the caller keeps.
    guard.map(|guard| unsafe { &*std::ptr::from_ref(&*guard) })
}

impl<A: Api> Refitter<A> {
    pub fn new(owner: &wgpu::Device, scene: &Structures) -> Result<Self, GpuError> {
        let instances = owner.create_buffer(&wgpu::BufferDescriptor {
            label: Some("ray instances"),
            size: INSTANCE_BYTES * scene.top.get().len() as u64,
            usage: wgpu::BufferUsages::TLAS_INPUT | wgpu::BufferUsages::STORAGE,
            mapped_at_creation: false,
        });
        let changes = FrameList::new("changed ray instances");
        let scatter = owner.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
            label: Some("changed ray instances"),
            layout: None,
            module: &owner.create_shader_module(wgpu::include_wgsl!("refit.wgsl")),
            entry_point: None,
            compilation_options: Default::default(),
            cache: None,
        });
        let raw = device::<A>(owner);
        let sizes = |entries: Option<Entries<'_, A::Buffer>>, flags| {
            let entries = &entries.ok_or_else(|| GpuError::Validation("a ray scene's buffer is gone".into()))?;
            let descriptor = hal::GetAccelerationStructureBuildSizesDescriptor { entries, flags };
            // SAFETY: wgpu has built the same geometry with the same flags.
            Ok::<_, GpuError>(unsafe { raw.get_acceleration_structure_build_sizes(&descriptor) })
        };
        let top_size = sizes(Self::top_entries(&instances, scene.top.get().len()), TOP_FLAGS)?;
        let mesh_sizes =
            scene.meshes.iter().map(|(&key, mesh)| Ok((key, sizes(Self::mesh_entries(&mesh.triangles), MESH_FLAGS)?)));
        let mesh_sizes = mesh_sizes.collect::<Result<BTreeMap<_, _>, GpuError>>()?;

        let need = |sizes| scratch_bytes(sizes, true).max(scratch_bytes(sizes, false));
        let shared = mesh_sizes.values().map(need).sum::<u64>().min(SHARED_SCRATCH_BYTES);
        let size = mesh_sizes.values().chain([&top_size]).map(need).fold(shared.max(SCRATCH_ALIGNMENT), u64::max);
        let (label, usage) = (Some("refit scratch"), BufferUses::ACCELERATION_STRUCTURE_SCRATCH);
        // SAFETY: the buffer is new and of this device. wgpu is given it only to free it, and never uses it.
        let scratch = unsafe {
            let memory_flags = hal::MemoryFlags::empty();
            let (buffer, _) = raw.create_buffer(&hal::BufferDescriptor { label, size, usage, memory_flags })?;
            let usage = wgpu::BufferUsages::COPY_DST;
            owner.create_buffer_from_hal::<A>(
                buffer,
                &wgpu::BufferDescriptor { label, size, usage, mapped_at_creation: false },
            )
        };
        let meshes = scene.meshes.iter().map(|(&key, mesh)| (key, mesh.blas.clone())).collect();
        // A clone's own list of instances would keep their structures for as long as the refitter lasts.
        let mut top = scene.top.clone();
        top[0..scene.top.get().len()].fill(None);
        let held = Arc::new(Held { scratch, top: Mutex::new(top), meshes });
        Ok(Self { device: owner.clone(), instances, changes, scatter, held, mesh_sizes, api: PhantomData })
    }

    fn top_entries(instances: &wgpu::Buffer, count: usize) -> Option<Entries<'_, A::Buffer>> {
        // SAFETY: the buffer is private, and borrowed for as long.
        let buffer = Some(unsafe { unguarded(instances.as_hal::<A>()) }?);
        Some(Entries::Instances(hal::AccelerationStructureInstances { buffer, offset: 0, count: count as u32 }))
    }

    fn mesh_entries(mesh: &RayMesh) -> Option<Entries<'_, A::Buffer>> {
        // SAFETY: the mesh holds both buffers, and they are in use for the frame that this thread is recording.
        let (positions, indices) =
            unsafe { (unguarded(mesh.positions.as_hal::<A>())?, unguarded(mesh.indices.as_hal::<A>())?) };
        Some(Entries::Triangles(vec![hal::AccelerationStructureTriangles {
            vertex_buffer: Some(positions),
            vertex_format: RayMesh::VERTEX_FORMAT,
            first_vertex: mesh.first_vertex,
            vertex_count: mesh.vertex_count,
            vertex_stride: RayMesh::VERTEX_FORMAT.size(),
            indices: Some(hal::AccelerationStructureTriangleIndices {
                format: wgpu::IndexFormat::Uint32,
                buffer: Some(indices),
                offset: mesh.first_index.checked_mul(4)?,
                count: mesh.index_count,
            }),
            transform: None,
            flags: mesh.flags,
        }]))
    }

    /// One write serves all: each takes wgpu a staging buffer of its own.
    fn upload(&mut self, gpu: &Gpu, scene: &Structures, changed: &[usize], encoder: &mut wgpu::CommandEncoder) {
        if changed.is_empty() {
            return;
        }
        let raw = device::<A>(&self.device);
        let mut bytes = Vec::with_capacity(changed.len() * CHANGE_BYTES as usize);
        for &place in changed {
            let instance = &scene.instances[place].1;
            let &RayInstance { transform, custom_data, mask, flags, .. } = instance;
            let encoded = hal::TlasInstance {
                transform,
                custom_data,
                mask,
                flags,
                blas_address: scene.blas(instance).and_then(wgpu::Blas::handle).unwrap_or(0),
                pipeline_intersection_data_offset: instance.intersection_index,
            };
            raw.tlas_instance_to_bytes(encoded, &mut bytes);
            bytes.extend((place as u32).to_ne_bytes());
        }
        let changes = self.changes.write(gpu, &bytes);
        let group = self.device.create_bind_group(&wgpu::BindGroupDescriptor {
            label: Some("changed ray instances"),
            layout: &self.scatter.get_bind_group_layout(0),
            entries: &[
                wgpu::BindGroupEntry {
                    binding: 0,
                    resource: wgpu::BindingResource::Buffer(wgpu::BufferBinding {
                        buffer: &changes,
                        offset: 0,
                        size: wgpu::BufferSize::new(bytes.len() as u64),
                    }),
                },
                wgpu::BindGroupEntry { binding: 1, resource: self.instances.as_entire_binding() },
            ],
        });
        let mut pass = encoder.begin_compute_pass(&Default::default());
        pass.set_pipeline(&self.scatter);
        pass.set_bind_group(0, &group, &[]);
        pass.dispatch_workgroups(changed.len().div_ceil(GROUP_CHANGES) as u32, 1, 1);
    }

    /// Records nothing if a resource is gone; the submission of the transitions then fails and says which.
    ///
    /// # Safety
    ///
    /// The input buffers are in their input states, and what is refitted was built with the same geometry and flags.
    unsafe fn build(&self, encoder: &mut A::CommandEncoder, scene: &Structures, update: &Update) -> Option<()> {
        // SAFETY: `self` holds these, and none of them can be destroyed.
        let (scratch, top) =
            unsafe { (unguarded(self.held.scratch.as_hal::<A>())?, unguarded(lock(&self.held.top).as_hal::<A>())?) };
        let descriptor = |entries, flags, structure, rebuild: bool, offset| hal::BuildAccelerationStructureDescriptor {
            entries,
            mode: if rebuild { Mode::Build } else { Mode::Update },
            flags,
            source_acceleration_structure: (!rebuild).then_some(structure),
            destination_acceleration_structure: structure,
            scratch_buffer: scratch,
            scratch_buffer_offset: offset,
        };
        let top_entries = Self::top_entries(&self.instances, scene.instances.len())?;
        let entries = update.meshes.iter().map(|(key, _)| Self::mesh_entries(&scene.meshes[key].triangles));
        let entries = entries.collect::<Option<Vec<_>>>()?;

        // The builds of a batch run together, each in its own part of the scratch buffer.
        let (mut batches, mut batch, mut offset) = (Vec::new(), Vec::new(), 0);
        for (&(key, rebuild), entries) in update.meshes.iter().zip(&entries) {
            let bytes = scratch_bytes(&self.mesh_sizes[&key], rebuild);
            if offset + bytes > self.held.scratch.size() {
                batches.push(std::mem::take(&mut batch));
                offset = 0;
            }
            // SAFETY: as above.
            let structure = unsafe { unguarded(self.held.meshes[&key].clone().as_hal::<A>()) }?;
            batch.push(descriptor(entries, MESH_FLAGS, structure, rebuild, offset));
            offset += bytes;
        }
        batches.extend([batch, vec![descriptor(&top_entries, TOP_FLAGS, top, update.rebuild_top, 0)]]);

        // Structures and scratch memory share their access types, so one barrier orders both, and earlier rays too.
        let any = Uses::BUILD_INPUT | Uses::BUILD_OUTPUT | Uses::SHADER_INPUT;
        let barrier = || hal::AccelerationStructureBarrier { usage: hal::StateTransition { from: any, to: any } };
        // SAFETY: as the caller promises; scratch ranges are aligned, apart, and within the buffer.
        unsafe {
            for batch in batches.into_iter().filter(|batch| !batch.is_empty()) {
                encoder.place_acceleration_structure_barrier(barrier());
                encoder.build_acceleration_structures(batch.len() as u32, batch);
            }
            encoder.place_acceleration_structure_barrier(barrier());
        }
        Some(())
    }
}

impl<A: Api> Refit for Refitter<A> {
    fn record(&mut self, gpu: &Gpu, scene: &Structures, update: &Update) -> Vec<wgpu::CommandBuffer> {
        let encoder = || gpu.device.create_command_encoder(&wgpu::CommandEncoderDescriptor { label: Some("refit") });
        let mut transitions = encoder();
        self.upload(gpu, scene, &update.changed, &mut transitions);
        let meshes = update.meshes.iter().map(|(key, _)| &scene.meshes[key].triangles);
        let inputs = meshes
            .flat_map(|mesh| [&mesh.positions, &mesh.indices])
            .map(|buffer| (buffer, BufferUses::BOTTOM_LEVEL_ACCELERATION_STRUCTURE_INPUT))
            .chain([(&self.instances, BufferUses::TOP_LEVEL_ACCELERATION_STRUCTURE_INPUT)]);
        let inputs = inputs.map(|(buffer, state)| wgpu::BufferTransition { buffer, state });
        transitions.transition_resources(inputs, std::iter::empty());

        let mut builds = encoder();
        // SAFETY: `transitions` runs first, and a refitter is made only for a scene that wgpu has built.
        unsafe { builds.as_hal_mut::<A, _, _>(|encoder| self.build(encoder?, scene, update)) };
        vec![transitions.finish(), builds.finish()]
    }

    fn resources(&self) -> Arc<Object> {
        self.held.clone()
    }
}

fn scratch_bytes(sizes: &hal::AccelerationStructureBuildSizes, rebuild: bool) -> u64 {
    if rebuild { sizes.build_scratch_size } else { sizes.update_scratch_size }.next_multiple_of(SCRATCH_ALIGNMENT)
}
