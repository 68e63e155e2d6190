// Reflectance under a thin film. Belcour and Barla 2017, "A Practical Extension to Microfacet Theory for the Modeling
// of Varying Iridescence", with the simplifications of KHR_materials_iridescence.

#import material/microfacet

// The Fourier transform of the eye's three responses, as the paper's Gaussians, at a path difference in micrometres.
fn spectral_response(path: f32, shift: vec3f) -> vec3f {
    // X has a second lobe, in blue.
    let weights = vec4(0.84659, 1.00022, 1.00112, 0.15387);
    let frequencies = vec4(1.6810, 1.7953, 2.2084, 2.2399);
    let variances = vec4(4.3278e-3, 9.3046e-3, 6.6121e-3, 4.5282e-3);
    let phase = TAU * path;
    let lobes = weights * cos(frequencies * phase + shift.xyzx) * exp(-variances * phase * phase);
    let rec709_from_xyz = mat3x3(3.2405, -0.9693, 0.0556, -1.5371, 1.8760, -0.2040, -0.4985, 0.0416, 1.0572);
    return rec709_from_xyz * vec3(lobes.x + lobes.w, lobes.yz);
}

// `base` is the reflectance head on without the film, and `thickness` is in nanometres.
fn thin_film_reflectance(base: vec3f, film_ior: f32, thickness: f32, cosine: f32) -> vec3f {
    // A film that thins to nothing must leave the base as it is.
    let ior = mix(1.0, film_ior, smoothstep(0.0, 30.0, thickness));
    let inner_cosine = sqrt(saturate(1.0 - (1.0 - cosine * cosine) / (ior * ior)));
    let outer = mix(square((ior - 1.0) / (ior + 1.0)), 1.0, fresnel_weight(cosine)) * smoothstep(1.0, 1.01, ior);
    let root = sqrt(min(base, vec3(0.9999)));
    let base_ior = (1.0 + root) / (1.0 - root);
    let contrast = (base_ior - ior) / (base_ior + ior);
    let inner = mix(contrast * contrast, vec3(1.0), fresnel_weight(inner_cosine));

    let path = 2e-3 * ior * thickness * inner_cosine;
    let shift = PI + select(vec3(0.0), vec3(PI), base_ior < vec3(ior));
    let round_trip = clamp(outer * inner, vec3(1e-5), vec3(0.9999));
    let passed = square(1.0 - outer) * inner / (1.0 - round_trip);
    var reflectance = outer + passed;
    var amplitude = passed - (1.0 - outer);
    for (var order = 1.0; order <= 2.0; order += 1.0) {
        amplitude *= sqrt(round_trip);
        reflectance += 2.0 * amplitude * spectral_response(order * path, order * shift);
    }
    return saturate(reflectance);
}
