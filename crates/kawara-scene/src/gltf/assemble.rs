//! From nodes to the scene's instances, lights and cameras.

use std::{collections::HashMap, sync::Arc};

use glam::{Affine3A, DAffine3, DQuat, DVec3, Vec3, Vec4};

use super::{
    accessor::Meaning,
    animation::{import_clips, import_skin},
    buffers::Source,
    catalog::Part,
    limits::MAX_INSTANCES,
    optics,
    schema::{Attributes, Shape},
    tree::{Member, Tree},
};
use crate::{
    Instance, Rig, Scene,
    animation::{Attached, Attachment, Hierarchy, Moment, RigData, Switch, unit_quaternion},
    error::{Locate, Result, ensure, item},
};

struct Assembler<'a> {
    source: &'a Source,
    /// For each of the file's meshes.
    parts: &'a [Vec<Part>],
    hierarchy: &'a Hierarchy,
    rest: Moment<'a>,
    /// From the file's skins to the hierarchy's, and whether a clip moves any of the joints.
    skins: HashMap<usize, (usize, bool)>,
    scene: &'a mut Scene,
    rig: RigData,
}

/// Fills in everything that hangs from `members`, in the rest pose. The scene has its meshes and materials already.
pub(super) fn assemble(
    source: &Source,
    tree: &Tree,
    members: &[Member],
    parts: &[Vec<Part>],
    scene: &mut Scene,
) -> Result<()> {
    let document = &source.document;
    let animations = import_clips(source)?;
    let mut hierarchy = tree.hierarchy(&document.nodes, &animations)?;
    let visible =
        || members.iter().filter(|member| member.visible).map(|member| (member.node, &document.nodes[member.node]));

    let mut skins = HashMap::new();
    let mut instances = 0_usize;
    for (index, node) in visible() {
        let Some(mesh) = node.mesh else { continue };
        let copies =
            node.extensions.instancing.as_ref().map_or(Ok(1), |instancing| copy_count(source, &instancing.attributes));
        instances = instances.saturating_add(copies.at_item("nodes", index)?.saturating_mul(parts[mesh].len()));
        if let Some(skin) = node.skin.filter(|skin| !skins.contains_key(skin)) {
            let joints = item(&document.skins, "skins", skin).at_item("nodes", index)?;
            let joints = import_skin(source, joints).at_item("skins", skin)?;
            skins.insert(skin, (hierarchy.skins.len(), joints.iter().any(|joint| hierarchy.moves(joint.node))));
            hierarchy.skins.push(joints);
        }
    }
    ensure!(instances <= MAX_INSTANCES, "{instances} instances are past the limit of {MAX_INSTANCES}");
    source.budget.spend(instances, size_of::<Instance>())?;
    scene.instances.reserve_exact(instances);

    let variants = document.extensions.variants.variants.iter().map(|variant| variant.name.clone()).collect();
    let rig = RigData { animations, variants, ..RigData::default() };
    let mut assembler = Assembler { source, parts, hierarchy: &hierarchy, rest: hierarchy.at(None), skins, scene, rig };
    for (index, _) in visible() {
        assembler.add_mesh(index).and_then(|()| assembler.add_light(index)).at_item("nodes", index)?;
    }
    // In the order of the file's cameras, so that an index means the same here as there.
    let mut cameras: Vec<_> =
        members.iter().filter_map(|member| Some((document.nodes[member.node].camera?, member.node))).collect();
    cameras.sort_unstable();
    for (camera, node) in cameras {
        assembler.add_camera(node, camera).at_item("nodes", node)?;
    }

    let mut rig = assembler.rig;
    if !rig.animations.is_empty() {
        rig.hierarchy = hierarchy;
    }
    scene.rig = Rig(Arc::new(rig));
    Ok(())
}

