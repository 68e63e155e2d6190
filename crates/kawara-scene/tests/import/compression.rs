//! Does meshopt data decode to what was encoded, in every mode and with every filter?

use kawara_scene::{LoadOptions, glam::Vec4};
use serde_json::json;

use crate::{Gltf, assert_fails, assert_near, load_bytes, world_corners};

/// Replaces the view of the accessor with the same number.
fn pack(file: &mut Gltf, view: usize, encoded: &[u8], stride: usize, mode: &str, filter: &str) {
    let holder = file.view(encoded);
    let mut packed = file.json["bufferViews"][holder].clone();
    let count = file.json["accessors"][view]["count"].clone();
    packed.as_object_mut().unwrap().extend(
        [("byteStride", json!(stride)), ("count", count), ("mode", json!(mode)), ("filter", json!(filter))]
            .map(|(key, value)| (key.to_owned(), value)),
    );
    file.json["bufferViews"][view] =
        json!({"buffer": 1, "byteLength": 1, "byteStride": stride, "extensions": {"KHR_meshopt_compression": packed}});
}

fn pack_vertices<T>(file: &mut Gltf, view: usize, vertices: &[T], filter: &str) {
    pack(file, view, &meshopt::encode_vertex_buffer(vertices).unwrap(), size_of::<T>(), "ATTRIBUTES", filter);
}

/// The square, green and with a clip, all compressed.
pub fn compressed_square(index_mode: &str) -> Gltf {
    let plain = Gltf::square().mesh();
    let mut file =
        Gltf::square().with("accessors/1/componentType", json!(5120)).with("accessors/3/componentType", json!(5123));
    let colors = file.set_attribute("COLOR_0", &[[0_u8; 4]; 4]);
    let rotations = file.accessor(&[[0_i16; 4]]);
    file.add_clip(0, "rotation", "STEP", &[0.0], rotations);

    let positions =
        meshopt::encode_filter_exp::<3>(bytemuck::cast_slice(&plain.positions), 20, meshopt::EncodeExpMode::Separate);
    pack_vertices(&mut file, 0, &positions, "EXPONENTIAL");
    pack_vertices(&mut file, 1, &meshopt::encode_filter_oct::<i8>(&[[0.0, -1.0, 0.0, 0.0]; 4], 8), "OCTAHEDRAL");
    pack_vertices(&mut file, 2, &plain.uvs[0], "NONE");
    pack_vertices(&mut file, colors, &meshopt::encode_filter_color::<u8>(&[[0.0, 1.0, 0.0, 1.0]; 4], 8), "COLOR");
    pack_vertices(&mut file, rotations, &meshopt::encode_filter_quat(&[[0.0, 0.0, 1.0, 0.0]], 16), "QUATERNION");
    let encode = if index_mode == "INDICES" { meshopt::encode_index_sequence } else { meshopt::encode_index_buffer };
    pack(&mut file, 3, &encode(&plain.indices, 4).unwrap(), 2, index_mode, "NONE");
    file.push("buffers", json!({"byteLength": 99, "uri": "absent fallback.bin"}));
    file
}

#[test]
fn every_mode_and_filter_decodes() {
    let plain = Gltf::square().mesh();
    for index_mode in ["INDICES", "TRIANGLES"] {
        let mut scene = compressed_square(index_mode).load();
        let mesh = scene.meshes[0].clone();
        assert_eq!((&mesh.positions, &mesh.uvs), (&plain.positions, &plain.uvs));
        assert_near(mesh.normals[3], [0.0, -1.0, 0.0]);
        assert!(mesh.colors[3].abs_diff_eq(Vec4::new(0.0, 1.0, 0.0, 1.0), 0.01), "{}", mesh.colors[3]);
        // The codec may start a triangle at any of its corners.
        for (found, expected) in mesh.indices.chunks(3).zip(plain.indices.chunks(3)) {
            assert!(expected.repeat(2).windows(3).any(|turned| turned == found));
        }
        let rest = world_corners(&scene);
        scene.animate(0, 0.0);
        world_corners(&scene).into_iter().zip(rest).for_each(|(turned, rest)| assert_near(turned, -rest));
    }
}

#[test]
fn sizes_that_the_decoders_assert_on_are_errors() {
    for (view, key, value, expected) in [
        (0, "byteStride", 6, "can't have 6 bytes"),
        (0, "byteStride", 260, "can't have 260 bytes"),
        (0, "byteLength", 9, "the meshopt data is broken"),
        (3, "byteStride", 1, "can't have 1 bytes"),
        (3, "count", 7, "not whole triangles"),
    ] {
        let path = format!("bufferViews/{view}/extensions/KHR_meshopt_compression/{key}");
        let file = compressed_square("TRIANGLES").with(&path, json!(value));
        assert_fails(load_bytes(&file.glb(), &LoadOptions::default()), expected);
    }
}
