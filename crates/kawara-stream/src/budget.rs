//! How much memory tiles may take.

use crate::Error;
use kawara_gpu::Gpu;

/// Where the adapter doesn't tell its budget. It holds two views at 4K.
const UNKNOWN_ADAPTER_BYTES: u64 = 256 << 20;

/// A larger pool only remembers more of what has left the screen.
const MAX_AUTOMATIC_BYTES: u64 = 1 << 30;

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

/// What the adapter's budget leaves for tiles now, of which they hold `held_bytes`.
pub fn available(gpu: &Gpu, held_bytes: u64) -> u64 {
    let left =
        |budget: &kawara_gpu::Budget| budget.budget_bytes.saturating_sub(budget.used_bytes.saturating_sub(held_bytes));
    gpu.budgets().first().map_or(u64::MAX, left)
}

/// What the second cache may take now: a quarter of what is spare in the budget for system memory, up to `most_mib`.
pub fn system_cache(gpu: &Gpu, most_mib: u32) -> u64 {
    let share = |budget: &kawara_gpu::Budget| budget.budget_bytes.saturating_sub(budget.used_bytes) / 4;
    gpu.budgets().last().map_or(UNKNOWN_ADAPTER_BYTES, share).min(u64::from(most_mib) << 20)
}
