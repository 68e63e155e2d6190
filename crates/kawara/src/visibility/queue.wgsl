// The length of a list that the GPU fills, with the arguments of the dispatch and the draw that work it off.

#import world/geometry

// Workgroups stride over a longer list.
const QUEUE_GROUPS = 65535u;

struct Queue {
    groups: array<atomic<u32>, 3>,
    vertex_count: atomic<u32>,
    // Also the draw's instance count.
    length: atomic<u32>,
    first_vertex: u32,
    first_instance: u32,
    // How many of `length` are in the list's reserve; see `rasterize.wgsl`.
    reserved: atomic<u32>,
}

struct FilledQueue {
    groups: array<u32, 3>,
    vertex_count: u32,
    length: u32,
    first_vertex: u32,
    first_instance: u32,
    reserved: u32,
}

// Zeroed before it is filled.
var<storage, read_write> queue_out: Queue;
var<storage> queue: FilledQueue;

// Gives the first of `count` new places.
fn enqueue(count: u32) -> u32 {
    let first = atomicAdd(&queue_out.length, count);
    if first < QUEUE_GROUPS {
        atomicMax(&queue_out.groups[0], min(first + count, QUEUE_GROUPS));
    }
    if first == 0u {
        atomicStore(&queue_out.groups[1], 1u);
        atomicStore(&queue_out.groups[2], 1u);
        atomicStore(&queue_out.vertex_count, 3u * CLUSTER_TRIANGLES);
    }
    return first;
}
