"""What pip calls to build the package (PEP 517). It runs autotools, and packs the result.

It needs no other Python package, so it works offline and in an empty environment.
"""

import base64
import hashlib
import os
import re
import shutil
import subprocess
import sys
import sysconfig
import tempfile
import zipfile
from pathlib import Path

TOP = Path(__file__).resolve().parents[2]
SOURCES = "configure.ac Makefile.am pyproject.toml README.md NEWS daemon lib conf scripts tests man"
VERSION = re.findall(r"AC_INIT\(\[lyapd\], \[(.*?)\]", (TOP / "configure.ac").read_text())[0]
NAME = f"lyapd-{VERSION}"
TAG = "cp311-abi3-" + re.sub(r"\W", "_", sysconfig.get_platform())
METADATA = f"""Metadata-Version: 2.1
Name: lyapd
Version: {VERSION}
Summary: A certified Lyapunov safety filter between a learned controller and a machine
Requires-Python: >=3.11
Requires-Dist: numpy
Provides-Extra: gymnasium
Requires-Dist: gymnasium>=1.1; extra == "gymnasium"
"""
WHEEL = f"Wheel-Version: 1.0\nGenerator: lyapd\nRoot-Is-Purelib: false\nTag: {TAG}\n"
EVERYWHERE = re.compile(r"lib(c|m|dl|pthread|rt|gcc_s)\.so|ld-linux")


def _copy_sources(folder: Path) -> None:
    built = shutil.ignore_patterns("*.o", "*.lo", ".libs", ".deps", "__pycache__")
    (folder / ".aux/m4").mkdir(parents=True)
    for name in SOURCES.split():
        if (TOP / name).is_dir():
            shutil.copytree(TOP / name, folder / name, ignore=built)
        else:
            shutil.copy(TOP / name, folder)


def _build(folder: Path) -> None:
    """Leaves the package in python/lyapd."""
    _copy_sources(folder)
    environment = {"CFLAGS": "-O2", "LDFLAGS": "-s", **os.environ, "PYTHON": sys.executable}
    for command in (["autoreconf", "--install"],
                    ["./configure", "--with-python", "--enable-static-blas"],
                    ["make", f"-j{len(os.sched_getaffinity(0))}", "python"]):
        try:
            subprocess.check_call(command, cwd=folder, env=environment)
        except (OSError, subprocess.CalledProcessError) as failure:
            sys.exit(f"{failure}\nThis needs all that a build of lyapd needs: see build_packages "
                     "in scripts/common.sh.")


def _bundle_libraries(package: Path) -> None:
    """Copies them in under other names, so that none is taken for a program's own version."""
    if not shutil.which("patchelf"):
        print("With no patchelf, this wheel will use the system's libraries.", file=sys.stderr)
        return
    module = next(package.glob("*.so"))
    listing = subprocess.check_output(["ldd", module], text=True)
    copies = {name: Path(shutil.copy(path, package / name.replace("lib", "liblyapd-", 1)))
              for name, path in re.findall(r"(\S+) => (/.*) \(", listing)
              if not EVERYWHERE.search(name)}
    for file in module, *copies.values():
        changes = [["--set-soname", file.name], ["--set-rpath", "$ORIGIN"],
                   *(["--replace-needed", name, copy.name] for name, copy in copies.items())]
        for change in changes:
            subprocess.check_call(["patchelf", *change, file])


def prepare_metadata_for_build_wheel(metadata_directory: str,
                                     config_settings: object = None) -> str:
    folder = Path(metadata_directory, f"{NAME}.dist-info")
    folder.mkdir()
    (folder / "METADATA").write_text(METADATA)
    (folder / "WHEEL").write_text(WHEEL)
    return folder.name


def _pack(folder: Path, wheel: Path) -> None:
    record = f"{prepare_metadata_for_build_wheel(str(folder))}/RECORD"
    lines = []
    with zipfile.ZipFile(wheel, "w", zipfile.ZIP_DEFLATED) as archive:
        for file in sorted(filter(Path.is_file, folder.rglob("*"))):
            name, data = str(file.relative_to(folder)), file.read_bytes()
            digest = base64.urlsafe_b64encode(hashlib.sha256(data).digest()).decode().rstrip("=")
            lines.append(f"{name},sha256={digest},{len(data)}\n")
            archive.write(file, name)
        archive.writestr(record, "".join(lines) + f"{record},,\n")


def build_wheel(wheel_directory: str, config_settings: object = None,
                metadata_directory: str | None = None) -> str:
    wheel = Path(wheel_directory, f"{NAME}-{TAG}.whl")
    with tempfile.TemporaryDirectory() as work:
        tree, contents = Path(work, "tree"), Path(work, "contents")
        _build(tree)
        shutil.copytree(tree / "python", contents, copy_function=shutil.copy)
        _bundle_libraries(contents / "lyapd")
        _pack(contents, wheel)
    return wheel.name


def build_sdist(sdist_directory: str, config_settings: object = None) -> str:
    with tempfile.TemporaryDirectory() as work:
        _copy_sources(Path(work, NAME))
        Path(work, NAME, "PKG-INFO").write_text(METADATA)
        return Path(shutil.make_archive(f"{sdist_directory}/{NAME}", "gztar", work, NAME)).name
