//! Acceleration structures, kept in step with the world's instances.
//!
//! Neighbouring instances with one transform, such as the primitives of a glTF node, form a group that shares a
//! bottom-level structure. They usually overlap, and a ray would otherwise have to enter each in turn. A group is one
//! entry of the top level, under the index of its first instance.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::ops::Range;

use kawara_gpu::{Gpu, RayGeometry, RayInstance, RayMesh, RayScene};
use kawara_scene::Scene;

use super::bottoms::{BATCH_TRIANGLES, Bottoms, Shape};
use crate::Error;
use crate::graph::{Graph, Resource};
use crate::world::{GeometryId, World, flag};

const SEE_THROUGH: u32 = flag::MASKED | flag::TRANSPARENT;

/// `SOLID` and `SEE_THROUGH` in `trace.wgsl`.
const SOLID_MASK: u8 = 1;
const SEE_THROUGH_MASK: u8 = 2;

/// All about an instance, but its transform, that its entry depends on.
#[derive(Clone, Copy, PartialEq)]
struct Look {
    triangles: Triangles,
    is_hidden: bool,
    is_see_through: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Triangles {
    /// Rays meet neither lines nor points.
    None,
    Rigid(GeometryId),
    Deforming(GeometryId),
}

pub struct Structures {
    top: RayScene,
    bottoms: Bottoms,
    /// For each instance, as it was when last grouped.
    looks: Vec<Look>,
    groups: Vec<Range<usize>>,
    /// Groups whose entries wait for their structures.
    unplaced: Vec<Range<usize>>,
    pool_moves: u64,
    /// Only a device with ray pipelines lets an entry choose one.
    has_hit_groups: bool,
}

impl Structures {
    pub fn new(gpu: &Gpu) -> Self {
        Self {
            top: RayScene::new(gpu),
            bottoms: Bottoms::default(),
            looks: Vec::new(),
            groups: Vec::new(),
            unplaced: Vec::new(),
            pool_moves: 0,
            has_hit_groups: gpu.device.features().contains(super::PIPELINE_FEATURES),
        }
    }

    pub fn top(&self) -> &wgpu::Tlas {
        self.top.tlas()
    }

    /// Refits or builds what changed, which is nothing if nothing moved, and declares `scene_structure`.
    /// After a fresh start nothing is left refitted, so that a frame alone equals the same frame of a sequence.
    pub fn update(
        &mut self,
        graph: &mut Graph,
        encoder: &mut wgpu::CommandEncoder,
        scene: &Scene,
        world: &World,
        starts_afresh: bool,
    ) -> Result<(), Error> {
        let gpu = &graph.gpu;
        if std::mem::replace(&mut self.pool_moves, world.pool.moves) != world.pool.moves {
            for (index, kept) in self.looks.iter().enumerate() {
                if matches!(kept.triangles, Triangles::Deforming(_)) && kept.triangles == look(world, index).triangles {
                    self.top.set_mesh(index, Some(triangles(scene, world, index)))?;
                }
            }
        }
        self.follow_changes(gpu, scene, world)?;
        self.group_new_instances(gpu, scene, world)?;
        world.instances.posed().iter().for_each(|&index| self.top.mark_deformed(index));

        let compacted = self.bottoms.build(gpu)?;
        if !compacted.is_empty() {
            let has_moved = |look: Look| matches!(look.triangles, Triangles::Rigid(id) if compacted.contains(&id));
            let groups = self.groups.chunk_by(|a, b| a == b).map(|members| members[0].clone());
            self.unplaced.extend(groups.filter(|group| has_moved(self.looks[group.start])));
        }
        std::mem::take(&mut self.unplaced).into_iter().for_each(|group| self.place(group, world));
        let update = if starts_afresh { RayScene::rebuild } else { RayScene::update };
        update(&mut self.top, encoder, &mut graph.timer)?;
        let identity = BuildHasherDefault::<DefaultHasher>::new().hash_one(self.top());
        graph.resources.set("scene_structure", Resource::Structure(identity));
        Ok(())
    }

    fn follow_changes(&mut self, gpu: &Gpu, scene: &Scene, world: &World) -> Result<(), Error> {
        let mut changed: Vec<_> =
            world.instances.changed().iter().filter_map(|&index| self.groups.get(index).cloned()).collect();
        changed.sort_unstable_by_key(|group| group.start);
        changed.dedup();
        for group in changed {
            if group.clone().all(|index| self.looks[index] == look(world, index)) && holds_together(world, &group) {
                self.top.set_transform(group.start, bytemuck::cast(world.instances.records()[group.start].transform));
                continue;
            }
            match self.looks[group.start].triangles {
                Triangles::Rigid(_) => self.bottoms.release(self.shape(&group)),
                Triangles::Deforming(_) => self.top.set_mesh(group.start, None)?,
                Triangles::None => (),
            }
            self.split(gpu, scene, world, group)?;
        }
        Ok(())
    }

