//! Puts a shader together from named WGSL files.
//!
//! A line `#import folder/file` brings in `src/folder/file.wgsl`, once. Names under `generated/` are
//! written at run time, since they depend on the adapter or the scene. With `KAWARA_SHADER_DIR` set to a copy of
//! `src`, files are read from there, so that shaders can be edited without a rebuild.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::io;
use std::path::Path;

use wgpu::naga;

use crate::Error;

/// Every WGSL file of the crate, by its path under `src` without the extension.
const FILES: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/shaders.rs"));

#[derive(Default)]
pub struct Shaders {
    generated: BTreeMap<&'static str, String>,
}

/// A shader's text, and the generated files in it, a change to which outdates it.
pub struct Composed {
    pub text: String,
    imports: Vec<String>,
}

impl Composed {
    pub fn has_import(&self, file: &str) -> bool {
        self.imports.iter().any(|name| name == file)
    }
}

impl Shaders {
    /// Sets a generated file, and tells whether that changed it.
    pub fn generate(&mut self, name: &'static str, text: &str) -> bool {
        let changed = self.generated.get(name).is_none_or(|old| old != text);
        if changed {
            self.generated.insert(name, text.to_owned());
        }
        changed
    }

    fn read(&self, name: &str) -> io::Result<Cow<'_, str>> {
        if let Some(text) = self.generated.get(name) {
            return Ok(text.into());
        }
        if let Some(folder) = std::env::var_os("KAWARA_SHADER_DIR") {
            return Ok(std::fs::read_to_string(Path::new(&folder).join(format!("{name}.wgsl")))?.into());
        }
        let embedded = FILES.iter().find(|(path, _)| *path == name);
        embedded.map(|&(_, text)| text.into()).ok_or(io::ErrorKind::NotFound.into())
    }

    /// The file with all that it imports, after `prelude`.
    pub fn compose(&self, file: &str, prelude: &str) -> Result<Composed, Error> {
        let (mut directives, mut body) = (String::new(), prelude.to_owned());
        let mut imports = vec![file.to_owned()];
        let mut next = 0;
        while let Some(name) = imports.get(next) {
            let text = self.read(name).map_err(|cause| Error::shader(file, format!("`{name}`: {cause}")))?;
            for line in text.lines() {
                if let Some(import) = line.strip_prefix("#import ") {
                    if !imports.iter().any(|known| known == import) {
                        imports.push(import.to_owned());
                    }
                } else {
                    // WGSL wants its directives first, but takes declarations in any order.
                    let part = if line.starts_with("enable ") { &mut directives } else { &mut body };
                    part.extend([line, "\n"]);
                }
            }
            next += 1;
        }
        Ok(Composed { text: directives + &body, imports })
    }
}

/// Parses a shader and keeps only what the entry points that pass `keep` use.
pub fn parse(file: &str, text: &str, keep: impl Fn(&str) -> bool) -> Result<naga::Module, Error> {
    let _span = tracing::debug_span!("parse").entered();
    let mut module =
        naga::front::wgsl::parse_str(text).map_err(|error| Error::shader(file, error.emit_to_string(text)))?;
    module.entry_points.retain(|entry| keep(&entry.name));
    // Compaction is defined only for valid modules. Bindings are numbered after it.
    let checks = naga::valid::ValidationFlags::all() - naga::valid::ValidationFlags::BINDINGS;
    naga::valid::Validator::new(checks, naga::valid::Capabilities::all())
        .validate(&module)
        .map_err(|error| Error::shader(file, error.emit_to_string(text)))?;
    naga::compact::compact(&mut module, naga::compact::KeepUnused::No);
    Ok(module)
}
