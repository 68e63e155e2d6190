//! Source images, told apart by their contents.

mod dds;
mod ktx;
mod level;
mod stored;

pub use level::Level;

use crate::layout::area;
use crate::{Source, Usage};
use std::borrow::Cow;
use std::io::{BufRead, BufReader, Cursor, Seek};

/// The shaders' table of mips has room for this.
pub const MAX_SIDE: u32 = 1 << 17;
/// A file is decoded whole, at 4 bytes a texel.
const MAX_DECODED_TEXELS: u64 = 1 << 30;
/// Of a generated image, only mip 1 is held whole.
const MAX_GENERATED_TEXELS: u64 = 1 << 32;

/// Why an image can't be used. It only ever becomes the text of a message.
pub type Cause = Box<dyn std::error::Error + Send + Sync>;

/// An opened source.
pub struct Image {
    /// Mip 0, and any further mips that the source holds.
    pub levels: Vec<Level>,
    /// The file says that its colours are not sRGB.
    pub linear: bool,
}

enum Container {
    Ktx2,
    Dds,
    Picture(image::ImageFormat),
}

fn container(start: &[u8]) -> Result<Container, Cause> {
    use image::ImageFormat::{Jpeg, Png, WebP};
    if start.starts_with(&ktx2::MAGIC) {
        Ok(Container::Ktx2)
    } else if start.starts_with(b"DDS ") {
        Ok(Container::Dds)
    } else if let Ok(format @ (Png | Jpeg | WebP)) = image::guess_format(start) {
        Ok(Container::Picture(format))
    } else if start.starts_with(b"version https://git-lfs") {
        Err("it is a Git LFS pointer, not the image; run `git lfs pull`".into())
    } else {
        Err("it is not a PNG, JPEG, WebP, KTX2 or DDS image".into())
    }
}

/// The size that the source's header claims, if that is within the limits.
pub fn measure(source: &Source) -> Result<[u32; 2], Cause> {
    let (size, limit) = match source {
        Source::File(path) => (read_size(BufReader::new(std::fs::File::open(path)?))?, MAX_DECODED_TEXELS),
        Source::Encoded(bytes) => (read_size(Cursor::new(bytes))?, MAX_DECODED_TEXELS),
        Source::Generated { size, .. } => (*size, MAX_GENERATED_TEXELS),
    };
    check_size(size, limit)
}

fn check_size(size @ [width, height]: [u32; 2], limit: u64) -> Result<[u32; 2], Cause> {
    if area(size) == 0 || area(size) > limit || width.max(height) > MAX_SIDE {
        let limits = format!("1 to {MAX_SIDE} texels a side, and {limit} in all");
        return Err(format!("its size is {width}x{height}; the limits are {limits}").into());
    }
    Ok(size)
}

fn read_size(mut reader: impl BufRead + Seek) -> Result<[u32; 2], Cause> {
    let start = reader.fill_buf()?;
    match container(start)? {
        Container::Ktx2 => ktx::size(start),
        Container::Dds => dds::size(start),
        Container::Picture(format) => Ok(picture(reader, format).into_dimensions()?.into()),
    }
}

/// The decoder's own limit of 512 MiB would refuse a 16K picture; `check_size` takes its place.
fn picture<Reader: BufRead + Seek>(reader: Reader, format: image::ImageFormat) -> image::ImageReader<Reader> {
    let mut reader = image::ImageReader::with_format(reader, format);
    reader.no_limits();
    reader
}

/// Opens a source. `plain` says that its blocks will not be kept, where there is a choice of what to decode to.
pub fn open(source: &Source, usage: Usage, plain: bool) -> Result<Image, Cause> {
    let bytes = match source {
        Source::File(path) => Cow::Owned(std::fs::read(path)?),
        Source::Encoded(bytes) => Cow::Borrowed(&bytes[..]),
        Source::Generated { size, fill, .. } => {
            return Ok(Image { levels: vec![Level::generated(*size, fill.clone())], linear: false });
        }
    };
    // A file may have changed since it was measured.
    let size = check_size(read_size(Cursor::new(&bytes))?, MAX_DECODED_TEXELS)?;
    let is_color = matches!(usage, Usage::Color { .. });
    match container(&bytes)? {
        Container::Ktx2 => ktx::open(&bytes, is_color, plain),
        Container::Dds => dds::open(&bytes, is_color),
        Container::Picture(image::ImageFormat::Jpeg) if !jpeg_has_end(&bytes) => Err("it is cut short".into()),
        Container::Picture(format) => {
            let texels = picture(Cursor::new(&bytes), format).decode()?.into_rgba8().into_raw();
            Ok(Image { levels: vec![Level::stored(size, crate::layout::Encoding::Plain, texels)], linear: false })
        }
    }
}

/// The decoder fills in what a JPEG file lacks with grey, and doesn't say so.
fn jpeg_has_end(bytes: &[u8]) -> bool {
    const START_OF_SCAN: u8 = 0xda;
    const END_OF_IMAGE: u8 = 0xd9;
    // The segments before the scan may hold a thumbnail, which has an end of its own.
    let mut rest = &bytes[2..];
    while let &[0xff, marker, high, low, ..] = rest
        && marker != START_OF_SCAN
        && marker != 0xff
    {
        rest = rest.get(2 + usize::from(u16::from_be_bytes([high, low]))..).unwrap_or_default();
    }
    rest.windows(2).rev().any(|pair| pair == [0xff, END_OF_IMAGE])
}
