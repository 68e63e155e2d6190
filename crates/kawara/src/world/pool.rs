//! All geometry, as 32-bit words under one range of addresses that spans as many buffers as it needs.

use std::fmt::Write;

use kawara_gpu::Gpu;

use super::array::binding_limit;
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

pub struct GeometryPool {
    gpu: Gpu,
    /// The bits of an address that count words within a page.
    page_bits: u32,
    pages: Vec<wgpu::Buffer>,
    /// The first free address.
    end: u64,
}

impl GeometryPool {
    pub fn new(gpu: &Gpu) -> Self {
        let page_bits = (binding_limit(gpu).min(LARGEST_PAGE) / 4).ilog2();
        Self { gpu: gpu.clone(), page_bits, pages: Vec::new(), end: 0 }
    }

    /// Uploads the arrays, and gives the address of each. None straddles two pages.
    pub fn store(&mut self, arrays: &[&[u32]]) -> Result<Vec<u32>, Error> {
        let page_words = 1 << self.page_bits;
        let mut end = self.end;
        let place = |array: &&[u32]| {
            // Acceleration structures count vertices of three words from the start of the page.
            let (page, word, length) = (end / page_words, (end % page_words).next_multiple_of(3), array.len() as u64);
            let start = if word + length > page_words { (page + 1) * page_words } else { page * page_words + word };
            end = start + length;
            if array.is_empty() { ABSENT } else { start as u32 }
        };
        let addresses: Vec<u32> = arrays.iter().map(place).collect();
        let limit = 4 * page_words * PAGE_NAMES.len() as u64;
        if 4 * end >= limit {
            return Err(Error::TooLarge { what: "the scene's geometry".into(), bytes: 4 * end, limit });
        }
        self.end = end;
        self.grow();
        for (array, &address) in arrays.iter().zip(&addresses).filter(|(array, _)| !array.is_empty()) {
            let (buffer, word) = self.locate(address);
            self.gpu.upload(buffer, 4 * u64::from(word), bytemuck::cast_slice(array));
        }
        Ok(addresses)
    }

    /// The buffer that holds an address, and the word within it.
    pub fn locate(&self, address: u32) -> (&wgpu::Buffer, u32) {
        (&self.pages[(address >> self.page_bits) as usize], address & ((1 << self.page_bits) - 1))
    }

    /// Makes the pages cover every address in use.
    fn grow(&mut self) {
        use wgpu::BufferUsages as Usage;
        let page_bytes = 4 << self.page_bits;
        let total = (4 * self.end).max(4);
        let mut usage = Usage::STORAGE | Usage::COPY_SRC | Usage::COPY_DST;
        usage.set(Usage::BLAS_INPUT, crate::rays::is_supported(&self.gpu));
        for (page, name) in PAGE_NAMES.into_iter().enumerate().take(total.div_ceil(page_bytes) as usize) {
            let needed = (total - page as u64 * page_bytes).min(page_bytes);
            let old_size = self.pages.get(page).map_or(0, wgpu::Buffer::size);
            if old_size >= needed {
                continue;
            }
            let size = needed.max(2 * old_size).min(page_bytes);
            let descriptor = wgpu::BufferDescriptor { label: Some(name), size, usage, mapped_at_creation: false };
            let buffer = self.gpu.device.create_buffer(&descriptor);
            if let Some(old) = self.pages.get_mut(page) {
                let mut encoder = self.gpu.device.create_command_encoder(&Default::default());
                encoder.copy_buffer_to_buffer(old, 0, &buffer, 0, old_size);
                self.gpu.queue.submit([encoder.finish()]);
                *old = buffer;
            } else {
                self.pages.push(buffer);
            }
        }
    }

    /// Declares the pages, and writes the function that reads them. With one page it has no branch.
    pub fn declare(&self, graph: &mut Graph) {
        let (mut variables, mut branches) = (String::new(), String::new());
        for (page, (name, buffer)) in PAGE_NAMES.into_iter().zip(&self.pages).enumerate() {
            graph.resources.set(name, buffer);
            _ = writeln!(variables, "var<storage> {name}: array<u32>;");
            if page > 0 {
                let (bits, first) = (self.page_bits, page << self.page_bits);
                _ = writeln!(branches, "if address >> {bits}u == {page}u {{ return {name}[address - {first}u]; }}");
            }
        }
        let text =
            format!("{variables}fn geometry_word(address: u32) -> u32 {{\n{branches}return geometry_0[address];\n}}");
        graph.generate("generated/geometry", &text);
    }
}
