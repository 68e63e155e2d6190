//! glTF's metallic-roughness material with its extensions.

use std::collections::BTreeMap;

use glam::{Affine2, Vec3, Vec4};

/// A surface. Each factor multiplies the texture of the same name, and the default is glTF's default material.
#[derive(Clone, Debug, PartialEq)]
pub struct Material {
    /// For messages and panels.
    pub name: String,
    /// Linear colour and alpha.
    pub base_color: Vec4,
    /// 0 is a dielectric, 1 a metal.
    pub metallic: f32,
    /// Perceptual roughness; GGX's alpha is its square.
    pub roughness: f32,
    /// In cd/m², with `KHR_materials_emissive_strength` multiplied in.
    pub emissive: Vec3,
    /// Scales the normal map's tilt.
    pub normal_scale: f32,
    /// How much of the occlusion map applies.
    pub occlusion_strength: f32,
    /// What alpha means.
    pub alpha: AlphaMode,
    /// Whether the back is drawn too.
    pub double_sided: bool,
    /// Shows the base colour and ignores light.
    pub unlit: bool,
    /// Index of refraction.
    pub ior: f32,
    /// Strength of a dielectric's reflection.
    pub specular: f32,
    /// Tint of a dielectric's reflection when seen head on.
    pub specular_color: Vec3,
    /// Strength of a clear layer on top.
    pub clearcoat: f32,
    /// Perceptual roughness of that layer.
    pub clearcoat_roughness: f32,
    /// Scales the tilt of that layer's normal map.
    pub clearcoat_normal_scale: f32,
    /// Colour of the fuzz of cloth; black is none.
    pub sheen_color: Vec3,
    /// Perceptual roughness of that fuzz.
    pub sheen_roughness: f32,
    /// The share of diffuse light that passes through instead.
    pub transmission: f32,
    /// Depth of the volume behind the surface, in the mesh's units; 0 is a thin wall.
    pub thickness: f32,
    /// Metres of that volume after which white light has become `attenuation_color`.
    pub attenuation_distance: f32,
    /// See `attenuation_distance`.
    pub attenuation_color: Vec3,
    /// How far the highlight stretches along the tangent.
    pub anisotropy: f32,
    /// Turns that direction towards the bitangent, in radians.
    pub anisotropy_rotation: f32,
    /// Strength of thin-film interference.
    pub iridescence: f32,
    /// Index of refraction of the film.
    pub iridescence_ior: f32,
    /// Thickness of the film in nanometres where its texture is 0 and 1. Without a texture, the second.
    pub iridescence_thickness: [f32; 2],
    /// The textures that the material has.
    pub textures: BTreeMap<TextureSlot, TextureBinding>,
}

impl Default for Material {
    fn default() -> Self {
        Self {
            name: String::new(),
            base_color: Vec4::ONE,
            metallic: 1.0,
            roughness: 1.0,
            emissive: Vec3::ZERO,
            normal_scale: 1.0,
            occlusion_strength: 1.0,
            alpha: AlphaMode::Opaque,
            double_sided: false,
            unlit: false,
            ior: 1.5,
            specular: 1.0,
            specular_color: Vec3::ONE,
            clearcoat: 0.0,
            clearcoat_roughness: 0.0,
            clearcoat_normal_scale: 1.0,
            sheen_color: Vec3::ZERO,
            sheen_roughness: 0.0,
            transmission: 0.0,
            thickness: 0.0,
            attenuation_distance: f32::INFINITY,
            attenuation_color: Vec3::ONE,
            anisotropy: 0.0,
            anisotropy_rotation: 0.0,
            iridescence: 0.0,
            iridescence_ior: 1.3,
            iridescence_thickness: [100.0, 400.0],
            textures: BTreeMap::new(),
        }
    }
}

/// What a material's alpha means.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum AlphaMode {
    /// Nothing.
    Opaque,
    /// The surface has holes where alpha is below the cutoff.
    Mask {
        /// The smallest alpha that is solid.
        cutoff: f32,
    },
    /// The share of the pixel that the surface covers.
    Blend,
}

/// The purpose of a texture in a material, which fixes its channels and colour space.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum TextureSlot {
    /// sRGB colour and linear alpha.
    BaseColor,
    /// Roughness in green, metallic in blue.
    MetallicRoughness,
    /// A tangent-space normal, with green pointing up the image.
    Normal,
    /// Red.
    Occlusion,
    /// sRGB colour.
    Emissive,
    /// Alpha.
    Specular,
    /// sRGB colour.
    SpecularColor,
    /// Red.
    Clearcoat,
    /// Green.
    ClearcoatRoughness,
    /// A tangent-space normal.
    ClearcoatNormal,
    /// sRGB colour.
    SheenColor,
    /// Alpha.
    SheenRoughness,
    /// Red.
    Transmission,
    /// Green.
    Thickness,
    /// Direction in red and green, strength in blue.
    Anisotropy,
    /// Red.
    Iridescence,
    /// Green.
    IridescenceThickness,
    /// Alpha; multiplies `1 - roughness`. For specular-glossiness materials.
    Glossiness,
}

/// A texture and the coordinates that look it up.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct TextureBinding {
    /// Index into [`Scene::textures`](crate::Scene::textures).
    pub texture: usize,
    /// Which of [`Mesh::uvs`](crate::Mesh::uvs).
    pub uv_set: usize,
    /// Applied to the coordinates before the lookup.
    pub transform: Affine2,
}

impl TextureBinding {
    /// The texture under the first UV set, untransformed.
    pub fn new(texture: usize) -> Self {
        Self { texture, uv_set: 0, transform: Affine2::IDENTITY }
    }
}
