// Writes changed instances into their places. A copy command for each would cost over a microsecond of GPU time.

struct Change {
    instance: array<u32, 16>,
    place: u32,
}

@group(0) @binding(0) var<storage> changes: array<Change>;
@group(0) @binding(1) var<storage, read_write> instances: array<array<u32, 16>>;

@compute @workgroup_size(256)
fn scatter(@builtin(global_invocation_id) thread: vec3u) {
    if thread.x < arrayLength(&changes) {
        instances[changes[thread.x].place] = changes[thread.x].instance;
    }
}
