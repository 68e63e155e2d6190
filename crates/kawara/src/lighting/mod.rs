//! Tiled deferred lighting, and the sum of all light into the picture.

use bytemuck::{Pod, Zeroable};

use crate::graph::Graph;
use crate::material::RADIANCE;
use crate::plan::Plan;
use crate::view::View;
use crate::world::{World, binding_limit};

/// As in `tiles.wgsl`, `cull.wgsl` and `list_tiles.wgsl`.
const TILE: u32 = 16;
const BLOCK: [u32; 2] = [8, 4];
const BLOCKS_IN_TILE: u32 = TILE * TILE / (BLOCK[0] * BLOCK[1]);
const BLOCK_BOUNDS_BYTES: u64 = 24;
const LIST_THREADS: u32 = 64;

/// About how many bins the screen has at any size. More make binning slower and the tiles' lists quicker.
const BINS: u32 = 512;
/// The room in the lists, as a mean length. Pixels past it are shaded more slowly from their bins.
const MEAN_LIST_LENGTH: u64 = 512;
/// More room for each light: one that is smaller than a tile may still lie in four, so small pictures have long lists.
const ENTRIES_PER_LIGHT: u64 = 4;

/// `Tiling` in `tiles.wgsl`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Tiling {
    tiles: [u32; 2],
    bins: [u32; 2],
    bin_tiles: u32,
    words: u32,
}

impl Tiling {
    fn new(size: [u32; 2], capacity: [u32; 2], lights: u32) -> Self {
        let most_tiles: u32 = capacity.iter().map(|side| side.div_ceil(TILE)).product();
        let bin_tiles = (most_tiles as f32 / BINS as f32).sqrt().ceil().max(2.0) as u32;
        let tiles = size.map(|side| side.div_ceil(TILE));
        Self { tiles, bins: tiles.map(|side| side.div_ceil(bin_tiles)), bin_tiles, words: lights.div_ceil(32) }
    }

    fn tile_count(&self) -> u64 {
        u64::from(self.tiles[0] * self.tiles[1])
    }

    fn bin_count(&self) -> u32 {
        self.bins[0] * self.bins[1]
    }

    fn blocks(&self) -> [u32; 2] {
        [0, 1].map(|axis| self.tiles[axis] * TILE / BLOCK[axis])
    }

    /// For the entries of all lists, where each tile has one.
    fn room(&self, lights: u64) -> u64 {
        (self.tile_count() * MEAN_LIST_LENGTH + lights * ENTRIES_PER_LIGHT).min(self.tile_count() * lights)
    }
}

/// Leaves `direct_light`: all lights but the sun, summed exactly and without shadows.
pub fn shade(graph: &mut Graph, view: &View, world: &World, plan: &Plan) {
    let lights = world.lights.listed_count();
    let tiling = Tiling::new(view.size, view.capacity, lights);
    graph.uniform("tiling", &tiling);
    graph.resources.texture("direct_light", RADIANCE, if lights > 0 { view.capacity } else { [1, 1] });
    cull(graph, view, world, plan, ("lighting/cull", "bound_blocks"), plan.block_lists);
    if lights > 0 {
        graph.pass("lighting");
        let [across, down] = tiling.blocks();
        let (file, threads) = match plan.block_lists {
            true => ("lighting/shade_blocks", [across * BLOCK[0] * BLOCK[1], down]),
            false => ("lighting/shade_tiles", view.size),
        };
        let shade = graph.compute(file, "shade").constant("CULLED", plan.light_culling);
        shade.constant("PICKS", plan.shadows).constant("COUNTS", plan.counts).pixels(threads);
    }
}

/// Leaves the tiles' lists, for the surfaces that the shader and entry point in `bound` find in each block.
pub fn cull_around(graph: &mut Graph, view: &View, world: &World, plan: &Plan, bound: (&'static str, &'static str)) {
    cull(graph, view, world, plan, bound, false);
}

fn cull(
    graph: &mut Graph,
    view: &View,
    world: &World,
    plan: &Plan,
    bound: (&'static str, &'static str),
    by_block: bool,
) {
    let lights = world.lights.listed_count();
    // Buffers are sized for the frame's largest lists at the highest render scale, and for a few more lights, so that
    // they stay.
    let [tiling, largest] = [view.size, view.capacity].map(|size| Tiling::new(size, view.capacity, lights));
    let lists_in_tile = u64::from(if plan.block_lists { BLOCKS_IN_TILE } else { 1 });
    let entry_bytes =
        (4 * lists_in_tile * largest.room(lights.next_power_of_two().into())).min(binding_limit(&graph.gpu));
    let bin_count = u64::from(largest.bin_count());
    graph.resources.buffer("block_bounds", BLOCK_BOUNDS_BYTES * u64::from(BLOCKS_IN_TILE) * largest.tile_count());
    graph.resources.buffer("bin_masks", 4 * bin_count * u64::from(largest.words));
    graph.resources.buffer("light_lists", 8 * lists_in_tile * largest.tile_count());
    graph.resources.buffer("list_entries", entry_bytes);
    let bins = graph.resources.buffer("bins", 4 + 8 * bin_count);
    if lights == 0 || !plan.light_culling {
        return;
    }
    let [across, down] = tiling.tiles;
    graph.pass("light_binning");
    graph.clear(&bins);
    graph.compute(bound.0, bound.1).pixels(tiling.blocks());
    graph.compute("lighting/cull", "bin_lights").items(tiling.bin_count() * tiling.words);
    if by_block {
        graph.resources.buffer("bin_lists", 8 * bin_count);
        graph.compute("lighting/list_blocks", "list_bins").pixels([tiling.bin_count(), 1]);
        graph.compute("lighting/list_blocks", "list_lights").pixels([across * BLOCKS_IN_TILE, down]);
    } else {
        graph.compute("lighting/list_tiles", "list_lights").pixels([across * LIST_THREADS, down]);
    }
}

/// Adds direct and indirect light to `radiance`.
pub fn compose(graph: &mut Graph, view: &View, world: &World, plan: &Plan) {
    graph.pass("compose");
    let [mapped_shadows, openness] = ["mapped_shadows", "openness"].map(|name| graph.resources.declared_or_black(name));
    graph
        .compute("lighting/compose", "compose")
        .constant("MAPPED_SHADOWS", plan.shadow_maps.is_some())
        .constant("OPENNESS", plan.screen_occlusion.is_some())
        .bind("mapped_shadows", mapped_shadows)
        .bind("openness", openness)
        .constant("DIRECT", world.lights.listed_count() > 0)
        .constant("AMBIENT", plan.ambient)
        .pixels(view.size);
}
