//! How much memory tiles may take.

use crate::Error;
use kawara_gpu::{Budget, Gpu};
use std::time::{Duration, Instant};

/// Where the adapter doesn't tell its budget. It holds two views at 4K.
const UNKNOWN_ADAPTER_BYTES: u64 = 256 << 20;

/// A larger pool only remembers more of what has left the screen.
const MAX_AUTOMATIC_BYTES: u64 = 1 << 30;

/// A released slab is freed when the frames in flight are done, and the driver is asked only now and then.
const DRIVER_LAG_FRAMES: u32 = 8;
const DRIVER_LAG: Duration = Duration::from_millis(50);

/// The most that the pool will ever take. Unless the user says otherwise, it is a quarter of the adapter's budget.
pub fn ceiling(gpu: &Gpu, budget_mib: Option<u32>) -> Result<u64, Error> {
    let adapter = gpu.budgets().first().map(|budget| budget.budget_bytes);
    match (budget_mib.map(|mib| u64::from(mib) << 20), adapter) {
        (Some(wanted), Some(adapter)) if wanted > adapter => {
            let cause = format!("{} MiB is more than the adapter's budget of {} MiB", wanted >> 20, adapter >> 20);
            Err(Error::Option { key: "budget_mib", cause })
        }
        (Some(wanted), _) => Ok(wanted),
        (None, Some(adapter)) => Ok((adapter / 4).min(MAX_AUTOMATIC_BYTES)),
        (None, None) => Ok(UNKNOWN_ADAPTER_BYTES),
    }
}

/// Tells the memory of tiles from all else in what the driver reports as used.
#[derive(Clone, Copy, Debug, Default)]
pub struct OtherUse {
    bytes: u64,
    /// What tiles held at the last call, since when, and for how many calls.
    steady: Option<(u64, Instant, u32)>,
}

impl OtherUse {
    /// What `budget` leaves for tiles, of which they hold `held_bytes`. Call it once a frame.
    pub fn leaves(&mut self, budget: Budget, held_bytes: u64, now: Instant) -> u64 {
        let is_first = self.steady.is_none();
        self.steady.take_if(|(held, ..)| *held != held_bytes);
        let (_, since, frames) = self.steady.get_or_insert((held_bytes, now, 0));
        *frames = frames.saturating_add(1);
        // Until the driver has caught up, a released slab would count as another's, and so force out the next.
        if is_first || (*frames > DRIVER_LAG_FRAMES && now - *since > DRIVER_LAG) {
            self.bytes = budget.used_bytes.saturating_sub(held_bytes);
        }
        budget.budget_bytes.saturating_sub(self.bytes)
    }
}

/// What the second cache may take now: a quarter of what is spare in the budget for system memory, up to `most_mib`.
pub fn system_cache(gpu: &Gpu, most_mib: u32) -> u64 {
    let share = |budget: &Budget| budget.budget_bytes.saturating_sub(budget.used_bytes) / 4;
    gpu.budgets().last().map_or(UNKNOWN_ADAPTER_BYTES, share).min(u64::from(most_mib) << 20)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pool_gives_up_only_what_others_take_though_the_driver_lags() {
        let (mut other_use, start) = (OtherUse::default(), Instant::now());
        let mut held = vec![500; 6];
        for frame in 0..200 {
            let others = if (20..100).contains(&frame) { 530 } else { 400 };
            let used_bytes = others + held[held.len() - 6];
            let budget = Budget { pool: kawara_gpu::MemoryPool::Device, budget_bytes: 1000, used_bytes };
            let left = other_use.leaves(budget, held[held.len() - 1], start + Duration::from_millis(4 * frame));
            // Whole slabs of 20, up to the pool's own limit.
            held.push((left / 20 * 20).min(500));
        }
        held.dedup();
        assert_eq!(held, [500, 460, 500]);
    }
}
