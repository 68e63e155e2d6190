// Follows many paths in waves: `shade` takes each path from one vertex to the next, and `casts.wgsl` casts the rays in
// between. Apart, both run in step and with few registers. Laine et al. 2013, "Megakernels Considered Harmful".
// A thread whose path has ended starts the next. Novák et al. 2010, "Path Regeneration for Interactive Path Tracing".
//
// The file that imports it defines `fn path_count() -> u32`, `fn end_path(path: Path)` and
// `fn begin_path(item: u32, path: ptr<function, Path>, vertex: ptr<function, Vertex>)`.

#import common/items
#import rays/follow
#import rays/slots

fn hand_in(path: ptr<function, Path>) {
    drop_if_not_finite(path);
    end_path(*path);
}

fn item_end() -> u32 {
    return min(wave.end_item, path_count());
}

// Tells whether there was an item left. A path from a surface is still to depart; one from the camera is under way.
fn start_next(path: ptr<function, Path>, vertex: ptr<function, Vertex>) -> bool {
    let item = wave.first_item + atomicAdd(&wave_tally.items_taken, 1u);
    if item >= item_end() {
        return false;
    }
    begin_path(item, path, vertex);
    path.item = item;
    return true;
}

fn paths_before() -> u32 {
    return select(atomicLoad(&wave_tally.waves[max(wave.index, 1u) - 1u].paths), 0u, wave.index == 0u);
}

@compute @workgroup_size(ITEM_GROUP)
fn shade(@builtin(global_invocation_id) thread: vec3u) {
    var slot = item_index(thread);
    var path: Path;
    var vertex: Vertex;
    var departs = false;
    if wave.index > 0u {
        if slot >= paths_before() {
            return;
        }
        slot = wave_paths[listed_path(wave.index - 1u, slot)];
        path = load_path(slot);
        // The cast has dimmed it already.
        take_light(&path, vec3(1.0));
        departs = has_onward_ray(path) && reach(&path, &vertex, load_hit(slot));
        if !departs {
            hand_in(&path);
        }
    } else if slot >= wave.slots || wave.first_item + slot >= item_end() {
        return;
    }
    if !departs {
        if !start_next(&path, &vertex) {
            return;
        }
        departs = path.vertices == 0u;
    }
    if departs {
        depart(&path, vertex);
    }
    store_path(slot, path);
    wave_paths[listed_path(wave.index, atomicAdd(&wave_tally.waves[wave.index].paths, 1u))] = slot;
    if has_onward_ray(path) {
        wave_rays[atomicAdd(&wave_tally.waves[wave.index].rays, 1u)] = 2u * slot;
    }
    if has_shadow_ray(path) {
        wave_rays[atomicAdd(&wave_tally.waves[wave.index].rays, 1u)] = 2u * slot + 1u;
    }
}

struct Jobs {
    // How many paths the waves have left, and how many paths this thread has had.
    waiting: u32,
    taken: u32,
}

fn next_path(jobs: ptr<function, Jobs>, path: ptr<function, Path>, vertex: ptr<function, Vertex>) -> bool {
    if jobs.taken > 0u {
        hand_in(path);
    }
    if jobs.taken == JOBS_PER_WORKER {
        return false;
    }
    jobs.taken++;
    let place = atomicAdd(&wave_tally.waves[wave.index].paths_taken, 1u);
    if place >= jobs.waiting {
        return start_next(path, vertex);
    }
    *path = load_path(wave_paths[listed_path(wave.index - 1u, place)]);
    return true;
}

// Finishes what the waves have left: mostly a few long paths.
fn ray_main(worker: u32) {
    var jobs = Jobs(paths_before(), 0u);
    if worker < jobs.waiting || wave.first_item + atomicLoad(&wave_tally.items_taken) < item_end() {
        follow_paths(&jobs);
    }
}
