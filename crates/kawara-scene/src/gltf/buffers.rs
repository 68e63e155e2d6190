//! Buffers and buffer views.

use std::{
    collections::HashMap,
    path::PathBuf,
    sync::{Arc, OnceLock},
};

use super::{
    container::Container,
    limits::Budget,
    meshopt,
    schema::{self, Document},
    storage::{Span, Storage},
    uri::{Purpose, Resolver, Resource},
};
use crate::{
    error::{Fault, Locate, Result, ensure, item},
    file::Input,
};

/// A document with the bytes that it refers to. Shared by all threads of an import.
pub(super) struct Source {
    pub document: Document,
    pub budget: Budget,
    /// A buffer's fault counts only once the buffer is needed: a compressed file's fallback buffer never is.
    buffers: Vec<Result<Span>>,
    views: Vec<OnceLock<Result<Span>>>,
}

impl Source {
    pub fn new(Container { mut document, mut binary, file_bytes }: Container, resolver: &mut Resolver) -> Self {
        let mut files = HashMap::new();
        let buffers = std::mem::take(&mut document.buffers).into_iter();
        let buffers = buffers.map(|buffer| open_buffer(buffer, binary.take(), resolver, &mut files)).collect();
        Self {
            budget: Budget::for_input(file_bytes + files.values().map(Span::len).sum::<usize>()),
            buffers,
            views: document.buffer_views.iter().map(|_| OnceLock::new()).collect(),
            document,
        }
    }

    /// The bytes of a buffer view, decompressed.
    pub fn view(&self, index: usize) -> Result<&Span> {
        let view = item(&self.document.buffer_views, "bufferViews", index)?;
        self.views[index]
            .get_or_init(|| self.open_view(view).at_item("bufferViews", index))
            .as_ref()
            .map_err(Fault::clone)
    }

    fn open_view(&self, view: &schema::BufferView) -> Result<Span> {
        let Some(packed) = view.extensions.meshopt.as_ref().or(view.extensions.older_meshopt.as_ref()) else {
            return self.buffer(view.buffer)?.slice(view.byte_offset, view.byte_length);
        };
        let encoded = self.buffer(packed.buffer)?.slice(packed.byte_offset, packed.byte_length)?;
        meshopt::decode(packed, &encoded.read_all()?, &self.budget).map(Span::from)
    }

    fn buffer(&self, index: usize) -> Result<&Span> {
        item(&self.buffers, "buffers", index)?.as_ref().map_err(Fault::clone).at_item("buffers", index)
    }
}

fn open_buffer(
    buffer: schema::Buffer,
    binary_chunk: Option<Span>,
    resolver: &mut Resolver,
    files: &mut HashMap<PathBuf, Span>,
) -> Result<Span> {
    let Some(uri) = buffer.uri.filter(|uri| !uri.is_empty()) else {
        return binary_chunk.ok_or_else(|| Fault::new("it has no URI, and there is no GLB binary chunk for it"));
    };
    let open = |path: &PathBuf| -> Result<Span> {
        let span = Span::whole(Arc::new(Storage::of_file(Input::open(path)?)?));
        // The last bytes of padding may be left out.
        let (found, stated) = (span.len(), buffer.byte_length);
        ensure!(found.next_multiple_of(4) >= stated, "the file is cut short: it has {found} of {stated} bytes");
        Ok(span)
    };
    match resolver.resolve(&uri, Purpose::Buffer)? {
        Resource::Inline(bytes) => Ok(bytes.into()),
        Resource::Missing => Err(Fault::new(format_args!("the file {uri:?} is missing"))),
        Resource::File(path) if files.contains_key(&path) => Ok(files[&path].clone()),
        Resource::File(path) => {
            let span = open(&path).at(format_args!("{uri:?}"))?;
            files.insert(path, span.clone());
            Ok(span)
        }
    }
}
