//! Does every material property reach its field?

use std::f32::consts::FRAC_PI_2;

use kawara_scene::{
    AlphaMode, ImageSource, Material, TextureBinding, TextureSlot, Wrap,
    glam::{Vec2, Vec3, Vec4},
};
use serde_json::{Value, json};

use crate::{Gltf, assert_fails};

fn import(material: Value) -> Material {
    Gltf::square().with_material(material).load().materials.remove(0)
}

/// A material with every property. Each texture is shifted right by the number of its slot.
pub fn full_material() -> Value {
    use TextureSlot::*;
    let map = |slot: TextureSlot, key: &str, value: f32| json!({"index": 0, key: value, "extensions": {"KHR_texture_transform": {"offset": [slot as u8, 0]}}});
    let plain = |slot| map(slot, "texCoord", 0.0);
    json!({
        "name": "all", "doubleSided": true, "alphaMode": "MASK", "alphaCutoff": 0.3,
        "pbrMetallicRoughness": {
            "baseColorFactor": [0.1, 0.2, 0.3, 0.4], "metallicFactor": 0.11, "roughnessFactor": 0.12,
            "baseColorTexture": plain(BaseColor), "metallicRoughnessTexture": plain(MetallicRoughness),
        },
        "normalTexture": map(Normal, "scale", -2.0), "occlusionTexture": map(Occlusion, "strength", 0.13),
        "emissiveFactor": [1, 0.5, 0], "emissiveTexture": plain(Emissive),
        "extensions": {
            "KHR_materials_emissive_strength": {"emissiveStrength": 8},
            "KHR_materials_ior": {"ior": 1.4},
            "KHR_materials_specular": {
                "specularFactor": 0.14, "specularColorFactor": [2, 1, 0],
                "specularTexture": plain(Specular), "specularColorTexture": plain(SpecularColor),
            },
            "KHR_materials_clearcoat": {
                "clearcoatFactor": 0.15, "clearcoatRoughnessFactor": 0.16, "clearcoatTexture": plain(Clearcoat),
                "clearcoatRoughnessTexture": plain(ClearcoatRoughness),
                "clearcoatNormalTexture": map(ClearcoatNormal, "scale", 3.0),
            },
            "KHR_materials_sheen": {
                "sheenColorFactor": [0, 1, 0], "sheenRoughnessFactor": 0.17,
                "sheenColorTexture": plain(SheenColor), "sheenRoughnessTexture": plain(SheenRoughness),
            },
            "KHR_materials_transmission": {"transmissionFactor": 0.18, "transmissionTexture": plain(Transmission)},
            "KHR_materials_volume": {
                "thicknessFactor": 4, "attenuationDistance": 5, "attenuationColor": [0, 0, 1],
                "thicknessTexture": plain(Thickness),
            },
            "KHR_materials_anisotropy": {
                "anisotropyStrength": 0.19, "anisotropyRotation": 6, "anisotropyTexture": plain(Anisotropy),
            },
            "KHR_materials_iridescence": {
                "iridescenceFactor": 0.21, "iridescenceIor": 1.7,
                "iridescenceThicknessMinimum": 50, "iridescenceThicknessMaximum": 900,
                "iridescenceTexture": plain(Iridescence), "iridescenceThicknessTexture": plain(IridescenceThickness),
            },
        },
    })
}

#[test]
fn every_property_is_read() {
    let mut material = import(full_material());
    let textures = std::mem::take(&mut material.textures);
    assert_eq!(textures.len(), 17);
    assert!(textures.iter().all(|(&slot, binding)| binding.transform.translation.x == f32::from(slot as u8)));
    let expected = Material {
        name: "all".into(),
        base_color: Vec4::new(0.1, 0.2, 0.3, 0.4),
        metallic: 0.11,
        roughness: 0.12,
        emissive: Vec3::new(8.0, 4.0, 0.0),
        normal_scale: -2.0,
        occlusion_strength: 0.13,
        alpha: AlphaMode::Mask { cutoff: 0.3 },
        double_sided: true,
        ior: 1.4,
        specular: 0.14,
        specular_color: Vec3::new(2.0, 1.0, 0.0),
        clearcoat: 0.15,
        clearcoat_roughness: 0.16,
        clearcoat_normal_scale: 3.0,
        sheen_color: Vec3::Y,
        sheen_roughness: 0.17,
        transmission: 0.18,
        thickness: 4.0,
        attenuation_distance: 5.0,
        attenuation_color: Vec3::Z,
        anisotropy: 0.19,
        anisotropy_rotation: 6.0,
        iridescence: 0.21,
        iridescence_ior: 1.7,
        iridescence_thickness: [50.0, 900.0],
        ..Material::default()
    };
    assert_eq!(material, expected);
}

#[test]
fn absent_properties_are_defaults_and_excessive_ones_are_clamped() {
    assert_eq!(Gltf::square().load().materials, [Material::default()]);
    assert_eq!(
        import(json!({"pbrMetallicRoughness": {"roughnessFactor": 1.5, "metallicFactor": null}})),
        Material::default()
    );
}

