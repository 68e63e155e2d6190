// Which pixels a triangle covers.
//
// Triangles stay in homogeneous screen coordinates, so they need no clipping (Olano and Greer 1997, "Triangle Scan
// Conversion using 2D Homogeneous Coordinates"). Edges are tested relative to the pixel, which gives two triangles
// the same two products for a shared edge and so leaves no crack (Woop et al. 2013, "Watertight Ray/Triangle
// Intersection").

#import world/geometry
#import generated/features

// Corners as (x w, y w, distance, w), anticlockwise on the screen.
struct ScreenTriangle {
    a: vec4f,
    b: vec4f,
    c: vec4f,
}

fn project(position: vec3f) -> vec4f {
    return view.screen_from_world * vec4(position, 1.0);
}

// A line is stored as the triangles (a, b, b) and (b, a, a), and a point as (a, a, a) twice. Each becomes one half
// of a strip that is one pixel wide.
fn widen(thin: ScreenTriangle, is_point: bool, is_second_half: bool) -> ScreenTriangle {
    var along = vec2(select(1.0, -1.0, is_second_half), 0.0);
    if !is_point {
        // Widening along one axis covers one pixel in each row or column.
        let run = thin.b.xy * thin.a.w - thin.a.xy * thin.b.w;
        along = select(vec2(0.0, sign(run.y)), vec2(sign(run.x), 0.0), abs(run.x) >= abs(run.y));
    }
    let end = vec4(along, 0.0, 0.0) * select(0.0, 0.5, is_point);
    let side = 0.5 * vec4(along.y, -along.x, 0.0, 0.0);
    return ScreenTriangle(
        thin.a - (side + end) * thin.a.w,
        thin.b - (side - end) * thin.b.w,
        thin.b + (side + end) * thin.b.w,
    );
}

fn is_thin(instance: Instance) -> bool {
    return HAS_THIN_PRIMITIVES && has_flag(instance, INSTANCE_LINES | INSTANCE_POINTS);
}

// Tells whether the triangle's side that faces the camera is drawn.
fn project_triangle(instance: Instance, triangle: u32, projected: ptr<function, ScreenTriangle>) -> bool {
    let corners =
        place_corners(instance, load_positions(instance.mesh.positions, triangle_vertices(instance, triangle)));
    *projected = ScreenTriangle(project(corners[0]), project(corners[1]), project(corners[2]));
    if is_thin(instance) {
        *projected = widen(*projected, has_flag(instance, INSTANCE_POINTS), triangle % 2u == 1u);
        return view.is_light == 0u;
    }
    let sight = select(view.forward, corners[0], view.pixel_spread > 0.0);
    let facing = dot(cross(corners[1] - corners[0], corners[2] - corners[0]), sight);
    if facing > 0.0 {
        *projected = ScreenTriangle(projected.a, projected.c, projected.b);
    }
    return facing < 0.0 || (facing > 0.0 && shows_back(instance));
}

// The pixels whose centres a triangle may cover: from `low` up to but not including `high`.
struct PixelBox {
    low: vec2u,
    high: vec2u,
}

// As (lowest x and y, negated highest x and y): `start`, and where the edge crosses the near plane.
fn edge_extent(start: vec4f, end: vec4f) -> vec4f {
    var extent = vec4(HUGE);
    if start.z >= view.near {
        extent = vec4(start.xy, -start.xy) / start.w;
    }
    if (start.z >= view.near) != (end.z >= view.near) {
        let crossing = mix(start.xy, end.xy, (view.near - start.z) / (end.z - start.z));
        // The crossing is a small difference of large numbers, so it gets room for their rounding.
        let error = 1e-6 * (abs(start.xy) + abs(end.xy));
        extent =
            min(extent, vec4(crossing - error, -crossing - error) / select(1.0, view.near, view.pixel_spread > 0.0));
    }
    return extent;
}

fn pixel_box(triangle: ScreenTriangle) -> PixelBox {
    let extent = min(
        edge_extent(triangle.a, triangle.b),
        min(edge_extent(triangle.b, triangle.c), edge_extent(triangle.c, triangle.a)),
    );
    // Division and the edge tests round differently, by less than this many pixels.
    const SLACK = 1.0 / 256.0;
    let low = clamp(ceil(extent.xy - 0.5 - SLACK), vec2(0.0), vec2f(view.size));
    let high = clamp(floor(0.5 + SLACK - extent.zw), low, vec2f(view.size));
    return PixelBox(vec2u(low), vec2u(high));
}

// The corners as seen from a point of the screen.
struct Spokes {
    x: vec3f,
    y: vec3f,
}

fn spokes_from(triangle: ScreenTriangle, point: vec2f) -> Spokes {
    let w = vec3(triangle.a.w, triangle.b.w, triangle.c.w);
    return Spokes(
        fma(vec3(-point.x), w, vec3(triangle.a.x, triangle.b.x, triangle.c.x)),
        fma(vec3(-point.y), w, vec3(triangle.a.y, triangle.b.y, triangle.c.y)),
    );
}

// Perspective-correct barycentric weights, but for a common factor. All are positive inside.
fn edge_weights(spokes: Spokes) -> vec3f {
    return spokes.y.yzx * spokes.x.zxy - spokes.x.yzx * spokes.y.zxy;
}

fn covers(spokes: Spokes) -> bool {
    // Compared and not subtracted, since a fused multiply-add would round the two products differently.
    let first = spokes.y.yzx * spokes.x.zxy;
    let second = spokes.x.yzx * spokes.y.zxy;
    // A centre exactly on an edge belongs to the triangle whose top or left edge that is.
    let owns = select(spokes.y.zxy > spokes.y.yzx, spokes.x.zxy < spokes.x.yzx, spokes.y.zxy == spokes.y.yzx);
    return all(select(first > second, owns, first == second));
}

fn distance_at(triangle: ScreenTriangle, spokes: Spokes) -> f32 {
    let weights = max(edge_weights(spokes), vec3(TINY));
    return dot(weights / dot(weights, vec3(1.0)), vec3(triangle.a.z, triangle.b.z, triangle.c.z));
}

// False only if no point of the square lies inside all three edges.
fn may_touch(triangle: ScreenTriangle, center: vec2f, half_side: f32) -> bool {
    let spokes = spokes_from(triangle, center);
    let w = vec3(triangle.a.w, triangle.b.w, triangle.c.w);
    let slope = abs(spokes.y.yzx * w.zxy - w.yzx * spokes.y.zxy) + abs(spokes.x.yzx * w.zxy - w.yzx * spokes.x.zxy);
    return all(edge_weights(spokes) + slope * half_side >= vec3(0.0));
}
