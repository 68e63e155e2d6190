//! Materials and their extensions. A factor outside its range is clamped into it.

use std::{collections::BTreeMap, ops::RangeInclusive};

use glam::{Affine2, Mat2, Vec2, Vec3, Vec4};
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::{container::from_tree, schema::TextureInfo, tangents::TangentBasis, texture::Textures};
use crate::{
    AlphaMode, Material, Mesh, TextureBinding, TextureSlot,
    error::{Fault, Locate, Result, ensure},
};

const UNIT: RangeInclusive<f32> = 0.0..=1.0;
const POSITIVE: RangeInclusive<f32> = 0.0..=f32::MAX;
const ANY: RangeInclusive<f32> = f32::MIN..=f32::MAX;

/// The file's UV set that goes into each of a mesh's slots.
pub(super) type UvSets = [Option<usize>; Mesh::UV_SETS];

/// What a material asks of the meshes that it covers.
#[derive(Clone, Copy)]
pub(super) struct Needs {
    pub uv_sets: UvSets,
    pub tangents: Option<TangentBasis>,
}

/// An object in a material's JSON, which may be absent.
#[derive(Clone)]
struct Object<'a> {
    value: &'a Value,
    /// The way to it, ending in a dot.
    path: String,
}

impl<'a> Object<'a> {
    fn child(&self, key: &str) -> Result<Object<'a>> {
        let (value, path) = (&self.value[key], format!("{}{key}.", self.path));
        ensure!(value.is_object() || value.is_null(), "{}{key} is not an object", self.path);
        Ok(Object { value, path })
    }

    fn exists(&self) -> bool {
        self.value.is_object()
    }

    fn get<T: DeserializeOwned>(&self, key: &str) -> Result<Option<T>> {
        self.value.get(key).map(from_tree).transpose().at(format_args!("{}{key}", self.path))
    }

    /// Overwrites `factor` if the key is there.
    fn factor(&self, key: &str, factor: &mut f32, range: RangeInclusive<f32>) -> Result<()> {
        *factor = self.get::<f32>(key)?.map_or(*factor, |value| value.clamp(*range.start(), *range.end()));
        Ok(())
    }

    /// Overwrites `color` if the key is there. Alpha is optional whether or not the colour has it.
    fn color(&self, key: &str, color: &mut [f32], range: RangeInclusive<f32>) -> Result<()> {
        let Some(values) = self.get::<Vec<f32>>(key)? else { return Ok(()) };
        ensure!(matches!(values.len(), 3 | 4), "{}{key} has {} numbers, not {}", self.path, values.len(), color.len());
        color.iter_mut().zip(values).for_each(|(channel, value)| *channel = value.clamp(*range.start(), *range.end()));
        Ok(())
    }
}

/// A material as it is being read.
struct Builder<'a> {
    material: Material,
    /// For each slot, the object and key of its texture. Images are looked for only once it is known which are used.
    textures: BTreeMap<TextureSlot, (Object<'a>, &'static str)>,
}

/// Reads a material; `Value::Null` is the default one.
pub(super) fn import(json: &Value, textures: &mut Textures) -> Result<(Material, Needs)> {
    ensure!(json.is_object() || json.is_null(), "it is not an object");
    let root = Object { value: json, path: String::new() };
    let extensions = root.child("extensions")?;
    let mut builder = Builder { material: Material::default(), textures: BTreeMap::new() };
    builder.core(&root, &extensions)?;
    let glossy = extensions.child("KHR_materials_pbrSpecularGlossiness")?;
    if glossy.exists() {
        builder.specular_glossiness(&glossy)?;
    } else {
        builder.metallic_roughness(&root.child("pbrMetallicRoughness")?)?;
        builder.dielectric(&extensions)?;
        builder.layers(&extensions)?;
    }
    let Builder { mut material, textures: mut slots } = builder;
    if material.unlit {
        material.emissive = Vec3::ZERO;
        slots.retain(|slot, _| *slot == TextureSlot::BaseColor);
    }
    for (slot, (object, key)) in slots {
        let Some(info) = object.get(key)? else { continue };
        let binding = bind(&info, textures).at(format_args!("{}{key}", object.path))?;
        material.textures.extend(binding.map(|binding| (slot, binding)));
    }
    let needs = Needs { uv_sets: assign_uv_slots(&mut material), tangents: tangent_basis(&material) };
    Ok((material, needs))
}

impl<'a> Builder<'a> {
    fn texture(&mut self, slot: TextureSlot, object: &Object<'a>, key: &'static str) {
        if object.value.get(key).is_some() {
            self.textures.insert(slot, (object.clone(), key));
        }
    }

