// The volume that a rectangle of pixels sees between two distances, and whether a light reaches it.
//
// It is bounded by a cone round its middle ray. Unlike a box or four planes, that stays tight for the long thin
// volumes that a floor makes near the horizon.

#import world/lights

struct Beam {
    // The middle ray, with its origin in the terms that lights are stored in.
    axis: Ray,
    inverse_length_squared: f32,
    // From the middle to the farthest pixel, in pixels.
    half_diagonal: f32,
    near: f32,
    far: f32,
}

fn beam_through(first_pixel: vec2u, size: vec2u, near: f32, far: f32) -> Beam {
    let ray = screen_ray(vec2f(first_pixel) + 0.5 * vec2f(size));
    let half_diagonal = 0.5 * length(vec2f(size) * vec2(length(view.right), 1.0));
    return Beam(
        Ray(ray.origin + view.eye, ray.direction),
        1.0 / dot(ray.direction, ray.direction),
        half_diagonal,
        near,
        far,
    );
}

// The distances between which the sphere may hold points of the beam. If there are none, x > y.
fn span_in_sphere(beam: Beam, sphere: vec4f) -> vec2f {
    let offset = sphere.xyz - beam.axis.origin;
    let closest = dot(offset, beam.axis.direction) * beam.inverse_length_squared;
    let miss = offset - beam.axis.direction * closest;
    let farthest = clamp(dot(offset, view.forward) + sphere.w, beam.near, beam.far);
    let room = square(sphere.w + beam.half_diagonal * pixel_size(farthest)) - dot(miss, miss);
    let half_chord = select(-HUGE, sqrt(abs(room) * beam.inverse_length_squared), room >= 0.0);
    return vec2(max(closest - half_chord, beam.near), min(closest + half_chord, beam.far));
}

// Which of 32 equal slices of the beam a distance lies in. Harada 2012, "A 2.5D Culling for Forward+".
fn slice_of(near: f32, far: f32, distance: f32) -> u32 {
    return u32(clamp(32.0 * (distance - near) / max(far - near, TINY), 0.0, 31.0));
}

// The sphere round a span of the beam.
fn sphere_round(beam: Beam, span: vec2f) -> vec4f {
    let half_length = 0.5 * (span.y - span.x) * inverseSqrt(beam.inverse_length_squared);
    let center = beam.axis.origin + beam.axis.direction * (0.5 * (span.x + span.y));
    return vec4(center, half_length + beam.half_diagonal * pixel_size(span.y));
}

// Whether a sphere touches a spot light's cone.
fn in_cone(sphere: vec4f, light: Light) -> bool {
    let offset = sphere.xyz - light.position;
    let along = dot(offset, light.direction);
    let aside = length(offset - light.direction * along);
    return aside * light.outer_cosine - along * sqrt(saturate(1.0 - square(light.outer_cosine))) <= sphere.w;
}
