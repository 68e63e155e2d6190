// Writes the words of the page table that have changed.

struct Changes {
    count: u32,
    // A tile and its word.
    entries: array<vec2u>,
}

@group(0) @binding(0) var<storage> changes: Changes;
@group(0) @binding(1) var<storage, read_write> pages: array<u32>;

@compute @workgroup_size(256)
fn publish(@builtin(global_invocation_id) id: vec3u) {
    if id.x < changes.count {
        pages[changes.entries[id.x].x] = changes.entries[id.x].y;
    }
}
