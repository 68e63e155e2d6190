// Draws directions from the BRDF.

#import material/brdf

// How often the matte, specular and clear-coat lobes are drawn from: in proportion to their albedos.
fn lobe_odds(brdf: Brdf) -> vec3f {
    let albedos = vec3(luminance(matte_albedo(brdf)), luminance(brdf.specular), brdf.clearcoat);
    return albedos / max(dot(albedos, vec3(1.0)), TINY);
}

struct Scattered {
    direction: vec3f,
    // GGX's alpha for the lobe drawn from; 1 for the matte one.
    alpha: f32,
    is_mirrored: bool,
}

// No lobe is evaluated narrower than SMALLEST_ALPHA, for the sake of highlights. Rays can follow a narrower one, or a
// mirror's image would be blurred by several pixels. Whatever they can hit is then left to them alone.
fn is_mirror(alpha: f32) -> bool {
    return alpha <= SMALLEST_ALPHA;
}

fn without_mirrors(whole: Brdf) -> Brdf {
    var brdf = whole;
    brdf.head_on *= f32(!is_mirror(whole.alpha.x));
    brdf.grazing *= f32(!is_mirror(whole.alpha.x));
    brdf.clearcoat_scale *= f32(!is_mirror(alpha_of(whole.clearcoat_roughness)));
    return brdf;
}

// It is a function because, by way of Direct3D 12, a matrix that a branch overwrites always gets the branch's value.
fn lobe_frame(brdf: Brdf, is_coat: bool) -> mat3x3f {
    if is_coat {
        return basis_around(brdf.clearcoat_normal);
    }
    return specular_frame(brdf);
}

fn sample_reflection(brdf: Brdf, lobe: f32, u: vec2f) -> Scattered {
    let odds = lobe_odds(brdf);
    let is_coat = HAS_LAYERS && lobe >= max(odds.x, 1.0 - odds.z);
    let frame = lobe_frame(brdf, is_coat);
    if lobe < odds.x {
        return Scattered(frame * cosine_direction(u), 1.0, false);
    }
    let alpha = select(brdf.alpha, vec2(alpha_of(brdf.clearcoat_roughness)), is_coat);
    let exact = vec2(square(select(brdf.roughness, brdf.clearcoat_roughness, is_coat)));
    let followed = select(alpha, exact, is_mirror(alpha.x));
    let half = frame * ggx_sample_normal(followed, brdf.toward_viewer * frame, u);
    return Scattered(reflect(-brdf.toward_viewer, half), followed.y, is_mirror(alpha.x));
}

// The density with which `sample_reflection` draws a direction, per steradian.
fn reflection_density(brdf: Brdf, direction: vec3f) -> f32 {
    let odds = lobe_odds(brdf);
    let half = normalize_or(direction + brdf.toward_viewer, brdf.normal);
    let frame = specular_frame(brdf);
    var density = odds.x * saturate(dot(brdf.normal, direction)) / PI;
    density += odds.y * ggx_density(brdf.alpha, brdf.toward_viewer * frame, half * frame);
    if HAS_LAYERS && odds.z > 0.0 {
        let coat = basis_around(brdf.clearcoat_normal);
        let alpha = vec2(alpha_of(brdf.clearcoat_roughness));
        density += odds.z * ggx_density(alpha, brdf.toward_viewer * coat, half * coat);
    }
    return density;
}

// What a ray finds on the far side of a transmissive surface. All zero is a thin wall.
struct Boundary {
    is_volume: bool,
    // The far side's index of refraction over the near side's.
    ior: f32,
    // The far side's, per metre.
    absorption: vec3f,
}

fn boundary_of(surface: Surface, is_leaving: bool) -> Boundary {
    // An index of zero is how glTF says infinity.
    let ior = select(surface.ior, 1e4, surface.ior == 0.0);
    let is_volume = HAS_LAYERS && surface.transmission > 0.0 && surface.thickness > 0.0;
    return Boundary(is_volume, select(ior, 1.0 / ior, is_leaving), surface.absorption * f32(!is_leaving));
}

