// Adds all light to the picture: direct light times the fraction that arrives, and indirect light times albedo.
// Constants say which inputs exist: DIRECT, AMBIENT, and without rays MAPPED_SHADOWS and OPENNESS.

#import denoise/filtered
#import lighting/ambient
#import lighting/lobes
#import material/gbuffer
#import world/lights

var direct_light: texture_2d<f32>;
var signal_ages: texture_2d_array<f32>;
var mapped_shadows: texture_2d<f32>;
var openness: texture_2d<f32>;
var radiance_out: texture_storage_2d<rgba32float, read_write>;

@compute @workgroup_size(8, 8)
fn compose(@builtin(global_invocation_id) thread: vec3u) {
    let pixel = thread.xy;
    if outside_view(pixel) || load_depth(pixel) == 0.0 {
        return;
    }
    let surface = load_surface(pixel);
    if surface.unlit {
        return;
    }
    // The listed lights have met the BRDF already, and a night scene may have no other light.
    var brdf: Brdf;
    if THIN || AMBIENT || has_signal(MATTE) || has_signal(GLOSSY) || largest(light_set.sun.intensity) > 0.0 {
        brdf = brdf_of(surface, toward_camera(pixel));
    }

    var arriving = vec4(1.0);
    if MAPPED_SHADOWS {
        arriving = textureLoad(mapped_shadows, pixel, 0);
        arriving = select(arriving.aaaa, arriving, DIRECT);
    } else if has_signal(SHADOWS) {
        arriving = load_denoised(pixel, SHADOWS);
    }
    // Where the sun is the only light, its fraction has the colours too, and so takes the tint of glass.
    let sunlight = light_set.sun.intensity * select(arriving.rgb, arriving.aaa, DIRECT);
    var radiance = sunlight * reflected(brdf, -light_set.sun.direction);
    if DIRECT {
        radiance += direct_radiance(textureLoad(direct_light, pixel, 0).rgb, brdf) * arriving.rgb;
    }

    var open_sky = vec3(0.0);
    if AMBIENT {
        open_sky = environment_matte(brdf.normal);
    }
    var matte = open_sky * surface.occlusion;
    if OPENNESS {
        matte = open_sky * min(surface.occlusion, textureLoad(openness, pixel, 0).x);
    } else if has_signal(MATTE) {
        // The occlusion map counts only for what the rays haven't found already.
        let reach = unpack_age(textureLoad(signal_ages, pixel, signals.layers[MATTE], 0)).reach;
        matte = load_denoised_matte(pixel, brdf.normal) * saturate(max(surface.occlusion, 1e-3) / max(reach, 1e-3));
    }
    radiance += matte_albedo(brdf) * matte;

    if has_signal(GLOSSY) {
        radiance += glossy_albedo(brdf) * load_denoised(pixel, GLOSSY).rgb;
    } else if AMBIENT {
        radiance += ambient_glossy(brdf) * saturate(luminance(matte) / max(luminance(open_sky), TINY));
    }
    textureStore(radiance_out, pixel, textureLoad(radiance_out, pixel) + vec4(radiance, 0.0));
}
