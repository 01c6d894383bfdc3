"""Writes tiny stand-ins for well-known packages, as wheels and as a conda channel, for scenario-kit.

Arguments: conda's folder of downloads, then the environments whose real packages join the channel.
"""

import hashlib
import io
import json
import shutil
import sys
import tarfile
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

Record = dict[str, Any]


@dataclass
class Package:
    name: str
    version: str
    module: str = ""
    needs: tuple[str, ...] = ()
    code: str = ""
    has_command: bool = False
    conda_name: str = ""
    is_published: bool = True


def refuses_numpy_2(error: str) -> str:
    return f"import numpy\nif numpy.__version__ >= '2':\n    raise {error}\n"


NUMPY_2 = """def __getattr__(name):
    if name == 'float_':
        raise AttributeError('`np.float_` was removed in the NumPy 2.0 release. Use `np.float64` instead.')
    raise AttributeError(f"module 'numpy' has no attribute {name!r}")
"""
OLD_PANDAS = refuses_numpy_2(
    "ValueError('numpy.dtype size changed, may indicate binary incompatibility. "
    "Expected 96 from C header, got 88 from PyObject')"
)
OLD_NUMBA = refuses_numpy_2("ImportError('Numba needs NumPy 1.26 or less')")

PACKAGES = [
    Package("numpy", "1.26.4", code="float_ = float\n"),
    Package("numpy", "2.1.3", code=NUMPY_2),
    Package("pandas", "1.5.3", needs=("numpy",), code=OLD_PANDAS),
    Package("pandas", "2.2.3", needs=("numpy",), code="import numpy\n"),
    Package("numba", "0.59.1", needs=("numpy<1.27",), code=OLD_NUMBA),
    Package("numba", "0.61.0", needs=("numpy",)),
    Package("scipy", "1.14.1", needs=("numpy",)),
    Package("matplotlib", "3.9.2"),
    Package("seaborn", "0.13.2"),
    Package("statsmodels", "0.14.4"),
    Package("xarray", "2024.10.0"),
    Package("netCDF4", "1.7.2"),
    Package("h5py", "3.12.1"),
    Package("tqdm", "4.67.0"),
    Package("pysam", "0.22.1"),
    Package("astropy", "6.1.4"),
    Package("torch", "2.5.1", conda_name="pytorch"),
    Package("PyYAML", "6.0.2", module="yaml"),
    Package("scikit-learn", "1.5.2", module="sklearn"),
    Package("scikit-image", "0.24.0", module="skimage"),
    Package("pillow", "11.0.0", module="PIL"),
    Package("opencv-python", "4.10.0.84", module="cv2", conda_name="opencv"),
    Package("opencv-python-headless", "4.10.0.84", module="cv2", conda_name="py-opencv"),
    Package("biopython", "1.84", module="Bio"),
    Package("beautifulsoup4", "4.12.3", module="bs4"),
    Package("python-dotenv", "1.0.1", module="dotenv"),
    Package("multiqc", "1.25.1", has_command=True),
    Package("cutadapt", "4.9", has_command=True),
    Package("snakemake", "8.25.3", has_command=True),
    # In no index, so only an environment that has them will do.
    Package("labtools", "0.3.0", is_published=False),
    Package("labtools", "0.7.1", is_published=False),
    Package("cellsort", "1.1.0", has_command=True, is_published=False),
]


def site_files(package: Package) -> dict[str, str]:
    """What the package puts in site-packages."""
    module = package.module or package.name
    info = f"{package.name.replace('-', '_')}-{package.version}.dist-info"
    files = {
        f"{module}/__init__.py": f"__version__ = '{package.version}'\n{package.code}"
        f"def describe():\n    print('{package.name}', __version__)\n",
        f"{info}/METADATA": f"Metadata-Version: 2.1\nName: {package.name}\nVersion: {package.version}\n"
        + "".join(f"Requires-Dist: {need}\n" for need in package.needs),
        f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
    }
    if package.has_command:
        files[f"{info}/entry_points.txt"] = f"[console_scripts]\n{module} = {module}:describe\n"
    files[f"{info}/RECORD"] = "".join(f"{name},,\n" for name in [*files, f"{info}/RECORD"])
    return files


def write_wheel(package: Package) -> None:
    folder = Path("wheels" if package.is_published else "private")
    folder.mkdir(exist_ok=True)
    file = f"{package.name.replace('-', '_')}-{package.version}-py3-none-any.whl"
    with zipfile.ZipFile(folder / file, "w") as wheel:
        for name, text in site_files(package).items():
            wheel.writestr(name, text)


def write_conda_package(package: Package, channel: Path) -> tuple[Path, Record]:
    name = package.conda_name or package.name.lower()
    needs = ["python", *(need.replace("<", " <") for need in package.needs)]
    record = {
        "name": name, "version": package.version, "build": "py_0", "build_number": 0,
        "depends": needs, "noarch": "python", "subdir": "noarch",
    }
    files = {f"site-packages/{path}": text for path, text in site_files(package).items()}
    paths = [
        {"_path": path, "path_type": "hardlink", "size_in_bytes": len(text),
             "sha256": hashlib.sha256(text.encode()).hexdigest()}
        for path, text in files.items()
    ]
    commands = [f"{name} = {name}:describe"] if package.has_command else []
    link = {"noarch": {"type": "python", "entry_points": commands}, "package_metadata_version": 1}
    files["info/index.json"] = json.dumps(record)
    files["info/paths.json"] = json.dumps({"paths": paths, "paths_version": 1})
    files["info/link.json"] = json.dumps(link)
    archive = channel / "noarch" / f"{name}-{package.version}-py_0.tar.bz2"
    with tarfile.open(archive, "w:bz2") as tar:
        for path, text in files.items():
            member = tarfile.TarInfo(path)
            member.size = len(text)
            tar.addfile(member, io.BytesIO(text.encode()))
    return archive, record


def copy_real_packages(
    downloads: Path, environments: list[Path], channel: Path
) -> Iterator[tuple[Path, Record]]:
    archives = {path.name: path for path in downloads.rglob("*") if path.suffix in (".conda", ".bz2")}
    keys = ("name", "version", "build", "build_number", "depends", "constrains", "noarch", "subdir")
    for environment in environments:
        for path in environment.glob("conda-meta/*.json"):
            meta = json.loads(path.read_text())
            (channel / meta["subdir"]).mkdir(exist_ok=True)
            archive = shutil.copy(archives[meta["fn"]], channel / meta["subdir"])
            yield Path(archive), {key: meta[key] for key in keys if key in meta}


def write_indexes(records: dict[Path, Record], channel: Path) -> None:
    for folder in channel.iterdir():
        index: Record = {"info": {"subdir": folder.name}, "packages": {}, "packages.conda": {}}
        for archive in folder.iterdir():
            data = archive.read_bytes()
            sums = {"md5": hashlib.md5(data).hexdigest(), "sha256": hashlib.sha256(data).hexdigest()}
            section = "packages.conda" if archive.suffix == ".conda" else "packages"
            index[section][archive.name] = dict(records[archive], size=len(data), **sums)
        (folder / "repodata.json").write_text(json.dumps(index))


def main() -> None:
    downloads, *environments = map(Path, sys.argv[1:])
    channel = Path("channels/conda-forge")
    (channel / "noarch").mkdir(parents=True)
    records = dict(copy_real_packages(downloads, environments, channel))
    for package in PACKAGES:
        write_wheel(package)
        if package.is_published:
            archive, record = write_conda_package(package, channel)
            records[archive] = record
    write_indexes(records, channel)


main()
