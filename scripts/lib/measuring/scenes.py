"""The scenes that are measured, as arguments of the program."""
import base64
import colorsys
import json
import math
import os
import random
import shutil
import struct
from pathlib import Path

ATRIUM = ["--eye", "8,2,0", "--target", "0,3,0", "--fov", "60"]


def settings(*changes):
    return [word for change in changes for word in ("--set", change)]


NO_EFFECTS = settings("aa=none", "bloom=0", *(f"effects.{name}=false" for name in ("shadows", "ao", "reflections", "gi")))


def sponza(program, name="Sponza", change=None):
    """A copy of Sponza in the working folder, with `change` applied to its JSON."""
    folder = program.folder / "Sponza"
    if not (folder / "Sponza.gltf").exists():
        source = Path(os.environ.get("KAWARA_ASSETS", ""), "scenes/Sponza")
        if not source.is_dir():
            raise SystemExit("KAWARA_ASSETS must name a folder with scenes/Sponza/Sponza.gltf in it")
        shutil.copytree(source, folder, copy_function=shutil.copyfile, dirs_exist_ok=True)
        folder.chmod(0o755)
    if change:
        document = json.loads((folder / "Sponza.gltf").read_text())
        change(document)
        (folder / f"{name}.gltf").write_text(json.dumps(document))
    return folder / f"{name}.gltf"


def atrium(program):
    return [sponza(program), *ATRIUM]


def flight(program):
    return [sponza(program, "flight", add_flight), "--animation", 0]


def atrium_with_lights(program, count, metres, in_flight=False):
    def change(document):
        chance, lights = random.Random(1), []
        for index in range(count):
            color = colorsys.hsv_to_rgb(chance.random(), 0.6, 1)
            lights.append({"type": "point", "color": color, "intensity": 1.6 / math.sqrt(count), "range": metres})
            place = [chance.uniform(-13, 12), chance.uniform(0.2, 10), chance.uniform(-6, 5.5)]
            add_node(document, {"translation": place, "extensions": {"KHR_lights_punctual": {"light": index}}})
        document.update(extensionsUsed=["KHR_lights_punctual"], extensions={"KHR_lights_punctual": {"lights": lights}})
        if in_flight:
            add_flight(document)

    name, view = (f"flight_{count}", ["--animation", 0]) if in_flight else (f"lights_{count}", ATRIUM)
    return [sponza(program, name, change), "--env", "sky", *view]


def add_node(document, node):
    document["scenes"][0]["nodes"].append(len(document["nodes"]))
    document["nodes"].append(node)


def add_flight(document):
    """A camera that goes 8 m down the atrium and turns by 50 degrees, in 4 s."""
    turn = lambda degrees: (0, math.sin(math.radians(degrees / 2)), 0, math.cos(math.radians(degrees / 2)))
    data = struct.pack("<16f", 0, 4, 9, 1.7, 0.5, 1, 2.2, -1, *turn(80), *turn(130))
    uri = "data:application/octet-stream;base64," + base64.b64encode(data).decode()
    keys = {"bufferView": len(document["bufferViews"]), "componentType": 5126, "count": 2}
    first, node = len(document["accessors"]), len(document["nodes"])
    document["bufferViews"].append({"buffer": len(document["buffers"]), "byteLength": len(data)})
    document["buffers"].append({"byteLength": len(data), "uri": uri})
    document["accessors"] += [
        {**keys, "type": "SCALAR", "min": [0], "max": [4]},
        {**keys, "type": "VEC3", "byteOffset": 8},
        {**keys, "type": "VEC4", "byteOffset": 32},
    ]
    document["cameras"] = [{"type": "perspective", "perspective": {"yfov": math.radians(60), "znear": 0.05}}]
    add_node(document, {"camera": 0})
    channels = [{"sampler": n, "target": {"node": node, "path": path}} for n, path in enumerate(["translation", "rotation"])]
    document["animations"] = [{"samplers": [{"input": first, "output": first + n} for n in (1, 2)], "channels": channels}]
