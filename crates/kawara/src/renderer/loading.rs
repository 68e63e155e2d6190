//! Brings a scene's geometry and textures to the GPU, or its textures only as far as the cache.

use std::panic::resume_unwind;

use kawara_scene::Scene;
use kawara_stream::{Store, Streamer, TextureDescription};

use super::progress::{Progress, report_baking};
use crate::Error;
use crate::graph::Graph;
use crate::settings::{Settings, TextureSettings};
use crate::world::{Materials, World};

/// With more vertices and indices than this, geometry may be too large for the adapter, which must be said before a
/// long bake. The time that loading side by side would save is then a small part of the whole.
const MOST_ITEMS_BESIDE_TEXTURES: usize = 1 << 23;

/// Makes the two side by side, since each waits much of its time for the driver or the disk.
pub fn load(
    graph: &mut Graph,
    scene: &Scene,
    settings: &Settings,
    progress: &(impl Fn(Progress) + Sync),
) -> Result<(World, Streamer), Error> {
    let (gpu, materials) = (graph.gpu.clone(), Materials::new(scene));
    let textures = materials.textures.clone();
    let mut open = || open_streamer(graph, &textures, &settings.textures, progress);
    let upload =
        || tracing::debug_span!("upload").in_scope(|| World::new(&gpu, scene, materials, &settings.environment));
    let meshes = scene.meshes.iter().chain(scene.instances.iter().map(|instance| &scene.meshes[instance.mesh]));
    let is_large =
        meshes.map(|mesh| mesh.positions.len() + mesh.indices.len()).sum::<usize>() > MOST_ITEMS_BESIDE_TEXTURES;
    // No other thread may submit while reserved tiles are mapped, and one of rayon's must not wait for a thread that
    // needs rayon.
    if is_large || settings.textures.store == Store::Reserved || rayon::current_thread_index().is_some() {
        return Ok((upload()?, open()?));
    }
    std::thread::scope(|threads| {
        let opening = threads.spawn(open);
        let (world, streamer) = (upload(), opening.join().unwrap_or_else(|panic| resume_unwind(panic)));
        Ok((world?, streamer?))
    })
}

pub fn open_streamer(
    graph: &mut Graph,
    textures: &[TextureDescription],
    settings: &TextureSettings,
    progress: &(impl Fn(Progress) + Sync),
) -> Result<Streamer, Error> {
    let _span = tracing::debug_span!("open_textures").entered();
    let streamer = Streamer::new(&graph.gpu, settings, textures, &report_baking(progress))?;
    graph.follow_streamer(&streamer);
    Ok(streamer)
}

/// Bakes those of a scene's textures that aren't in the cache, so that a renderer starts at once. Needs no GPU.
pub fn bake(
    scene: &Scene,
    settings: &TextureSettings,
    progress: impl Fn(Progress) + Sync,
) -> Result<kawara_stream::Baked, Error> {
    scene.validate()?;
    Ok(kawara_stream::bake(&Materials::new(scene).textures, settings, &report_baking(&progress))?)
}
