// Casts a wave's rays. A thread whose ray is through takes the next, and doesn't wait for those among leaves.

#import rays/slots

fn ray_main(worker: u32) {
    let count = atomicLoad(&wave_tally.waves[wave.index].rays);
    var walk: Walk;
    var slot = 0u;
    var taken = 0u;
    while worker < count {
        if walk.casts == 0u {
            if taken == JOBS_PER_WORKER {
                return;
            }
            taken++;
            let place = atomicAdd(&wave_tally.waves[wave.index].rays_taken, 1u);
            if place >= count {
                return;
            }
            let ray = wave_rays[place];
            slot = ray >> 1u;
            walk = walk_of(load_path(slot), (ray & 1u) != 0u);
        }
        var hit: Hit;
        if take_step(&walk, &hit) {
            walk.casts = 0u;
            if walk.is_shadow {
                store_passing(slot, walk.passing);
            } else {
                store_hit(slot, hit);
            }
        }
    }
}
