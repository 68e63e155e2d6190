//! From a URI to bytes or a local file. Nothing here reaches the network.

use std::{
    collections::{BTreeSet, HashMap},
    ffi::OsString,
    path::{Component, Path, PathBuf},
};

use base64::Engine;
use percent_encoding::percent_decode_str;
use unicode_normalization::UnicodeNormalization;

use super::limits::MAX_URI_BYTES;
use crate::error::{Fault, Result, ensure};

pub(super) enum Resource {
    Inline(Vec<u8>),
    /// A canonical path.
    File(PathBuf),
    Missing,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Purpose {
    Buffer,
    Image,
}

/// Finds the files that one scene refers to.
pub(super) struct Resolver {
    /// Every file that a URI has led to.
    pub found: BTreeSet<PathBuf>,
    folder: PathBuf,
    confine_to: Option<PathBuf>,
    /// For each folder searched so far, its entries by folded name; `None` where two fold alike.
    listings: HashMap<PathBuf, HashMap<String, Option<OsString>>>,
}

impl Resolver {
    pub fn new(scene: &Path, confine_to: Option<&Path>) -> Result<Self> {
        let canonical = |root: &Path| {
            root.canonicalize()
                .map_err(|error| Fault::new(format_args!("can't confine it to {}: {error}", root.display())))
        };
        let resolver = Self {
            found: BTreeSet::new(),
            folder: std::path::absolute(scene)?.parent().unwrap_or(scene).canonicalize()?,
            confine_to: confine_to.map(canonical).transpose()?,
            listings: HashMap::new(),
        };
        ensure!(resolver.allows(&scene.canonicalize()?), "the file is outside the folder that loading is confined to");
        Ok(resolver)
    }

    pub fn resolve(&mut self, uri: &str, purpose: Purpose) -> Result<Resource> {
        // One letter before a colon is a Windows drive.
        let is_scheme =
            |text: &str| text.len() > 1 && text.chars().all(|c| c.is_ascii_alphanumeric() || "+-.".contains(c));
        let path = match uri.split_once(':').filter(|(scheme, _)| is_scheme(scheme)) {
            Some((scheme, rest)) if scheme.eq_ignore_ascii_case("data") => {
                return decode_data(rest).map(Resource::Inline);
            }
            Some((scheme, rest)) if scheme.eq_ignore_ascii_case("file") => rest.strip_prefix("//").unwrap_or(rest),
            Some((_, rest)) => {
                ensure!(
                    !rest.starts_with("//"),
                    "{uri:?} is not a local file, and nothing is fetched from the network"
                );
                uri
            }
            None => uri,
        };
        ensure!(path.len() <= MAX_URI_BYTES, "a URI of {} bytes is past the limit of {MAX_URI_BYTES}", path.len());
        // As in `file:///C:/textures`.
        let path = path.strip_prefix('/').filter(|rest| has_drive(rest)).unwrap_or(path);
        // Exporters often leave names unescaped, so that `%`, `?` and `#` may be part of one.
        let decoded = |text| percent_decode_str(text).decode_utf8_lossy().replace('\\', "/");
        let mut spellings =
            vec![decoded(path), path.replace('\\', "/"), decoded(path.split(['?', '#']).next().unwrap_or(path))];
        spellings.dedup();

        let mut refusal = Ok(Resource::Missing);
        for stated in spellings.iter().filter(|spelling| !spelling.starts_with("//")) {
            match self.locate(&self.folder.join(stated), purpose) {
                Ok(Some(file)) => return Ok(self.accept(file)),
                Ok(None) => {}
                Err(fault) => refusal = Err(Fault::new(format_args!("{uri:?} {fault}"))),
            }
        }
        for nearby in spellings.iter().flat_map(|spelling| nearby_places(spelling, purpose)) {
            if let Ok(Some(file)) = self.locate(&self.folder.join(nearby), purpose) {
                tracing::warn!("{uri:?} is not where the scene says; using {}", file.display());
                return Ok(self.accept(file));
            }
        }
        refusal
    }

    fn accept(&mut self, file: PathBuf) -> Resource {
        self.found.insert(file.clone());
        Resource::File(file)
    }