// A volume's base colour tints once, for the way in and the way out together.
fn tint_of_one_side(surface: Surface) -> vec3f {
    return mix(surface.base_color, sqrt(surface.base_color), surface.transmission * (1.0 - surface.metallic));
}

// The width of the transmitted lobe, as GGX's alpha. Roughness blurs only as far as the surface bends light: not at
// all at an index of 1, and fully from glTF's default of 1.5.
fn transmission_alpha(brdf: Brdf, boundary: Boundary) -> vec2f {
    let ior = max(boundary.ior, 1.0 / max(boundary.ior, TINY));
    return max(brdf.alpha * saturate(2.0 * ior - 2.0), vec2(SMALLEST_ALPHA));
}

fn blurs(brdf: Brdf, boundary: Boundary) -> bool {
    return HAS_LAYERS && largest(brdf.transmitted) > 0.0 && transmission_alpha(brdf, boundary).x > 2.0 * SMALLEST_ALPHA;
}

// Frosted glass glows with the punctual lights behind it, which no ray can hit. By KHR_materials_transmission, that
// is the highlight which the viewer's mirror image would see on its far side.
fn far_side(whole: Brdf, boundary: Boundary) -> Brdf {
    var brdf = shiny_lobes(whole, 0.0, 0.0);
    brdf.normal = -whole.normal;
    brdf.toward_viewer = reflect(whole.toward_viewer, whole.normal);
    brdf.alpha = transmission_alpha(whole, boundary);
    brdf.head_on = whole.transmitted;
    brdf.grazing = whole.transmitted;
    return brdf;
}

// The way on into or out of a volume, or through a thin wall, whose lobe is the mirror image of its reflection as in
// KHR_materials_transmission.
fn sample_transmission(brdf: Brdf, boundary: Boundary, u: vec2f) -> vec3f {
    let frame = specular_frame(brdf);
    let alpha = select(transmission_alpha(brdf, boundary), brdf.alpha, boundary.is_volume);
    // GGX's long tail would send a few rays through clear glass astray, and each would be a speck.
    let facet = frame * ggx_sample_normal(alpha, brdf.toward_viewer * frame, u);
    let half = select(facet, brdf.normal, is_mirror(alpha.x));
    let mirrored = reflect(-brdf.toward_viewer, half);
    if !boundary.is_volume {
        return mirrored - brdf.normal * (dot(mirrored, brdf.normal) + abs(dot(mirrored, brdf.normal)));
    }
    // `refract` gives zero for total internal reflection.
    return normalize_or(refract(-brdf.toward_viewer, half, 1.0 / boundary.ior), mirrored);
}

// A BRDF's lobes on their own, each scaled to an albedo of one. Colour is put back after denoising.
fn matte_lobe(whole: Brdf) -> Brdf {
    var brdf = shiny_lobes(whole, 0.0, 0.0);
    let scale = 1.0 / max(luminance(matte_albedo(whole)), 1e-6);
    brdf.sheen = vec3(luminance(whole.sheen) * scale);
    brdf.sheen_scale = vec3(luminance(whole.sheen_scale) * scale);
    brdf.diffuse = saturate(1.0 - brdf.sheen);
    return brdf;
}

fn glossy_lobes(whole: Brdf) -> Brdf {
    return shiny_lobes(whole, 1.0 / max(luminance(glossy_albedo(whole)), 1e-6), 0.0);
}

fn transmitted_lobe(whole: Brdf) -> Brdf {
    return shiny_lobes(whole, 0.0, 1.0);
}

fn shiny_lobes(whole: Brdf, reflection_scale: f32, transmitted: f32) -> Brdf {
    var brdf = whole;
    brdf.head_on = vec3(luminance(whole.head_on) * reflection_scale);
    brdf.grazing = vec3(luminance(whole.grazing) * reflection_scale);
    brdf.specular = vec3(luminance(whole.specular) * reflection_scale);
    brdf.clearcoat *= reflection_scale;
    brdf.clearcoat_scale *= reflection_scale;
    brdf.diffuse = vec3(0.0);
    brdf.sheen = vec3(0.0);
    brdf.sheen_scale = vec3(0.0);
    brdf.transmitted = vec3(transmitted);
    return brdf;
}
