// Materials as the scene stores them. The fields are those of `kawara_scene::Material`.

const MATERIAL_UNLIT = 1u;
// It has more than the G-buffer holds.
const MATERIAL_LAYERED = 2u;
const MATERIAL_MASKED = 4u;
const MATERIAL_BLENDED = 8u;

struct Material {
    base_color: vec4f,
    emissive: vec3f,
    alpha_cutoff: f32,
    specular_color: vec3f,
    specular: f32,
    sheen_color: vec3f,
    sheen_roughness: f32,
    // Per metre, in Beer's law; zero for a thin wall.
    absorption: vec3f,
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
    iridescence_thickness: vec2f,
    iridescence_ior: f32,
    flags: u32,
    // A run of `material_textures`, in the order of their slots.
    first_texture: u32,
    texture_count: u32,
}

// In the order of `kawara_scene::TextureSlot`.
const SLOT_BASE_COLOR = 0u;
const SLOT_METALLIC_ROUGHNESS = 1u;
const SLOT_NORMAL = 2u;
const SLOT_OCCLUSION = 3u;
const SLOT_EMISSIVE = 4u;
const SLOT_SPECULAR = 5u;
const SLOT_SPECULAR_COLOR = 6u;
const SLOT_CLEARCOAT = 7u;
const SLOT_CLEARCOAT_ROUGHNESS = 8u;
const SLOT_CLEARCOAT_NORMAL = 9u;
const SLOT_SHEEN_COLOR = 10u;
const SLOT_SHEEN_ROUGHNESS = 11u;
const SLOT_TRANSMISSION = 12u;
const SLOT_THICKNESS = 13u;
const SLOT_ANISOTROPY = 14u;
const SLOT_IRIDESCENCE = 15u;
const SLOT_IRIDESCENCE_THICKNESS = 16u;
const SLOT_GLOSSINESS = 17u;

struct MaterialTexture {
    transform: mat3x2f,
    texture: u32,
    slot: u32,
    uv_set: u32,
}

var<storage> materials: array<Material>;
var<storage> material_textures: array<MaterialTexture>;
