// Estimates the fraction of direct light that arrives: one ray for the sun, and one for all other lights however
// many there are. Heitz et al. 2018, "Combining Analytic Direct Illumination and Stochastic Shadows".

#import denoise/sampling
#import lighting/lobes
#import material/gbuffer
#import rays/trace
#import world/lights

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
    let departure = departure_from(point);
    let cone = pixel_cone(pixel, point);
    var random = random_for(pixel, turn.index, PURPOSE_SHADOWS);
    let u = random_pair(&random);
    var direct = vec4(-1.0);
    if light_set.count > 0u {
        direct = textureLoad(direct_light, pixel, 0);
    }

    // A surface that faces away from the sun is in its shadow. Where no other light is picked there is nothing to
    // learn, and darkness is the guess that can't leak into the neighbours.
    var arriving = vec4(turn.history.rgb * f32(turn.has_history && light_set.count > 0u), 0.0);
    let has_sun = largest(light_set.sun.intensity) > 0.0;
    let facing_sun =
        max(-dot(light_set.sun.direction, point.face_normal), -dot(light_set.sun.direction, load_normal(pixel)));
    // One loop, so that tracing is compiled once.
    for (var step = u32(!has_sun || facing_sun <= 0.0); step <= u32(direct.a >= 0.0); step++) {
        var light = light_set.sun;
        if step == 1u {
            light = lights[u32(direct.a)];
        }
        let incoming = incoming_light(light, point.position);
        let passing = transmittance_to(
            departure,
            toward_disc(incoming.direction, light.angular_radius, u),
            incoming.distance,
            cone,
        );
        if step == 0u {
            arriving = vec4(select(arriving.rgb, passing, light_set.count == 0u), luminance(passing));
        } else {
            // With history as a control variate, colour adds no noise where all or none of the light arrives.
            let expected = select(passing, saturate(turn.history.rgb), turn.has_history);
            arriving = vec4(expected + (passing - expected) * relative_color(pixel, incoming, direct.rgb), arriving.a);
        }
    }
    store_sample(turn, arriving);
}

// Most pixels skip a frame, and even a thread with nothing to do is dear in a ray pipeline.
var<uniform> worker_count: u32;

fn ray_main(worker: u32) {
    for (var item = worker; item < ray_queue.length && worker < worker_count; item += worker_count) {
        trace_shadows(turn_of(item));
    }
}
