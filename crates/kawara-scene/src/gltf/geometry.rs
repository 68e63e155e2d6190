//! From primitives to meshes, in parallel and with each set of accessors read once.

use std::{collections::HashMap, sync::Arc};

use rayon::prelude::*;

use super::{
    accessor::Meaning,
    buffers::Source,
    draco,
    material::{Needs, UvSets},
    schema::{Attributes, Draco, Primitive, Shape},
    tangents::{self, TangentBasis},
    vertices,
};
use crate::{
    Mesh, Topology,
    error::{Fault, Locate, Result},
    validate::check_indices,
};

/// What decides a primitive's vertices.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct VertexKey<'a> {
    attributes: &'a Attributes,
    targets: &'a [Attributes],
    draco: Option<&'a Draco>,
    uv_sets: UvSets,
}

/// What decides the mesh that is made of those vertices.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct ShapeKey {
    indices: Option<usize>,
    mode: u32,
    tangents: Option<TangentBasis>,
}

/// A primitive's mesh and its index in it, for messages.
#[derive(Clone, Copy)]
pub(super) struct Place(pub usize, pub usize);

impl std::fmt::Display for Place {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(formatter, "meshes[{}].primitives[{}]", self.0, self.1)
    }
}

/// Primitives with the same vertices. Exporters often write one vertex array with an index list for each material.
struct Group<'a> {
    vertices: VertexKey<'a>,
    shapes: Vec<(ShapeKey, Place)>,
}

/// Stands for the meshes that a primitive will become.
#[derive(Clone, Copy)]
pub(super) struct Ticket {
    group: usize,
    shape: usize,
}

/// The distinct meshes that a scene needs.
#[derive(Default)]
pub(super) struct Plan<'a> {
    groups: Vec<Group<'a>>,
    group_of: HashMap<VertexKey<'a>, usize>,
    shape_of: HashMap<(usize, ShapeKey), usize>,
}

/// The meshes of a plan.
pub(super) struct Geometry {
    pub meshes: Vec<Arc<Mesh>>,
    pieces: Vec<Vec<std::ops::Range<usize>>>,
}

impl Geometry {
    /// Indices into `meshes`: none for an empty primitive, and several for one that was split.
    pub fn pieces(&self, ticket: Ticket) -> std::ops::Range<usize> {
        self.pieces[ticket.group][ticket.shape].clone()
    }
}

impl<'a> Plan<'a> {
    pub fn request(&mut self, primitive: &'a Primitive, needs: Needs, place: Place) -> Ticket {
        let Primitive { attributes, targets, indices, mode, extensions, .. } = primitive;
        let vertices = VertexKey { attributes, targets, draco: extensions.draco.as_deref(), uv_sets: needs.uv_sets };
        let group = *self.group_of.entry(vertices).or_insert_with(|| {
            self.groups.push(Group { vertices, shapes: Vec::with_capacity(1) });
            self.groups.len() - 1
        });
        let tangents =
            needs.tangents.filter(|_| attributes.contains_key("NORMAL") && !attributes.contains_key("TANGENT"));
        let key = ShapeKey { indices: *indices, mode: mode.unwrap_or(4), tangents };
        let shapes = &mut self.groups[group].shapes;
        let shape = *self.shape_of.entry((group, key)).or_insert_with(|| {
            shapes.push((key, place));
            shapes.len() - 1
        });
        Ticket { group, shape }
    }

    pub fn build(self, source: &Source) -> Result<Geometry> {
        let built = in_order(self.groups.par_iter().map(|group| group.build(source)))?;
        let mut meshes = Vec::new();
        let mut append = |pieces: Vec<Mesh>| {
            let start = meshes.len();
            meshes.extend(pieces.into_iter().map(Arc::new));
            start..meshes.len()
        };
        let pieces = built.into_iter().map(|shapes| shapes.into_iter().map(&mut append).collect()).collect();
        Ok(Geometry { meshes, pieces })
    }
}

