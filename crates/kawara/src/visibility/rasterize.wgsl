// A rasteriser in compute. The file that imports it defines `fn write_fragment(pixel: vec2u, id: u32, distance: f32)`.
//
// One thread sets up each triangle and draws it if it is small. A larger one is queued in slices, and a whole
// workgroup draws each slice 8x8 pixels at a time.

#import common/items
#import generated/adapter
#import visibility/queue
#import visibility/triangle

// The most pixels in the box of a triangle that one thread draws. An alpha test makes each of them slow.
const SMALL_AREA = select(64u, 4u, MASKED);
// A slice is every nth square of this many pixels a side in the triangle's box.
const SQUARE = 32u;
const MOST_SLICES = 256u;
// The reserve takes triangles of so many squares or more, in so many times fewer slices.
const FEWEST_RESERVED_SQUARES = 5u;
const SLICES_PER_RESERVED = 32u;

// It carries the corners, since another shader might round them differently and open a crack.
struct Slice {
    triangle: ScreenTriangle,
    id: u32,
    index: u32,
    count: u32,
}

var<storage> visible_clusters: array<u32>;
var<storage, read_write> slices: array<Slice>;

fn draw_pixel(triangle: ScreenTriangle, id: u32, pixel: vec2u) {
    let spokes = spokes_from(triangle, vec2f(pixel) + 0.5);
    if covers(spokes) {
        let distance = distance_at(triangle, spokes);
        if distance >= view.near && distance <= view.far {
            write_fragment(pixel, id, distance);
        }
    }
}

// Where the queue's last quarter starts, which is kept for large triangles that find the rest full. One thread would
// take a tenth of a second over a whole shadow map.
fn reserve_start() -> u32 {
    return arrayLength(&slices) / 4u * 3u;
}

// Tells whether there was room before `limit`.
fn store_slices(triangle: ScreenTriangle, id: u32, first: u32, count: u32, limit: u32) -> bool {
    let fits = first + count <= limit;
    for (var place = first; place < min(first + count, limit); place++) {
        // If only some fit they are void, or a transparent triangle would count twice there.
        slices[place] = Slice(triangle, id, select(NONE, place - first, fits), count);
    }
    return fits;
}

// Tells whether there was room.
fn queue_slices(triangle: ScreenTriangle, id: u32, size: vec2u) -> bool {
    let squares = (size + SQUARE - 1u) / SQUARE;
    let count = min(squares.x * squares.y, MOST_SLICES);
    let is_queued = store_slices(triangle, id, enqueue(count), count, reserve_start());
    if is_queued || count < FEWEST_RESERVED_SQUARES {
        return is_queued;
    }
    let fewer = (count + SLICES_PER_RESERVED - 1u) / SLICES_PER_RESERVED;
    // This only asks for the workgroups.
    enqueue(fewer);
    let first = reserve_start() + atomicAdd(&queue_out.reserved, fewer);
    return store_slices(triangle, id, first, fewer, arrayLength(&slices));
}

fn draw_triangle(id: u32) {
    let primitive = primitive_of(id);
    let instance = instances[primitive.instance];
    var triangle: ScreenTriangle;
    if primitive.triangle >= instance.mesh.triangle_count
        || !project_triangle(instance, primitive.triangle, &triangle) {
        return;
    }
    let box = pixel_box(triangle);
    let size = box.high - box.low;
    // With the queue full, this thread draws the triangle after all: slowly, but nothing is lost.
    if size.x == 0u || (size.x * size.y > SMALL_AREA && queue_slices(triangle, id, size)) {
        return;
    }
    var pixel = box.low;
    while pixel.y < box.high.y {
        draw_pixel(triangle, id, pixel);
        pixel = select(vec2(box.low.x, pixel.y + 1u), vec2(pixel.x + 1u, pixel.y), pixel.x + 1u < box.high.x);
    }
}

@compute @workgroup_size(CLUSTER_TRIANGLES)
fn draw_clusters(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    for (var place = group.x; place < queue.length; place += QUEUE_GROUPS) {
        let cluster = visible_clusters[select(place, interleaved(place, queue.length), IS_SOFTWARE)];
        draw_triangle(cluster * CLUSTER_TRIANGLES + thread);
    }
}

fn draw_slice(slice: Slice, thread: vec2u) {
    let box = pixel_box(slice.triangle);
    let squares = (box.high - box.low + SQUARE - 1u) / SQUARE;
    for (var square = slice.index; square < squares.x * squares.y; square += slice.count) {
        let low = box.low + SQUARE * vec2(square % squares.x, square / squares.x);
        if !may_touch(slice.triangle, vec2f(low + SQUARE / 2u), f32(SQUARE / 2u)) {
            continue;
        }
        let high = min(low + SQUARE, box.high);
        for (var y = low.y + thread.y; y < high.y; y += 8u) {
            for (var x = low.x + thread.x; x < high.x; x += 8u) {
                draw_pixel(slice.triangle, slice.id, vec2(x, y));
            }
        }
    }
}

@compute @workgroup_size(8, 8)
fn draw_slices(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_id) thread: vec3u) {
    let count = min(min(queue.length, reserve_start()) + queue.reserved, arrayLength(&slices));
    for (var place = group.x; place < count; place += QUEUE_GROUPS) {
        draw_slice(slices[select(place, interleaved(place, count), IS_SOFTWARE)], thread.xy);
    }
}
