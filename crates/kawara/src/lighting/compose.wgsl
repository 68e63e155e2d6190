// Adds all light to the picture: direct light times the fraction that arrives, and indirect light times albedo.
// Constants say which inputs exist: DIRECT, SHADOWS, MATTE, GLOSSY and AMBIENT.

#import denoise/filtered
#import lighting/ambient
#import material/gbuffer
#import world/lights

var direct_light: texture_2d<f32>;
// The fraction of `direct_light` that arrives, and in alpha that of the sun. Where the sun is the only light, it has
// the colours too, and so takes the tint of glass.
var shadows_filtered: texture_2d<f32>;
// Mean incoming radiance under the matte and the glossy lobes.
var matte_filtered: texture_2d<f32>;
var glossy_filtered: texture_2d<f32>;
// In y, the share of the matte lobe in which rays met nothing close by.
var matte_age: texture_2d<f32>;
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
    let brdf = brdf_of(surface, toward_camera(pixel));

    var arriving = vec4(1.0);
    if SHADOWS {
        arriving = load_filtered(shadows_filtered, pixel);
    }
    let sunlight = light_set.sun.intensity * select(arriving.rgb, arriving.aaa, DIRECT);
    var radiance = sunlight * reflected(brdf, -light_set.sun.direction);
    if DIRECT {
        radiance += textureLoad(direct_light, pixel, 0).rgb * arriving.rgb;
    }

    var open_sky = vec3(0.0);
    if AMBIENT {
        open_sky = environment_matte(brdf.normal);
    }
    var matte = open_sky * surface.occlusion;
    if MATTE {
        // The occlusion map counts only for what the rays haven't found already.
        let openness = textureLoad(matte_age, pixel, 0).y;
        matte = load_filtered(matte_filtered, pixel).rgb * saturate(max(surface.occlusion, 1e-3) / max(openness, 1e-3));
    }
    radiance += matte_albedo(brdf) * matte;

    if GLOSSY {
        radiance += glossy_albedo(brdf) * load_filtered(glossy_filtered, pixel).rgb;
    } else if AMBIENT {
        radiance += ambient_glossy(brdf) * saturate(luminance(matte) / max(luminance(open_sky), TINY));
    }
    textureStore(radiance_out, pixel, textureLoad(radiance_out, pixel) + vec4(radiance, 0.0));
}
