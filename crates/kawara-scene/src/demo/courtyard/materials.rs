//! The courtyard's materials.

use std::collections::BTreeMap;

use glam::{Affine2, Vec2, Vec3};

use super::{
    pattern::{Map, Pattern, PatternImage},
    patterns::{BARK, BRONZE, CLAY, GLAZE, LANTERN, LEAF, MOSS, PLASTER, RIPPLES, SCREEN, SPRIG, STONE, WOOD},
};
use crate::{
    AlphaMode, Material, TextureBinding, TextureSlot, Wrap,
    demo::builder::{Builder, plain},
};

/// Indices into the scene's materials.
pub struct Materials {
    pub stone: usize,
    pub paving: usize,
    pub earth: usize,
    pub plaster: usize,
    pub timber: usize,
    pub vermilion: usize,
    /// No two firings of the kiln come out alike.
    pub tiles: [usize; 6],
    pub bronze: usize,
    pub glaze: usize,
    pub glass: usize,
    pub water: usize,
    pub moss: usize,
    pub bark: usize,
    /// White, like the next two, for vertices to colour.
    pub sprig: usize,
    pub leaf: usize,
    pub blade: usize,
    pub lantern: usize,
    pub screen: usize,
}

impl Materials {
    pub fn new(builder: &mut Builder) -> Self {
        const WHITE: [f32; 3] = [1.0; 3];
        let all = [Map::Color, Map::Normal, Map::MetallicRoughness];
        let [stone, wood, clay, bronze] = [STONE, WOOD, CLAY, BRONZE].map(|pattern| textured(builder, pattern, &all));
        let [plaster, moss, bark] = [PLASTER, MOSS, BARK].map(|pattern| textured(builder, pattern, &all[..2]));
        let [glaze, sprig, leaf, lantern, screen] =
            [GLAZE, SPRIG, LEAF, LANTERN, SCREEN].map(|pattern| textured(builder, pattern, &all[..1]));
        let ripples = textured(builder, RIPPLES, &[Map::Normal]);

        let mut add = |material| builder.material(material);
        Self {
            paving: add(tinted("paving", &stone, [0.62, 0.63, 0.6])),
            earth: add(plain("earth", [0.035, 0.04, 0.02], 0.0, 1.0)),
            plaster: add(tinted("plaster", &plaster, [0.74, 0.77, 0.8])),
            timber: add(tinted("timber", &wood, [0.2, 0.105, 0.055])),
            vermilion: add(tinted("vermilion", &wood, [0.4, 0.07, 0.02])),
            tiles: [0.0, 1.0, 2.0, 3.0, 4.0, 5.0].map(|firing| add(tile(&clay, firing))),
            stone: add(stone),
            bronze: add(bronze),
            glaze: add(Material { roughness: 0.4, clearcoat: 1.0, clearcoat_roughness: 0.04, ..glaze }),
            glass: add(Material { transmission: 1.0, ..plain("glass", [0.55, 0.9, 0.82], 0.0, 0.03) }),
            // Tinted metal mirrors more than water does when seen from above, and a reflecting pool is for that.
            water: add(Material {
                metallic: 1.0,
                roughness: 0.02,
                normal_scale: 0.014,
                ..tinted("water", &ripples, [0.17, 0.23, 0.22])
            }),
            moss: add(moss),
            bark: add(bark),
            sprig: add(cut_out(sprig)),
            leaf: add(cut_out(leaf)),
            blade: add(Material { double_sided: true, ..plain("blade", WHITE, 0.0, 0.45) }),
            lantern: add(glowing(lantern, 0.55)),
            screen: add(glowing(screen, 0.2)),
        }
    }
}

/// A material with some of a pattern's maps, for texture coordinates in metres.
fn textured(builder: &mut Builder, pattern: Pattern, maps: &[Map]) -> Material {
    let transform = Affine2::from_scale(Vec2::splat(1.0 / pattern.metres));
    let wrap = if pattern.repeats { Wrap::Repeat } else { Wrap::Clamp };
    let bind = |&map: &Map| {
        let slot = match map {
            Map::Color => TextureSlot::BaseColor,
            Map::Normal => TextureSlot::Normal,
            Map::MetallicRoughness => TextureSlot::MetallicRoughness,
        };
        let image = PatternImage(pattern, map);
        (slot, TextureBinding { transform, ..builder.texture(image.name(), image, wrap) })
    };
    let textures: BTreeMap<_, _> = maps.iter().map(bind).collect();
    let metallic = f32::from(textures.contains_key(&TextureSlot::MetallicRoughness));
    Material { textures, ..plain(pattern.name, [1.0; 3], metallic, 1.0) }
}

fn tinted(name: &str, material: &Material, color: [f32; 3]) -> Material {
    Material { name: name.into(), base_color: Vec3::from(color).extend(1.0), ..material.clone() }
}

/// Clay in one of several shades, each from another part of the texture.
fn tile(clay: &Material, firing: f32) -> Material {
    let color = Vec3::new(0.24, 0.27, 0.32).lerp(Vec3::new(0.5, 0.51, 0.53), firing / 5.0);
    let mut tile = tinted("roof tile", clay, color.into());
    for binding in tile.textures.values_mut() {
        binding.transform.translation = Vec2::new(0.38, 0.17) * firing;
    }
    tile
}

fn cut_out(material: Material) -> Material {
    Material { alpha: AlphaMode::Mask { cutoff: 0.5 }, double_sided: true, roughness: 0.65, ..material }
}

/// Emits its own colour, with white at `luminance` cd/m².
fn glowing(mut material: Material, luminance: f32) -> Material {
    material.textures.insert(TextureSlot::Emissive, material.textures[&TextureSlot::BaseColor]);
    Material { emissive: Vec3::splat(luminance), base_color: Vec3::splat(0.08).extend(1.0), ..material }
}
