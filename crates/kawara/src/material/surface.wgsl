// The one material function: from a point on a triangle and a footprint to a surface.

#import material/material
#import material/microfacet
#import material/point
#import generated/stream

// Block compression leaves the alpha of opaque and of clear texels a step or two off.
const OPAQUE_ALPHA = 0.991;
const CLEAR_ALPHA = 0.005;
const CLEARCOAT_REFLECTANCE = 0.04;

// All that shading needs to know of one point. The fields mean what they do in `Material`.
struct Surface {
    base_color: vec3f,
    alpha: f32,
    emissive: vec3f,
    normal: vec3f,
    metallic: f32,
    roughness: f32,
    occlusion: f32,
    specular: f32,
    // A dielectric's reflectance head on, before `specular`.
    reflectance: vec3f,
    unlit: bool,

    // Whether the rest applies. The G-buffer holds none of it.
    layered: bool,
    clearcoat: f32,
    clearcoat_roughness: f32,
    clearcoat_normal: vec3f,
    sheen_color: vec3f,
    sheen_roughness: f32,
    anisotropy: f32,
    anisotropy_direction: vec3f,
    iridescence: f32,
    iridescence_ior: f32,
    iridescence_thickness: f32,
    transmission: f32,
    ior: f32,
    // In metres.
    thickness: f32,
    absorption: vec3f,
}

// The patch of the world over which textures are filtered.
struct Footprint {
    // From the ray to its two neighbours, where it meets the surface.
    across: vec3f,
    down: vec3f,
    // One isotropic tap will do.
    coarse: bool,
    // Textures that only shape the reflection may be left out.
    colors_only: bool,
    request: StreamRequest,
}

fn pixel_footprint(pixel: vec2u, point: SurfacePoint) -> Footprint {
    let distance = dot(point.position, view.forward);
    let size = pixel_size(distance) * view.texture_scale;
    return Footprint(view.right * size, -view.up * size, false, false, stream_request(pixel, distance));
}

// Of a ray cone that is `width` metres wide. Akenine-Möller et al. 2021, "Improved Shader and Texture Level of
// Detail Using Ray Cones".
fn cone_footprint(pixel: vec2u, point: SurfacePoint, width: f32) -> Footprint {
    let basis = basis_around(point.toward_viewer);
    return Footprint(basis[0] * width, basis[1] * width, true, false, stream_request(pixel, length(point.position)));
}

// The three vertices' coordinates in the texture.
fn texture_uvs(point: SurfacePoint, binding: MaterialTexture) -> mat3x2f {
    let uvs = vertex_uvs(point, binding.uv_set);
    return binding.transform * mat3x3(vec3(uvs[0], 1.0), vec3(uvs[1], 1.0), vec3(uvs[2], 1.0));
}

// The point's coordinates in the texture, and how they change across and down the footprint.
fn texture_place(point: SurfacePoint, binding: MaterialTexture, footprint: Footprint) -> mat3x2f {
    let uvs = texture_uvs(point, binding);
    let edges = mat2x2(uvs[1] - uvs[0], uvs[2] - uvs[0]);
    let steps = mat2x2(footprint.across * point.gradients, footprint.down * point.gradients);
    return mat3x2(uvs[0] + edges * point.weights.yz, edges * steps[0], edges * steps[1]);
}

fn sample_texture(point: SurfacePoint, binding: MaterialTexture, footprint: Footprint) -> vec4f {
    let place = texture_place(point, binding, footprint);
    if footprint.coarse {
        let width = sqrt(abs(determinant(mat2x2(place[1], place[2]))));
        return stream_sample_coarse(binding.texture, place[0], width, footprint.request);
    }
    return stream_sample(binding.texture, place[0], place[1], place[2], footprint.request);
}

// White where the material has no texture in the slot.
fn sample_slot(point: SurfacePoint, material: Material, slot: u32, footprint: Footprint) -> vec4f {
    if HAS_TEXTURES {
        for (var index = 0u; index < material.texture_count; index++) {
            let binding = material_textures[material.first_texture + index];
            if binding.slot == slot {
                return sample_texture(point, binding, footprint);
            }
        }
    }
    return vec4(1.0);
}

// Alpha as the share of light that the surface stops, whatever the material's alpha mode.
fn coverage(material: Material, alpha: f32) -> f32 {
    if (material.flags & MATERIAL_MASKED) != 0u {
        return f32(alpha >= material.alpha_cutoff);
    }
    let blended = select(select(alpha, 1.0, alpha > OPAQUE_ALPHA), 0.0, alpha < CLEAR_ALPHA);
    return select(1.0, blended, (material.flags & MATERIAL_BLENDED) != 0u);
}

