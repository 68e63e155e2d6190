// Estimates the fraction of direct light that arrives: one ray for the sun, and one for all other lights however
// many there are. Heitz et al. 2018, "Combining Analytic Direct Illumination and Stochastic Shadows".

#import denoise/sampling
#import lighting/lobes
#import material/gbuffer
#import rays/direct_shadows

var direct_light: texture_2d<f32>;

// The picked light's colour relative to that of the sum. Its mean over all picks is white.
fn relative_color(pixel: vec2u, incoming: Incoming, stored: vec3f) -> vec3f {
    let brdf = brdf_of(load_plain_surface(pixel), toward_camera(pixel));
    let own = incoming.illuminance * reflected(brdf, incoming.direction);
    let sum = direct_radiance(stored, brdf);
    return select(
        vec3(1.0),
        own / luminance(own) * (luminance(sum) / sum),
        sum > vec3(TINY) & vec3(luminance(own) > TINY),
    );
}

fn trace_shadows(turn: Turn) {
    let pixel = turn.pixel;
    let point = visible_point(pixel);
    var random = random_for(pixel, turn.index, PURPOSE_SHADOWS);
    var direct = vec4(-1.0);
    if !has_only_sun() {
        direct = textureLoad(direct_light, pixel, 0);
    }
    let picked = bitcast<u32>(i32(direct.a));
    let sun = light_set.sun;
    let is_sunlit = largest(sun.intensity) > 0.0
        && min(dot(sun.direction, point.face_normal), dot(sun.direction, load_normal(pixel))) < 0.0;
    let passing =
        trace_direct_shadows(departure_from(point), pixel_cone(pixel, point), is_sunlit, picked, random_pair(&random));

    // A surface that faces away from the sun is in its shadow. Where no other light is picked there is nothing to
    // learn, and darkness is the guess that can't leak into the neighbours.
    let of_sun = passing.of_sun * f32(is_sunlit);
    var arriving = select(turn.history.rgb * f32(turn.has_history), of_sun, has_only_sun());
    if picked != NONE {
        // With history as a control variate, colour adds no noise where all or none of the light arrives.
        let expected = select(passing.of_picked, saturate(turn.history.rgb), turn.has_history);
        let color = relative_color(pixel, incoming_light(lights[picked], point.position), direct.rgb);
        arriving = expected + (passing.of_picked - expected) * color;
    }
    let penumbra = 2.0 * tan(sun.angular_radius) * passing.blocker_distance;
    let penumbra_pixels = penumbra / pixel_size(dot(point.position, view.forward));
    store_sample(turn, vec4(arriving, select(luminance(of_sun), -penumbra_pixels, penumbra_pixels > 0.0)));
}

// Most pixels skip a frame, and even a thread with nothing to do is dear in a ray pipeline.
var<uniform> worker_count: u32;

fn ray_main(worker: u32) {
    for (var item = worker; item < ray_queue.length && worker < worker_count; item += worker_count) {
        trace_shadows(turn_of(item));
    }
}
