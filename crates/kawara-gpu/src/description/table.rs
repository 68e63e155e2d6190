//! Adapters as text for people.

use std::fmt;

use super::{AdapterReport, Adapters, Architecture, ArchitectureSource, Heap, QueueFamily};
use crate::{Budget, GpuError, PathTimes, UploadChoice};

impl fmt::Display for Adapters {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.adapters.is_empty() {
            return writeln!(formatter, "{}", GpuError::NoAdapter);
        }
        for (index, report) in self.adapters.iter().enumerate() {
            let (gap, note) = if index == 0 { ("", " (default)") } else { ("\n", "") };
            writeln!(formatter, "{gap}{index}: {}{note}", report.description.name)?;
            for (heading, lines) in rows(report) {
                for (line_index, line) in lines.iter().enumerate() {
                    writeln!(formatter, "   {:<18}{line}", if line_index == 0 { heading } else { "" })?;
                }
            }
        }
        Ok(())
    }
}

fn rows(AdapterReport { description: adapter, policy }: &AdapterReport) -> Vec<(&'static str, Vec<String>)> {
    let tier = |tier: &Option<String>| vec![tier.clone().unwrap_or_else(|| "none".into())];
    let nodes = std::iter::once(&adapter.architecture).chain(&adapter.other_nodes);
    let tile_cache = match policy.system_tile_cache {
        true => "in spare system memory: it is apart from the card's",
        false => "none: the GPU's pool is in the same memory",
    };
    let attachments = match policy.transient_attachments {
        true => "transient depth, in one render pass where that pays: they stay on chip",
        false => "stored: they are in memory anyway",
    };
    vec![
        ("problem", adapter.problem.iter().cloned().collect()),
        ("back end", vec![adapter.backend.into()]),
        (
            "kind",
            vec![format!("{}, vendor {:#06x}, device {:#06x}", adapter.kind, adapter.vendor_id, adapter.device_id)],
        ),
        ("driver", vec![adapter.driver.clone()]),
        ("architecture", nodes.map(architecture).collect()),
        ("heaps", adapter.heaps.iter().map(heap).collect()),
        ("budgets", adapter.budgets.iter().map(budget).collect()),
        ("queues", adapter.queues.iter().map(queue).collect()),
        ("sparse textures", tier(&adapter.tiers.sparse_textures)),
        ("ray tracing", tier(&adapter.tiers.ray_tracing)),
        ("sampler feedback", tier(&adapter.tiers.sampler_feedback)),
        ("features", adapter.features.chunks(3).map(|names| names.join(", ")).collect()),
        ("buffer uploads", upload(policy.buffers, adapter.upload_times.buffers)),
        ("tile uploads", upload(policy.tiles, adapter.upload_times.tiles)),
        ("second tile cache", vec![tile_cache.into()]),
        ("attachments", vec![attachments.into()]),
    ]
}

fn upload(choice: UploadChoice, times: Option<PathTimes>) -> Vec<String> {
    let times = times.map(|times| format!("{:.3} ms a MiB direct, {:.3} staged", times.direct_ms, times.staged_ms));
    std::iter::once(format!("{}: {}", choice.path, choice.reason)).chain(times).collect()
}

fn architecture(node: &Architecture) -> String {
    let answer = |flag| if flag { "yes" } else { "no" };
    format!(
        "node {} ({}): tile-based {}, UMA {}, cache-coherent UMA {}, isolated MMU {}",
        node.node_index,
        if node.source == ArchitectureSource::Reported { "reported" } else { "inferred" },
        answer(node.tile_based),
        answer(node.uma),
        answer(node.cache_coherent_uma),
        node.isolated_mmu.map_or("unknown", answer),
    )
}

fn heap(heap: &Heap) -> String {
    let flags = listed([(heap.device_local, "device-local"), (heap.host_visible, "host-visible")]);
    format!("{} MiB: {flags}", heap.bytes >> 20)
}

fn budget(budget: &Budget) -> String {
    let pool = format!("{:?}", budget.pool).to_lowercase();
    format!("{pool}: {} MiB, of which {} MiB used", budget.budget_bytes >> 20, budget.used_bytes >> 20)
}

fn queue(family: &QueueFamily) -> String {
    let count = family.count.map(|count| format!("{count} x ")).unwrap_or_default();
    count
        + &listed([
            (family.graphics, "graphics"),
            (family.compute, "compute"),
            (true, "copy"),
            (family.sparse_binding, "sparse binding"),
        ])
}

fn listed<const N: usize>(flags: [(bool, &str); N]) -> String {
    flags.iter().filter(|(set, _)| *set).map(|&(_, name)| name).collect::<Vec<_>>().join(", ")
}