    fn allows(&self, path: &Path) -> bool {
        self.confine_to.as_ref().is_none_or(|root| path.starts_with(root))
    }

    fn locate(&mut self, path: &Path, purpose: Purpose) -> Result<Option<PathBuf>> {
        const OUTSIDE: &str = "is outside the folder that loading is confined to";
        // Checked before the disk is touched, so that the answer doesn't tell what exists outside.
        let path = without_dots(path);
        ensure!(self.allows(&path), "{OUTSIDE}");
        // Any bytes make a buffer, so a scene could otherwise paint a private file into its picture.
        let is_binary = |extension| ["bin", "glbin", "glbuf"].iter().any(|known| known.eq_ignore_ascii_case(extension));
        let extension = path.extension().and_then(|extension| extension.to_str());
        ensure!(
            purpose == Purpose::Image || path.starts_with(&self.folder) || extension.is_some_and(is_binary),
            "is outside the scene's folder, where only .bin files are read as buffers"
        );
        let Some(found) = self.respell(&path).and_then(|found| found.canonicalize().ok()) else { return Ok(None) };
        ensure!(self.allows(&found), "{OUTSIDE}");
        Ok(Some(found).filter(|found| !found.is_dir()))
    }

    /// The path as it is on disk, where that differs only in ways that Windows or macOS ignore.
    fn respell(&mut self, path: &Path) -> Option<PathBuf> {
        let existing = path.ancestors().find(|ancestor| ancestor.exists())?;
        let mut found = existing.to_owned();
        for name in path.strip_prefix(existing).ok()? {
            if found.join(name).exists() {
                found.push(name);
            } else {
                let listing = self.listings.entry(found.clone()).or_insert_with(|| list(&found));
                found.push(listing.get(&fold(&name.to_string_lossy()))?.as_ref()?);
            }
        }
        Some(found)
    }
}

/// Where a file may be, relative to the scene, when it is not where the scene says.
fn nearby_places(path: &str, purpose: Purpose) -> Vec<String> {
    // An absolute path is from the author's machine, and only its last part means anything here.
    let is_absolute = path.starts_with('/') || has_drive(path);
    let tail = if is_absolute { path.rsplit('/').next().unwrap_or(path) } else { path };
    let mut places = Vec::from_iter(is_absolute.then(|| tail.to_owned()));
    match purpose {
        Purpose::Image if tail.contains('/') => places.push(format!("../{tail}")),
        Purpose::Image => places.extend([format!("textures/{tail}"), format!("../textures/{tail}")]),
        Purpose::Buffer => {}
    }
    places
}

fn has_drive(path: &str) -> bool {
    path.get(1..3) == Some(":/")
}

fn without_dots(path: &Path) -> PathBuf {
    let mut plain = PathBuf::new();
    for component in path.components() {
        if component == Component::ParentDir {
            plain.pop();
        } else {
            plain.push(component);
        }
    }
    plain
}

fn fold(name: &str) -> String {
    name.to_lowercase().nfc().collect()
}

fn list(folder: &Path) -> HashMap<String, Option<OsString>> {
    let mut names = HashMap::new();
    for name in folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.file_name()) {
        names.entry(fold(&name.to_string_lossy())).and_modify(|other| *other = None).or_insert(Some(name));
    }
    names
}

/// Decodes what follows `data:` (RFC 2397). The media type is ignored, since content tells formats apart.
fn decode_data(rest: &str) -> Result<Vec<u8>> {
    use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};
    const BASE64: GeneralPurpose = GeneralPurpose::new(
        &base64::alphabet::STANDARD,
        GeneralPurposeConfig::new().with_decode_padding_mode(DecodePaddingMode::Indifferent),
    );
    let (header, payload) = rest.split_once(',').ok_or_else(|| Fault::new("the data URI has no comma"))?;
    let mut bytes = std::borrow::Cow::from(percent_decode_str(payload));
    if !header.to_ascii_lowercase().ends_with(";base64") {
        return Ok(bytes.into_owned());
    }
    if payload.contains('\n') {
        bytes.to_mut().retain(|byte| !byte.is_ascii_whitespace());
    }
    BASE64.decode(bytes).map_err(|error| Fault::new(format_args!("the data URI is not valid base64: {error}")))
}
