//! Small glTF files whose pictures are known.
//!
//! `card.gltf` is an unlit square of side 1 that faces +Z. Its camera sees from -1 to 1 upwards, and its animation
//! moves that camera by 1 to the right in a second. `room.gltf` has the same square lit and textured, over a glossy
//! floor, and its animation turns the square.

use std::path::Path;

use serde_json::{Value, json};

/// The card's linear colour.
pub const COLOR: [f32; 3] = [0.5, 0.125, 0.03125];

pub fn write(folder: &Path) {
    let positions = [-0.5, -0.5, 0.0, 0.5, -0.5, 0.0, -0.5, 0.5, 0.0, 0.5, 0.5, 0.0];
    let uvs = [0.0, 1.0, 1.0, 1.0, 0.0, 0.0, 1.0, 0.0];
    let (times, places, turns) = ([0.0, 1.0], [0.0, 0.0, 2.0, 1.0, 0.0, 2.0], [0.0, 0.0, 0.0, 1.0, 0.0, 0.6, 0.0, 0.8]);
    let numbers: Vec<f32> = [&positions[..], &uvs, &times, &places, &turns].concat();
    std::fs::write(folder.join("data.bin"), bytemuck::cast_slice(&numbers)).unwrap();
    let pattern =
        image::RgbImage::from_fn(512, 512, |x, y| [x / 2, y / 2, (x / 8 + y / 8) % 2 * 255].map(|v| v as u8).into());
    pattern.save(folder.join("pattern.png")).unwrap();
    std::fs::write(folder.join("card.gltf"), card(COLOR).to_string()).unwrap();
    std::fs::write(folder.join("room.gltf"), room().to_string()).unwrap();
}

pub fn card([red, green, blue]: [f32; 3]) -> Value {
    let accessor = |offset: u32, count: u32, kind: &str| json!({ "bufferView": 0, "byteOffset": 4 * offset, "componentType": 5126, "count": count, "type": kind });
    json!({
        "asset": { "version": "2.0" },
        "extensionsUsed": ["KHR_materials_unlit", "KHR_lights_punctual"],
        "buffers": [{ "uri": "data.bin", "byteLength": 144 }],
        "bufferViews": [{ "buffer": 0, "byteLength": 144 }],
        "accessors": [
            accessor(0, 4, "VEC3"),
            accessor(12, 4, "VEC2"),
            accessor(20, 2, "SCALAR"),
            accessor(22, 2, "VEC3"),
            accessor(28, 2, "VEC4"),
        ],
        "materials": [{
            "pbrMetallicRoughness": { "baseColorFactor": [red, green, blue, 1] },
            "extensions": { "KHR_materials_unlit": {} },
        }],
        "meshes": [square(0)],
        "cameras": [{ "type": "perspective", "perspective": { "yfov": 2.0 * 0.5f64.atan(), "znear": 0.1 } }],
        "extensions": { "KHR_lights_punctual": { "lights": [{ "type": "point", "intensity": 10 }] } },
        "nodes": [
            { "mesh": 0 },
            { "camera": 0, "translation": [0, 0, 2] },
            { "translation": [0.5, 1, 1], "extensions": { "KHR_lights_punctual": { "light": 0 } } },
        ],
        "scenes": [{ "nodes": [0, 1, 2] }],
        "animations": [animation(1, "translation", 3)],
    })
}

fn room() -> Value {
    let mut room = card(COLOR);
    room["images"] = json!([{ "uri": "pattern.png" }]);
    room["textures"] = json!([{ "source": 0 }]);
    room["materials"] = json!([
        { "pbrMetallicRoughness": { "baseColorTexture": { "index": 0 }, "metallicFactor": 0 }, "doubleSided": true },
        { "pbrMetallicRoughness": { "metallicFactor": 0.5, "roughnessFactor": 0.1 } },
    ]);
    room["meshes"] = json!([square(0), square(1)]);
    let half = 0.5f64.sqrt();
    let floor = json!({ "mesh": 1, "translation": [0, -0.5, 0], "rotation": [-half, 0, 0, half], "scale": [4, 4, 4] });
    room["nodes"].as_array_mut().unwrap().push(floor);
    room["scenes"] = json!([{ "nodes": [0, 1, 2, 3] }]);
    room["animations"] = json!([animation(0, "rotation", 4)]);
    room
}

fn square(material: u32) -> Value {
    json!({ "primitives": [{ "attributes": { "POSITION": 0, "TEXCOORD_0": 1 }, "mode": 5, "material": material }] })
}

fn animation(node: u32, path: &str, output: u32) -> Value {
    json!({
        "name": "Move",
        "samplers": [{ "input": 2, "output": output }],
        "channels": [{ "sampler": 0, "target": { "node": node, "path": path } }],
    })
}
