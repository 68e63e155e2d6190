//! Do files load as exporters and Windows save them, and only from where they may?

use std::path::Path;

use base64::{Engine, prelude::BASE64_STANDARD};
use kawara_scene::{ImageSource, LoadOptions, Scene, SceneError};
use serde_json::{Value, json};

use crate::{Gltf, assert_fails, load_bytes, write};

#[test]
fn spellings_of_one_file_give_one_mesh() {
    let clean = Gltf::square().with("nodes/0/name", json!("é"));
    let base64 = BASE64_STANDARD.encode(&clean.binary);
    let embedded = |uri: String| clean.clone().with("buffers/0/uri", json!(uri)).json.to_string();
    let text = embedded(format!("data:application/octet-stream;base64,{base64}"));
    let escaped = percent_encoding::percent_encode(&clean.binary, percent_encoding::NON_ALPHANUMERIC);
    // The JSON's last byte is padding for at least one of two lengths.
    let padded = ["a", "ab"].map(|name| clean.clone().with("extras", json!(name)).glb());
    let last = |glb: &[u8]| glb.len() - clean.binary.len() - 9;
    let mut zero_padded = padded.into_iter().find(|glb| glb[last(glb)] == b' ').unwrap();
    let padding = last(&zero_padded);
    zero_padded[padding] = 0;

    let spellings: [Vec<u8>; 11] = [
        format!("\u{feff}\r\n{text}\r\n").into(),
        format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect(),
        text.chars().map(|latin_1| latin_1 as u8).collect(),
        text.replace(r#""count":4"#, r#""count":4.0"#).replace(r#""count":6"#, r#""count":6e0"#).into(),
        text.replace(r#""mesh":0"#, r#""mesh":9,"mesh":0"#).into(),
        embedded(format!("DATA:;BASE64,{}\r\n{}", &base64[..8], base64[8..].trim_end_matches('='))).into(),
        embedded(format!("data:,{escaped}")).into(),
        clean.clone().with("nodes/0/children", Value::Null).glb(),
        clean
            .clone()
            .with("extensionsUsed", json!(["VENDOR_unknown"]))
            .with("bufferViews/0/byteStride", json!(0))
            .glb(),
        [clean.glb(), vec![0; 11]].concat(),
        zero_padded,
    ];
    for (index, bytes) in spellings.iter().enumerate() {
        let scene = load_bytes(bytes, &LoadOptions::default()).unwrap_or_else(|error| panic!("{index}: {error}"));
        assert_eq!(*scene.meshes[0], clean.mesh(), "spelling {index}");
    }
}

/// Loads a scene in `root/model` whose texture is at `uri`, and returns the image file's contents.
fn texture_contents(root: &Path, uri: &str, options: &LoadOptions) -> Result<String, SceneError> {
    let scene = Scene::load_with(write(root, "model/SCENE.GLB", Gltf::textured(uri).glb()), options)?;
    let ImageSource::File(path) = &scene.textures[0].source else { panic!("{uri} is not a file") };
    Ok(std::fs::read_to_string(path).unwrap())
}

#[test]
fn textures_are_found_however_the_path_is_written() {
    for (uri, on_disk) in [
        ("my%20wood%E2%9D%A4.png", "model/my wood❤.png"),
        ("100% wood #2.png", "model/100% wood #2.png"),
        ("wood%20dark.png", "model/wood%20dark.png"),
        ("wood.png?v=2", "model/wood.png"),
        (r".\Maps\WOOD.PNG", "model/maps/Wood.png"),
        ("maps%5Cwood.png", "model/maps/wood.png"),
        ("Caf\u{e9}.png", "model/cafe\u{301}.png"),
        (r"..\textures\wood.png", "textures/wood.png"),
        ("wood.png", "Textures/wood.png"),
        ("maps/wood.png", "maps/wood.png"),
        (r"Q:\Users\artist\wood.png", "model/wood.png"),
        ("file:///Q:/art/wood.png", "model/textures/wood.png"),
    ] {
        let root = tempfile::tempdir().unwrap();
        write(root.path(), on_disk, uri);
        assert_eq!(texture_contents(root.path(), uri, &LoadOptions::default()).as_deref(), Ok(uri));
    }
}

#[test]
fn a_texture_of_the_same_name_in_another_folder_is_not_taken() {
    let root = tempfile::tempdir().unwrap();
    write(root.path(), "model/color.png", "the floor's");
    assert_fails(texture_contents(root.path(), "wall/color.png", &LoadOptions::default()), "missing textures");
}

#[test]
fn every_missing_texture_is_named_or_left_out() {
    let mut file = Gltf::textured("a.png").with("materials/0/emissiveTexture/index", json!(1));
    for uri in ["b.png", "unused.png"] {
        let image = file.push("images", json!({"uri": uri}));
        file.push("textures", json!({"source": image}));
    }
    let error = load_bytes(&file.glb(), &LoadOptions::default()).unwrap_err().to_string();
    assert!(error.ends_with(r#"scene.glb: missing textures: "a.png", "b.png""#), "{error}");
    let scene =
        load_bytes(&file.glb(), &LoadOptions { allow_missing_textures: true, ..LoadOptions::default() }).unwrap();
    assert!(scene.instances.len() == 1 && scene.materials[0].textures.is_empty());
}

#[test]
fn a_url_is_refused_without_a_connection() {
    let server = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    server.set_nonblocking(true).unwrap();
    let url = format!("http://{}/file.bin", server.local_addr().unwrap());
    for file in [Gltf::textured(&url), Gltf::square().with("buffers/0/uri", json!(url))] {
        assert_fails(load_bytes(&file.glb(), &LoadOptions::default()), "nothing is fetched from the network");
    }
    assert!(server.accept().is_err());
}

#[test]
fn a_confined_scene_reads_nothing_outside_its_folder() {
    let root = tempfile::tempdir().unwrap();
    let outside = write(root.path(), "model-private/secret.png", "secret");
    write(root.path(), "textures/nearby.png", "secret");
    write(root.path(), "model/maps/wood.png", "wood");
    let options = LoadOptions { confine_to: Some(root.path().join("model")), ..LoadOptions::default() };
    let contents = |uri: &str| texture_contents(root.path(), uri, &options);

    assert_eq!(contents("maps/../maps/WOOD.png").as_deref(), Ok("wood"));
    assert_fails(contents("nearby.png"), "missing textures");
    let absolute = outside.to_str().unwrap();
    for uri in ["../model-private/secret.png", "%2E%2E%5Cmodel-private/secret.png", "../absent.png", absolute] {
        assert_fails(contents(uri), "outside the folder");
    }
    #[cfg(unix)]
    {
        std::os::unix::fs::symlink(&outside, root.path().join("model/link.png")).unwrap();
        assert_fails(contents("link.png"), "outside the folder");
    }
    assert_fails(
        Scene::load_with(write(root.path(), "scene.glb", Gltf::square().glb()), &options),
        "outside the folder",
    );
}

#[test]
fn external_buffers_are_read_or_explained() {
    let root = tempfile::tempdir().unwrap();
    let square = Gltf::square();
    let load = |uri: &str, bytes: &[u8]| {
        let text = square.clone().with("buffers/0/uri", json!(uri)).json.to_string();
        let scene = write(root.path(), "model/scene.gltf", text);
        write(root.path(), &format!("model/{}", uri.replace("absent", "other")), bytes);
        Scene::load(scene)
    };
    for uri in ["data.raw", "../shared.BIN"] {
        assert_eq!(*load(uri, &square.binary).unwrap().meshes[0], square.mesh());
    }
    assert_fails(load("../private.key", &square.binary), "only .bin files are read");
    assert_fails(load("absent.bin", b""), r#"buffers[0]: the file "absent.bin" is missing"#);
    assert_fails(load("short.bin", &square.binary[..40]), r#""short.bin": the file is cut short: it has 40 of 152"#);
    assert_fails(load("large.bin", b"version https://git-lfs.github.com/spec/v1\n"), "Git LFS pointer");
}
