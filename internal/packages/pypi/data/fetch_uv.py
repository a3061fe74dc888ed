"""Saves the newest uv and uvx in a folder. The arguments are the gateway's index and that folder.

It does without pip, which Debian's Python lacks. The gateway has checked the wheel's hash.
"""

import io
import json
import os
import platform
import re
import sys
import urllib.request
import zipfile
from pathlib import Path


def read(url: str) -> bytes:
    # The gateway is on loopback, whatever proxy the program has.
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    try:
        with opener.open(url) as reply:
            return bytes(reply.read())
    except OSError as error:
        sys.exit(f"uv could not be fetched: {error}")


def newest_wheel(index: str) -> str:
    # The musl builds are static, so they run on any Linux and in any image.
    system = "macosx" if sys.platform == "darwin" else "musllinux"
    fits = re.compile(rf"uv-([\d.]+)-.*{system}.*_{platform.machine()}\.whl")
    wheels = [
        ([int(part) for part in match[1].split(".")], str(file["url"]))
        for file in json.loads(read(index + "uv/"))["files"]
        if (match := fits.fullmatch(file["filename"])) and not file.get("yanked")
    ]
    if not wheels:
        sys.exit("uv could not be fetched: the package index offers none for this system")
    return max(wheels)[1]


def main(index: str, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(io.BytesIO(read(newest_wheel(index)))) as wheel:
        for name in sorted(wheel.namelist()):
            if name.endswith(("/scripts/uv", "/scripts/uvx")):
                # Another first use may be starting the finished file.
                draft = folder / f".{os.getpid()}"
                draft.write_bytes(wheel.read(name))
                draft.chmod(0o755)
                draft.replace(folder / Path(name).name)


main(sys.argv[1], Path(sys.argv[2]))
