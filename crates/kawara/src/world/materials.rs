//! Materials on the GPU, and the streamed textures that they use.

use std::collections::HashMap;

use bytemuck::{Pod, Zeroable};
use glam::{Vec3, Vec4};
use kawara_scene::{AlphaMode, ImageSource, Material, Mesh, Region, Scene, Texture, TextureSlot, Wrap};
use kawara_stream::{Source, TextureDescription, Usage};
use rayon::prelude::*;

use super::array::GpuArray;
use crate::Error;
use crate::graph::Graph;

/// The `MATERIAL_` constants of `material/material.wgsl`.
const UNLIT: u32 = 1;
const LAYERED: u32 = 2;
const MASKED: u32 = 4;
const BLENDED: u32 = 8;
/// As in `material/surface.wgsl`.
const OPAQUE_ALPHA: f32 = 0.991;

/// `Material` in `material/material.wgsl`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct MaterialRecord {
    base_color: Vec4,
    emissive: Vec3,
    alpha_cutoff: f32,
    specular_color: Vec3,
    specular: f32,
    sheen_color: Vec3,
    sheen_roughness: f32,
    absorption: Vec3,
    thickness: f32,
    metallic: f32,
    roughness: f32,
    normal_scale: f32,
    occlusion_strength: f32,
    ior: f32,
    transmission: f32,
    clearcoat: f32,
    clearcoat_roughness: f32,
    clearcoat_normal_scale: f32,
    anisotropy: f32,
    anisotropy_rotation: f32,
    iridescence: f32,
    iridescence_thickness: [f32; 2],
    iridescence_ior: f32,
    flags: u32,
    first_texture: u32,
    texture_count: u32,
    padding: [u32; 2],
}

/// `MaterialTexture` in `material/material.wgsl`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct TextureRecord {
    transform: [f32; 6],
    texture: u32,
    slot: u32,
    uv_set: u32,
    padding: u32,
}

pub struct Materials {
    records: GpuArray<MaterialRecord>,
    bindings: GpuArray<TextureRecord>,
    /// How many of `bindings` each material has room for.
    binding_rooms: Vec<usize>,
    /// What the streamer is to hold, by its ids. A scene's texture is here once for each way that it is used.
    pub textures: Vec<TextureDescription>,
    /// For each of those, the scene's texture and its use.
    uses: Vec<(usize, Usage)>,
    /// The reverse of that.
    texture_ids: HashMap<(usize, UsageKey), u32>,
    /// Whether any has had a layer, and which of the rarer ones.
    pub has_layers: bool,
    pub has_sheen: bool,
    pub has_anisotropy: bool,
    pub has_iridescence: bool,
}

/// A [`Usage`] that can be hashed: its kind, and its cutoff's bits or its channel.
type UsageKey = (std::mem::Discriminant<Usage>, Option<u32>);

impl Materials {
    pub fn new(scene: &Scene) -> Self {
        let mut materials = Self {
            records: GpuArray::new("materials"),
            bindings: GpuArray::new("material_textures"),
            binding_rooms: Vec::new(),
            textures: Vec::new(),
            uses: Vec::new(),
            texture_ids: HashMap::new(),
            has_layers: false,
            has_sheen: false,
            has_anisotropy: false,
            has_iridescence: false,
        };
        (0..scene.materials.len()).for_each(|index| materials.write_records(scene, index));
        materials.describe_new_uses(scene);
        materials
    }

    /// Takes in a material that changed, or the next new one.
    pub fn update(&mut self, scene: &Scene, index: usize) {
        self.write_records(scene, index);
        self.describe_new_uses(scene);
    }

    /// On all cores, since a generated image may take a while to tell its key.
    fn describe_new_uses(&mut self, scene: &Scene) {
        let new = self.uses[self.textures.len()..].par_iter();
        self.textures.par_extend(new.map(|&(texture, usage)| describe(&scene.textures[texture], usage)));
    }

