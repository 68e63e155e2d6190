//! One mip of an image, read a rectangle at a time.

use crate::layout::{Encoding, Texel, Window, area, copy_rectangle, crop};
use crate::{Fill, codec};
use std::sync::Arc;

pub struct Level {
    pub size: [u32; 2],
    texels: Texels,
}

enum Texels {
    Stored(Encoding, Vec<u8>),
    Generated(Arc<Fill>),
}

/// A stretch of one axis that doesn't cross the image's edge.
#[derive(Clone, Copy)]
struct Span {
    in_image: u32,
    in_rectangle: u32,
    length: u32,
}

fn spans(start: i32, length: u32, period: u32) -> impl Iterator<Item = Span> + Clone {
    let span = move |in_rectangle: u32| {
        let in_image = (start + in_rectangle as i32).rem_euclid(period as i32) as u32;
        (in_rectangle < length).then(|| Span {
            in_image,
            in_rectangle,
            length: (length - in_rectangle).min(period - in_image),
        })
    };
    std::iter::successors(span(0), move |last| span(last.in_rectangle + last.length))
}

impl Level {
    /// `bytes` are exactly the blocks that cover `size`.
    pub fn stored(size: [u32; 2], encoding: Encoding, bytes: Vec<u8>) -> Self {
        Self { size, texels: Texels::Stored(encoding, bytes) }
    }

    pub fn generated(size: [u32; 2], fill: Arc<Fill>) -> Self {
        Self { size, texels: Texels::Generated(fill) }
    }

    pub fn encoding(&self) -> Encoding {
        match self.texels {
            Texels::Stored(encoding, _) => encoding,
            Texels::Generated(_) => Encoding::Plain,
        }
    }

    /// The stored block that has just the texels from `corner` on, if there is one. The image repeats.
    pub fn block(&self, corner: [i32; 2]) -> Option<&[u8]> {
        let Texels::Stored(encoding, bytes) = &self.texels else { return None };
        let side = encoding.block_side();
        let corner = [0, 1].map(|axis| corner[axis].rem_euclid(self.size[axis] as i32) as u32);
        let is_whole = (0..2).all(|axis| corner[axis] % side == 0 && corner[axis] + side <= self.size[axis]);
        let window = Window { origin: corner.map(|texel| texel / side), width: encoding.blocks(self.size)[0] };
        window.rows([1, 1], encoding.block_bytes()).next().filter(|_| is_whole).map(|block| &bytes[block])
    }

    /// Any rectangle of the endlessly repeated image.
    pub fn read(&self, origin: [i32; 2], size: [u32; 2]) -> Vec<Texel> {
        let [across, down] = [0, 1].map(|axis| spans(origin[axis], size[axis], self.size[axis]));
        let mut texels = Vec::new();
        for (x, y) in down.flat_map(|y| across.clone().map(move |x| (x, y))) {
            let part_size = [x.length, y.length];
            let part = self.read_inside([x.in_image, y.in_image], part_size);
            if part_size == size {
                return part;
            }
            texels.resize(area(size) as usize, [0; 4]);
            let place = Window { origin: [x.in_rectangle, y.in_rectangle], width: size[0] };
            copy_rectangle((&part, Window::whole(x.length)), (&mut texels, place), part_size, 1);
        }
        texels
    }

    fn read_inside(&self, origin: [u32; 2], size: [u32; 2]) -> Vec<Texel> {
        match &self.texels {
            Texels::Generated(fill) => {
                let mut texels = vec![[0; 4]; area(size) as usize];
                fill(origin, size, &mut texels);
                texels
            }
            Texels::Stored(Encoding::Plain, bytes) => {
                crop(bytes.as_chunks().0, Window { origin, width: self.size[0] }, size, 1)
            }
            Texels::Stored(encoding, bytes) => {
                let side = encoding.block_side();
                let inset = origin.map(|texel| texel % side);
                let covered = [0, 1].map(|axis| inset[axis] + size[axis]);
                let window = Window { origin: origin.map(|texel| texel / side), width: encoding.blocks(self.size)[0] };
                let blocks = crop(bytes, window, encoding.blocks(covered), encoding.block_bytes());
                crop(&codec::decode(*encoding, &blocks, covered), Window { origin: inset, width: covered[0] }, size, 1)
            }
        }
    }
}
