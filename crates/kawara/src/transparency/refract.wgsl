// Refraction without rays: a volume is a slab as thick as its material says, and what lies behind it is as far away
// as the opaque surface of the same pixel.

#import environment/environment
#import material/scatter
#import transparency/behind

// Directions over which rough glass is averaged.
const BLUR_TAPS = 16u;

// In metres, by Snell's law.
fn way_through_slab(brdf: Brdf, boundary: Boundary, thickness: f32) -> f32 {
    return thickness * inverseSqrt(max(1.0 - (1.0 - square(brdf.n_dot_v)) / square(boundary.ior), 0.01));
}

// The mean radiance behind the surface. `straight` stands in for what the screen doesn't show.
fn refract_on_screen(
    pixel: vec2u,
    point: SurfacePoint,
    brdf: Brdf,
    boundary: Boundary,
    way_inside: f32,
    straight: vec3f,
) -> vec3f {
    let alpha = transmission_alpha(brdf, boundary).x;
    let taps = select(1u, BLUR_TAPS, blurs(brdf, boundary));
    let distance = dot(point.position, view.forward);
    let opaque_distance = distance_from_depth(visible_depth(pixel));
    let blurred_sky = environment_glossy(-point.toward_viewer, sqrt(alpha));
    var sum = vec3(0.0);
    for (var tap = 0u; tap < taps; tap++) {
        var random = random_for(pixel, view.frame * taps + tap, PURPOSE_REFRACTION);
        var direction = sample_transmission(brdf, boundary, select(vec2(0.0), random_pair(&random), taps > 1u));
        var exit = point.position;
        if boundary.is_volume && opaque_distance > distance + way_inside * dot(direction, view.forward) {
            exit += direction * way_inside;
            var inside = brdf;
            inside.toward_viewer = -direction;
            let u = select(vec2(0.0), random_pair(&random), taps > 1u);
            let onward = sample_transmission(inside, Boundary(true, 1.0 / boundary.ior, vec3(0.0)), u);
            direction = select(direction, onward, dot(onward, brdf.normal) < 0.0);
        }
        var seen = select(environment_radiance(direction), blurred_sky, taps > 1u);
        if visible_depth(pixel) > 0.0 {
            let reach = (opaque_distance - dot(exit, view.forward)) / max(dot(direction, view.forward), 0.1);
            let landing = clamp(screen_point(exit + direction * reach), vec2(0.5), vec2f(view.size) - 0.5);
            let found = radiance_between(landing, distance, HUGE);
            seen = select(select(straight, seen, visible_depth(vec2u(landing)) == 0.0), found.rgb, found.a > 0.0);
        }
        sum += seen;
    }
    return sum / f32(taps);
}
