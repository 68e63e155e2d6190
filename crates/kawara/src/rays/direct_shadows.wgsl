// The two shadow rays of a surface that the camera sees: one to the sun, and one to the light that it picked.

#import rays/trace
#import world/lights

// The fractions of light that get by, as columns: the sun's and the picked light's. Without a ray, either is one.
fn trace_direct_shadows(departure: Departure, cone: Cone, faces_sun: bool, picked: u32, u: vec2f) -> mat2x3f {
    var of_sun = vec3(1.0);
    var of_picked = vec3(1.0);
    let traces_sun = faces_sun && largest(light_set.sun.intensity) > 0.0;
    // One loop, so that tracing is compiled once.
    for (var step = u32(!traces_sun); step <= u32(picked != NONE); step++) {
        var light = light_set.sun;
        if step == 1u {
            light = lights[picked];
        }
        let incoming = incoming_light(light, departure.position);
        let direction = toward_disc(incoming.direction, light.angular_radius, u);
        let passing = transmittance_to(departure, direction, incoming.distance, cone);
        of_sun = select(of_sun, passing, step == 0u);
        of_picked = select(of_picked, passing, step == 1u);
    }
    return mat2x3(of_sun, of_picked);
}