    fn write_records(&mut self, scene: &Scene, index: usize) {
        let material = &scene.materials[index];
        if index == self.records.items().len() {
            self.records.extend([MaterialRecord::zeroed()]);
            self.binding_rooms.push(0);
        }
        let mut first_texture = self.records.items()[index].first_texture;
        if material.textures.len() > self.binding_rooms[index] {
            self.binding_rooms[index] = material.textures.len();
            first_texture = self.bindings.len();
            self.bindings.extend(material.textures.iter().map(|_| TextureRecord::zeroed()));
        }
        for (place, (&slot, binding)) in (first_texture as usize..).zip(&material.textures) {
            *self.bindings.get_mut(place) = TextureRecord {
                transform: binding.transform.to_cols_array(),
                texture: self.texture_id(binding.texture, usage(material, slot)),
                slot: slot as u32,
                uv_set: binding.uv_set as u32,
                padding: 0,
            };
        }
        *self.records.get_mut(index) = record(material, first_texture);
        self.has_layers |= is_layered(material);
        self.has_sheen |= material.sheen_color.max_element() > 0.0;
        self.has_anisotropy |= material.anisotropy > 0.0;
        self.has_iridescence |= material.iridescence > 0.0;
    }

    /// Those of `textures` that stand for one of the scene's.
    pub fn uses_of(&self, texture: usize) -> Vec<TextureDescription> {
        let matching = self.uses.iter().zip(&self.textures).filter(|((used, _), _)| *used == texture);
        matching.map(|(_, description)| description.clone()).collect()
    }

    fn texture_id(&mut self, texture: usize, usage: Usage) -> u32 {
        let detail = match usage {
            Usage::Color { alpha_cutoff } => alpha_cutoff.map(f32::to_bits),
            Usage::Channel(channel) => Some(channel.into()),
            Usage::Data | Usage::Normal => None,
        };
        *self.texture_ids.entry((texture, (std::mem::discriminant(&usage), detail))).or_insert_with(|| {
            self.uses.push((texture, usage));
            self.uses.len() as u32 - 1
        })
    }

    pub fn declare(&mut self, graph: &mut Graph) -> Result<(), Error> {
        self.records.declare(graph)?;
        self.bindings.declare(graph)
    }
}

/// Which passes a surface needs. With neither, it is solid all over.
pub struct Opacity {
    /// Some of its fragments may be solid, and others not.
    pub is_masked: bool,
    /// Some may be blended or transmissive.
    pub is_transparent: bool,
}

impl Opacity {
    pub fn of(material: &Material, mesh: &Mesh) -> Self {
        let has = |slot| material.textures.contains_key(&slot);
        let color_varies = has(TextureSlot::BaseColor) || !mesh.colors.is_empty();
        let is_metal = material.metallic >= 1.0 && !has(TextureSlot::MetallicRoughness);
        let transmits = material.transmission > 0.0 && !material.unlit && !is_metal;
        let is_faint = material.alpha == AlphaMode::Blend && material.base_color.w <= OPAQUE_ALPHA;
        let is_transparent = transmits || is_faint || (material.alpha == AlphaMode::Blend && color_varies);
        // Twice what `is_solid` in `material/surface.wgsl` asks, so that no rounding loses a fragment.
        let is_clear = transmits
            && !(color_varies || has(TextureSlot::Transmission) || has(TextureSlot::MetallicRoughness))
            && material.base_color.truncate().max_element() * material.transmission * (1.0 - material.metallic) > 0.01;
        let is_never_solid = is_clear || (is_faint && mesh.colors.is_empty());
        let has_holes = is_transparent || matches!(material.alpha, AlphaMode::Mask { .. });
        Self { is_masked: has_holes && !is_never_solid, is_transparent }
    }
}

/// Whether the material has more than the G-buffer holds.
fn is_layered(material: &Material) -> bool {
    let is_tinted = material.specular_color != Vec3::splat(material.specular_color.y)
        || material.textures.contains_key(&TextureSlot::SpecularColor);
    let layers = [
        material.clearcoat,
        material.sheen_color.max_element(),
        material.anisotropy,
        material.iridescence,
        material.transmission,
    ];
    !material.unlit && (is_tinted || layers.iter().any(|&strength| strength > 0.0))
}

