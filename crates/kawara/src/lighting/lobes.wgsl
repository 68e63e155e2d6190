// The light pre-pass of the thin G-buffer. Engel 2008, "Light Pre-Pass Renderer".
//
// A plain material's BRDF is three shapes, which depend on normal and roughness alone, times three colours. So lights
// can be summed under each shape first, and the colours applied afterwards. The three sums take the place of the red,
// green and blue of `direct_light`.

#import generated/gbuffer
#import material/brdf

// The light that is reflected for unit colours. The columns are the diffuse lobe's, and the specular lobe's for its
// head-on and its grazing reflectance.
fn reflected_by_lobe(brdf: Brdf, toward_light: vec3f, illuminance: vec3f) -> mat3x3f {
    var probe = brdf;
    probe.diffuse = vec3(1.0, 0.0, 0.0);
    probe.head_on = vec3(0.0, 1.0, 0.0);
    probe.grazing = vec3(0.0, 0.0, 1.0);
    let shapes = reflected(probe, toward_light);
    return mat3x3(illuminance * shapes.x, illuminance * shapes.y, illuminance * shapes.z);
}

// Eight bits for the square root of each channel, around an exponent that lies where a float has its own. That makes
// the word an ordinary float, which a texture stores bit for bit. The brightest channel is within 0.6%.
fn pack_light(light: vec3f) -> f32 {
    let exponent = bitcast<u32>(clamp(largest(light), TINY, HUGE)) & 0x7f800000u;
    let digits = pack4x8unorm(vec4(sqrt(max(light, vec3(0.0)) * (0.5 / bitcast<f32>(exponent))), 0.0));
    return bitcast<f32>((digits & 0x7fffffu) | exponent | (digits >> 23u) << 31u);
}

fn unpack_light(packed: f32) -> vec3f {
    let word = bitcast<u32>(packed);
    let roots = unpack4x8unorm((word & 0x7fffffu) | (word >> 31u) << 23u).rgb;
    return roots * roots * (2.0 * bitcast<f32>(word & 0x7f800000u));
}

// What `direct_light` holds. Layers have other shapes, so they are lit with their material in either G-buffer.
fn stored_direct_light(radiance: vec3f, lobes: mat3x3f, is_layered: bool) -> vec3f {
    if THIN && !is_layered {
        return vec3(pack_light(lobes[0]), pack_light(lobes[1]), pack_light(lobes[2]));
    }
    return radiance;
}

// The radiance that a texel of `direct_light` stands for.
fn direct_radiance(stored: vec3f, brdf: Brdf) -> vec3f {
    if THIN && !brdf.layered {
        return unpack_light(stored.x) * brdf.diffuse
            + unpack_light(stored.y) * brdf.head_on
            + unpack_light(stored.z) * brdf.grazing;
    }
    return stored;
}
