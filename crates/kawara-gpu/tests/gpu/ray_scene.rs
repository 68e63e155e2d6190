//! Do rays meet moved and deformed triangles where they now are?

use kawara_gpu::{Gpu, RayGeometry, RayInstance, RayMesh, RayScene, RaySceneWork, Timer, testing};
use wgpu::BufferUsages as Usages;

use crate::support::{compute_pipeline, dispatch, hosted};

/// Each column has one instance over it, and one ray that goes up to it from z = 0.
const COLUMNS: usize = 3;

const TRACE: &str = "
    enable wgpu_ray_query;
    @group(0) @binding(0) var scene: acceleration_structure;
    @group(0) @binding(1) var<storage, read_write> hits: array<vec2f>;
    @compute @workgroup_size(1) fn main(@builtin(global_invocation_id) id: vec3u) {
        var query: ray_query;
        let origin = vec3(10.0 * f32(id.x) + 0.25, 0.25, 0.0);
        rayQueryInitialize(&query, scene, RayDesc(0u, 0xffu, 0.0, 1000.0, origin, vec3(0.0, 0.0, 1.0)));
        while rayQueryProceed(&query) {}
        let hit = rayQueryGetCommittedIntersection(&query);
        hits[id.x] = select(vec2(-1.0), vec2(hit.t, f32(hit.instance_custom_data)), hit.kind != 0u);
    }";

fn triangle(z: f32) -> [f32; 9] {
    [0.0, 0.0, z, 1.0, 0.0, z, 0.0, 1.0, z]
}

fn placed(column: usize, z: f32) -> [f32; 12] {
    [1.0, 0.0, 0.0, 10.0 * column as f32, 0.0, 1.0, 0.0, 0.0, 0.0, 0.0, 1.0, z]
}

fn instance(column: usize, geometry: RayGeometry) -> RayInstance {
    RayInstance {
        geometry,
        transform: placed(column, 0.0),
        custom_data: 7 + column as u32,
        mask: 0xff,
        intersection_index: 0,
        flags: wgpu::AccelerationStructureInstanceFlags::empty(),
    }
}

/// Columns 0 and 1 show the first mesh, and column 2 the second. Returns the work of each frame.
fn animate(gpu: &Gpu) -> Vec<RaySceneWork> {
    let input = Usages::BLAS_INPUT | Usages::COPY_DST;
    let positions = gpu.buffer_with("positions", input, bytemuck::bytes_of(&[triangle(1.0), triangle(1.0)]));
    let indices = gpu.buffer_with("indices", input, bytemuck::bytes_of(&[0u32, 0, 0, 0, 1, 2]));
    let mesh = |first_vertex| RayMesh {
        positions: positions.clone(),
        first_vertex,
        vertex_count: 3,
        indices: indices.clone(),
        first_index: 3,
        index_count: 3,
        flags: wgpu::AccelerationStructureGeometryFlags::OPAQUE,
    };
    let instance = |column: usize| instance(column, RayGeometry::Deforming(column / 2));
    let (pipeline, mut timer) = (compute_pipeline(gpu, TRACE), Timer::new(&gpu.device, &gpu.queue));
    let mut scene = RayScene::new(gpu);
    (0..COLUMNS).for_each(|column| scene.set_instance(column, Some(instance(column))));
    scene.set_mesh(0, Some(mesh(0))).unwrap();
    assert!(scene.update(&mut gpu.device.create_command_encoder(&Default::default()), &mut timer).is_err());
    scene.set_mesh(1, Some(mesh(3))).unwrap();
    let hits = gpu.buffer_with("hits", Usages::STORAGE | Usages::COPY_SRC, &[0; 8 * COLUMNS]);

    let (mut lift, mut height) = (0.0, 1.0);
    let frame = |index: usize| {
        // Frames 0 and 1 are still, and 2 and 3 only move.
        if index >= 2 {
            lift = index as f32;
        }
        scene.set_transform(1, placed(1, lift));
        let mut encoder = gpu.device.create_command_encoder(&Default::default());
        if index >= 4 {
            // The new positions come from the frame's own commands, as a skinning pass's would.
            height = 2.0 * index as f32;
            let posed = gpu.buffer_with("posed", Usages::COPY_SRC, bytemuck::bytes_of(&triangle(height)));
            encoder.copy_buffer_to_buffer(&posed, 0, &positions, 36, None);
            scene.mark_deformed(1);
        }
        // The first column's instance is away for two frames.
        match index {
            70 => scene.set_instance(0, None),
            72 => scene.set_instance(0, Some(instance(0))),
            _ => (),
        }
        let update = if index == 73 { RayScene::rebuild } else { RayScene::update };
        let work = update(&mut scene, &mut encoder, &mut timer).unwrap();
        timer.finish_frame(&mut encoder);
        gpu.queue.submit([encoder.finish()]);
        dispatch(gpu, &pipeline, [scene.tlas().as_binding(), hits.as_entire_binding()], [COLUMNS as u32, 1]);
        let found: Vec<f32> = bytemuck::pod_collect_to_vec(&gpu.read_buffer(&hits).unwrap());
        let first = if matches!(index, 70 | 71) { [-1.0; 2] } else { [1.0, 7.0] };
        let expected = [first[0], first[1], 1.0 + lift, 8.0, height, 9.0];
        assert!(
            found.iter().zip(expected).all(|(found, expected)| (found - expected).abs() < 1e-3),
            "{index}: {found:?}"
        );
        work
    };
    (0..74).map(frame).collect()
}

