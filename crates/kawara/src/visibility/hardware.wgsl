// Fills the visibility buffer with the hardware rasteriser: one indirect draw with an instance for each cluster.
// Constant: MASKED, whether the surfaces have holes.

#import material/surface
#import visibility/buffer
#import visibility/triangle

var<storage> visible_clusters: array<u32>;

struct Corner {
    @builtin(position) position: vec4f,
    @location(0) @interpolate(flat) id: u32,
}

@vertex
fn vertex(@builtin(instance_index) place: u32, @builtin(vertex_index) index: u32) -> Corner {
    // The top bit marks the back of a double-sided cluster, and drops out of the product.
    let entry = visible_clusters[place];
    let id = entry * CLUSTER_TRIANGLES + index / 3u;
    let corner = select(index % 3u, 2u - index % 3u, entry >> 31u == 1u);
    let primitive = primitive_of(id);
    let instance = instances[primitive.instance];
    if primitive.triangle >= instance.mesh.triangle_count {
        return Corner(vec4(0.0, 0.0, -1.0, 1.0), id);
    }
    let address = instance.mesh.positions + 3u * triangle_vertices(instance, primitive.triangle)[corner];
    var screen = project(place_point(instance.transform, view.eye, load_vector(address)));
    if is_thin(instance) {
        var wide: ScreenTriangle;
        project_triangle(instance, primitive.triangle, &wide);
        screen = mat3x4(wide.a, wide.b, wide.c)[corner];
    }

    // Both put the near plane at 1 and the far one at 0. Parallel rays need a finite far plane.
    let far = select(view.near + 1000.0 * (view.scene_radius + length(view.eye)), view.far, view.far < HUGE);
    let parallel = (far - screen.z) / (far - view.near);
    let perspective = view.near * (1.0 - screen.z / view.far) / (1.0 - view.near / view.far);
    let across = (2.0 * screen.xy / vec2f(view.size) - screen.w) * vec2(1.0, -1.0);
    return Corner(vec4(across, select(parallel, perspective, view.pixel_spread > 0.0), screen.w), id);
}

// Zero is the background.
@fragment
fn fragment(corner: Corner) -> @location(0) u32 {
    if MASKED && !is_solid_at(vec2u(corner.position.xy), corner.id) {
        discard;
    }
    return corner.id + 1u;
}

var drawn_ids: texture_2d<u32>;
var<storage, read_write> visibility_out: array<vec2u>;

// Depth is worked out afresh, since the hardware's is of corners snapped to a grid.
@compute @workgroup_size(8, 8)
fn gather(@builtin(global_invocation_id) thread: vec3u) {
    let drawn = textureLoad(drawn_ids, thread.xy, 0).x;
    if outside_view(thread.xy) || drawn == 0u {
        return;
    }
    let primitive = primitive_of(drawn - 1u);
    var triangle: ScreenTriangle;
    project_triangle(instances[primitive.instance], primitive.triangle, &triangle);
    let distance = max(distance_at(triangle, spokes_from(triangle, vec2f(thread.xy) + 0.5)), view.near);
    visibility_out[visibility_index(thread.xy)] = vec2(drawn - 1u, bitcast<u32>(depth_from_distance(distance)));
}
