"""Runs the program, and keeps all that it reports."""
import json
import os
import subprocess
import sys
import time
from dataclasses import dataclass, field
from pathlib import Path

# The unit of `ru_maxrss`.
RSS_BYTES = 1 if sys.platform == "darwin" else 1024


@dataclass
class Run:
    """One command, from its start to its exit."""

    output: str
    seconds: float
    peak_mib: float


@dataclass
class Program:
    path: Path
    folder: Path
    size: tuple
    quick: bool
    reports: list = field(default_factory=list)

    def pixels(self, scale=1):
        return "x".join(str(max(1, round(side * scale))) for side in self.size)

    def count(self, whole, quick):
        return quick if self.quick else whole

    def command(self, verb, *arguments, cache=None, scale=1):
        """The words and the environment of a command. With `cache`, tiles and the driver's shaders are kept there."""
        words = [self.path, verb, *arguments, "--cache-dir", (cache or self.folder) / "tiles"]
        if verb != "bake":
            words += ["--size", self.pixels(scale)]
        environment = dict(os.environ)
        if cache:
            shaders = str(cache.resolve())
            environment.update(MESA_SHADER_CACHE_DIR=shaders, __GL_SHADER_DISK_CACHE_PATH=shaders)
        return list(map(str, words)), environment

    def run(self, *arguments, **options):
        words, environment = self.command(*arguments, **options)
        start = time.perf_counter()
        with subprocess.Popen(words, env=environment, stdout=subprocess.PIPE, text=True) as process:
            output = process.stdout.read()
            _, status, usage = os.wait4(process.pid, 0)
            process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode:
            raise SystemExit(f"{' '.join(words)} ended with status {process.returncode}")
        return Run(output, time.perf_counter() - start, usage.ru_maxrss * RSS_BYTES / 2**20)

    def bench(self, *arguments, frames=200, **options):
        run = self.run("bench", *arguments, "--frames", self.count(frames, min(frames, 3)), "--json", **options)
        return self.keep(arguments, run, run.output)

    def render(self, *arguments, **options):
        """What `--stats` writes."""
        stats = self.folder / "stats.json"
        run = self.run("render", *arguments, "--stats", stats, **options)
        return self.keep(arguments, run, stats.read_text())

    def keep(self, arguments, run, text):
        report = {"arguments": list(map(str, arguments)), "seconds": run.seconds, "peak_mib": run.peak_mib, **json.loads(text)}
        self.reports.append(report)
        (self.folder / "reports.json").write_text(json.dumps(self.reports, indent=1))
        return report

    def features(self, name):
        """Those of the adapter of that name."""
        adapters = json.loads(subprocess.check_output([self.path, "info", "--json"]))["adapters"]
        return next(adapter["features"] for adapter in adapters if adapter["name"] == name)