fn tracing_gpu() -> Option<Gpu> {
    let gpu = testing::gpu()?;
    if !gpu.device.features().contains(wgpu::Features::EXPERIMENTAL_RAY_QUERY) {
        testing::skip("no ray queries");
        return None;
    }
    Some(gpu)
}

#[test]
fn motion_is_refitted_and_now_and_then_rebuilt() {
    let Some(gpu) = tracing_gpu() else { return };
    let frames = animate(&gpu);
    let work = |refitted, rebuilt, instances_uploaded| RaySceneWork { refitted, rebuilt, instances_uploaded };
    assert_eq!(frames[..5], [work(0, 3, 3), work(0, 0, 0), work(1, 0, 3), work(1, 0, 1), work(2, 0, 1)]);
    assert_eq!(frames[5..70].iter().map(|frame| frame.rebuilt).sum::<usize>(), 2);
    assert_eq!(frames[70..], [work(1, 1, 2), work(2, 0, 1), work(1, 1, 2), work(0, 2, 3)]);
}

#[test]
fn a_hosts_device_rebuilds_instead() {
    let Some(owner) = tracing_gpu() else { return };
    assert!(animate(&hosted(&owner)).iter().all(|frame| frame.refitted == 0));
    assert_eq!(owner.check(), Ok(()));
}

#[test]
fn a_new_rigid_mesh_among_many_instances_uploads_only_its_own() {
    let Some(gpu) = tracing_gpu() else { return };
    let rigid = |z: f32| {
        let mesh = RayMesh {
            positions: gpu.buffer_with("positions", Usages::BLAS_INPUT, bytemuck::bytes_of(&triangle(z))),
            first_vertex: 0,
            vertex_count: 3,
            indices: gpu.buffer_with("indices", Usages::BLAS_INPUT, bytemuck::bytes_of(&[0u32, 1, 2])),
            first_index: 0,
            index_count: 3,
            flags: wgpu::AccelerationStructureGeometryFlags::OPAQUE,
        };
        let (flags, update_mode) =
            (wgpu::AccelerationStructureFlags::empty(), wgpu::AccelerationStructureUpdateMode::Build);
        let (size, descriptor) = (mesh.size(), wgpu::CreateBlasDescriptor { label: None, flags, update_mode });
        let blas = gpu
            .device
            .create_blas(&descriptor, wgpu::BlasGeometrySizeDescriptors::Triangles { descriptors: vec![size.clone()] });
        let geometry = wgpu::BlasGeometries::TriangleGeometries(vec![mesh.geometry(&size)]);
        let mut encoder = gpu.device.create_command_encoder(&Default::default());
        encoder.build_acceleration_structures([&wgpu::BlasBuildEntry { blas: &blas, geometry }], []);
        gpu.queue.submit([encoder.finish()]);
        RayGeometry::Rigid(blas)
    };
    let (mut scene, mut timer, first) = (RayScene::new(&gpu), Timer::new(&gpu.device, &gpu.queue), rigid(1.0));
    (0..100).for_each(|column| scene.set_instance(column, Some(instance(column, first.clone()))));
    let pipeline = compute_pipeline(&gpu, TRACE);
    let hits = gpu.buffer_with("hits", Usages::STORAGE | Usages::COPY_SRC, &[0; 8 * 100]);
    let uploads = [2.0, 3.0, 4.0, 5.0].map(|z| {
        scene.set_instance(50, Some(instance(50, rigid(z))));
        let mut encoder = gpu.device.create_command_encoder(&Default::default());
        let work = scene.update(&mut encoder, &mut timer).unwrap();
        dispatch(&gpu, &pipeline, [scene.tlas().as_binding(), hits.as_entire_binding()], [100, 1]);
        let found: Vec<[f32; 2]> = bytemuck::pod_collect_to_vec(&gpu.read_buffer(&hits).unwrap());
        for (column, [distance, data]) in found.into_iter().enumerate() {
            let expected = if column == 50 { z } else { 1.0 };
            assert!((distance - expected).abs() < 1e-3 && data as usize == 7 + column, "{z}, {column}: {distance}");
        }
        work.instances_uploaded
    });
    // The first native update fills its own list.
    assert_eq!(uploads, [100, 100, 1, 1]);
}
