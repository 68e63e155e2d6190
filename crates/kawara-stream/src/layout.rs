//! How a texture is cut into mips and tiles.

/// Red, green, blue and alpha.
pub type Texel = [u8; 4];

/// The bytes of the largest tile with its border: 66 by 66 blocks of BC7.
pub const MAX_STORED_BYTES: usize = 66 * 66 * 16;

/// How texels are stored. The numbers are written to tile packs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Encoding {
    Plain = 0,
    Bc1 = 1,
    Bc3 = 3,
    Bc4 = 4,
    Bc5 = 5,
    Bc7 = 7,
}

impl Encoding {
    pub const ALL: [Self; 6] = [Self::Plain, Self::Bc1, Self::Bc3, Self::Bc4, Self::Bc5, Self::Bc7];

    /// The side of a block in texels. A plain texel counts as a block.
    pub fn block_side(self) -> u32 {
        if self == Self::Plain { 1 } else { 4 }
    }

    pub fn block_bytes(self) -> u32 {
        match self {
            Self::Plain => 4,
            Self::Bc1 | Self::Bc4 => 8,
            Self::Bc3 | Self::Bc5 | Self::Bc7 => 16,
        }
    }

    /// How many blocks cover `size` texels.
    pub fn blocks(self, size: [u32; 2]) -> [u32; 2] {
        size.map(|side| side.div_ceil(self.block_side()))
    }

    /// The bytes of the blocks that cover `size` texels.
    pub fn bytes(self, size: [u32; 2]) -> u64 {
        area(self.blocks(size)) * u64::from(self.block_bytes())
    }

    /// The standard shape of a 64 KiB tile in Vulkan and Direct3D 12, in texels.
    pub fn tile_size(self) -> [u32; 2] {
        match self {
            Self::Plain => [128, 128],
            Self::Bc1 | Self::Bc4 => [512, 256],
            Self::Bc3 | Self::Bc5 | Self::Bc7 => [256, 256],
        }
    }

    /// `size` rounded up to whole blocks, with a border of one block all round.
    pub fn bordered(self, size: [u32; 2]) -> [u32; 2] {
        self.blocks(size).map(|blocks| (blocks + 2) * self.block_side())
    }
}

/// An encoding, and whether its colours are sRGB.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Format {
    pub encoding: Encoding,
    pub srgb: bool,
}

impl Format {
    /// The same colours, decoded.
    pub fn plain(self) -> Self {
        Self { encoding: Encoding::Plain, ..self }
    }

    pub fn to_wgpu(self) -> wgpu::TextureFormat {
        let linear = match self.encoding {
            Encoding::Plain => wgpu::TextureFormat::Rgba8Unorm,
            Encoding::Bc1 => wgpu::TextureFormat::Bc1RgbaUnorm,
            Encoding::Bc3 => wgpu::TextureFormat::Bc3RgbaUnorm,
            Encoding::Bc4 => wgpu::TextureFormat::Bc4RUnorm,
            Encoding::Bc5 => wgpu::TextureFormat::Bc5RgUnorm,
            Encoding::Bc7 => wgpu::TextureFormat::Bc7RgbaUnorm,
        };
        if self.srgb { linear.add_srgb_suffix() } else { linear }
    }
}

pub fn area(size: [u32; 2]) -> u64 {
    u64::from(size[0]) * u64::from(size[1])
}

/// Halved `mip` times and rounded down, as GPUs have it.
pub fn mip_size(size: [u32; 2], mip: u32) -> [u32; 2] {
    size.map(|side| (side >> mip).max(1))
}

pub fn mip_count(size: [u32; 2]) -> u32 {
    size[0].max(size[1]).ilog2() + 1
}

/// One tile of a texture.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Tile {
    pub mip: u32,
    /// Its first texel.
    pub origin: [u32; 2],
    /// In texels, without the border. Tiles at the right and bottom edges are cut short.
    pub size: [u32; 2],
}

/// The tiles of one texture, numbered from mip 0 on and row by row.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Layout {
    pub size: [u32; 2],
    pub format: Format,
    /// Of each mip, and then the count of all.
    first_tiles: Vec<u32>,
}

impl Layout {
    pub fn new(size: [u32; 2], format: Format) -> Self {
        let mut layout = Self { size, format, first_tiles: vec![0] };
        for mip in 0..mip_count(size) {
            layout.first_tiles.push(layout.tile_count() + area(layout.grid(mip)) as u32);
        }
        layout
    }

