// Rays that graze a row of unit squares in scattered directions.

enable wgpu_ray_tracing_pipeline;

@group(0) @binding(0) var scene: acceleration_structure;
@group(0) @binding(1) var<storage, read_write> distances: array<f32>;

var<ray_payload> payload: f32;
var<incoming_ray_payload> report: f32;

@ray_generation
fn generate(@builtin(ray_invocation_id) thread: vec3u) {
    let random = vec3f(thread.x * vec3(0xd1b54a32u, 0xabc98388u, 0x8cb92ba7u)) / 4294967296.0;
    let direction = vec3(cos(6.2832 * random.z), -0.3, sin(6.2832 * random.z));
    traceRay(scene, RayDesc(0u, 0xffu, 0.0, 100.0, vec3(32.0 * random.x, 0.06, random.y), direction), &payload);
    distances[thread.x] = payload;
}

@miss @incoming_payload(report)
fn miss() {
    report = 0.0;
}

// Accepts every hit: the least that a pipeline with an alpha test pays for triangles that aren't flagged opaque.
@any_hit @incoming_payload(report)
fn accept() {
    report = 1.0;
}

@closest_hit @incoming_payload(report)
fn hit(@builtin(ray_t_current_max) distance: f32) {
    report = distance;
}