    /// Halves a run until its parts hold together. However instances leave a large group, each triangle is then
    /// built again only a few times.
    fn split(&mut self, gpu: &Gpu, scene: &Scene, world: &World, run: Range<usize>) -> Result<(), Error> {
        if holds_together(world, &run) {
            return self.form_group(gpu, scene, world, run);
        }
        let middle = run.start.midpoint(run.end);
        self.split(gpu, scene, world, run.start..middle)?;
        self.split(gpu, scene, world, middle..run.end)
    }

    fn group_new_instances(&mut self, gpu: &Gpu, scene: &Scene, world: &World) -> Result<(), Error> {
        let records = world.instances.records();
        while self.looks.len() < records.len() {
            let first = self.looks.len();
            let mut triangles = records[first].mesh.triangle_count;
            let others = (first + 1..records.len()).take_while(|&index| {
                triangles += records[index].mesh.triangle_count;
                triangles <= BATCH_TRIANGLES && belong_together(world, first, index)
            });
            let group = first..first + 1 + others.count();
            self.looks.extend(group.clone().map(|index| look(world, index)));
            self.groups.resize(group.end, group.clone());
            self.form_group(gpu, scene, world, group)?;
        }
        Ok(())
    }

    fn form_group(&mut self, gpu: &Gpu, scene: &Scene, world: &World, group: Range<usize>) -> Result<(), Error> {
        group.clone().for_each(|index| self.looks[index] = look(world, index));
        self.groups[group.clone()].fill(group.clone());
        let meshes = group.clone().map(|index| triangles(scene, world, index));
        match self.looks[group.start].triangles {
            Triangles::Rigid(_) => self.bottoms.acquire(gpu, self.shape(&group), || meshes.collect()),
            Triangles::Deforming(_) => self.top.set_mesh(group.start, Some(triangles(scene, world, group.start)))?,
            Triangles::None => (),
        }
        self.unplaced.push(group);
        Ok(())
    }

    fn shape(&self, group: &Range<usize>) -> Shape {
        let rigid = |look: &Look| if let Triangles::Rigid(id) = look.triangles { Some(id) } else { None };
        self.looks[group.clone()].iter().filter_map(rigid).collect()
    }

    fn place(&mut self, group: Range<usize>, world: &World) {
        let (first, look) = (group.start, self.looks[group.start]);
        let geometry = match look.triangles {
            Triangles::Rigid(_) => Some(RayGeometry::Rigid(self.bottoms.get(&self.shape(&group)).clone())),
            Triangles::Deforming(_) => Some(RayGeometry::Deforming(first)),
            Triangles::None => None,
        };
        let entry = geometry.filter(|_| !look.is_hidden).map(|geometry| RayInstance {
            geometry,
            transform: bytemuck::cast(world.instances.records()[first].transform),
            custom_data: first as u32,
            mask: if look.is_see_through { SEE_THROUGH_MASK } else { SOLID_MASK },
            intersection_index: (look.is_see_through && self.has_hit_groups).into(),
            flags: wgpu::AccelerationStructureInstanceFlags::empty(),
        });
        self.top.set_instance(first, entry);
    }
}

fn look(world: &World, index: usize) -> Look {
    let (record, geometry) = (&world.instances.records()[index], world.instances.geometry(index));
    let triangles = match (&geometry.posed, geometry.mesh) {
        _ if record.flags & (flag::LINES | flag::POINTS) != 0 || record.mesh.triangle_count == 0 => Triangles::None,
        (Some(posed), _) => Triangles::Deforming(posed.id),
        (None, mesh) => mesh.map_or(Triangles::None, Triangles::Rigid),
    };
    Look { triangles, is_hidden: record.flags & flag::HIDDEN != 0, is_see_through: record.flags & SEE_THROUGH != 0 }
}

fn belong_together(world: &World, first: usize, second: usize) -> bool {
    let (records, [a, b]) = (world.instances.records(), [first, second].map(|index| look(world, index)));
    records[first].transform == records[second].transform
        && a.is_see_through == b.is_see_through
        && matches!((a.triangles, b.triangles), (Triangles::Rigid(_), Triangles::Rigid(_)))
}

fn holds_together(world: &World, run: &Range<usize>) -> bool {
    (run.start + 1..run.end).all(|index| belong_together(world, run.start, index))
}

fn triangles(scene: &Scene, world: &World, index: usize) -> RayMesh {
    let addresses = world.instances.records()[index].mesh;
    let (positions, first_word) = world.pool.locate(addresses.positions);
    let (indices, first_index) = world.pool.locate(addresses.indices);
    RayMesh {
        positions: positions.clone(),
        first_vertex: first_word / 3,
        vertex_count: world.meshes[scene.instances[index].mesh].vertex_count,
        indices: indices.clone(),
        first_index,
        index_count: 3 * addresses.triangle_count,
        // Holes are found by the ray's own shader, so traversal never has to ask.
        flags: wgpu::AccelerationStructureGeometryFlags::OPAQUE,
    }
}
