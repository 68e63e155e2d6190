// The lists by which the two halves of a wave hand paths to each other.

struct Wave {
    index: u32,
    // The items that may be started.
    first_item: u32,
    end_item: u32,
    // How many paths there is room for.
    slots: u32,
}

struct WaveCounts {
    paths: atomic<u32>,
    rays: atomic<u32>,
    // How many of those some thread has taken on.
    paths_taken: atomic<u32>,
    rays_taken: atomic<u32>,
}

// Zeroed before the first wave.
struct Tally {
    items_taken: atomic<u32>,
    waves: array<WaveCounts>,
}

var<uniform> wave: Wave;
var<storage, read_write> wave_tally: Tally;
// The slots in use: one half for even waves and one for odd.
var<storage, read_write> wave_paths: array<u32>;
// Twice a slot, plus one for its shadow ray.
var<storage, read_write> wave_rays: array<u32>;

// Bounds how long a thread runs that takes one job after another.
const JOBS_PER_WORKER = 64u;

fn listed_path(wave_index: u32, place: u32) -> u32 {
    return (wave_index & 1u) * wave.slots + place;
}
