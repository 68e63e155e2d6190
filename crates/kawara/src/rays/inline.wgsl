// The ray back end of inline queries, in a compute shader.

enable wgpu_ray_query;

#import common/items

fn cast_ray(description: RayDesc) -> Hit {
    var query: ray_query;
    rayQueryInitialize(&query, scene_structure, description);
    while rayQueryProceed(&query) {}
    let found = rayQueryGetCommittedIntersection(&query);
    if found.kind == RAY_QUERY_INTERSECTION_NONE {
        return MISS;
    }
    let instance = found.instance_custom_data + found.geometry_index;
    let see_through = HAS_SEE_THROUGH && has_flag(instances[instance], INSTANCE_MASKED | INSTANCE_TRANSPARENT);
    return Hit(Primitive(instance, found.primitive_index), found.t, u32(see_through));
}

@compute @workgroup_size(ITEM_GROUP)
fn ray_generation(@builtin(global_invocation_id) thread: vec3u) {
    ray_main(item_index(thread));
}