// All that decides whether a pixel or a ray passes: coverage in alpha, and the colour that the covered part transmits.
fn surface_tint(point: SurfacePoint, footprint: Footprint) -> vec4f {
    let material = materials[instances[point.instance].material];
    let transmits = HAS_LAYERS && material.transmission > 0.0 && (material.flags & MATERIAL_UNLIT) == 0u;
    var color = material.base_color * vertex_color(point);
    var transmission = material.transmission * f32(transmits);
    var metallic = material.metallic;
    for (var index = 0u; HAS_TEXTURES && index < material.texture_count; index++) {
        let binding = material_textures[material.first_texture + index];
        let slot = binding.slot;
        if slot == SLOT_BASE_COLOR || (transmits && (slot == SLOT_TRANSMISSION || slot == SLOT_METALLIC_ROUGHNESS)) {
            let texel = sample_texture(point, binding, footprint);
            color *= select(vec4(1.0), texel, slot == SLOT_BASE_COLOR);
            transmission *= select(1.0, texel.r, slot == SLOT_TRANSMISSION);
            metallic *= select(1.0, texel.b, slot == SLOT_METALLIC_ROUGHNESS);
        }
    }
    // Light that crosses a volume is tinted once, by its two surfaces together.
    let glass = select(saturate(color.rgb), sqrt(saturate(color.rgb)), material.thickness > 0.0);
    return vec4(glass * transmission * saturate(1.0 - metallic), coverage(material, color.a));
}

fn pixel_tint(pixel: vec2u, id: u32) -> vec4f {
    let point = surface_point(primitive_of(id), pixel_ray(pixel));
    return surface_tint(point, pixel_footprint(pixel, point));
}

// Whether nothing behind it shows, so that it belongs in the visibility buffer.
fn is_solid(tint: vec4f) -> bool {
    return tint.a == 1.0 && largest(tint.rgb) < CLEAR_ALPHA;
}

fn is_solid_at(pixel: vec2u, id: u32) -> bool {
    return is_solid(pixel_tint(pixel, id));
}

fn tangent_space_normal(texel: vec4f, scale: f32) -> vec3f {
    let tilt = 2.0 * texel.rg - 1.0;
    return vec3(tilt * scale, sqrt(saturate(1.0 - dot(tilt, tilt))));
}

// Smoothing and normal maps can turn a normal away from the viewer, where no BRDF is defined.
fn face_viewer(normal: vec3f, toward_viewer: vec3f) -> vec3f {
    let unit = normalize_or(normal, toward_viewer);
    return normalize_or(unit + toward_viewer * max(1e-3 - dot(unit, toward_viewer), 0.0), toward_viewer);
}

// What a material's textures say, where they don't simply scale one of its factors.
struct Details {
    normal: vec3f,
    clearcoat_normal: vec3f,
    anisotropy_direction: vec2f,
    occlusion: f32,
}

fn apply_texture(material: ptr<function, Material>, details: ptr<function, Details>, slot: u32, texel: vec4f) {
    switch slot {
        case SLOT_BASE_COLOR { material.base_color *= texel; }
        case SLOT_METALLIC_ROUGHNESS {
            material.roughness *= texel.g;
            material.metallic *= texel.b;
        }
        case SLOT_NORMAL { details.normal = tangent_space_normal(texel, material.normal_scale); }
        case SLOT_OCCLUSION { details.occlusion = mix(1.0, texel.r, material.occlusion_strength); }
        case SLOT_EMISSIVE { material.emissive *= texel.rgb; }
        case SLOT_SPECULAR { material.specular *= texel.r; }
        case SLOT_GLOSSINESS { material.roughness = 1.0 - (1.0 - material.roughness) * texel.r; }
        default {
            if HAS_LAYERS {
                apply_layer_texture(material, details, slot, texel);
            }
        }
    }
}

fn apply_layer_texture(material: ptr<function, Material>, details: ptr<function, Details>, slot: u32, texel: vec4f) {
    switch slot {
        case SLOT_SPECULAR_COLOR { material.specular_color *= texel.rgb; }
        case SLOT_CLEARCOAT { material.clearcoat *= texel.r; }
        case SLOT_CLEARCOAT_ROUGHNESS { material.clearcoat_roughness *= texel.r; }
        case SLOT_CLEARCOAT_NORMAL {
            details.clearcoat_normal = tangent_space_normal(texel, material.clearcoat_normal_scale);
        }
        case SLOT_SHEEN_COLOR { material.sheen_color *= texel.rgb; }
        case SLOT_SHEEN_ROUGHNESS { material.sheen_roughness *= texel.r; }
        case SLOT_TRANSMISSION { material.transmission *= texel.r; }
        case SLOT_THICKNESS { material.thickness *= texel.r; }
        case SLOT_ANISOTROPY {
            details.anisotropy_direction = 2.0 * texel.rg - 1.0;
            material.anisotropy *= texel.b;
        }
        case SLOT_IRIDESCENCE { material.iridescence *= texel.r; }
        case SLOT_IRIDESCENCE_THICKNESS {
            let range = material.iridescence_thickness;
            material.iridescence_thickness.y = mix(range.x, range.y, texel.r);
        }
        default {}
    }
}

