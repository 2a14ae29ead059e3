"""Run the commands on files and folders, and look at the results without the product's readers."""

import os
import stat

import numpy as np
from typer.testing import CliRunner

from serlic_ros.cli import app
from serlic_ros.simulate import scan

STREET = scan(lines=16, columns=128).points


def run(*arguments, status=0):
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def there_and_back(source, *options):
    """Takes it through compress, verify and decompress. Returns the compressed and the restored."""
    is_scan = source.suffix in (".bin", ".pcd", ".ply")
    small = source.with_name(f"small_{source.name}{'.serlic' * is_scan}")
    restored = source.with_name(f"restored_{source.name}")
    run("compress", source, small, "--force", *options)
    run("verify", source, small)
    run("decompress", small, restored, "--force")
    return small, restored


def table(*extra, seed=0):
    """float32 [points, 3 + len(extra)] of a scan. Each extra is a field's name, or "noise"."""
    random = np.random.default_rng(seed)
    columns = [
        random.random(len(STREET)) if n == "noise" else STREET[n] for n in ("x", "y", "z", *extra)
    ]
    return np.stack(columns, axis=1).astype("<f4")


def put(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else bytes(content))
    return path


def listing(folder):
    """By name, each entry's kind and mode, time, link text and first hard link."""
    found, inodes = {}, {}
    for path in (folder, *sorted(folder.rglob("*"))):
        if path.name != ".serlic-done":
            status, name = path.lstat(), str(path.relative_to(folder))
            text = os.readlink(path) if path.is_symlink() else None  # noqa: PTH115
            first = inodes.setdefault(status.st_ino, name)
            found[name] = stat.filemode(status.st_mode), status.st_mtime_ns, text, first
    return found
