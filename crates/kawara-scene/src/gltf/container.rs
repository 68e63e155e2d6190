//! From a `.gltf` or `.glb` file to its parsed JSON.

use std::{ops::Range, path::Path, sync::Arc};

use serde::{Deserialize, de::DeserializeOwned};
use serde_json::Value;

use super::{
    limits::MAX_JSON_BYTES,
    schema::{Asset, Document},
    storage::{Span, Storage},
};
use crate::{
    error::{Fault, Locate, Result, ensure, quoted},
    file::Input,
};

const EXTENSIONS: &[&str] = &[
    "EXT_mesh_gpu_instancing",
    "EXT_meshopt_compression",
    "EXT_texture_webp",
    "KHR_draco_mesh_compression",
    "KHR_lights_punctual",
    "KHR_materials_anisotropy",
    "KHR_materials_clearcoat",
    "KHR_materials_emissive_strength",
    "KHR_materials_ior",
    "KHR_materials_iridescence",
    "KHR_materials_pbrSpecularGlossiness",
    "KHR_materials_sheen",
    "KHR_materials_specular",
    "KHR_materials_transmission",
    "KHR_materials_unlit",
    "KHR_materials_variants",
    "KHR_materials_volume",
    "KHR_mesh_quantization",
    "KHR_meshopt_compression",
    "KHR_node_visibility",
    "KHR_texture_basisu",
    "KHR_texture_transform",
    "MSFT_texture_dds",
    // Metadata, which changes no picture.
    "KHR_xmp",
    "KHR_xmp_json_ld",
];

const VERSION_1: &str = "this is glTF 1; convert it to glTF 2.0, for instance with gltf-pipeline";

/// A scene file, of a version and with extensions that the importer can read.
pub(super) struct Container {
    pub document: Document,
    /// A GLB's binary chunk.
    pub binary: Option<Span>,
    pub file_bytes: usize,
}

impl Container {
    pub fn open(path: &Path) -> Result<Self> {
        let input = Input::open(path)?;
        let (file_bytes, is_glb) = (input.length, input.head.starts_with(b"glTF"));
        if !is_glb {
            let head = encoding_rs::UTF_8.decode(&input.head).0;
            let first = head.trim_start().chars().next();
            ensure!(
                first.is_none_or(|first| first == '{'),
                "this is not a glTF file: it starts with neither JSON nor a GLB header"
            );
        }
        let whole = Span::whole(Arc::new(Storage::of_file(input)?));
        let (json, binary) = if is_glb { split_glb(&whole)? } else { (whole, None) };
        ensure!(json.len() <= MAX_JSON_BYTES, "{} bytes of JSON are past the limit of {MAX_JSON_BYTES}", json.len());
        // Some exporters pad the JSON chunk with zeros.
        let document = parse(encoding_rs::UTF_8.decode(&json.read_all()?).0.trim_end_matches(['\0', ' ']))?;
        check_extensions(&document, path)?;
        Ok(Self { document, binary, file_bytes })
    }
}

/// Finds the JSON chunk and the binary chunk.
fn split_glb(file: &Span) -> Result<(Span, Option<Span>)> {
    let part = |range: Range<usize>, what: &str| {
        let (end, length) = (range.end, file.len());
        ensure!(end <= length, "the file is cut short: {what} ends at byte {end} but the file has {length}");
        file.slice(range.start, range.len())
    };
    let words = |start: usize, what: &str| -> Result<[u32; 2]> {
        Ok(bytemuck::pod_read_unaligned::<[u32; 2]>(&part(start..start + 8, what)?.read_all()?).map(u32::from_le))
    };
    let [version, length] = words(4, "the GLB header")?;
    ensure!(version != 1, "{VERSION_1}");
    ensure!(version == 2, "GLB version {version} is not supported");

    let [json_length, kind] = words(12, "the JSON chunk's header")?;
    ensure!(&kind.to_le_bytes() == b"JSON", "the first GLB chunk is not JSON");
    let json_end = (json_length as usize).saturating_add(20);
    let json = part(20..json_end, "the JSON chunk")?;
    if json_end + 8 > file.len().max(length as usize) {
        return Ok((json, None));
    }
    // The binary chunk is the second if there is one; chunks of other kinds are ignored.
    let [binary_length, kind] = words(json_end, "the binary chunk's header")?;
    let range = json_end + 8..(json_end + 8).saturating_add(binary_length as usize);
    Ok((json, (&kind.to_le_bytes() == b"BIN\0").then(|| part(range, "the binary chunk")).transpose()?))
}

