// The two shadow rays of a surface that the camera sees: one to the sun, and one to the light that it picked.

#import rays/trace
#import world/lights

struct DirectShadows {
    // The fractions of light that get by. Without a ray, either is one.
    of_sun: vec3f,
    of_picked: vec3f,
    // Metres to something that blocks the sun.
    blocker_distance: f32,
}

fn trace_direct_shadows(departure: Departure, cone: Cone, faces_sun: bool, picked: u32, u: vec2f) -> DirectShadows {
    var shadows = DirectShadows(vec3(1.0), vec3(1.0), 0.0);
    let traces_sun = faces_sun && largest(light_set.sun.intensity) > 0.0;
    // One loop, so that tracing is compiled once.
    for (var step = u32(!traces_sun); step <= u32(picked != NONE); step++) {
        var light = light_set.sun;
        if step == 1u {
            light = lights[picked];
        }
        let incoming = incoming_light(light, departure.position);
        let direction = toward_disc(incoming.direction, light.angular_radius, u);
        var walk = shadow_walk(shadow_ray_from(departure, direction, incoming.distance), cone, MOST_REAL_TIME_CASTS);
        // The sun's blocker sets the width of its penumbra, and only the nearest is the same every time.
        walk.takes_any = step == 1u || view.is_repeatable == 0u;
        var hit: Hit;
        while !take_step(&walk, &hit) {}
        if step == 0u {
            shadows.of_sun = walk.passing;
            shadows.blocker_distance = select(hit.distance, 0.0, is_miss(hit));
        } else {
            shadows.of_picked = walk.passing;
        }
    }
    return shadows;
}
