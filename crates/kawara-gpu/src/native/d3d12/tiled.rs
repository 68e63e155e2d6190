//! Reserved resources and their heaps.

use std::sync::Arc;

use windows::Win32::Graphics::Direct3D12::*;

use super::{Direct3D, Feature, created, textures};
use crate::native::{Binding, Object, Reserved, own};
use crate::{GpuError, TileAddress, Tiling};

struct TiledTexture {
    resource: ID3D12Resource,
    first_packed_mip: u32,
}

pub(super) fn supports(native: &Direct3D, format: wgpu::TextureFormat) -> bool {
    let descriptor = wgpu::TextureDescriptor {
        label: None,
        size: wgpu::Extent3d::default(),
        mip_level_count: 1,
        sample_count: 1,
        dimension: wgpu::TextureDimension::D2,
        format,
        usage: wgpu::TextureUsages::TEXTURE_BINDING,
        view_formats: &[],
        texture_binding_view_dimension: None,
    };
    let Ok(description) = textures::description(native, &descriptor) else { return false };
    D3D12_FEATURE_DATA_FORMAT_SUPPORT { Format: description.Format, ..Default::default() }
        .ask(&native.raw)
        .is_some_and(|support| support.Support2.contains(D3D12_FORMAT_SUPPORT2_TILED))
}

pub(super) fn texture(
    native: &Direct3D,
    descriptor: &wgpu::TextureDescriptor<'_>,
    tile_size: [u32; 2],
    owned: Arc<Object>,
) -> Result<Reserved, GpuError> {
    let layout = D3D12_TEXTURE_LAYOUT_64KB_UNDEFINED_SWIZZLE;
    let description = D3D12_RESOURCE_DESC { Layout: layout, ..textures::description(native, descriptor)? };
    let (mut packed, mut unused) = (D3D12_PACKED_MIP_INFO::default(), D3D12_SUBRESOURCE_TILING::default());
    // SAFETY: the format can be tiled and the description is valid. wgpu's name for `COMMON` is `PRESENT`.
    unsafe {
        let resource: ID3D12Resource =
            created(|out| native.raw.CreateReservedResource(&description, D3D12_RESOURCE_STATE_COMMON, None, out))?;
        native.raw.GetResourceTiling(&resource, None, Some(&mut packed), None, Some(&mut 1), 0, &mut unused);
        let first_packed_mip = descriptor.mip_level_count - u32::from(packed.NumPackedMips);
        Ok(Reserved {
            texture: textures::lend(native, resource.clone(), descriptor, wgpu::TextureUses::PRESENT, Some(owned)),
            tiling: Tiling { tile_size, first_tail_mip: first_packed_mip, tail_tiles: packed.NumTilesForPackedMips },
            image: Arc::new(TiledTexture { resource, first_packed_mip }),
            // Resources that share a tile need aliasing barriers, which wgpu's command lists lack.
            aliases: false,
        })
    }
}

pub(super) fn heap(native: &Direct3D, bytes: u64) -> Result<ID3D12Heap, GpuError> {
    let description = D3D12_HEAP_DESC {
        SizeInBytes: bytes,
        Properties: D3D12_HEAP_PROPERTIES { Type: D3D12_HEAP_TYPE_DEFAULT, ..Default::default() },
        Alignment: 0,
        Flags: D3D12_HEAP_FLAG_ALLOW_ONLY_NON_RT_DS_TEXTURES,
    };
    // SAFETY: a plain call with a valid description.
    created(|out| unsafe { native.raw.CreateHeap(&description, out) })
}

/// One call maps one texture to one heap, or unmaps it.
pub(super) fn bind(queue: &ID3D12CommandQueue, bindings: &[Binding<'_>]) {
    let heap_address = |binding: &&Binding<'_>| binding.slot.map(|(heap, _)| std::ptr::from_ref(heap).addr());
    for of_texture in bindings.chunk_by(Binding::same_image) {
        let texture = own::<TiledTexture>(of_texture[0].image);
        let mut of_texture: Vec<_> = of_texture.iter().collect();
        of_texture.sort_by_key(heap_address);
        for group in of_texture.chunk_by(|left, right| heap_address(left) == heap_address(right)) {
            let heap = group[0].slot.map(|(heap, _)| own::<ID3D12Heap>(heap));
            let tiles: Vec<_> = group.iter().map(|binding| texture.coordinate(binding.tile)).collect();
            let slots: Vec<_> = group.iter().map(|binding| binding.slot.map_or(0, |(_, slot)| slot)).collect();
            let flag = if heap.is_some() { D3D12_TILE_RANGE_FLAG_NONE } else { D3D12_TILE_RANGE_FLAG_NULL };
            let (flags, ones) = (vec![flag; group.len()], vec![1; group.len()]);
            let count = group.len() as u32;
            // SAFETY: tiles and slots were checked, and every array has `count` entries. With no sizes given, each
            // region is one tile.
            unsafe {
                queue.UpdateTileMappings(
                    &texture.resource,
                    count,
                    Some(tiles.as_ptr()),
                    None,
                    heap,
                    count,
                    Some(flags.as_ptr()),
                    Some(slots.as_ptr()),
                    Some(ones.as_ptr()),
                    D3D12_TILE_MAPPING_FLAG_NONE,
                );
            }
        }
    }
}

impl TiledTexture {
    fn coordinate(&self, tile: TileAddress) -> D3D12_TILED_RESOURCE_COORDINATE {
        let (mip, x, y) = match tile {
            TileAddress::Mip { mip, x, y } => (mip, x, y),
            TileAddress::Tail(index) => (self.first_packed_mip, index, 0),
        };
        D3D12_TILED_RESOURCE_COORDINATE { X: x, Y: y, Z: 0, Subresource: mip }
    }
}
