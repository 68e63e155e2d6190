"""What frames cost and how they look. Each group yields a table's heading and then its rows."""
import sys

from . import plots
from .scenes import NO_EFFECTS, atrium, atrium_with_lights, flight, settings

FLIGHT_FRAMES = 120


def passes(report, *names):
    """Nothing if the frame had none of them."""
    times = [report["passes"][name] for name in names if name in report["passes"]]
    return sum(times) if times else None


def lights(program):
    """Many lights, with no effects"""
    yield "Lights", "Size", "Frame", "Binning + lighting", "Evaluated / contributing"
    counts, curves = [256, 1024, 4096, 16384, 65536], {"Frame": [], "Binning + lighting": []}
    for count, scale in sorted([(count, 1) for count in counts] + [(16384, 2)]):
        report = program.bench("demo:lights", "--camera", 0, *NO_EFFECTS, *settings(f"demo.lights={count}"), scale=scale)
        frame, lighting = report["frame_ms"], passes(report, "light_binning", "lighting")
        ratio = report["lights"]["evaluated_per_pixel"] / report["lights"]["contributing_per_pixel"]
        yield f"{count:,}", program.pixels(scale), frame, lighting, ratio
        if scale == 1:
            curves["Frame"].append(frame)
            curves["Binning + lighting"].append(lighting or 0)
    title = f"Milliseconds at {program.pixels()} on {report['adapter']}"
    (program.folder / "lights.svg").write_text(plots.curves(title, "Lights", counts, curves))


def raster(program):
    """Rasteriser and G-buffer, with no effects"""
    yield "Scene", "Setting", "Frame", "Culling + visibility"
    for name, scene in {"`demo:lights`": ["demo:lights", "--camera", 0], "Sponza": atrium(program)}.items():
        for change in ["gbuffer=full", "visibility.rasterizer=hardware", "visibility.occlusion_culling=false", "gbuffer=thin"]:
            report = program.bench(*scene, *NO_EFFECTS, *settings(change))
            label = "default" if change == "gbuffer=full" else f"`{change}`"
            yield name, label, report["frame_ms"], passes(report, "cull", "visibility")


RAY_COLUMNS = "Frame", "99th percentile", "Render thread", "Shadows", "Indirect", "Denoiser", "Rays a pixel"


def ray_cells(report):
    times = [passes(report, *names) for names in (["shadows"], ["indirect", "reference"], ["reproject", "denoise"])]
    return report["frame_ms"], report["frame_ms_p99"], report["cpu_ms"], *times, report["rays"]["per_pixel"]


def rays(program):
    """Ray effects"""
    yield "Scene", *RAY_COLUMNS
    lit = atrium_with_lights(program, 1024, 2.0)
    reference = settings("mode=reference", "reference.bounces=3")
    cases = [
        ("Sponza, 1,024 lights", lit, 200),
        ("The same, `rays.adaptive=false`", [*lit, *settings("rays.adaptive=false")], 40),
        ("The same, `rays.cache=false`", [*lit, *settings("rays.cache=false")], 200),
        ("Sponza, 16,384 lights", atrium_with_lights(program, 16384, 1.0), 200),
        ("Sponza, 1,024 lights, in flight", atrium_with_lights(program, 1024, 2.0, in_flight=True), FLIGHT_FRAMES),
        ("Sponza, sun and sky, in flight", flight(program), FLIGHT_FRAMES),
        ("The same, `rays.waves=0`", [*flight(program), *settings("rays.waves=0")], FLIGHT_FRAMES),
        ("Sponza, one reference sample of 3 bounces", [*atrium(program), *reference], 20),
        ("`demo:courtyard`, in flight", ["demo:courtyard"], 60),
        ("The same, `scale=0.5`", ["demo:courtyard", *settings("scale=0.5")], 60),
        ("The same, `rays.backend=off`", ["demo:courtyard", *settings("rays.backend=off")], 60),
    ]
    for name, arguments, frames in cases:
        yield name, *ray_cells(program.bench(*arguments, frames=frames))


def backends(program):
    """The ray back ends that the adapter has, on Sponza"""
    yield "`rays.backend`", "Shadows", "Indirect"
    features = program.features(program.bench(*atrium(program), frames=1)["adapter"])
    for backend, feature in [("inline", "experimental_ray_query"), ("pipeline", "experimental_ray_tracing_pipelines")]:
        if feature in features:
            report = program.bench(*atrium(program), *settings(f"rays.backend={backend}"), frames=20)
            yield f"`{backend}`", passes(report, "shadows"), passes(report, "indirect")


def combined(program):
    """Everything at once: `demo:terrain`, all effects, `scale=0.5` and a pool of 256 MiB"""
    yield "Moving lights", "Size", "Textures, GB", *RAY_COLUMNS, "Tiles, MiB", "GPU memory, MiB", "Peak host memory, MiB"
    terrain = ["demo:terrain", *settings(f"demo.terrain_size={program.count(16384, 256)}", "textures.budget_mib=256")]
    program.run("bake", *terrain)
    for count in [4096, 0]:
        report = program.bench(*terrain, *settings(f"demo.terrain_lights={count}", "scale=0.5"), frames=2400, scale=2)
        textures = report["textures"]
        # A driver that doesn't say gives 0.
        gpu_mib = sum(budget["used_bytes"] for budget in report["budgets"][:1]) >> 20 or None
        memory = textures["pool_bytes"] >> 20, gpu_mib, round(report["peak_mib"])
        yield f"{count:,}", program.pixels(2), textures["virtual_bytes"] / 1e9, *ray_cells(report), *memory


def quality(program):
    """Real time against the reference, on Sponza"""
    try:
        import flip_evaluator
    except ImportError:
        flip_evaluator = None
        print("To compare the pictures, `pip install flip-evaluator numpy`.", file=sys.stderr)
    yield "Picture", "Reference samples", "Mean FLIP"
    shared, frames = settings("exposure=20", "bloom=0"), program.count(FLIGHT_FRAMES, 3)
    picture = lambda name: program.folder / f"{name}.png"
    program.run("render", *atrium(program), *shared, "-o", picture("still"))
    program.bench(*flight(program), *shared, "--last-frame", picture("flight"), frames=frames)
    cases = [
        ("A still picture", "still", 8192, atrium(program)),
        ("The last frame of a flight at 2 m/s and 60 fps", "flight", 4096, [*flight(program), "--time", (frames - 1) / 60]),
    ]
    for label, name, samples, view in cases:
        reference, samples = picture(f"{name}_reference"), program.count(samples, 8)
        program.run("render", *view, *shared, *settings("mode=reference", f"reference.samples={samples}"), "-o", reference)
        error = flip_evaluator and f"{flip_evaluator.evaluate(str(reference), str(picture(name)), 'LDR')[1]:.3f}"
        yield label, samples, error
