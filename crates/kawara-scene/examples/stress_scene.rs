//! Writes the large scenes whose load times `docs/gltf.md` lists.
//!
//! ```text
//! cargo run -p kawara-scene --example stress_scene -- KIND COUNT OUT.glb
//! ```
//!
//! | Kind | Scene |
//! |---|---|
//! | `triangles` | one primitive of that many triangles, with normals and UVs |
//! | `tangents` | the same with a material that needs tangents |
//! | `nodes` | that many nodes, each with a mesh of its own, under an animated root |

#[path = "../tests/import/writer.rs"]
mod writer;

use serde_json::json;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    const USAGE: &str = "usage: stress_scene triangles|tangents|nodes COUNT OUT.glb";
    let [kind, count, path] = <[String; 3]>::try_from(Vec::from_iter(std::env::args().skip(1))).map_err(|_| USAGE)?;
    let count: u32 = count.parse()?;
    let (nodes, cells) = match kind.as_str() {
        "triangles" | "tangents" => (1, (count / 2).isqrt()),
        "nodes" => (count, 1),
        _ => return Err(USAGE.into()),
    };

    let mut file = writer::Gltf::empty();
    let strength = f32::from(kind == "tangents");
    file.push("materials", json!({"extensions": {"KHR_materials_anisotropy": {"anisotropyStrength": strength}}}));
    file.push("nodes", json!({"children": Vec::from_iter(1..=nodes)}));
    for node in 0..nodes {
        let mut primitive = file.grid(cells);
        primitive["material"] = json!(0);
        let mesh = file.push("meshes", json!({"primitives": [primitive]}));
        file.push("nodes", json!({"mesh": mesh, "translation": [node % 316 * 2, node / 316 * 2, 0]}));
    }
    let sampler = json!({"input": file.scalars(&[0.0_f32, 1.0]), "output": file.accessor(&[[0.0_f32; 3], [1.0; 3]])});
    let channel = json!({"sampler": 0, "target": {"node": 0, "path": "translation"}});
    file.push("animations", json!({"samplers": [sampler], "channels": [channel]}));
    file.push("scenes", json!({"nodes": [0]}));
    Ok(std::fs::write(path, file.glb())?)
}
