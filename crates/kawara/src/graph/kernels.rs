//! The kernels that have been compiled, and the files that they were compiled from.

use std::collections::{HashMap, HashSet};

use kawara_gpu::Gpu;
use rayon::prelude::*;

use super::bind::Binder;
use super::kernel::{Kernel, KernelKey};
use super::resources::Resources;
use super::shaders::Shaders;
use crate::Error;

#[derive(Default)]
pub struct Kernels {
    shaders: Shaders,
    compiled: HashMap<KernelKey, (Kernel, Binder)>,
}

impl Kernels {
    /// Sets the text of a generated file. A change has the kernels that import it compiled again.
    pub fn generate(&mut self, name: &'static str, text: &str) {
        if self.shaders.generate(name, text) {
            self.forget(name);
        }
    }

    /// Has the kernels that import this file compiled again.
    pub fn forget(&mut self, import: &str) {
        self.compiled.retain(|_, (kernel, _)| !kernel.imports.iter().any(|name| name == import));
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
        // The slowest start first, so that the others fit in beside them.
        sources.sort_by_key(|(_, source)| std::cmp::Reverse(source.text.len()));
        let compiled = sources.into_iter().par_bridge().map(|(key, source)| {
            // A host's device may have lower limits than a shader needs, and wgpu's message names the one.
            Ok((key, gpu.attempt(|| Kernel::compile(gpu, key, source, stream))??))
        });
        for (key, kernel) in compiled.collect::<Result<Vec<_>, Error>>()? {
            let binder = Binder::new(&kernel, resources);
            self.compiled.insert(key.clone(), (kernel, binder));
        }
        Ok(())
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
