//! All geometry, as 32-bit words under one range of addresses that spans as many buffers as it needs.

use std::fmt::Write;

use kawara_gpu::{Gpu, NewBuffer};

use super::array::binding_limit;
use super::ranges::Ranges;
use crate::Error;
use crate::graph::Graph;

/// What shaders call the pages. Each takes one of a shader's storage bindings.
const PAGE_NAMES: [&str; 16] = [
    "geometry_0",
    "geometry_1",
    "geometry_2",
    "geometry_3",
    "geometry_4",
    "geometry_5",
    "geometry_6",
    "geometry_7",
    "geometry_8",
    "geometry_9",
    "geometry_10",
    "geometry_11",
    "geometry_12",
    "geometry_13",
    "geometry_14",
    "geometry_15",
];
/// Sixteen pages of 1 GiB use up a 32-bit word address.
const LARGEST_PAGE: u64 = 1 << 30;
/// The address of an array that a mesh doesn't have.
pub const ABSENT: u32 = u32::MAX;
/// Room is counted in these many words, since acceleration structures count vertices from the start of the page.
const UNIT: u32 = 3;
/// Neighbouring arrays go up together until they have this many words: a write costs more to start than to lengthen.
const WORDS_PER_WRITE: usize = 1 << 16;

/// The room of one array. It lies within one page.
#[derive(Clone, Copy)]
pub struct Block {
    pub address: u32,
    units: u32,
}

struct Page {
    buffer: wgpu::Buffer,
    room: Ranges,
}

impl Page {
    /// No word from here on is in use.
    fn end(&self) -> u32 {
        UNIT * self.room.end()
    }
}

/// The buffer that a page is about to move to.
struct Successor {
    buffer: NewBuffer,
    /// So many words at its start will be copied from the old buffer, with what is uploaded there meanwhile.
    inherited_words: u32,
}

pub struct GeometryPool {
    gpu: Gpu,
    /// The bits of an address that count words within a page.
    page_bits: u32,
    pages: Vec<Page>,
    /// How often a page has moved to a larger buffer.
    pub moves: u64,
}

impl GeometryPool {
    pub fn new(gpu: &Gpu) -> Self {
        let page_bits = (binding_limit(gpu).min(LARGEST_PAGE) / 4).ilog2();
        let mut pool = Self { gpu: gpu.clone(), page_bits, pages: Vec::new(), moves: 0 };
        pool.add_page();
        pool
    }

    /// Finds room for arrays of these many words: for all of them, or for none.
    pub fn allocate(&mut self, lengths: impl IntoIterator<Item = usize>) -> Result<Vec<Block>, Error> {
        self.store(lengths, |blocks, _| Ok(blocks.to_vec()))
    }

    /// [Allocates](Self::allocate), and has `fill` write the arrays. If that fails, nothing has changed.
    pub fn store<T>(
        &mut self,
        lengths: impl IntoIterator<Item = usize>,
        fill: impl FnOnce(&[Block], &mut Writer) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let (mut blocks, old_ends) = (Vec::new(), Vec::from_iter(self.pages.iter().map(Page::end)));
        let placed = lengths.into_iter().try_for_each(|words| self.place(words).map(|block| blocks.push(block)));
        let filled = placed.and_then(|()| {
            let mut writer = Writer { successors: self.successors(&old_ends)?, pool: self, has_written: false };
            let outcome = fill(&blocks, &mut writer)?;
            self.gpu.check()?;
            Ok((outcome, writer.successors))
        });
        let (outcome, successors) = filled.inspect_err(|_| {
            self.free(&blocks);
            self.pages.truncate(old_ends.len());
        })?;
        self.move_into(successors);
        Ok(outcome)
    }

    pub fn free(&mut self, blocks: &[Block]) {
        for block in blocks.iter().filter(|block| block.address != ABSENT) {
            let first = self.locate(block.address).1 / UNIT;
            self.pages[(block.address >> self.page_bits) as usize].room.give_back(first..first + block.units);
        }
    }

    /// The buffer that holds an address, and the word within it.
    pub fn locate(&self, address: u32) -> (&wgpu::Buffer, u32) {
        (&self.pages[(address >> self.page_bits) as usize].buffer, address & ((1 << self.page_bits) - 1))
    }

    fn place(&mut self, words: usize) -> Result<Block, Error> {
        if words == 0 {
            return Ok(Block { address: ABSENT, units: 0 });
        }
        let (bytes, page_bytes) = (4 * words as u64, 4 * u64::from(UNIT * self.pages[0].room.limit()));
        if bytes > page_bytes {
            return Err(Error::TooLarge { what: "one array of a mesh".into(), bytes, limit: page_bytes });
        }
        let units = (words as u32).div_ceil(UNIT);
        for page in 0..PAGE_NAMES.len() {
            if page == self.pages.len() {
                self.add_page();
            }
            if let Some(range) = self.pages[page].room.take(units) {
                return Ok(Block { address: ((page as u32) << self.page_bits) + UNIT * range.start, units });
            }
        }
        let limit = page_bytes * PAGE_NAMES.len() as u64;
        Err(Error::TooLarge { what: "the scene's geometry".into(), bytes: limit + bytes, limit })
    }

    fn add_page(&mut self) {
        let (label, usage) = (Some(PAGE_NAMES[self.pages.len()]), self.usage());
        let buffer =
            self.gpu.device.create_buffer(&wgpu::BufferDescriptor { label, size: 4, usage, mapped_at_creation: false });
        self.pages.push(Page { buffer, room: Ranges::new((1 << self.page_bits) / UNIT) });
    }

