"""What whole commands cost. Each group yields a table's heading and then its rows."""
import os
import re
import statistics
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

from . import plots
from .scenes import NO_EFFECTS, atrium, flight, settings, sponza


@contextmanager
def empty_folder(program):
    with tempfile.TemporaryDirectory(dir=program.folder) as folder:
        yield Path(folder)


def stage(report, name, key="ms"):
    return report["stages"].get(name, {}).get(key, 0.0)


def span(report, *names):
    """From the first start to the last end, of stages that run once and may overlap."""
    starts = [stage(report, name, "start_ms") for name in names]
    return max(start + stage(report, name) for start, name in zip(starts, names)) - min(starts)


def commands(program):
    """Commands from start to exit; renders have their tiles and shaders in the caches"""
    yield "Command", "Seconds", "Peak host memory, MiB"

    def bake():
        with empty_folder(program) as cache:
            return program.run("bake", sponza(program), cache=cache)

    def render(*arguments, extension="png"):
        arguments = "render", *arguments, "-o", program.folder / f"picture.{extension}"
        program.run(*arguments, *settings("still_frames=2"))
        return lambda: program.run(*arguments)

    cases = {
        "`bake` of Sponza": bake,
        "`render` of Sponza": render(*atrium(program)),
        "The same, to EXR": render(*atrium(program), extension="exr"),
        "The same, with no effects": render(*atrium(program), *NO_EFFECTS),
        "`render` of `demo:courtyard`": render("demo:courtyard"),
    }
    for name, run in cases.items():
        runs = [run() for _ in range(program.count(5, 1))]
        yield name, statistics.median(run.seconds for run in runs), round(max(run.peak_mib for run in runs))


def startup(program):
    """Milliseconds in each stage of `render`; a cold start has no tiles, and no shaders in Mesa's or NVIDIA's cache"""
    reports, picture = {}, program.folder / "picture.png"
    with empty_folder(program) as cache:
        reports["Sponza, cold"] = program.render(*atrium(program), "-o", picture, cache=cache)
        reports["Sponza, warm"] = program.render(*atrium(program), "-o", picture, cache=cache)
        for _ in ["to warm the cache", "to keep"]:
            plain = program.render(*atrium(program), *NO_EFFECTS, "-o", picture.with_suffix(".exr"), cache=cache)
        reports["Warm, no effects, to EXR"] = plain
    if not program.quick:
        with empty_folder(program) as cache:
            reports["Courtyard, cold"] = program.render("demo:courtyard", "-o", picture, cache=cache)

    # These follow one another.
    in_turn = {
        "Device and import": lambda report: stage(report, "upload", "start_ms"),
        "Geometry, and baking or opening textures": lambda report: span(report, "upload", "open_textures"),
        "Settling": lambda report: stage(report, "stream"),
        "Accumulating": lambda report: stage(report, "accumulate"),
        "Read-back": lambda report: stage(report, "read_back"),
        "Encoding and writing": lambda report: stage(report, "write"),
        "Loading the program, and exit": lambda report: 1e3 * report["seconds"] - report["elapsed_ms"],
    }
    others = {
        "Within those: opening the device": lambda report: stage(report, "device"),
        "Within those: import": lambda report: stage(report, "import"),
        "Within those: compiling shaders": lambda report: stage(report, "compile"),
        "Peak host memory, MiB": lambda report: report["peak_mib"],
    }
    yield "Stage", *reports
    for name, figure in (in_turn | others).items():
        yield name, *(round(figure(report)) for report in reports.values())
    bars = {name: [figure(report) / 1e3 for figure in in_turn.values()] for name, report in reports.items()}
    title = f"kawara render at {program.pixels()} on {plain['adapter']}"
    (program.folder / "startup.svg").write_text(plots.shares(title, list(in_turn), bars))


def viewer_first_frame_ms(program):
    words, environment = program.command("view", *atrium(program))
    with subprocess.Popen(words, env=environment | {"KAWARA_LOG": "info"}, stderr=subprocess.PIPE, text=True) as viewer:
        lines = []
        for line in viewer.stderr:
            lines.append(line)
            if found := re.search(r"the first picture came after (\d+) ms", line):
                viewer.terminate()
                return int(found[1])
    raise SystemExit("".join(lines))


def first_frame(program):
    """Milliseconds from the start to Sponza's first frame, with warm caches"""
    yield "Through", "First frame"
    library = lambda *changes: lambda: program.bench(*atrium(program), *settings(*changes), frames=1)["first_frame_ms"]
    cases = {"The library": library(), "The same, `rays.backend=off`": library("rays.backend=off")}
    if os.environ.get("DISPLAY"):
        cases["The viewer, whose first picture has no rays"] = lambda: viewer_first_frame_ms(program)
    for name, measure in cases.items():
        measure()
        yield name, round(statistics.median(measure() for _ in range(program.count(5, 1))))


def sequence(program):
    """Milliseconds for each picture of a flight through Sponza; `Unwritten` leaves out read-back and waiting"""
    yield "Sequence", "Written", "Unwritten", "Of that, loading tiles", "Read-back", "Waiting", "Encoding, beside those"
    count = program.count(30, 4)
    cases = [("PNG", [], "png"), ("PNG, no effects", NO_EFFECTS, "png"), ("EXR, no effects", NO_EFFECTS, "exr")]
    for name, arguments, extension in cases:
        with empty_folder(program) as folder:
            arguments = *flight(program), *arguments, *settings("exposure=20"), "-o", folder / f"####.{extension}"
            program.run("render", *arguments)
            report = program.render(*arguments, "--frames", f"0..{count - 1}")
        drawing, reading, waiting = (stage(report, part) / count for part in ("picture", "read_back", "wait_for_writing"))
        loading = (stage(report, "empty_pool") + stage(report, "load_tiles")) / count
        encoding = stage(report, "write", "thread_ms") / count
        yield name, drawing + reading + waiting, drawing, loading, reading, waiting, encoding
