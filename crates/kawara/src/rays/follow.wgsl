// A thread that follows paths one after another, and casts their rays itself.
//
// The file that imports it defines `struct Jobs` and `fn next_path(jobs: ptr<function, Jobs>, path: ptr<function, Path>,
// vertex: ptr<function, Vertex>) -> bool`, which takes in the path that has ended, if any, and replaces it. It tells
// whether there was another.

#import rays/path

// It casts once, and tells whether the path is to depart from `vertex`. `walk` starts as zero.
fn advance(path: ptr<function, Path>, walk: ptr<function, Walk>, vertex: ptr<function, Vertex>) -> bool {
    if walk.casts == 0u {
        *walk = walk_of(*path, has_shadow_ray(*path));
    }
    var hit: Hit;
    if !take_step(walk, &hit) {
        return false;
    }
    walk.casts = 0u;
    if walk.is_shadow {
        take_light(path, walk.passing);
        return false;
    }
    return reach(path, vertex, hit);
}

// One flat loop, so that threads at different stages of different paths still trace together, and the path tracer is
// compiled once. With a loop for each path inside it, vkd3d-proton 3.0 never finishes translating the shader.
fn follow_paths(jobs: ptr<function, Jobs>) {
    var path: Path;
    var walk: Walk;
    loop {
        // It lives only from here to `depart`, and so takes no registers during a cast.
        var vertex = Vertex();
        var departs = is_under_way(path) && advance(&path, &walk, &vertex);
        if !is_under_way(path) {
            if !next_path(jobs, &path, &vertex) {
                break;
            }
            departs = path.vertices == 0u;
        }
        if departs {
            depart(&path, vertex);
        }
    }
}
