//! glTF 2.0 import. `docs/gltf.md` says what is supported, what is forgiven and what is refused.
//!
//! ```text
//! container -> buffers -> tree -> materials and textures -> geometry (parallel) -> instances, lights, cameras
//! ```
//!
//! The cheap steps come first, so that most broken files are refused before any geometry is read.

mod accessor;
mod animation;
mod assemble;
mod buffers;
mod catalog;
mod container;
mod draco;
mod geometry;
mod limits;
mod material;
mod meshopt;
mod optics;
mod schema;
mod storage;
mod tangents;
mod texture;
mod tree;
mod uri;
mod vertices;

use std::path::{Path, PathBuf};

use self::{buffers::Source, catalog::Catalog, container::Container, texture::Textures, tree::Tree, uri::Resolver};
use crate::{
    Scene, SceneError,
    error::{Fault, find},
};

/// Choices for [`Scene::load_with`].
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct LoadOptions {
    /// Which of the file's scenes, by name or index. `None` is the one that the file prefers, or else its first.
    pub scene: Option<String>,
    /// Leaves out textures whose files are missing, with a warning, instead of failing.
    pub allow_missing_textures: bool,
    /// Refuses any file outside this folder, the scene itself included, after following symbolic links.
    /// Set it when the scene comes from someone else.
    pub confine_to: Option<PathBuf>,
}

impl Scene {
    /// Loads a `.gltf` or `.glb` file, told apart by content, in its rest pose.
    pub fn load(path: impl AsRef<Path>) -> Result<Scene, SceneError> {
        Self::load_with(path, &LoadOptions::default())
    }

    /// As [`Self::load`], with options.
    pub fn load_with(path: impl AsRef<Path>, options: &LoadOptions) -> Result<Scene, SceneError> {
        import(path.as_ref(), options)
    }
}

fn import(path: &Path, options: &LoadOptions) -> Result<Scene, SceneError> {
    let in_file = |fault: Fault| fault.in_file(path);
    let mut resolver = Resolver::new(path, options.confine_to.as_deref()).map_err(in_file)?;
    let source = Source::new(Container::open(path).map_err(in_file)?, &mut resolver);
    let document = &source.document;

    let names = document.scenes.iter().map(|scene| scene.name.as_str());
    let chosen = options.scene.as_deref().map(|wanted| find("scene", names, wanted)).transpose();
    let chosen = chosen.map_err(|error| in_file(Fault::new(error)))?;
    let chosen = chosen.or(document.scene.or(Some(0)).filter(|_| !document.scenes.is_empty()));
    let tree = Tree::new(&document.nodes).map_err(in_file)?;
    let members = tree.members(document, chosen).map_err(in_file)?;

    let mut textures = Textures::new(&source, resolver);
    let catalog = Catalog::new(document, &members, &mut textures).map_err(in_file)?;
    let Textures { list: textures, mut missing, resolver, .. } = textures;
    if !missing.is_empty() {
        missing.sort();
        missing.dedup();
        let error = SceneError::MissingTextures { file: path.to_owned(), missing };
        if !options.allow_missing_textures {
            return Err(error);
        }
        tracing::warn!("{error}");
    }

    let (geometry, parts) = catalog.build(&source).map_err(in_file)?;
    let files = resolver.found.into_iter().collect();
    let mut scene =
        Scene { meshes: geometry.meshes, materials: catalog.materials, textures, files, ..Scene::default() };
    assemble::assemble(&source, &tree, &members, &parts, &mut scene).map_err(in_file)?;
    // Numbers that are each finite can still overflow when multiplied.
    scene.check_all_but_meshes().map_err(in_file)?;
    Ok(scene)
}