fn evaluate_material(point: SurfacePoint, footprint: Footprint) -> Surface {
    let instance = instances[point.instance];
    var material = materials[instance.material];
    material.base_color *= vertex_color(point);
    var details = Details(vec3(0.0, 0.0, 1.0), vec3(0.0, 0.0, 1.0), vec2(1.0, 0.0), 1.0);
    // Those of the first normal map. They are no member of `Details`, because naga 31's HLSL loses what is stored to a
    // structure's matrix of two rows.
    var tangent_uvs = mat3x2f();
    var needs_tangents = false;
    if HAS_TEXTURES {
        // One loop, so that the streamer's lookup is compiled once however many slots there are.
        for (var index = 0u; index < material.texture_count; index++) {
            let binding = material_textures[material.first_texture + index];
            if footprint.colors_only && binding.slot >= SLOT_METALLIC_ROUGHNESS && binding.slot <= SLOT_OCCLUSION {
                // Without its map, a surface is taken for a fairly rough dielectric.
                material.metallic *= f32(binding.slot != SLOT_METALLIC_ROUGHNESS);
                material.roughness *= select(1.0, 0.75, binding.slot == SLOT_METALLIC_ROUGHNESS);
                continue;
            }
            apply_texture(&material, &details, binding.slot, sample_texture(point, binding, footprint));
            if !needs_tangents && (binding.slot == SLOT_NORMAL || binding.slot == SLOT_CLEARCOAT_NORMAL) {
                needs_tangents = true;
                tangent_uvs = texture_uvs(point, binding);
            }
        }
    }
    if HAS_ANISOTROPY && material.anisotropy > 0.0 && !needs_tangents {
        needs_tangents = true;
        tangent_uvs = vertex_uvs(point, 0u);
    }
    var frame = mat3x3(vec3(0.0), vec3(0.0), normalize_or(vertex_normals(point) * point.weights, point.face_normal));
    if (HAS_TEXTURES || HAS_ANISOTROPY) && needs_tangents {
        frame = tangent_frame(point, frame[2], tangent_uvs);
    }

    var surface: Surface;
    surface.base_color = saturate(material.base_color.rgb);
    surface.alpha = coverage(material, material.base_color.a);
    surface.normal = face_viewer(frame * details.normal, point.toward_viewer);
    surface.metallic = saturate(material.metallic);
    surface.roughness = saturate(material.roughness);
    surface.occlusion = details.occlusion;
    surface.specular = material.specular;
    surface.reflectance = saturate(square((material.ior - 1.0) / (material.ior + 1.0)) * material.specular_color);
    surface.emissive = material.emissive;
    // glTF asks that lines and points without normals be left unlit.
    surface.unlit = has_flag(instance, INSTANCE_LINES | INSTANCE_POINTS) && instance.mesh.normals == NONE;
    if surface.unlit || (material.flags & MATERIAL_UNLIT) != 0u {
        surface.unlit = true;
        surface.emissive += material.base_color.rgb;
    }
    if point.is_back && !has_flag(instance, INSTANCE_DOUBLE_SIDED) {
        surface.emissive = vec3(0.0);
    }
    if HAS_LAYERS && (material.flags & MATERIAL_LAYERED) != 0u {
        surface.layered = true;
        surface.clearcoat = material.clearcoat;
        surface.clearcoat_roughness = material.clearcoat_roughness;
        surface.clearcoat_normal = face_viewer(frame * details.clearcoat_normal, point.toward_viewer);
        let coat_weight = fresnel_weight(dot(surface.clearcoat_normal, point.toward_viewer));
        surface.emissive *= 1.0 - material.clearcoat * mix(CLEARCOAT_REFLECTANCE, 1.0, coat_weight);
        surface.sheen_color = material.sheen_color;
        surface.sheen_roughness = material.sheen_roughness;
        surface.anisotropy = material.anisotropy;
        let turn = vec2(cos(material.anisotropy_rotation), sin(material.anisotropy_rotation));
        let along = mat2x2(turn, vec2(-turn.y, turn.x)) * details.anisotropy_direction;
        surface.anisotropy_direction = frame * vec3(along, 0.0);
        surface.iridescence = material.iridescence;
        surface.iridescence_ior = material.iridescence_ior;
        surface.iridescence_thickness = material.iridescence_thickness.y;
        surface.transmission = material.transmission;
        surface.ior = material.ior;
        surface.thickness = material.thickness * instance.stretch;
        surface.absorption = material.absorption;
    }
    return surface;
}
