// The ray back end of a ray-tracing pipeline. Hit shaders only report; all shading is in ray generation.

enable wgpu_ray_tracing_pipeline;
enable primitive_index;

var<ray_payload> payload: Hit;
var<incoming_ray_payload> report: Hit;

fn cast_ray(description: RayDesc) -> Hit {
    traceRay(scene_structure, description, &payload);
    return payload;
}

@ray_generation
fn ray_generation(@builtin(ray_invocation_id) thread: vec3u) {
    ray_main(thread.x);
}

@miss @incoming_payload(report)
fn ray_miss() {
    report = MISS;
}

@closest_hit @incoming_payload(report)
fn ray_hit_opaque(
    @builtin(instance_custom_data) first_instance: u32,
    @builtin(geometry_index) geometry: u32,
    @builtin(primitive_index) triangle: u32,
    @builtin(ray_t_current_max) distance: f32,
) {
    report = Hit(Primitive(first_instance + geometry, triangle), distance, 0u);
}

@closest_hit @incoming_payload(report)
fn ray_hit_see_through(
    @builtin(instance_custom_data) first_instance: u32,
    @builtin(geometry_index) geometry: u32,
    @builtin(primitive_index) triangle: u32,
    @builtin(ray_t_current_max) distance: f32,
) {
    report = Hit(Primitive(first_instance + geometry, triangle), distance, 1u);
}
