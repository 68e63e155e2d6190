//! The renderer's choices for acceleration structures, each beside its alternative.

use kawara::Gpu;
use kawara::gpu::{GpuError, RayGeometry, RayInstance, RayMesh, RayScene, RaySceneWork, Timer};
use kawara::wgpu::{self, AccelerationStructureFlags as Flags, AccelerationStructureGeometryFlags as GeometryFlags};

use crate::{Result, medians, ripples};

const FEATURES: wgpu::Features = wgpu::Features::EXPERIMENTAL_RAY_TRACING_PIPELINES.union(Timer::FEATURES);
/// The row that `trace.wgsl` aims at.
const MESHES: usize = 32;
/// As many of them as make one of the renderer's batches, which has 2²¹ triangles.
const MESHES_PER_BATCH: usize = 8;
const MESH_TRIANGLES: usize = 1 << 18;
const MIB: f64 = (1 << 20) as f64;

pub fn run(gpu: &Gpu, divisor: usize) -> Result {
    if !gpu.device.features().contains(FEATURES) {
        println!("acceleration structures are skipped: the adapter has no ray pipelines or no timestamps");
        return Ok(());
    }
    let mut timer = Timer::new(&gpu.device, &gpu.queue);
    refit_meshes(gpu, &mut timer, MESH_TRIANGLES / 4 / divisor)?;
    refit_top(gpu, &mut timer, 100_000 / divisor)?;

    let mesh = upload(gpu, MESH_TRIANGLES / divisor);
    println!("\n{MESHES} rigid meshes of {} triangles", mesh.index_count / 3);
    let (batched, whole) = (build(gpu, &mesh, MESHES_PER_BATCH)?.1, build(gpu, &mesh, MESHES)?.1);
    let saved = 100.0 * (1.0 - batched / whole);
    println!("  scratch: {batched:.1} MiB shared by batches, {whole:.1} MiB separate: {saved:.0}% less");

    let rays = (1 << 22) / divisor as u32;
    let empty = allocated_mib(gpu)?;
    let loose = build(gpu, &mesh, MESHES_PER_BATCH)?.0;
    let loose_mib = allocated_mib(gpu)? - empty;
    let loose_ms = trace(gpu, &mut timer, &loose, rays, false)?;
    let compacted = compact(gpu, loose)?;
    let compacted_mib = allocated_mib(gpu)? - empty;
    let compacted_ms = trace(gpu, &mut timer, &compacted, rays, false)?;
    println!(
        "  compaction: {loose_mib:.1} to {compacted_mib:.1} MiB; {rays} rays in {loose_ms:.3} and {compacted_ms:.3} ms"
    );

    let unflagged = compact(gpu, build(gpu, &RayMesh { flags: GeometryFlags::empty(), ..mesh }, MESHES_PER_BATCH)?.0)?;
    for (has_any_hit, pipeline) in [(false, "no"), (true, "an")] {
        let opaque = trace(gpu, &mut timer, &compacted, rays, has_any_hit)?;
        let other = trace(gpu, &mut timer, &unflagged, rays, has_any_hit)?;
        println!("  with {pipeline} any-hit shader: {opaque:.3} ms flagged opaque, {other:.3} ms not");
    }
    Ok(())
}

fn refit_meshes(gpu: &Gpu, timer: &mut Timer, triangles: usize) -> Result {
    const COUNT: usize = 16;
    let (mesh, mut scene) = (upload(gpu, triangles), RayScene::new(gpu));
    for index in 0..COUNT {
        scene.set_mesh(index, Some(mesh.clone()))?;
        scene.set_instance(index, Some(instance(RayGeometry::Deforming(index), index, 0.0)));
    }
    let [refit, rebuild] = refit_and_rebuild(gpu, timer, &mut scene, |scene, round| {
        gpu.upload(&mesh.positions, 0, bytemuck::cast_slice(&ripples(triangles, 0.1 * round as f32).positions));
        (0..COUNT).for_each(|index| scene.mark_deformed(index));
    })?;
    let (triangles, ratio) = (mesh.index_count / 3, rebuild / refit);
    println!(
        "\n{COUNT} deforming meshes of {triangles} triangles: refit {refit:.3} ms, rebuild {rebuild:.3} ms: {ratio:.1}x"
    );
    Ok(())
}