impl Assembler<'_> {
    /// Puts the attachment in its rest pose, and keeps it if a clip can move it.
    fn attach(&mut self, node: usize, kind: Attached, skin_moves: bool) -> bool {
        let attachment = Attachment { node, kind };
        attachment.follow(&self.rest, self.scene);
        let moves = skin_moves || self.hierarchy.moves(node);
        if moves {
            self.rig.attachments.push(attachment);
        }
        moves
    }

    fn add_mesh(&mut self, index: usize) -> Result<()> {
        let document = &self.source.document;
        let node = &document.nodes[index];
        let Some(mesh) = node.mesh else { return Ok(()) };
        let offsets = node.extensions.instancing.as_ref().map(|instancing| copies(self.source, &instancing.attributes));
        let offsets = offsets.transpose().at("EXT_mesh_gpu_instancing")?;
        let offsets = offsets.as_deref().unwrap_or(&[None]);
        let weights = node.weights.as_ref().unwrap_or(&document.meshes[mesh].weights);

        for part in &self.parts[mesh] {
            let (skin, skin_moves) = node.skin.filter(|_| part.joints > 0).map(|skin| self.skins[&skin]).unzip();
            let joints = skin.map_or(0, |skin| self.hierarchy.skins[skin].len());
            ensure!(
                skin.is_none() || part.joints <= joints,
                "joint {} of meshes[{mesh}] is out of range: its skin has {joints}",
                part.joints - 1
            );
            let targets = self.scene.meshes[part.look.mesh].morph_targets.len();
            self.source.budget.spend(offsets.len(), joints * size_of::<Affine3A>() + 2 * targets * size_of::<f32>())?;
            for &offset in offsets {
                let instance = self.scene.instances.len();
                self.scene.instances.push(Instance::new(part.look.mesh, part.look.material, DAffine3::IDENTITY));
                let rest_weights = weights.iter().copied().chain(std::iter::repeat(0.0)).take(targets).collect();
                let kind = Attached::Instance { index: instance, offset: offset.map(Box::new), skin, rest_weights };
                let moves = self.attach(index, kind, skin_moves.unwrap_or(false));
                if !moves && !self.scene.instances[instance].is_visible() {
                    self.scene.instances.pop();
                } else if !part.alternatives.is_empty() {
                    self.rig.switches.push(Switch {
                        instance,
                        default: part.look,
                        alternatives: part.alternatives.clone(),
                    });
                }
            }
        }
        Ok(())
    }

    fn add_light(&mut self, node: usize) -> Result<()> {
        let document = &self.source.document;
        if let Some(reference) = &document.nodes[node].extensions.light {
            self.scene.lights.push(optics::light(item(&document.extensions.lights.lights, "lights", reference.light)?));
            self.attach(node, Attached::Light(self.scene.lights.len() - 1), false);
        }
        Ok(())
    }

    fn add_camera(&mut self, node: usize, index: usize) -> Result<()> {
        let document = &self.source.document;
        let lens = item(&document.cameras, "cameras", index)?;
        self.scene.cameras.push(optics::camera(lens, &document.nodes[node].name).at_item("cameras", index)?);
        self.rig.lens_names.push(lens.name.clone());
        self.attach(node, Attached::Camera(self.scene.cameras.len() - 1), false);
        Ok(())
    }
}

/// How many copies `EXT_mesh_gpu_instancing` makes.
fn copy_count(source: &Source, attributes: &Attributes) -> Result<usize> {
    let mut common = None;
    for (name, &accessor) in attributes {
        let count = source.accessor(accessor).at(name.escape_debug())?.count;
        let expected = *common.get_or_insert(count);
        ensure!(
            count == expected,
            "the instancing attribute {name:?} has {count} elements where others have {expected}"
        );
    }
    let count = common.unwrap_or(1);
    ensure!(count <= MAX_INSTANCES, "{count} instances are past the limit of {MAX_INSTANCES}");
    Ok(count)
}

/// The transform of each copy within its node.
fn copies(source: &Source, attributes: &Attributes) -> Result<Vec<Option<DAffine3>>> {
    fn read<T: bytemuck::Pod>(source: &Source, attributes: &Attributes, name: &str, shape: Shape) -> Result<Vec<T>> {
        attributes.get(name).map_or(Ok(Vec::new()), |&accessor| source.read(accessor, shape, Meaning::Real).at(name))
    }
    let count = copy_count(source, attributes)?;
    source.budget.spend(count, size_of::<DAffine3>())?;
    let translations: Vec<Vec3> = read(source, attributes, "TRANSLATION", Shape::Vec3)?;
    let rotations: Vec<Vec4> = read(source, attributes, "ROTATION", Shape::Vec4)?;
    let scales: Vec<Vec3> = read(source, attributes, "SCALE", Shape::Vec3)?;
    let transforms = (0..count).map(|copy| {
        Some(DAffine3::from_scale_rotation_translation(
            scales.get(copy).map_or(DVec3::ONE, |scale| scale.as_dvec3()),
            rotations.get(copy).map_or(DQuat::IDENTITY, |rotation| unit_quaternion(rotation.as_dvec4().to_array())),
            translations.get(copy).map_or(DVec3::ZERO, |translation| translation.as_dvec3()),
        ))
    });
    Ok(transforms.collect())
}
