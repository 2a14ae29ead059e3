"""The examples of the reference pages."""

import re
import shlex
from importlib import import_module
from importlib.util import find_spec

import pytest
from typer.main import get_command
from typer.testing import CliRunner

from samples import ROOT, drive, write_kitti, write_mcap, write_rosbag2
from serlic_ros.cli import app


@pytest.fixture(autouse=True)
def inputs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for folder in (tmp_path, tmp_path / "archive"):
        write_kitti(folder / "000001.bin")
        write_mcap(folder / "drive.mcap", drive())
        write_rosbag2(folder / "my_bag", drive())


def text_of(page):
    return (ROOT / "docs" / page).read_text()


def blocks(page, language):
    found = re.findall(rf"```{language}\n(.*?)```", text_of(page), re.DOTALL)
    assert found
    return found


@pytest.mark.parametrize("page", ["library.md", "recording.md"])
def test_commands(page):
    for line in "".join(blocks(page, "console")).splitlines():
        if "--rerun" in line and not find_spec("rerun"):
            continue
        result = CliRunner().invoke(app, shlex.split(line)[2:], catch_exceptions=False)
        assert result.exit_code == 0, line


def test_library():
    exec("\n".join(blocks("library.md", "python")), {})


def test_the_references_leave_nothing_out():
    for name, command in get_command(app).commands.items():
        assert f"`{name}`" in text_of("library.md")
        options = [o for parameter in command.params for o in parameter.opts if o.startswith("-")]
        page = {"bench": "benchmarks.md", "train": "models.md"}.get(name, "library.md")
        assert [option for option in options if f"`{option}`" not in text_of(page)] == []
    for module in ("serlic_ros", "serlic_ros.codec", "serlic_ros.convert"):
        assert [n for n in import_module(module).__all__ if n not in text_of("library.md")] == []


def anchors(path):
    headings = re.findall(r"^#+ (.*)", path.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_link_has_a_target():
    broken = []
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")]:
        prose = re.sub(r"```.*?```", "", page.read_text(), flags=re.DOTALL)
        for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose):
            target = page.parent / (name or page.name)
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {name}#{anchor}")
    assert broken == []
