//! Do accessors and primitives give the meshes that the specification describes?

use kawara_scene::{
    Mesh, Topology,
    glam::{Vec2, Vec3, Vec4},
};
use serde_json::{Value, json};

use crate::{Gltf, world_corners};

#[test]
fn every_index_type_gives_the_same_mesh() {
    let mut file = Gltf::square();
    let expected = file.mesh();
    for accessor in [file.scalars(&[0_u8, 1, 3, 0, 3, 2]), file.scalars(&[0_u16, 1, 3, 0, 3, 2, 1])] {
        file.primitive()["indices"] = accessor.into();
        assert_eq!(file.mesh(), expected);
    }
}

#[test]
fn strips_fans_and_loops_become_lists() {
    let cases: [(Topology, &[u32]); 7] = [
        (Topology::Points, &[0, 1, 2, 3]),
        (Topology::Lines, &[0, 1, 2, 3]),
        (Topology::Lines, &[0, 1, 1, 2, 2, 3, 3, 0]),
        (Topology::Lines, &[0, 1, 1, 2, 2, 3]),
        (Topology::Triangles, &[0, 1, 2]),
        (Topology::Triangles, &[0, 1, 2, 1, 3, 2]),
        (Topology::Triangles, &[1, 2, 0, 2, 3, 0]),
    ];
    for (mode, (topology, indices)) in cases.into_iter().enumerate() {
        let mut file = Gltf::square();
        *file.primitive() = json!({"attributes": {"POSITION": 0}, "mode": mode});
        let mesh = file.mesh();
        assert_eq!((mesh.topology, &mesh.indices[..]), (topology, indices), "mode {mode}");
        assert!(mesh.normals.is_empty());
    }
}

#[test]
fn integers_are_normalised_only_where_they_should_be() {
    let mut file = Gltf::square();
    file.set_attribute("POSITION", &[[-300_i16, 0, 7]; 4]);
    file.set_attribute("NORMAL", &[[0_i8, -128, 0]; 4]);
    file.set_attribute("COLOR_0", &[[255_u8, 51, 0]; 4]);
    file.set_attribute("TEXCOORD_0", &[[3_u8, 200]; 4]);
    let uvs = file.set_attribute("TEXCOORD_1", &[[i16::MIN, i16::MAX]; 4]);
    let mesh = file.with(&format!("accessors/{uvs}/normalized"), json!(true)).mesh();
    assert_eq!((mesh.positions[3], mesh.normals[3]), (Vec3::new(-300.0, 0.0, 7.0), Vec3::NEG_Y));
    assert_eq!(mesh.colors[3], Vec4::new(1.0, 0.2, 0.0, 1.0));
    assert_eq!([mesh.uvs[0][3], mesh.uvs[1][3]], [Vec2::new(3.0, 200.0), Vec2::new(-1.0, 1.0)]);
}

#[test]
fn interleaved_attributes_are_right_across_chunks() {
    let count = 40_002;
    let rows: Vec<_> =
        (0..count).map(|row| [0.0, 1.0, 2.0, 3.0, 4.0].map(|column| (row * 5) as f32 + column)).collect();
    let mut file = Gltf::square();
    let view = file.view(bytemuck::cast_slice(&rows));
    let mut accessor = |offset: usize, shape: &str| {
        let accessor =
            json!({"bufferView": view, "byteOffset": offset, "componentType": 5126, "count": count, "type": shape});
        file.push("accessors", accessor)
    };
    *file.primitive() = json!({"attributes": {"POSITION": accessor(0, "VEC3"), "TEXCOORD_0": accessor(12, "VEC2")}});
    let mesh = file.with(&format!("bufferViews/{view}/byteStride"), json!(20)).mesh();
    let found: Vec<_> =
        mesh.positions.iter().zip(&mesh.uvs[0]).map(|(at, uv)| [at.x, at.y, at.z, uv.x, uv.y]).collect();
    assert!(found == rows);
}

#[test]
fn sparse_values_replace_a_view_or_zeros() {
    let mut file = Gltf::square();
    let (indices, values) = (file.view(&[2]), file.view(bytemuck::cast_slice(&[7.0_f32, 8.0, 9.0])));
    let sparse = json!({"count": 1, "indices": {"bufferView": indices, "componentType": 5121}, "values": {"bufferView": values}});
    let file = file.with("accessors/0/sparse", sparse);
    let moved = Vec3::new(7.0, 8.0, 9.0);
    assert_eq!(file.mesh().positions, [Vec3::ZERO, Vec3::X, moved, Vec3::X + Vec3::Y]);
    assert_eq!(
        file.with("accessors/0/bufferView", Value::Null).mesh().positions,
        [Vec3::ZERO, Vec3::ZERO, moved, Vec3::ZERO]
    );
}

#[test]
fn primitives_share_a_mesh_or_take_only_their_vertices() {
    let mut file = Gltf::square();
    let mut primitives = vec![file.primitive().clone(); 3];
    primitives[1]["material"] = file.push("materials", json!({})).into();
    primitives[2]["indices"] = file.scalars(&[3_u8, 2, 1]).into();
    let scene = file.with("meshes/0/primitives", json!(primitives)).load();
    assert_eq!(scene.instances.iter().map(|instance| instance.mesh).collect::<Vec<_>>(), [0, 0, 1]);
    assert_ne!(scene.instances[0].material, scene.instances[1].material);
    assert_eq!(scene.meshes[1].positions, [Vec3::X + Vec3::Y, Vec3::Y, Vec3::X]);
}

#[test]
fn empty_primitives_are_skipped() {
    let mut file = Gltf::square();
    let primitives =
        json!([{"attributes": {"NORMAL": 1}}, {"attributes": {"POSITION": 0}, "indices": file.scalars(&[0_u8, 1])}]);
    let scene = file.with("meshes/0/primitives", primitives).load();
    assert_eq!((scene.instances.len(), scene.bounds()), (0, None));
}

/// The file is also large enough to be read in pieces.
#[test]
fn a_primitive_past_the_limit_is_split_without_loss() {
    let count = Mesh::MAX_ELEMENTS as u32 + 2;
    let positions: Vec<_> = (0..count).map(|vertex| [vertex as f32, (vertex % 3) as f32, 0.0]).collect();
    let mut file = Gltf::square();
    *file.primitive() = json!({"attributes": {"POSITION": file.accessor(&positions)}});
    let scene = file.load();
    assert_eq!(scene.instances.len(), 2);
    assert!(world_corners(&scene).into_iter().map(|corner| corner.as_vec3().to_array()).eq(positions));
}