fn refit_top(gpu: &Gpu, timer: &mut Timer, count: usize) -> Result {
    let geometry = RayGeometry::Rigid(build(gpu, &upload(gpu, 32), MESHES)?.0.swap_remove(0));
    let mut scene = RayScene::new(gpu);
    (0..count).for_each(|index| scene.set_instance(index, Some(instance(geometry.clone(), index, 0.0))));
    let [refit, rebuild] = refit_and_rebuild(gpu, timer, &mut scene, |scene, round| {
        (0..count).step_by(100).for_each(|index| scene.set_transform(index, placed(index, 0.01 * round as f32)));
    })?;
    println!("{count} instances, 1% moving: refit {refit:.3} ms, rebuild {rebuild:.3} ms: {:.1}x", rebuild / refit);
    Ok(())
}

fn refit_and_rebuild(
    gpu: &Gpu,
    timer: &mut Timer,
    scene: &mut RayScene,
    change: impl Fn(&mut RayScene, usize),
) -> Result<[f64; 2]> {
    let mut measure = |update: fn(
        &mut RayScene,
        &mut wgpu::CommandEncoder,
        &mut Timer,
    ) -> std::result::Result<RaySceneWork, GpuError>| {
        medians(15, |round| {
            change(scene, round);
            timed(gpu, timer, |encoder, timer| Ok(update(scene, encoder, timer).map(drop)?))
        })
    };
    Ok([measure(RayScene::update)?[0], measure(RayScene::rebuild)?[0]])
}

/// GPU milliseconds of the one span that `record` makes.
fn timed(
    gpu: &Gpu,
    timer: &mut Timer,
    record: impl FnOnce(&mut wgpu::CommandEncoder, &mut Timer) -> Result,
) -> Result<[f64; 1]> {
    let mut encoder = gpu.device.create_command_encoder(&Default::default());
    record(&mut encoder, timer)?;
    timer.finish_frame(&mut encoder);
    gpu.queue.submit([encoder.finish()]);
    gpu.wait()?;
    Ok([timer.latest()[0].milliseconds])
}

fn upload(gpu: &Gpu, triangles: usize) -> RayMesh {
    let (mesh, usage) = (ripples(triangles, 0.0), wgpu::BufferUsages::BLAS_INPUT | wgpu::BufferUsages::COPY_DST);
    RayMesh {
        positions: gpu.buffer_with("positions", usage, bytemuck::cast_slice(&mesh.positions)),
        first_vertex: 0,
        vertex_count: mesh.positions.len() as u32,
        indices: gpu.buffer_with("indices", usage, bytemuck::cast_slice(&mesh.indices)),
        first_index: 0,
        index_count: mesh.indices.len() as u32,
        flags: GeometryFlags::OPAQUE,
    }
}

fn placed(index: usize, height: f32) -> [f32; 12] {
    [1.0, 0.0, 0.0, (index % 320) as f32, 0.0, 1.0, 0.0, height, 0.0, 0.0, 1.0, (index / 320) as f32]
}

fn instance(geometry: RayGeometry, index: usize, height: f32) -> RayInstance {
    let flags = wgpu::AccelerationStructureInstanceFlags::empty();
    RayInstance { geometry, transform: placed(index, height), custom_data: 0, mask: 0xff, intersection_index: 0, flags }
}

fn allocated_mib(gpu: &Gpu) -> Result<f64> {
    gpu.wait()?;
    let report = gpu.device.generate_allocator_report().ok_or("the back end doesn't report its memory")?;
    Ok(report.total_allocated_bytes as f64 / MIB)
}