    fn core(&mut self, root: &Object<'a>, extensions: &Object<'a>) -> Result<()> {
        let material = &mut self.material;
        material.name = root.get("name")?.unwrap_or_default();
        material.double_sided = root.get("doubleSided")?.unwrap_or_default();
        material.unlit = extensions.child("KHR_materials_unlit")?.exists();
        let mut cutoff = 0.5;
        root.factor("alphaCutoff", &mut cutoff, POSITIVE)?;
        material.alpha = match root.get::<String>("alphaMode")?.as_deref() {
            None | Some("OPAQUE") => AlphaMode::Opaque,
            Some("MASK") => AlphaMode::Mask { cutoff },
            Some("BLEND") => AlphaMode::Blend,
            Some(other) => {
                return Err(Fault::new(format_args!("{other:?} is not OPAQUE, MASK or BLEND"))).at("alphaMode");
            }
        };
        // Before the strength extension, exporters wrote factors above 1.
        root.color("emissiveFactor", material.emissive.as_mut(), POSITIVE)?;
        let mut strength = 1.0;
        extensions.child("KHR_materials_emissive_strength")?.factor("emissiveStrength", &mut strength, POSITIVE)?;
        material.emissive = (material.emissive * strength).min(Vec3::MAX);
        root.child("normalTexture")?.factor("scale", &mut material.normal_scale, ANY)?;
        root.child("occlusionTexture")?.factor("strength", &mut material.occlusion_strength, UNIT)?;
        self.texture(TextureSlot::Normal, root, "normalTexture");
        self.texture(TextureSlot::Occlusion, root, "occlusionTexture");
        self.texture(TextureSlot::Emissive, root, "emissiveTexture");
        Ok(())
    }

    fn metallic_roughness(&mut self, object: &Object<'a>) -> Result<()> {
        object.color("baseColorFactor", <Vec4 as AsMut<[f32; 4]>>::as_mut(&mut self.material.base_color), UNIT)?;
        object.factor("metallicFactor", &mut self.material.metallic, UNIT)?;
        object.factor("roughnessFactor", &mut self.material.roughness, UNIT)?;
        self.texture(TextureSlot::BaseColor, object, "baseColorTexture");
        self.texture(TextureSlot::MetallicRoughness, object, "metallicRoughnessTexture");
        Ok(())
    }

    /// The mapping that `KHR_materials_specular` gives: with an index of refraction of 0, F0 is the specular colour.
    fn specular_glossiness(&mut self, object: &Object<'a>) -> Result<()> {
        let mut glossiness = 1.0;
        object.factor("glossinessFactor", &mut glossiness, UNIT)?;
        object.color("diffuseFactor", <Vec4 as AsMut<[f32; 4]>>::as_mut(&mut self.material.base_color), UNIT)?;
        object.color("specularFactor", self.material.specular_color.as_mut(), UNIT)?;
        (self.material.metallic, self.material.ior, self.material.roughness) = (0.0, 0.0, 1.0 - glossiness);
        self.texture(TextureSlot::BaseColor, object, "diffuseTexture");
        self.texture(TextureSlot::SpecularColor, object, "specularGlossinessTexture");
        self.texture(TextureSlot::Glossiness, object, "specularGlossinessTexture");
        Ok(())
    }

    /// The extensions that change how the base reflects and transmits.
    fn dielectric(&mut self, extensions: &Object<'a>) -> Result<()> {
        extensions.child("KHR_materials_ior")?.factor("ior", &mut self.material.ior, POSITIVE)?;
        if self.material.ior != 0.0 {
            self.material.ior = self.material.ior.max(1.0);
        }

        let specular = extensions.child("KHR_materials_specular")?;
        specular.factor("specularFactor", &mut self.material.specular, UNIT)?;
        specular.color("specularColorFactor", self.material.specular_color.as_mut(), POSITIVE)?;
        self.texture(TextureSlot::Specular, &specular, "specularTexture");
        self.texture(TextureSlot::SpecularColor, &specular, "specularColorTexture");

        let transmission = extensions.child("KHR_materials_transmission")?;
        transmission.factor("transmissionFactor", &mut self.material.transmission, UNIT)?;
        self.texture(TextureSlot::Transmission, &transmission, "transmissionTexture");

        let volume = extensions.child("KHR_materials_volume")?;
        volume.factor("thicknessFactor", &mut self.material.thickness, POSITIVE)?;
        volume.color("attenuationColor", self.material.attenuation_color.as_mut(), UNIT)?;
        // Exporters write 0 for no attenuation.
        let distance = volume.get::<f32>("attenuationDistance")?.filter(|&distance| distance > 0.0);
        self.material.attenuation_distance = distance.unwrap_or(f32::INFINITY);
        self.texture(TextureSlot::Thickness, &volume, "thicknessTexture");

        let anisotropy = extensions.child("KHR_materials_anisotropy")?;
        anisotropy.factor("anisotropyStrength", &mut self.material.anisotropy, UNIT)?;
        anisotropy.factor("anisotropyRotation", &mut self.material.anisotropy_rotation, ANY)?;
        self.texture(TextureSlot::Anisotropy, &anisotropy, "anisotropyTexture");
        Ok(())
    }

