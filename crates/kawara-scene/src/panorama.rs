//! Environments from Radiance and OpenEXR files.

use std::{
    fs::File,
    io::{BufReader, Seek},
    path::Path,
};

use exr::prelude::{ReadChannels, ReadLayers};
use glam::Vec3;
use image::{ImageDecoder, codecs::hdr::HdrDecoder};
use rayon::prelude::*;

use crate::{
    Environment, SceneError,
    error::{Fault, Result, ensure},
    file::Input,
};

/// A thousand times the sun in cd/m², and low enough that sums over an image stay finite.
const MAX_RADIANCE: f32 = 1e12;

type Pixels = ([usize; 2], Vec<Vec3>);

impl Environment {
    /// The most texels that [`Self::load`] accepts: 16384 x 8192, which take 1.5 GiB.
    pub const MAX_TEXELS: usize = 1 << 27;

    /// Loads an equirectangular `.hdr` or `.exr` file, told apart by content.
    ///
    /// Negative and NaN values become 0. Infinite ones, as where a sun has overflowed half precision, become the
    /// image's largest finite value.
    pub fn load(path: impl AsRef<Path>) -> Result<Environment, SceneError> {
        let (size, mut texels) = read(path.as_ref()).map_err(|fault| fault.in_file(path.as_ref()))?;
        let values: &mut [f32] = bytemuck::cast_slice_mut(&mut texels);
        let brightest_of = |chunk: &[f32]| chunk.iter().copied().filter(|value| value.is_finite()).fold(0.0, f32::max);
        let brightest = values.par_chunks(1 << 16).map(brightest_of).reduce(|| 0.0, f32::max).min(MAX_RADIANCE);
        values.par_chunks_mut(1 << 16).for_each(|chunk| {
            chunk.iter_mut().for_each(|value| *value = if *value > 0.0 { value.min(brightest) } else { 0.0 });
        });
        Ok(Self { size: size.map(|side| side as u32), texels: texels.into() })
    }
}

fn read(path: &Path) -> Result<Pixels> {
    let Input { file, head, .. } = Input::open(path)?;
    match head[..] {
        [b'#', b'?', ..] => read_radiance(BufReader::new(file)),
        [0x76, 0x2f, 0x31, 0x01, ..] => read_exr(BufReader::new(file)),
        _ => Err(Fault::new("this is neither a Radiance (.hdr) nor an OpenEXR (.exr) image")),
    }
}

fn check_size([width, height]: [usize; 2]) -> Result<()> {
    ensure!(width > 0 && height > 0, "the image has no texels");
    let limit = Environment::MAX_TEXELS;
    ensure!(width.saturating_mul(height) <= limit, "{width}x{height} is past the limit of {limit} texels (16384x8192)");
    Ok(())
}

fn read_radiance(file: BufReader<File>) -> Result<Pixels> {
    let broken = |error| Fault::new(format_args!("broken Radiance image: {error}"));
    // The strict decoder refuses the common `#?RGBE` signature.
    let decoder = HdrDecoder::new_nonstrict(file).map_err(broken)?;
    let size = <[u32; 2]>::from(decoder.dimensions()).map(|side| side as usize);
    check_size(size)?;
    let mut texels: Vec<Vec3> = bytemuck::zeroed_vec(size[0] * size[1]);
    decoder.read_image(bytemuck::cast_slice_mut(&mut texels)).map_err(broken)?;
    Ok((size, texels))
}

fn read_exr(mut file: BufReader<File>) -> Result<Pixels> {
    let broken = |error| Fault::new(format_args!("can't read this OpenEXR image: {error}"));
    for header in exr::meta::MetaData::read_from_buffered(&mut file, false).map_err(broken)?.headers {
        check_size([header.layer_size.width(), header.layer_size.height()])?;
    }
    file.rewind()?;
    let reader = exr::prelude::read().no_deep_data().largest_resolution_level().rgb_channels(
        |size, _| -> Pixels { ([size.width(), size.height()], bytemuck::zeroed_vec(size.area())) },
        |([width, _], texels): &mut Pixels, at, rgb: (f32, f32, f32)| texels[at.y() * *width + at.x()] = rgb.into(),
    );
    Ok(reader.first_valid_layer().all_attributes().from_buffered(file).map_err(broken)?.layer_data.channel_data.pixels)
}
