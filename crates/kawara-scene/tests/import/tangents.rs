//! Are missing normals and tangents made as MikkTSpace and the specification have them?

use kawara_scene::{
    Mesh,
    glam::{Vec3, Vec4},
};
use serde_json::{Value, json};

use crate::{Gltf, assert_near, by_corner, world_corners};

#[test]
fn zero_normals_and_tangents_are_replaced() {
    let mut file = Gltf::square();
    file.set_attribute("NORMAL", &[[0.0_f32; 3], [0.0, 3.0, 0.0], [0.0; 3], [0.0; 3]]);
    file.set_attribute("TANGENT", &[[2.0_f32, 0.0, 0.0, -1.0], [0.0; 4], [0.0; 4], [0.0; 4]]);
    let mesh = file.mesh();
    assert_eq!(mesh.normals, [Vec3::Z, Vec3::Y, Vec3::Z, Vec3::Z]);
    assert_eq!(mesh.tangents[0], Vec3::X.extend(-1.0));
    for (tangent, normal) in mesh.tangents.iter().zip(&mesh.normals) {
        assert_near(tangent.truncate().cross(*normal).cross(tangent.truncate()), *normal);
    }
}

fn normal_mapped(transform: Value) -> Gltf {
    Gltf::square()
        .with_material(json!({"normalTexture": {"index": 0, "extensions": {"KHR_texture_transform": transform}}}))
}

#[test]
fn tangents_are_made_only_for_materials_that_need_them() {
    assert!(Gltf::textured("data:,x").mesh().tangents.is_empty());
    // The image is upright, so right is +X and the bitangent, normal x tangent, is +Y.
    assert_eq!(normal_mapped(json!({})).mesh().tangents, [Vec3::X.extend(1.0); 4]);
}

#[test]
fn tangents_follow_a_texture_transform_as_they_follow_baked_uvs() {
    let scene = normal_mapped(json!({"rotation": 0.7, "scale": [-2.0, 3.0]})).load();
    let transform = scene.materials[0].textures.values().next().unwrap().transform;
    let uvs: Vec<_> = scene.meshes[0].uvs[0].iter().map(|&uv| transform.transform_point2(uv).to_array()).collect();
    let mut baked = normal_mapped(json!({}));
    baked.set_attribute("TEXCOORD_0", &uvs);
    let (found, expected) = (scene.meshes[0].tangents[0], baked.mesh().tangents[0]);
    assert!(found.abs_diff_eq(expected, 1e-5) && found.w == -1.0, "{found} is not {expected}");
}

#[test]
fn vertices_split_along_a_mirrored_seam() {
    let mut file = normal_mapped(json!({}));
    // The second triangle is the first one's mirror image in the diagonal.
    file.set_attribute("TEXCOORD_0", &[[0.0_f32, 1.0], [1.0, 1.0], [1.0, 1.0], [1.0, 0.0]]);
    let mesh = file.mesh();
    assert_eq!(by_corner(&mesh, &mesh.tangents), [[Vec3::X.extend(1.0); 3], [Vec3::Y.extend(-1.0); 3]].concat());
    assert_eq!(world_corners(&file.load()), world_corners(&Gltf::square().load()));
}

#[test]
fn degenerate_triangles_get_unit_tangents() {
    for attribute in ["POSITION", "TEXCOORD_0"] {
        let mut file = normal_mapped(json!({}));
        let accessor = file.primitive()["attributes"][attribute].clone();
        let mesh = file.with(&format!("accessors/{accessor}/bufferView"), Value::Null).mesh();
        assert!(mesh.tangents.len() >= 4 && mesh.tangents.iter().all(|tangent| tangent.truncate().is_normalized()));
    }
}

/// A port of Mikkelsen's own code, as the independent answer.
struct Reference<'a> {
    mesh: &'a Mesh,
    tangents: Vec<Vec4>,
}

impl Reference<'_> {
    fn vertex(&self, face: usize, corner: usize) -> usize {
        self.mesh.indices[3 * face + corner] as usize
    }
}

impl bevy_mikktspace::Geometry for Reference<'_> {
    fn num_faces(&self) -> usize {
        self.mesh.indices.len() / 3
    }

    fn num_vertices_of_face(&self, _: usize) -> usize {
        3
    }

    fn position(&self, face: usize, corner: usize) -> [f32; 3] {
        self.mesh.positions[self.vertex(face, corner)].into()
    }

    fn normal(&self, face: usize, corner: usize) -> [f32; 3] {
        self.mesh.normals[self.vertex(face, corner)].into()
    }

    fn tex_coord(&self, face: usize, corner: usize) -> [f32; 2] {
        let uv = self.mesh.uvs[0][self.vertex(face, corner)];
        [uv.x, -uv.y]
    }

    fn set_tangent(&mut self, space: Option<bevy_mikktspace::TangentSpace>, face: usize, corner: usize) {
        self.tangents[3 * face + corner] = space.unwrap().tangent_encoded().into();
    }
}

/// The mesh is large enough to be shared between threads, and its corners meet by value and not by index.
#[test]
fn tangents_equal_the_reference_on_a_crumpled_mirrored_sheet() {
    let mut grid = Gltf::square();
    *grid.primitive() = grid.grid(260);
    let grid = grid.mesh();
    let points = by_corner(&grid, &grid.positions);
    let wobble = |at: &Vec3| Vec3::new((at.y * 1.7).sin(), (at.x * 2.3).sin(), (at.x + at.y * 0.7).cos()) * 0.2;

    let mut file = normal_mapped(json!({})).with("meshes/0/primitives/0/indices", Value::Null);
    file.set_attribute("POSITION", &Vec::from_iter(points.iter().map(|at| (at + wobble(at)).to_array())));
    file.set_attribute("NORMAL", &Vec::from_iter(points.iter().map(|at| (Vec3::Z - wobble(at)).to_array())));
    file.set_attribute("TEXCOORD_0", &Vec::from_iter(points.iter().map(|at| [(at.x - 100.0).abs(), -at.y])));
    let mesh = file.mesh();

    let mut reference = Reference { mesh: &mesh, tangents: vec![Vec4::ZERO; points.len()] };
    bevy_mikktspace::generate_tangents(&mut reference).unwrap();
    let errors = by_corner(&mesh, &mesh.tangents).into_iter().zip(reference.tangents).map(|(a, b)| a.distance(b));
    let worst = errors.fold(0.0, f32::max);
    assert!(worst < 1e-3, "off by {worst}");
}