    /// The extensions that lie on top of the base.
    fn layers(&mut self, extensions: &Object<'a>) -> Result<()> {
        let coat = extensions.child("KHR_materials_clearcoat")?;
        coat.factor("clearcoatFactor", &mut self.material.clearcoat, UNIT)?;
        coat.factor("clearcoatRoughnessFactor", &mut self.material.clearcoat_roughness, UNIT)?;
        coat.child("clearcoatNormalTexture")?.factor("scale", &mut self.material.clearcoat_normal_scale, ANY)?;
        self.texture(TextureSlot::Clearcoat, &coat, "clearcoatTexture");
        self.texture(TextureSlot::ClearcoatRoughness, &coat, "clearcoatRoughnessTexture");
        self.texture(TextureSlot::ClearcoatNormal, &coat, "clearcoatNormalTexture");

        let sheen = extensions.child("KHR_materials_sheen")?;
        sheen.color("sheenColorFactor", self.material.sheen_color.as_mut(), UNIT)?;
        sheen.factor("sheenRoughnessFactor", &mut self.material.sheen_roughness, UNIT)?;
        self.texture(TextureSlot::SheenColor, &sheen, "sheenColorTexture");
        self.texture(TextureSlot::SheenRoughness, &sheen, "sheenRoughnessTexture");

        let film = extensions.child("KHR_materials_iridescence")?;
        film.factor("iridescenceFactor", &mut self.material.iridescence, UNIT)?;
        film.factor("iridescenceIor", &mut self.material.iridescence_ior, 1.0..=f32::MAX)?;
        film.factor("iridescenceThicknessMinimum", &mut self.material.iridescence_thickness[0], POSITIVE)?;
        film.factor("iridescenceThicknessMaximum", &mut self.material.iridescence_thickness[1], POSITIVE)?;
        self.texture(TextureSlot::Iridescence, &film, "iridescenceTexture");
        self.texture(TextureSlot::IridescenceThickness, &film, "iridescenceThicknessTexture");
        Ok(())
    }
}

/// The binding, with the file's number for its UV set.
fn bind(info: &TextureInfo, textures: &mut Textures) -> Result<Option<TextureBinding>> {
    let placing = &info.extensions.transform;
    // The rotation is anticlockwise in the image, whose v points down.
    let scale = placing.scale.map_or(Vec2::ONE, Vec2::from);
    let transform = Affine2::from_scale_angle_translation(scale, -placing.rotation, placing.offset.into());
    ensure!(transform.is_finite(), "its KHR_texture_transform is too large");
    let uv_set = placing.tex_coord.unwrap_or(info.tex_coord);
    Ok(textures.import(info.index)?.map(|texture| TextureBinding { texture, uv_set, transform }))
}

/// Renumbers the material's UV sets to a mesh's slots, and returns the file's numbers for those.
fn assign_uv_slots(material: &mut Material) -> UvSets {
    // The first two are always read and keep their places if they can, so that most materials can share a mesh.
    let is_used = |set| material.textures.values().any(|binding| binding.uv_set == set);
    let mut sets: UvSets = std::array::from_fn(|set| is_used(set).then_some(set));
    // Slots are in order of importance, so it is the lesser textures that one set too many costs.
    material.textures.retain(|slot, binding| {
        let set = Some(binding.uv_set);
        let Some(place) = sets.iter().position(|&held| held == set).or(sets.iter().rposition(Option::is_none)) else {
            tracing::warn!("material {:?} uses too many UV sets; leaving out its {slot:?} texture", material.name);
            return false;
        };
        (sets[place], binding.uv_set) = (set, place);
        true
    });
    std::array::from_fn(|place| sets[place].or((place < 2).then_some(place)))
}

fn tangent_basis(material: &Material) -> Option<TangentBasis> {
    let slots = [TextureSlot::Normal, TextureSlot::ClearcoatNormal, TextureSlot::Anisotropy];
    match slots.iter().find_map(|slot| material.textures.get(slot)) {
        Some(binding) => Some(TangentBasis::new(binding.uv_set, binding.transform.matrix2)),
        None => (material.anisotropy > 0.0).then(|| TangentBasis::new(0, Mat2::IDENTITY)),
    }
}
