//! The kernels that have been compiled, and the files that they were compiled from.

use std::collections::{HashMap, HashSet, VecDeque};

use kawara_gpu::Gpu;
use rayon::prelude::*;

use super::bind::Binder;
use super::kernel::{Kernel, KernelKey};
use super::resources::Resources;
use super::shaders::Shaders;
use crate::Error;

/// Enough for a few sets of a scene's features.
const MOST_SHELVED: usize = 128;

#[derive(Default)]
pub struct Kernels {
    shaders: Shaders,
    compiled: HashMap<KernelKey, (Kernel, Binder)>,
    /// Outdated ones, oldest first. A scene that loses its last lamp or pane may soon get one back.
    shelved: VecDeque<(KernelKey, Kernel)>,
}

impl Kernels {
    /// Sets the text of a generated file. A change outdates the kernels that import it.
    pub fn generate(&mut self, name: &'static str, text: &str) {
        if self.shaders.generate(name, text) {
            let outdated = self.compiled.extract_if(|_, (kernel, _)| kernel.source.has_import(name));
            self.shelved.extend(outdated.map(|(key, (kernel, _))| (key, kernel)));
            self.shelved.drain(..self.shelved.len().saturating_sub(MOST_SHELVED));
        }
    }

    /// Has the kernels that import this file compiled again, even from the same text.
    pub fn forget(&mut self, import: &str) {
        self.compiled.retain(|_, (kernel, _)| !kernel.source.has_import(import));
        self.shelved.retain(|(_, kernel)| !kernel.source.has_import(import));
    }

    /// Compiles those of these kernels that are new, on all cores.
    pub fn compile<'a>(
        &mut self,
        gpu: &Gpu,
        keys: impl Iterator<Item = &'a KernelKey>,
        stream: &wgpu::BindGroupLayout,
        resources: &mut Resources,
    ) -> Result<(), Error> {
        let missing: HashSet<_> = keys.filter(|key| !self.compiled.contains_key(key)).collect();
        if missing.is_empty() {
            return Ok(());
        }
        let compose = |key: &'a KernelKey| Ok((key, self.shaders.compose(key.file, &key.constants)?));
        let mut sources = missing.into_iter().map(compose).collect::<Result<Vec<_>, Error>>()?;
        sources.retain(|&(key, ref source)| {
            let place = self.shelved.iter().position(|(old, kernel)| old == key && kernel.source.text == source.text);
            let Some((key, kernel)) = place.and_then(|place| self.shelved.remove(place)) else { return true };
            self.keep(key, kernel, resources);
            false
        });
        // The slowest start first, so that the others fit in beside them.
        sources.sort_by_key(|(_, source)| std::cmp::Reverse(source.text.len()));
        let compiled = sources.into_iter().par_bridge().map(|(key, source)| {
            // A host's device may have lower limits than a shader needs, and wgpu's message names the one.
            Ok((key, gpu.attempt(|| Kernel::compile(gpu, key, source, stream))??))
        });
        for (key, kernel) in compiled.collect::<Result<Vec<_>, Error>>()? {
            self.keep(key.clone(), kernel, resources);
        }
        Ok(())
    }

    fn keep(&mut self, key: KernelKey, kernel: Kernel, resources: &mut Resources) {
        let binder = Binder::new(&kernel, resources);
        self.compiled.insert(key, (kernel, binder));
    }

    /// A kernel that has been [compiled](Self::compile).
    pub fn get(&mut self, key: &KernelKey) -> (&Kernel, &mut Binder) {
        let (kernel, binder) = self.compiled.get_mut(key).expect("steps are compiled before they are recorded");
        (kernel, binder)
    }

    pub fn end_frame(&mut self, frame: u64) {
        self.compiled.values_mut().for_each(|(_, binder)| binder.end_frame(frame));
    }
}