    pub fn mip_count(&self) -> u32 {
        self.first_tiles.len() as u32 - 1
    }

    pub fn mip_size(&self, mip: u32) -> [u32; 2] {
        mip_size(self.size, mip)
    }

    pub fn tile_count(&self) -> u32 {
        self.first_tile(self.mip_count())
    }

    pub fn first_tile(&self, mip: u32) -> u32 {
        self.first_tiles[mip as usize]
    }

    pub fn tiles_of(&self, mip: u32) -> std::ops::Range<u32> {
        self.first_tile(mip)..self.first_tile(mip + 1)
    }

    /// The bytes of all mips, without borders.
    pub fn bytes(&self) -> u64 {
        (0..self.mip_count()).map(|mip| self.format.encoding.bytes(self.mip_size(mip))).sum()
    }

    /// Whether a GPU texture can have this size and format: wgpu wants mip 0 in whole blocks.
    pub fn is_whole_blocks(&self) -> bool {
        self.size.iter().all(|side| side.is_multiple_of(self.format.encoding.block_side()))
    }

    fn grid(&self, mip: u32) -> [u32; 2] {
        let (size, tile) = (self.mip_size(mip), self.format.encoding.tile_size());
        [0, 1].map(|axis| size[axis].div_ceil(tile[axis]))
    }

    pub fn tile(&self, index: u32) -> Tile {
        let mip = self.first_tiles.partition_point(|&first| first <= index) as u32 - 1;
        let (place, columns) = (index - self.first_tile(mip), self.grid(mip)[0]);
        let (whole, mip_size) = (self.format.encoding.tile_size(), self.mip_size(mip));
        let origin = [place % columns * whole[0], place / columns * whole[1]];
        Tile { mip, origin, size: [0, 1].map(|axis| whole[axis].min(mip_size[axis] - origin[axis])) }
    }

    /// The tile that holds `texel` of `mip`, or the nearest one.
    pub fn tile_at(&self, mip: u32, texel: [u32; 2]) -> u32 {
        let (grid, whole) = (self.grid(mip), self.format.encoding.tile_size());
        let [column, row] = [0, 1].map(|axis| (texel[axis] / whole[axis]).min(grid[axis] - 1));
        self.first_tile(mip) + row * grid[0] + column
    }

    /// The tile of the next coarser mip that covers this one.
    pub fn parent(&self, index: u32) -> Option<u32> {
        let tile = self.tile(index);
        (tile.mip + 1 < self.mip_count()).then(|| self.tile_at(tile.mip + 1, tile.origin.map(|texel| texel / 2)))
    }

    /// The bytes of a tile with its border.
    pub fn stored_bytes(&self, index: u32) -> usize {
        let encoding = self.format.encoding;
        encoding.bytes(encoding.bordered(self.tile(index).size)) as usize
    }
}

/// A place in a row-major array of elements.
#[derive(Clone, Copy, Debug)]
pub struct Window {
    pub origin: [u32; 2],
    /// The width of the whole array.
    pub width: u32,
}

impl Window {
    /// The top left corner of an array.
    pub fn whole(width: u32) -> Self {
        Self { origin: [0, 0], width }
    }

    /// The index ranges of the rows of a rectangle of `size` here, whose elements are each `unit` long.
    pub fn rows(self, size: [u32; 2], unit: u32) -> impl Iterator<Item = std::ops::Range<usize>> {
        (0..size[1]).map(move |row| {
            let start = (self.origin[1] + row) as usize * self.width as usize + self.origin[0] as usize;
            start * unit as usize..(start + size[0] as usize) * unit as usize
        })
    }
}

/// Copies a rectangle of `size` elements, each `unit` long.
pub fn copy_rectangle<T: Copy>(from: (&[T], Window), to: (&mut [T], Window), size: [u32; 2], unit: u32) {
    for (source, target) in from.1.rows(size, unit).zip(to.1.rows(size, unit)) {
        to.0[target].copy_from_slice(&from.0[source]);
    }
}

/// A copy of a rectangle of `size` elements, each `unit` long.
pub fn crop<T: Copy>(array: &[T], window: Window, size: [u32; 2], unit: u32) -> Vec<T> {
    window.rows(size, unit).map(|row| &array[row]).collect::<Vec<_>>().concat()
}
