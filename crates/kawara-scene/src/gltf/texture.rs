//! Textures and where their images are. Images are not decoded.

use std::{collections::HashMap, sync::Arc};

use super::{
    buffers::Source,
    schema,
    uri::{Purpose, Resolver, Resource},
};
use crate::{
    ImageSource, Texture, Wrap,
    error::{Fault, Locate, Result, item},
    file::Input,
};

const NEAREST: u32 = 9728;

/// Collects the textures that materials use, each distinct pair of image and sampler once.
pub(super) struct Textures<'a> {
    pub list: Vec<Texture>,
    /// The URIs of images that were needed and not found, with repeats.
    pub missing: Vec<String>,
    pub resolver: Resolver,
    source: &'a Source,
    /// `None` is a missing file.
    images: HashMap<usize, Option<(String, ImageSource)>>,
    index_of: HashMap<(usize, [Wrap; 2], bool), usize>,
}

impl<'a> Textures<'a> {
    pub fn new(source: &'a Source, resolver: Resolver) -> Self {
        Self {
            list: Vec::new(),
            missing: Vec::new(),
            source,
            resolver,
            images: HashMap::new(),
            index_of: HashMap::new(),
        }
    }

    /// The index in `list` of the file's texture, or `None` if it has no image.
    pub fn import(&mut self, index: usize) -> Result<Option<usize>> {
        let texture = item(&self.source.document.textures, "textures", index)?;
        self.import_texture(texture).at_item("textures", index)
    }

    fn import_texture(&mut self, texture: &schema::Texture) -> Result<Option<usize>> {
        let document = &self.source.document;
        let (wrap, nearest) = match texture.sampler {
            Some(index) => sampler(item(&document.samplers, "samplers", index)?).at_item("samplers", index)?,
            None => Default::default(),
        };
        // The core image is the fallback for an extension's.
        let schema::TextureExtensions { webp, dds, basis } = &texture.extensions;
        let candidates = [webp.source, dds.source, basis.source, texture.source];
        for index in candidates.into_iter().flatten() {
            let image = item(&document.images, "images", index)?;
            if !self.images.contains_key(&index) {
                let found = self.find_image(image, index).at_item("images", index)?;
                self.images.insert(index, found);
            }
            if let Some((name, source)) = &self.images[&index] {
                return Ok(Some(*self.index_of.entry((index, wrap, nearest)).or_insert_with(|| {
                    self.list.push(Texture { name: name.clone(), source: source.clone(), wrap, nearest });
                    self.list.len() - 1
                })));
            }
        }
        self.missing.extend(candidates.into_iter().flatten().filter_map(|index| document.images[index].uri.clone()));
        Ok(None)
    }

    fn find_image(&mut self, image: &schema::Image, index: usize) -> Result<Option<(String, ImageSource)>> {
        let embedded = |bytes: Arc<[u8]>| Some((format!("images[{index}]"), ImageSource::Encoded(bytes)));
        match (image.buffer_view, &image.uri) {
            (Some(view), _) => {
                let bytes = self.source.view(view)?;
                self.source.budget.spend(bytes.len(), 1)?;
                Ok(embedded(Arc::from(&*bytes.read_all()?)))
            }
            (None, Some(uri)) => Ok(match self.resolver.resolve(uri, Purpose::Image)? {
                Resource::Inline(bytes) => embedded(bytes.into()),
                Resource::File(path) => {
                    Input::open(&path).at(format_args!("{uri:?}"))?;
                    Some((uri.clone(), ImageSource::File(path)))
                }
                Resource::Missing => None,
            }),
            (None, None) => Err(Fault::new("it has neither a uri nor a bufferView")),
        }
    }
}

fn sampler(sampler: &schema::Sampler) -> Result<([Wrap; 2], bool)> {
    let wrap = |code| match code {
        None | Some(10497) => Ok(Wrap::Repeat),
        Some(33648) => Ok(Wrap::Mirror),
        Some(33071) => Ok(Wrap::Clamp),
        Some(code) => Err(Fault::new(format_args!("{code} is not a wrap mode"))),
    };
    Ok(([wrap(sampler.wrap_s)?, wrap(sampler.wrap_t)?], sampler.mag_filter == Some(NEAREST)))
}