/// Builds [`MESHES`] structures, and gives the most scratch memory that was held at once, in MiB.
fn build(gpu: &Gpu, mesh: &RayMesh, per_batch: usize) -> Result<(Vec<wgpu::Blas>, f64)> {
    let descriptor = wgpu::CreateBlasDescriptor {
        label: None,
        flags: Flags::PREFER_FAST_TRACE | Flags::ALLOW_COMPACTION,
        update_mode: wgpu::AccelerationStructureUpdateMode::Build,
    };
    let size = mesh.size();
    let sizes = || wgpu::BlasGeometrySizeDescriptors::Triangles { descriptors: vec![size.clone()] };
    let structures: Vec<_> = (0..MESHES).map(|_| gpu.device.create_blas(&descriptor, sizes())).collect();
    gpu.queue.submit([]);
    let (before, mut scratch) = (allocated_mib(gpu)?, 0.0f64);
    for batch in structures.chunks(per_batch) {
        let geometry = || wgpu::BlasGeometries::TriangleGeometries(vec![mesh.geometry(&size)]);
        let entries: Vec<_> = batch.iter().map(|blas| wgpu::BlasBuildEntry { blas, geometry: geometry() }).collect();
        let mut encoder = gpu.device.create_command_encoder(&Default::default());
        encoder.build_acceleration_structures(&entries, []);
        let commands = encoder.finish();
        scratch = scratch.max(allocated_mib(gpu)? - before);
        gpu.queue.submit([commands]);
    }
    Ok((structures, scratch))
}

fn compact(gpu: &Gpu, structures: Vec<wgpu::Blas>) -> Result<Vec<wgpu::Blas>> {
    structures.iter().for_each(|blas| blas.prepare_compaction_async(|_| ()));
    gpu.wait()?;
    let compacted = structures.iter().map(|blas| gpu.queue.compact_blas(blas)).collect();
    gpu.queue.submit([]);
    Ok(compacted)
}

fn trace(gpu: &Gpu, timer: &mut Timer, structures: &[wgpu::Blas], rays: u32, has_any_hit: bool) -> Result<f64> {
    let mut scene = RayScene::new(gpu);
    for (index, blas) in structures.iter().enumerate() {
        scene.set_instance(index, Some(instance(RayGeometry::Rigid(blas.clone()), index, 0.0)));
    }
    timed(gpu, timer, |encoder, timer| Ok(scene.update(encoder, timer).map(drop)?))?;
    let module = &gpu.device.create_shader_module(wgpu::include_wgsl!("trace.wgsl"));
    let stage =
        |entry| wgpu::RayTracingStage { module, entry_point: Some(entry), compilation_options: Default::default() };
    let pipeline = gpu.device.create_ray_tracing_pipeline(&wgpu::RayTracingPipelineDescriptor {
        label: None,
        layout: None,
        ray_generation: stage("generate"),
        miss: stage("miss"),
        intersections: &[wgpu::RayTracingIntersectionDescriptor::Triangle {
            closest_hit: stage("hit"),
            any_hit: has_any_hit.then(|| stage("accept")),
        }],
        max_recursion_depth: 1,
        cache: None,
    });
    let distances = gpu.buffer_with("distances", wgpu::BufferUsages::STORAGE, &vec![0; 4 * rays as usize]);
    let group = gpu.device.create_bind_group(&wgpu::BindGroupDescriptor {
        label: None,
        layout: &pipeline.get_bind_group_layout(0),
        entries: &[
            wgpu::BindGroupEntry { binding: 0, resource: scene.tlas().as_binding() },
            wgpu::BindGroupEntry { binding: 1, resource: distances.as_entire_binding() },
        ],
    });
    let record = |encoder: &mut wgpu::CommandEncoder, timer: &mut Timer| {
        timer.begin(encoder, "trace");
        let mut pass = encoder.begin_ray_tracing_pass(&wgpu::RayTracingPassDescriptor { label: None });
        pass.set_pipeline(&pipeline);
        pass.set_bind_group(0, &group, &[]);
        pass.trace_rays(rays, 1, 1);
        drop(pass);
        timer.end(encoder);
        Ok(())
    };
    Ok(medians(7, |_| timed(gpu, timer, record))?[0])
}