/// Collects results so that a file with several faults always reports the same one, the first, and stops there.
pub(super) fn in_order<T: Send>(results: impl IndexedParallelIterator<Item = Result<T>>) -> Result<Vec<T>> {
    let mut slots: Vec<Option<T>> = std::iter::repeat_with(|| None).take(results.len()).collect();
    let fault = results.zip(&mut slots).find_map_first(|(result, slot)| result.map(|value| *slot = Some(value)).err());
    fault.map_or_else(|| Ok(slots.into_iter().flatten().collect()), Err)
}

impl Group<'_> {
    /// For each shape, its pieces.
    fn build(&self, source: &Source) -> Result<Vec<Vec<Mesh>>> {
        let VertexKey { attributes, targets, draco, uv_sets } = self.vertices;
        let first = self.shapes[0].1;
        let draco = draco.map(|draco| draco::decode(source, draco)).transpose().at(first)?;
        let vertices = vertices::read(source, attributes, targets, draco.as_ref(), uv_sets).at(first)?;
        let count = vertices.positions.len();
        let list = |shape: &ShapeKey| match &draco {
            // Draco holds a list of triangles even where the primitive was a strip.
            Some(draco) if !draco.indices.is_empty() => to_list(4, draco.indices.clone(), count),
            Some(_) => to_list(0, (0..count as u32).collect(), count),
            None => {
                let indices = match shape.indices {
                    Some(accessor) => source.read(accessor, Shape::Scalar, Meaning::Index).at("indices")?,
                    None => (0..count as u32).collect(),
                };
                to_list(shape.mode, indices, count)
            }
        };
        let finish = |mut mesh: Mesh, shape: &ShapeKey| {
            tangents::complete(&mut mesh, shape.tangents);
            mesh.split()
        };
        if let [(shape, place)] = &self.shapes[..] {
            let (topology, indices) = list(shape).at(place)?;
            let mesh = Mesh { topology, indices, ..vertices };
            let has_spare_vertices = mesh.indices.len() < count;
            let mesh = if has_spare_vertices { mesh.subset(&mesh.indices, &mut Vec::new()) } else { mesh };
            return Ok(vec![finish(mesh, shape)]);
        }
        in_order(self.shapes.par_iter().map_init(Vec::new, |scratch, (shape, place)| {
            let (topology, indices) = list(shape).at(place)?;
            source.budget.spend(indices.len().min(count), vertices.vertex_bytes()).at(place)?;
            Ok(finish(Mesh { topology, ..vertices.subset(&indices, scratch) }, shape))
        }))
    }
}

/// Checks the indices, and turns strips, fans and loops into lists.
fn to_list(mode: u32, mut indices: Vec<u32>, vertices: usize) -> Result<(Topology, Vec<u32>)> {
    check_indices(&indices, vertices).at("indices")?;
    let triangles = |corners: &dyn Fn(usize) -> [usize; 3]| {
        let all = (0..indices.len().saturating_sub(2)).map(|triangle| corners(triangle).map(|corner| indices[corner]));
        // Repeated indices only join one strip to the next.
        all.filter(|[a, b, c]| a != b && b != c && c != a).flatten().collect()
    };
    let (topology, mut list) = match mode {
        0 => (Topology::Points, indices),
        1 => (Topology::Lines, indices),
        2 | 3 => {
            if mode == 2 && indices.len() > 1 {
                indices.push(indices[0]);
            }
            (Topology::Lines, indices.windows(2).flatten().copied().collect())
        }
        4 => (Topology::Triangles, indices),
        5 => (Topology::Triangles, triangles(&|i| [i, i + 1 + i % 2, i + 2 - i % 2])),
        6 => (Topology::Triangles, triangles(&|i| [i + 1, i + 2, 0])),
        _ => return Err(Fault::new(format_args!("{mode} is not a primitive mode"))),
    };
    list.truncate(list.len() - list.len() % topology.corners());
    Ok((topology, list))
}
