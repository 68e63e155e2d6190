// Threads that each follow one path after another. Paths differ widely in length, and a thread that waited for the
// longest in its subgroup would mostly idle. Novák et al. 2010, "Path Regeneration for Interactive Path Tracing".
//
// The file that imports it defines `fn path_count() -> u32`, `fn end_path(item: u32, path: Path)` and
// `fn begin_path(item: u32, path: ptr<function, Path>, vertex: ptr<function, Vertex>)`.

#import rays/path

// Bounds how long one thread runs.
const PATHS_PER_WORKER = 64u;

// Zeroed beforehand.
var<storage, read_write> paths_taken: atomic<u32>;

fn ray_main(worker: u32) {
    var path: Path;
    var item = NONE;
    var taken = 0u;
    loop {
        // It lives only from here to `depart`, and so takes no registers during a cast.
        var vertex = Vertex();
        if path.stage == STAGE_WALK {
            advance(&path, &vertex);
        }
        if path.stage == STAGE_ENDED {
            if item != NONE {
                drop_if_not_finite(&path);
                end_path(item, path);
            }
            if taken == PATHS_PER_WORKER {
                return;
            }
            taken++;
            item = atomicAdd(&paths_taken, 1u);
            if item >= path_count() {
                return;
            }
            begin_path(item, &path, &vertex);
        }
        if path.stage == STAGE_DEPART {
            depart(&path, vertex);
        }
    }
}
