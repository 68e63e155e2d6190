//! How much memory the system lets this process use.

use std::sync::Mutex;
use std::time::{Duration, Instant};

use serde::Serialize;

use crate::{lock, native};

/// Asking a driver can take a system call, and budgets move slowly.
const POLL_INTERVAL: Duration = Duration::from_millis(20);

/// `VK_VENDOR_ID_MESA`.
const MESA_SOFTWARE_VENDOR: u32 = 0x10005;

/// A kind of memory with a budget of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum MemoryPool {
    /// A discrete card's own memory.
    Device,
    /// The system memory that a discrete card may reach.
    System,
    /// The one memory of a GPU that shares the CPU's.
    Unified,
}

/// One pool's budget at one moment. Other programs make it move.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Budget {
    /// Which memory this is.
    pub pool: MemoryPool,
    /// What this process may use before it is paged out or refused, `used_bytes` included.
    pub budget_bytes: u64,
    /// What it uses, or 0 if the driver doesn't say.
    pub used_bytes: u64,
}

/// What the driver says now.
pub(crate) fn ask(adapter: &wgpu::Adapter, uma: bool) -> Vec<Budget> {
    let mut budgets = native::budgets(adapter, uma);
    // lavapipe counts every program's memory as used, which under a limit would leave this one nothing.
    if adapter.get_info().vendor == MESA_SOFTWARE_VENDOR {
        for budget in &mut budgets {
            budget.budget_bytes = budget.budget_bytes.saturating_sub(std::mem::take(&mut budget.used_bytes));
        }
    }
    budgets
}

/// The driver's latest answer under the user's limit.
#[derive(Debug)]
pub(crate) struct BudgetPoller(Mutex<State>);

#[derive(Debug)]
struct State {
    latest: Option<(Instant, Vec<Budget>)>,
    limit: Option<u64>,
}

impl BudgetPoller {
    pub fn new(limit: Option<u64>) -> Self {
        Self(Mutex::new(State { latest: None, limit }))
    }

    pub fn set_limit(&self, limit: Option<u64>) {
        lock(&self.0).limit = limit;
    }

    pub fn poll(&self, adapter: &wgpu::Adapter, uma: bool) -> Vec<Budget> {
        let mut state = lock(&self.0);
        state.latest.take_if(|(asked, _)| asked.elapsed() > POLL_INTERVAL);
        let mut budgets = state.latest.get_or_insert_with(|| (Instant::now(), ask(adapter, uma))).1.clone();
        match (budgets.first_mut(), state.limit) {
            (Some(first), Some(limit)) => first.budget_bytes = first.budget_bytes.min(limit),
            (None, Some(limit)) => {
                budgets.push(Budget { pool: MemoryPool::Unified, budget_bytes: limit, used_bytes: 0 });
            }
            (_, None) => {}
        }
        budgets
    }
}
