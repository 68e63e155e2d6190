// The G-buffer: 16 bytes a pixel, or 8 if it is THIN and leaves out `gbuffer_material`.
//
//   depth              r32float  reversed Z, from which the position follows
//   gbuffer_normal     r32uint   octahedral normal 12 + 12, roughness 8
//   gbuffer_material   rg32uint  square root of base colour 10 + 10 + 10, unlit 1, layered 1;
//                                metallic 8, occlusion 8, specular 8, square root of reflectance 8
//
// Emitted light goes straight into the picture. A layered material is evaluated again from the visibility buffer,
// and so is every material of a thin G-buffer.

#import generated/gbuffer
#import material/surface
#import visibility/buffer

var depth: texture_2d<f32>;
var gbuffer_normal: texture_2d<u32>;
var gbuffer_material: texture_2d<u32>;

const GBUFFER_UNLIT = 0x40000000u;
const GBUFFER_LAYERED = 0x80000000u;
// Odd, so that zero, and with it each axis, is exact.
const NORMAL_STEPS = 2047.0;

fn pack_normal(surface: Surface) -> u32 {
    let normal = vec2u(round((octahedral_encode(surface.normal) + 1.0) * NORMAL_STEPS));
    return normal.x | normal.y << 12u | u32(round(surface.roughness * 255.0)) << 24u;
}

fn pack_material(surface: Surface) -> vec2u {
    let color = vec3u(round(sqrt(surface.base_color) * 1023.0));
    let flags = select(0u, GBUFFER_UNLIT, surface.unlit) | select(0u, GBUFFER_LAYERED, surface.layered);
    let factors = vec4(surface.metallic, surface.occlusion, surface.specular, sqrt(surface.reflectance.g));
    return vec2(color.r | color.g << 10u | color.b << 20u | flags, pack4x8unorm(factors));
}

// A thin G-buffer answers with a grey dielectric, which is good enough to choose lights for shadow rays by.
fn load_packed_material(pixel: vec2u) -> vec2u {
    if !THIN {
        return textureLoad(gbuffer_material, pixel, 0).xy;
    }
    let flags = materials[instances[primitive_of(visible_id(pixel)).instance].material].flags;
    var grey: Surface;
    grey.base_color = vec3(0.5);
    grey.specular = 1.0;
    grey.reflectance = vec3(0.04);
    grey.unlit = (flags & MATERIAL_UNLIT) != 0u;
    grey.layered = (flags & MATERIAL_LAYERED) != 0u;
    return pack_material(grey);
}

// Zero for the background.
fn load_depth(pixel: vec2u) -> f32 {
    return textureLoad(depth, pixel, 0).x;
}

fn position_at(pixel: vec2u, depth: f32) -> vec3f {
    let ray = pixel_ray(pixel);
    return ray.origin + ray.direction * distance_from_depth(depth);
}

fn toward_camera(pixel: vec2u) -> vec3f {
    return -normalize(pixel_ray(pixel).direction);
}

fn visible_point(pixel: vec2u) -> SurfacePoint {
    return surface_point(primitive_of(visible_id(pixel)), pixel_ray(pixel));
}

fn load_normal(pixel: vec2u) -> vec3f {
    let word = textureLoad(gbuffer_normal, pixel, 0).x;
    return octahedral_decode(vec2f(vec2(word, word >> 12u) & vec2(4095u)) / NORMAL_STEPS - 1.0);
}

// What the G-buffer itself holds: no layers and no emitted light.
fn load_plain_surface(pixel: vec2u) -> Surface {
    let normal = textureLoad(gbuffer_normal, pixel, 0).x;
    let material = load_packed_material(pixel);
    let color = vec3f((vec3(material.x) >> vec3(0u, 10u, 20u)) & vec3(1023u)) / 1023.0;
    let factors = unpack4x8unorm(material.y);
    var surface: Surface;
    surface.normal = load_normal(pixel);
    surface.roughness = f32(normal >> 24u) / 255.0;
    surface.base_color = color * color;
    surface.alpha = 1.0;
    surface.metallic = factors.x;
    surface.occlusion = factors.y;
    surface.specular = factors.z;
    surface.reflectance = vec3(factors.w * factors.w);
    surface.unlit = (material.x & GBUFFER_UNLIT) != 0u;
    surface.layered = (material.x & GBUFFER_LAYERED) != 0u;
    return surface;
}

// Without `needs_colors`, a thin G-buffer's plain materials stay grey.
fn complete_surface(pixel: vec2u, needs_colors: bool) -> Surface {
    let surface = load_plain_surface(pixel);
    if (THIN && needs_colors) || (HAS_LAYERS && surface.layered) {
        let point = visible_point(pixel);
        return evaluate_material(point, pixel_footprint(pixel, point));
    }
    return surface;
}

fn load_surface(pixel: vec2u) -> Surface {
    return complete_surface(pixel, true);
}
