// The environment as the BRDF's lobes see it, where no ray says better.

#import environment/environment
#import material/brdf

fn ambient_glossy(brdf: Brdf) -> vec3f {
    var normal = brdf.normal;
    if HAS_ANISOTROPY && brdf.layered {
        // A stretched lobe mirrors much as a surface curved along the stretch would (McAuley 2015, "Rendering the
        // World of Far Cry 4").
        let across = cross(brdf.normal, brdf.tangent);
        let bent = normalize_or(brdf.toward_viewer - across * dot(across, brdf.toward_viewer), normal);
        normal = normalize(mix(normal, bent, 1.0 - sqrt(brdf.alpha.y / brdf.alpha.x)));
    }
    // A rough lobe leans from the mirror direction to the normal (Lagarde and de Rousiers 2014, "Moving Frostbite
    // to Physically Based Rendering").
    let smoothness = 1.0 - brdf.alpha.y;
    let peak = mix(brdf.normal, reflect(-brdf.toward_viewer, normal), smoothness * (sqrt(smoothness) + brdf.alpha.y));
    var radiance = brdf.specular * environment_glossy(normalize(peak), brdf.roughness);
    if HAS_LAYERS && brdf.clearcoat > 0.0 {
        radiance += brdf.clearcoat
            * environment_glossy(reflect(-brdf.toward_viewer, brdf.clearcoat_normal), brdf.clearcoat_roughness);
    }
    return radiance;
}