fn parse(text: &str) -> Result<Document> {
    // Nearly every file parses straight into the schema. The rest take the slower way through a tree, which settles
    // repeated keys and unusual spellings, and knows the path to a wrong value.
    if let Ok(mut document) = serde_json::from_str::<Document>(text) {
        check_version(document.asset.as_ref())?;
        document.materials.iter_mut().for_each(tidy);
        return Ok(document);
    }
    // A syntax error is found far sooner without building the tree.
    serde_json::from_str::<serde::de::IgnoredAny>(text).map_err(|error| syntax_fault(text, &error))?;
    let mut tree: Value = serde_json::from_str(text).map_err(|error| syntax_fault(text, &error))?;
    tidy(&mut tree);
    ensure!(tree["asset"]["version"] != 1 && !tree["meshes"].is_object(), "{VERSION_1}");
    check_version(from_tree::<Option<Asset>>(&tree["asset"]).at("asset")?.as_ref())?;
    from_tree(&tree)
}

fn syntax_fault(text: &str, error: &serde_json::Error) -> Fault {
    if error.is_eof() {
        return Fault::new(format_args!("the JSON is cut short: {error}"));
    }
    let line = text.lines().nth(error.line().saturating_sub(1)).unwrap_or_default();
    let found: String = line[line.floor_char_boundary(error.column().saturating_sub(1))..].chars().take(16).collect();
    Fault::new(format_args!("broken JSON: {error}, which reads {found:?}"))
}

/// Reads a typed value from a tree, with the path to what is wrong.
pub(super) fn from_tree<T: DeserializeOwned>(tree: &Value) -> Result<T> {
    let mut track = serde_path_to_error::Track::new();
    Deserialize::deserialize(serde_path_to_error::Deserializer::new(tree, &mut track)).map_err(|error| Fault {
        place: track.path().to_string().trim_start_matches('.').to_owned(),
        cause: [("usize", "a whole number"), ("u32", "a whole number"), ("f32", "a number"), ("f64", "a number")]
            .iter()
            .fold(error.to_string(), |cause, (rust, plain)| {
                cause.replace(&format!("expected {rust}"), &format!("expected {plain}"))
            }),
    })
}

/// Drops properties that are `null`, and makes integers of `1.0` and `1e3`, which the specification allows for them.
fn tidy(value: &mut Value) {
    match value {
        Value::Object(object) => {
            object.retain(|_, value| !value.is_null());
            object.values_mut().for_each(tidy);
        }
        Value::Array(array) => array.iter_mut().for_each(tidy),
        Value::Number(number) => {
            if let Some(whole) = number.as_f64().filter(|number| number.fract() == 0.0 && (0.0..1e15).contains(number))
            {
                *value = (whole as u64).into();
            }
        }
        _ => {}
    }
}

fn check_version(asset: Option<&Asset>) -> Result<()> {
    let Asset { version, min_version } =
        asset.ok_or_else(|| Fault::new("this JSON is not glTF: it has no \"asset\""))?;
    let major = version.split('.').next();
    ensure!(major != Some("1"), "{VERSION_1}");
    ensure!(major == Some("2"), "glTF version {version:?} is not supported");
    let needed = min_version.as_deref().unwrap_or("2.0");
    ensure!(needed == "2.0", "the file needs glTF {needed:?}, and only 2.0 is supported");
    Ok(())
}

fn check_extensions(document: &Document, path: &Path) -> Result<()> {
    let unknown = |names: &[String]| {
        let mut names: Vec<_> = names.iter().filter(|name| !EXTENSIONS.contains(&name.as_str())).collect();
        names.sort();
        names.dedup();
        quoted(&names)
    };
    let required = unknown(&document.extensions_required);
    if !required.is_empty() {
        return Err(Fault::new(format_args!("not supported: {required}"))).at("extensionsRequired");
    }
    let optional = unknown(&document.extensions_used);
    if !optional.is_empty() {
        tracing::warn!("{}: ignoring unsupported optional extensions: {optional}", path.display());
    }
    Ok(())
}