fn record(material: &Material, first_texture: u32) -> MaterialRecord {
    let (alpha_flag, alpha_cutoff) = match material.alpha {
        AlphaMode::Opaque => (0, 0.0),
        AlphaMode::Mask { cutoff } => (MASKED, cutoff),
        AlphaMode::Blend => (BLENDED, 0.0),
    };
    let absorption =
        material.attenuation_color.map(|color| -color.max(1e-6).ln() / material.attenuation_distance.max(1e-9));
    MaterialRecord {
        base_color: material.base_color,
        emissive: if material.unlit { Vec3::ZERO } else { material.emissive },
        alpha_cutoff,
        specular_color: material.specular_color,
        specular: material.specular,
        sheen_color: material.sheen_color,
        sheen_roughness: material.sheen_roughness,
        absorption: if material.thickness > 0.0 { absorption } else { Vec3::ZERO },
        thickness: material.thickness,
        metallic: material.metallic,
        roughness: material.roughness,
        normal_scale: material.normal_scale,
        occlusion_strength: material.occlusion_strength,
        ior: material.ior,
        transmission: material.transmission,
        clearcoat: material.clearcoat,
        clearcoat_roughness: material.clearcoat_roughness,
        clearcoat_normal_scale: material.clearcoat_normal_scale,
        anisotropy: material.anisotropy,
        anisotropy_rotation: material.anisotropy_rotation,
        iridescence: material.iridescence,
        iridescence_thickness: material.iridescence_thickness,
        iridescence_ior: material.iridescence_ior,
        flags: alpha_flag | (UNLIT * u32::from(material.unlit)) | (LAYERED * u32::from(is_layered(material))),
        first_texture,
        texture_count: material.textures.len() as u32,
        padding: [0; 2],
    }
}

fn usage(material: &Material, slot: TextureSlot) -> Usage {
    use TextureSlot::*;
    match (slot, material.alpha) {
        // The cutoff applies after the factor, and mips keep the share of texels that pass it.
        (BaseColor, AlphaMode::Mask { cutoff }) => {
            Usage::Color { alpha_cutoff: Some((cutoff / material.base_color.w).min(1.0)) }
        }
        // Clear texels often hold junk, which would else tint the mips.
        (BaseColor, AlphaMode::Blend) => Usage::Color { alpha_cutoff: Some(0.0) },
        (BaseColor | Emissive | SpecularColor | SheenColor, _) => Usage::Color { alpha_cutoff: None },
        (MetallicRoughness | Anisotropy, _) => Usage::Data,
        (Normal | ClearcoatNormal, _) => Usage::Normal,
        (Occlusion | Clearcoat | Transmission | Iridescence, _) => Usage::Channel(0),
        (ClearcoatRoughness | Thickness | IridescenceThickness, _) => Usage::Channel(1),
        (Specular | SheenRoughness | Glossiness, _) => Usage::Channel(3),
    }
}

fn describe(texture: &Texture, usage: Usage) -> TextureDescription {
    let source = match texture.source.clone() {
        ImageSource::File(path) => Source::File(path),
        ImageSource::Encoded(bytes) => Source::Encoded(bytes),
        ImageSource::Generated(image) => Source::Generated {
            key: image.key(),
            size: image.size(),
            fill: std::sync::Arc::new(move |origin, size, texels| image.fill(Region { origin, size }, texels)),
        },
    };
    let wrap = texture.wrap.map(|wrap| match wrap {
        Wrap::Repeat => kawara_stream::Wrap::Repeat,
        Wrap::Mirror => kawara_stream::Wrap::Mirror,
        Wrap::Clamp => kawara_stream::Wrap::Clamp,
    });
    TextureDescription { name: texture.name.clone(), source, usage, wrap, nearest: texture.nearest }
}
