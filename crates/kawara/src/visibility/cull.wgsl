// Lists the clusters of one kind of surface that may be visible.
//
// Occlusion takes two phases (Haar and Aaltonen 2015, "GPU-Driven Rendering Pipelines"): first what was visible in
// the last frame is drawn, and then whatever else that doesn't hide. So nothing ever appears a frame late.

#import common/items
#import visibility/pyramid
#import visibility/queue

const PHASE_ALL = 0u;
const PHASE_WERE_VISIBLE = 1u;
const PHASE_NEWLY_VISIBLE = 2u;
// Whatever the opaque surfaces don't hide.
const PHASE_UNHIDDEN = 3u;

// Marks a list entry that stands for the back of a double-sided cluster.
const CLUSTER_BACK = 0x80000000u;

struct Culling {
    cluster_count: u32,
    phase: u32,
    // The instances to list: those with INSTANCE_MASKED, those with INSTANCE_TRANSPARENT, or zero for neither.
    surface: u32,
    lists_backs: u32,
}

var<uniform> culling: Culling;
var<storage, read_write> clusters_were_visible: array<u32>;
var<storage, read_write> visible_clusters_out: array<u32>;

// `center` is across and down the screen in units of `pixel_size`, and in distance.
fn in_frustum(center: vec3f, radius: f32) -> bool {
    // Two more pixels make room for jitter and for the width of lines.
    let half_size = 0.5 * vec2f(view.size) + 2.0;
    let slope = half_size * view.pixel_spread;
    let beyond = abs(center.xy) - half_size * pixel_size(center.z);
    return all(beyond <= radius * sqrt(1.0 + slope * slope)) && center.z + radius >= view.near
        && center.z - radius <= view.far;
}

fn faces_away(instance: Instance, cluster: Cluster, center: vec3f, radius: f32) -> bool {
    if shows_back(instance) || !has_flag(instance, INSTANCE_CONFORMAL) || cluster.cone_sine >= 1.0 {
        return false;
    }
    let axis = linear_part(instance.transform) * cluster.axis / instance.stretch;
    let sine = cluster.cone_sine + 1e-3;
    if view.pixel_spread == 0.0 {
        return dot(view.forward, axis) > sine;
    }
    return dot(center, axis) - radius > sine * (length(center) + radius);
}

fn is_occluded(center: vec3f, radius: f32) -> bool {
    let nearest = center.z - radius;
    if nearest <= view.near {
        return false;
    }
    let scales = 1.0 / vec2(pixel_size(nearest), pixel_size(center.z + radius));
    let low = min((center.xy - radius) * scales.x, (center.xy - radius) * scales.y);
    let high = max((center.xy + radius) * scales.x, (center.xy + radius) * scales.y);
    let middle = 0.5 * vec2f(view.size) - view.jitter;
    // The margin keeps a surface that faces the camera from hiding itself by rounding.
    return pyramid_hides(middle + low - 1.0, middle + high + 1.0, depth_from_distance(nearest) * 1.0001);
}

@compute @workgroup_size(ITEM_GROUP)
fn cull(@builtin(global_invocation_id) thread: vec3u) {
    let index = item_index(thread);
    if index >= culling.cluster_count || cluster_instances[index] == NONE {
        return;
    }
    let was_visible = clusters_were_visible[index] != 0u;
    let instance = instances[cluster_instances[index]];
    let kind = instance.flags & (INSTANCE_HIDDEN | INSTANCE_MASKED | INSTANCE_TRANSPARENT);
    let listed = select(kind & (culling.surface | INSTANCE_HIDDEN), kind, culling.surface == 0u);
    if listed != culling.surface || (culling.phase == PHASE_WERE_VISIBLE && !was_visible) {
        return;
    }

    let cluster = load_cluster(instance, index);
    let center = place_point(instance.transform, view.eye, cluster.center);
    let radius = cluster.radius * instance.stretch;
    let pixel_aspect = length(view.right);
    let seen = vec3(dot(center, view.right) / square(pixel_aspect), -dot(center, view.up), dot(center, view.forward));
    let seen_radius = radius / min(pixel_aspect, 1.0);
    var visible = in_frustum(seen, seen_radius) && !faces_away(instance, cluster, center, radius);
    visible = visible && (culling.phase < PHASE_NEWLY_VISIBLE || !is_occluded(seen, seen_radius));
    if culling.phase == PHASE_NEWLY_VISIBLE {
        clusters_were_visible[index] = u32(visible);
        visible = visible && !was_visible;
    }
    if visible {
        let sides = 1u + u32(culling.lists_backs != 0u && has_flag(instance, INSTANCE_DOUBLE_SIDED));
        let first = enqueue(sides);
        visible_clusters_out[first + sides - 1u] = index | CLUSTER_BACK;
        visible_clusters_out[first] = index;
    }
}
