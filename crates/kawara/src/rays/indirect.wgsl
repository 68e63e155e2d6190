// Estimates the mean radiance that comes in under the matte or the glossy lobes of a pixel: from other surfaces,
// from emissive triangles and from the environment.

#import denoise/sampling
#import material/gbuffer
#import rays/path

const SHARP_TEXTURES = false;

var<uniform> rules: PathRules;

fn unit_lobes(whole: Brdf) -> Brdf {
    if signal.kind == SIGNAL_GLOSSY {
        return glossy_lobes(whole);
    }
    return matte_lobe(whole);
}

fn known_radiance(path: Path, hit: Hit, rules: PathRules) -> vec4f {
    return vec4(0.0);
}

fn ray_main(item: u32) {
    var turn: Turn;
    if !take_turn(item, &turn) {
        return;
    }
    let pixel = turn.pixel;
    let point = visible_point(pixel);
    let start = Vertex(departure_from(point), unit_lobes(brdf_of(load_surface(pixel), point.toward_viewer)), Boundary());
    var random = random_for(pixel, turn.index, select(PURPOSE_MATTE, PURPOSE_GLOSSY, signal.kind == SIGNAL_GLOSSY));
    let width = pixel_size(dot(point.position, view.forward)) * view.texture_scale;
    var path = start_path(pixel_ray(pixel), Cone(pixel, width, view.pixel_spread * view.texture_scale));
    follow_path(&path, start, false, vec2(0.0), rules, &random);

    // The first weight is 1 on average. With history as a control variate, its spread adds no noise in even light.
    let expected = select(path.radiance / max(path.first_weight, vec3(1.0)), max(turn.history.rgb, vec3(0.0)), turn.has_history);
    let radiance = path.radiance + expected * (1.0 - path.first_weight);
    store_sample(pixel, vec4(radiance, f32(path.is_open)));
}
