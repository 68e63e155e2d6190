//! The materials and geometry of the meshes that a scene uses. What it doesn't use is not read.

use std::{
    collections::{BTreeSet, HashMap},
    sync::Arc,
};

use serde_json::Value;

use super::{
    buffers::Source,
    geometry::{Geometry, Place, Plan, Ticket},
    material::{self, Needs},
    schema::{Document, Primitive},
    texture::Textures,
    tree::Member,
};
use crate::{
    Material,
    animation::Look,
    error::{Locate, Result, item},
};

/// One instance's worth of a glTF mesh: a primitive, or a piece of a large one.
pub(super) struct Part {
    pub look: Look,
    /// By variant.
    pub alternatives: Arc<[(usize, Look)]>,
    /// How many joints its skin must have; 0 if it isn't skinned.
    pub joints: usize,
}

/// The meshes in use with their materials, before any geometry is read.
pub(super) struct Catalog {
    pub materials: Vec<Material>,
    meshes: BTreeSet<usize>,
    /// From the file's index, where `None` is the default material.
    imported: HashMap<Option<usize>, (usize, Needs)>,
}

impl Catalog {
    pub fn new(document: &Document, members: &[Member], textures: &mut Textures) -> Result<Self> {
        let mut meshes = BTreeSet::new();
        for member in members.iter().filter(|member| member.visible) {
            if let Some(mesh) = document.nodes[member.node].mesh {
                item(&document.meshes, "meshes", mesh).at_item("nodes", member.node)?;
                meshes.insert(mesh);
            }
        }
        let mut used = BTreeSet::new();
        for (place, primitive) in primitives(document, &meshes) {
            let mappings = &primitive.extensions.variants.mappings;
            for index in mappings.iter().map(|mapping| Some(mapping.material)).chain([primitive.material]) {
                index.map(|index| item(&document.materials, "materials", index)).transpose().at(place)?;
                used.insert(index);
            }
        }
        let mut catalog = Self { materials: Vec::new(), meshes, imported: HashMap::new() };
        for index in used {
            let (material, needs) = match index {
                Some(index) => material::import(&document.materials[index], textures).at_item("materials", index)?,
                None => material::import(&Value::Null, textures)?,
            };
            catalog.imported.insert(index, (catalog.materials.len(), needs));
            catalog.materials.push(material);
        }
        Ok(catalog)
    }

    /// Reads the geometry, and lists the parts of each of the file's meshes.
    pub fn build(&self, source: &Source) -> Result<(Geometry, Vec<Vec<Part>>)> {
        let document = &source.document;
        let mut plan = Plan::default();
        let mut requests = Vec::new();
        for (place, primitive) in primitives(document, &self.meshes) {
            let mut request = |material| -> (Ticket, usize) {
                let (material, needs) = self.imported[&material];
                (plan.request(primitive, needs, place), material)
            };
            let default = request(primitive.material);
            let mut alternatives = Vec::new();
            for mapping in &primitive.extensions.variants.mappings {
                let alternative = request(Some(mapping.material));
                for &variant in &mapping.variants {
                    item(&document.extensions.variants.variants, "variants", variant).at(place)?;
                    alternatives.push((variant, alternative));
                }
            }
            requests.push((place.0, default, alternatives));
        }

        let targets = primitives(document, &self.meshes).flat_map(|(_, primitive)| &primitive.targets);
        if targets
            .flat_map(|target| target.keys())
            .any(|name| name.starts_with("TEXCOORD") || name.starts_with("COLOR"))
        {
            tracing::warn!("morph targets move positions, normals and tangents only; ignoring their UVs and colours");
        }

        let geometry = plan.build(source)?;
        let joints: Vec<_> = geometry.meshes.iter().map(|mesh| mesh.joint_count()).collect();
        let mut parts: Vec<Vec<Part>> =
            document.meshes.iter().map(|mesh| Vec::with_capacity(mesh.primitives.len())).collect();
        for (owner, (ticket, material), alternatives) in requests {
            let pieces = geometry.pieces(ticket);
            for (piece, mesh) in pieces.clone().enumerate() {
                let alternatives = alternatives.iter().map(|&(variant, (ticket, material))| {
                    // The counts differ only where tangents took one of the two past the size limit.
                    let own = Some(geometry.pieces(ticket)).filter(|own| own.len() == pieces.len());
                    (variant, Look { mesh: own.map_or(mesh, |own| own.start + piece), material })
                });
                parts[owner].push(Part {
                    look: Look { mesh, material },
                    alternatives: alternatives.collect(),
                    joints: joints[mesh],
                });
            }
        }
        Ok((geometry, parts))
    }
}

/// The primitives of `meshes`, less those without positions, which the specification has skipped.
fn primitives<'a>(document: &'a Document, meshes: &BTreeSet<usize>) -> impl Iterator<Item = (Place, &'a Primitive)> {
    let all = meshes.iter().flat_map(|&mesh| {
        document.meshes[mesh]
            .primitives
            .iter()
            .enumerate()
            .map(move |(index, primitive)| (Place(mesh, index), primitive))
    });
    all.filter(|(_, primitive)| primitive.attributes.contains_key("POSITION"))
}