#[test]
fn an_unlit_material_keeps_only_its_base_colour() {
    let mut material = full_material();
    material["extensions"]["KHR_materials_unlit"] = json!({});
    let material = import(material);
    assert!(
        material.unlit && material.emissive == Vec3::ZERO && material.textures.keys().eq([&TextureSlot::BaseColor])
    );
}

#[test]
fn specular_glossiness_replaces_its_fallback() {
    let glossy = json!({
        "diffuseFactor": [0, 1, 0, 0], "specularFactor": [1, 0, 0], "glossinessFactor": 0.75,
        "specularGlossinessTexture": {"index": 0},
    });
    let fallback = json!({"baseColorTexture": {"index": 0}});
    let material = import(
        json!({"pbrMetallicRoughness": fallback, "extensions": {"KHR_materials_pbrSpecularGlossiness": glossy}}),
    );
    let textures =
        [TextureSlot::SpecularColor, TextureSlot::Glossiness].map(|slot| (slot, TextureBinding::new(0))).into();
    let mapped = Material { metallic: 0.0, ior: 0.0, roughness: 0.25, textures, ..Material::default() };
    assert_eq!(material, Material { base_color: Vec4::Y, specular_color: Vec3::X, ..mapped });
}

#[test]
fn a_texture_transform_scales_then_turns_then_shifts() {
    let transform = json!({"offset": [0, 1], "rotation": FRAC_PI_2, "scale": [0.5, 0.25], "texCoord": 1});
    let material = import(json!({"emissiveTexture": {"index": 0, "extensions": {"KHR_texture_transform": transform}}}));
    let binding = material.textures[&TextureSlot::Emissive];
    assert!(binding.transform.transform_point2(Vec2::ONE).abs_diff_eq(Vec2::new(0.25, 0.5), 1e-6));
    assert_eq!(binding.uv_set, 1);
}

#[test]
fn any_four_uv_sets_reach_their_textures() {
    for sets in [[0, 1, 0, 1], [2, 0, 0, 0], [3, 2, 1, 0], [5, 3, 0, 4], [5, 5, 5, 5]] {
        let [base, normal, occlusion, emissive] = sets.map(|set| json!({"index": 0, "texCoord": set}));
        let mut file = Gltf::square().with_material(json!({
            "pbrMetallicRoughness": {"baseColorTexture": base},
            "normalTexture": normal, "occlusionTexture": occlusion, "emissiveTexture": emissive,
        }));
        (0..6_u8).for_each(|set| _ = file.set_attribute(&format!("TEXCOORD_{set}"), &[[set, 0]; 4]));
        let scene = file.load();
        let found = scene.materials[0].textures.values().map(|binding| scene.meshes[0].uvs[binding.uv_set][0].x as i32);
        assert_eq!(Vec::from_iter(found), sets);
    }
}

#[test]
fn a_fifth_uv_set_costs_the_least_important_texture() {
    let [base, metal, normal, occlusion, emissive] = [8, 7, 6, 5, 4].map(|set| json!({"index": 0, "texCoord": set}));
    let material = import(json!({
        "pbrMetallicRoughness": {"baseColorTexture": base, "metallicRoughnessTexture": metal},
        "normalTexture": normal, "occlusionTexture": occlusion, "emissiveTexture": emissive,
    }));
    assert!(material.textures.len() == 4 && !material.textures.contains_key(&TextureSlot::Emissive));
}

#[test]
fn samplers_and_image_extensions_are_read() {
    for extension in ["KHR_texture_basisu", "EXT_texture_webp", "MSFT_texture_dds"] {
        let mut file = Gltf::textured("absent fallback.png");
        let view = file.view(b"texels");
        let image = file.push("images", json!({"bufferView": view, "mimeType": "image/wrong"}));
        let sampler = file.push("samplers", json!({"magFilter": 9728, "wrapS": 33648, "wrapT": 33071}));
        let texture = json!({"source": 0, "sampler": sampler, "extensions": {extension: {"source": image}}});
        let texture = file.with("textures/0", texture).load().textures.remove(0);
        assert_eq!((texture.wrap, texture.nearest), ([Wrap::Mirror, Wrap::Clamp], true));
        assert!(matches!(texture.source, ImageSource::Encoded(bytes) if *bytes == *b"texels"));
    }
}

#[test]
fn a_variant_changes_the_material_and_brings_its_tangents() {
    let mut file = Gltf::square()
        .with_material(json!({"name": "plain"}))
        .with("extensions/KHR_materials_variants/variants", json!([{"name": "Bumpy"}, {"name": "Unmapped"}]));
    let bumpy = file.push("materials", json!({"name": "bumpy", "normalTexture": {"index": 0}}));
    file.primitive()["extensions"] =
        json!({"KHR_materials_variants": {"mappings": [{"material": bumpy, "variants": [0]}]}});
    let mut scene = file.load();
    assert_eq!(scene.variants(), ["Bumpy", "Unmapped"]);
    for (variant, material, tangents) in [("Bumpy", "bumpy", 4), ("1", "plain", 0)] {
        scene.select_variant(variant).unwrap();
        assert_eq!(scene.materials[scene.instances[0].material].name, material);
        assert_eq!(scene.meshes[scene.instances[0].mesh].tangents.len(), tangents);
    }
    assert_fails(scene.select_variant("Red"), r#"choose from 0 "Bumpy", 1 "Unmapped""#);
}