    fn usage(&self) -> wgpu::BufferUsages {
        use wgpu::BufferUsages as Usage;
        let mut usage = Usage::STORAGE | Usage::COPY_SRC | Usage::COPY_DST;
        usage.set(Usage::BLAS_INPUT, crate::rays::is_supported(&self.gpu));
        usage
    }

    /// A larger buffer for each page whose own doesn't cover every address in use.
    fn successors(&self, old_ends: &[u32]) -> Result<Vec<Option<Successor>>, Error> {
        let successor = |(index, page): (usize, &Page)| {
            let (needed, old_size) = (4 * u64::from(page.end()), page.buffer.size());
            if needed <= old_size {
                return Ok(None);
            }
            let size = needed.max((old_size + old_size / 2).next_multiple_of(4)).min(4 << self.page_bits);
            let buffer = self.gpu.new_buffer(PAGE_NAMES[index], self.usage(), size)?;
            Ok(Some(Successor { buffer, inherited_words: old_ends.get(index).copied().unwrap_or(0) }))
        };
        self.pages.iter().enumerate().map(successor).collect()
    }

    fn move_into(&mut self, successors: Vec<Option<Successor>>) {
        for (page, successor) in self.pages.iter_mut().zip(successors) {
            let Some(Successor { buffer, inherited_words }) = successor else { continue };
            let old = std::mem::replace(&mut page.buffer, buffer.finish());
            let mut encoder = self.gpu.device.create_command_encoder(&Default::default());
            encoder.copy_buffer_to_buffer(&old, 0, &page.buffer, 0, 4 * u64::from(inherited_words));
            self.gpu.queue.submit([encoder.finish()]);
            self.moves += 1;
            tracing::debug!(bytes = page.buffer.size(), uploads = ?self.gpu.buffer_uploads(), "a page of geometry grew");
        }
    }

    /// Declares the pages, and writes the functions that reach them: `generated/geometry` for shaders that only read,
    /// and `generated/writable_geometry` for those that write too. With one page they have no branch.
    pub fn declare(&self, graph: &mut Graph) {
        let (mut variables, mut reads, mut writes) = (String::new(), String::new(), String::new());
        for (index, (name, page)) in PAGE_NAMES.into_iter().zip(&self.pages).enumerate() {
            graph.resources.set(name, &page.buffer);
            _ = writeln!(variables, "var<storage> {name}: array<u32>;");
            if index > 0 {
                let (bits, first) = (self.page_bits, index << self.page_bits);
                let (holds, word) = (format!("address >> {bits}u == {index}u"), format!("{name}[address - {first}u]"));
                _ = writeln!(reads, "if {holds} {{ return {word}; }}");
                _ = writeln!(writes, "if {holds} {{ {word} = word; return; }}");
            }
        }
        let read = format!("fn geometry_word(address: u32) -> u32 {{\n{reads}return geometry_0[address];\n}}\n");
        let write =
            format!("fn set_geometry_word(address: u32, word: u32) {{\n{writes}geometry_0[address] = word;\n}}");
        let writable = variables.replace("<storage>", "<storage, read_write>");
        graph.generate("generated/writable_geometry", &(writable + &read + &write));
        graph.generate("generated/geometry", &(variables + &read));
    }
}

/// Fills the room that [`GeometryPool::store`] has found.
pub struct Writer<'a> {
    pool: &'a GeometryPool,
    /// One for each page.
    successors: Vec<Option<Successor>>,
    has_written: bool,
}

impl Writer<'_> {
    /// Uploads arrays, each as long as its block was asked for. It first waits for those of the last call to arrive, so
    /// that there is never more staging memory than one call's.
    pub fn write<'a>(&mut self, arrays: impl Iterator<Item = (&'a Block, &'a [u32])>) -> Result<(), Error> {
        if std::mem::replace(&mut self.has_written, true) {
            self.pool.gpu.queue.submit([]);
            self.pool.gpu.wait()?;
        }
        let (mut start, mut gathered) = (0, Vec::new());
        for (block, array) in arrays {
            debug_assert_eq!(block.units, (array.len() as u32).div_ceil(UNIT));
            if array.is_empty() || array.len() >= WORDS_PER_WRITE {
                self.write_run(block.address, array)?;
                continue;
            }
            // A page is no multiple of the unit, so a run never continues into the next.
            if block.address != start + gathered.len() as u32 || gathered.len() >= WORDS_PER_WRITE {
                self.write_run(std::mem::replace(&mut start, block.address), &gathered)?;
                gathered.clear();
            }
            gathered.extend_from_slice(array);
            gathered.resize(gathered.len().next_multiple_of(UNIT as usize), 0);
        }
        self.write_run(start, &gathered)
    }

    /// No hole touches the end of what is in use, so a run is either all inherited or not at all.
    fn write_run(&mut self, address: u32, words: &[u32]) -> Result<(), Error> {
        if words.is_empty() {
            return Ok(());
        }
        let (buffer, word) = self.pool.locate(address);
        let (offset, bytes) = (4 * u64::from(word), bytemuck::cast_slice(words));
        match &mut self.successors[(address >> self.pool.page_bits) as usize] {
            Some(successor) if word >= successor.inherited_words => successor.buffer.write(offset, bytes)?,
            _ => self.pool.gpu.upload(buffer, offset, bytes),
        }
        Ok(())
    }
}
