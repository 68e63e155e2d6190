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
}

fn sample_reflection(brdf: Brdf, lobe: f32, u: vec2f) -> Scattered {
    let odds = lobe_odds(brdf);
    var frame = specular_frame(brdf);
    var alpha = brdf.alpha;
    if lobe < odds.x {
        return Scattered(frame * cosine_direction(u), 1.0);
    }
    if HAS_LAYERS && lobe >= 1.0 - odds.z {
        frame = basis_around(brdf.clearcoat_normal);
        alpha = vec2(alpha_of(brdf.clearcoat_roughness));
    }
    return Scattered(reflect(-brdf.toward_viewer, frame * ggx_sample_normal(alpha, brdf.toward_viewer * frame, u)), alpha.y);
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
        density += odds.z * ggx_density(vec2(alpha_of(brdf.clearcoat_roughness)), brdf.toward_viewer * coat, half * coat);
    }
    return density;
}

// The way on through a thin wall, or into or out of a volume. `ior` is the far side's over the near side's, and 1
// for a thin wall, whose lobe is the mirror image of its reflection as in KHR_materials_transmission.
fn sample_transmission(brdf: Brdf, ior: f32, u: vec2f) -> vec3f {
    let frame = specular_frame(brdf);
    let half = frame * ggx_sample_normal(brdf.alpha, brdf.toward_viewer * frame, u);
    let mirrored = reflect(-brdf.toward_viewer, half);
    if ior == 1.0 {
        return mirrored - brdf.normal * (dot(mirrored, brdf.normal) + abs(dot(mirrored, brdf.normal)));
    }
    // `refract` gives zero for total internal reflection.
    return normalize_or(refract(-brdf.toward_viewer, half, 1.0 / ior), mirrored);
}
