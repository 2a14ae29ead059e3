"""tools/setup's decisions, with the programs that it calls replaced by ones that take notes."""

import subprocess

import pytest

from samples import ROOT

# What `python -m venv` leaves is another of its kind.
PYTHON = """
case "$*" in
  *numpy.__version__*) echo 1 ;;
  *rclpy*) [ -z "$NO_ROS" ] || { echo "No module named 'rclpy'" >&2; exit 1; } ;;
  "-m venv"*) mkdir -p "$4/bin" && cp "$0" "$4/bin/python" && cp "$0" "$4/bin/pip" ;;
esac
"""
RUSTUP = """
echo 'echo "rustup $*" >> "$NOTES"; mkdir -p "$CARGO_HOME/bin"; cd "$CARGO_HOME/bin"'
echo 'printf "#!/bin/sh\\necho cargo 1.100.0\\n" > cargo; chmod +x cargo'
"""
PROGRAMS = {
    "python3": PYTHON,
    "colcon": "mkdir -p install && touch install/local_setup.bash",
    "serlic": "",
    "uname": 'echo "$MACHINE"',
    "cargo": 'echo "cargo $RUST (a hash and a date)"',
    "curl": RUSTUP,
}


@pytest.fixture
def workspace(tmp_path):
    (tmp_path / "bin").mkdir()
    for name, body in PROGRAMS.items():
        note = f'echo "{name} $* [$MATURIN_PEP517_ARGS]" >> "$NOTES"'
        (tmp_path / "bin" / name).write_text(f"#!/bin/sh\n{note}\n{body}\n")
        (tmp_path / "bin" / name).chmod(0o755)
    (tmp_path / "my ws/src").mkdir(parents=True)
    (tmp_path / "my ws/src/serlic_ros").symlink_to(ROOT)
    return tmp_path / "my ws"


def setup(workspace, *arguments, **variables):
    notes = workspace.parent / "notes.txt"
    notes.write_text("")
    path = f"{workspace.parent}/bin:/usr/bin:/bin"
    variables = {"PATH": path, "NOTES": notes, "MACHINE": "x86_64", "RUST": "1.85.0"} | variables
    command = [workspace / "src/serlic_ros/tools/setup", *arguments]
    result = subprocess.run(
        command, cwd="/", env=variables, capture_output=True, text=True, check=False
    )
    return result, notes.read_text()


def test_a_second_run_keeps_the_venv_and_the_layout(workspace):
    result, notes = setup(workspace, "--symlink-install")
    assert result.returncode == 0, result.stderr
    assert f"-m venv --system-site-packages {workspace}/.venv" in notes
    assert f"install numpy==1.* {workspace}/src/serlic_ros []" in notes
    assert notes.endswith("--symlink-install []\nserlic warmup []\nserlic doctor []\n")
    assert "cargo" not in notes
    (workspace / "install/.colcon_install_layout").write_text("merged\n")
    result, notes = setup(workspace)
    assert result.returncode == 0, result.stderr
    assert "-m venv" not in notes
    assert "--merge-install" in notes


@pytest.mark.parametrize(("rust", "is_too_old"), [("1.75.0", True), ("1.85.0", False)])
def test_on_arm_rust_is_installed_once_and_only_if_needed(workspace, rust, is_too_old):
    result, notes = setup(workspace, MACHINE="aarch64", RUST=rust)
    assert result.returncode == 0, result.stderr
    assert "src/serlic_ros [--features pybindings]" in notes
    assert ("rustup -y --no-modify-path" in notes) == is_too_old
    assert (workspace / ".venv/rust/bin/cargo").exists() == is_too_old
    result, notes = setup(workspace, MACHINE="aarch64", RUST=rust)
    assert result.returncode == 0, result.stderr
    assert "curl" not in notes


def test_without_ros_it_says_so_and_makes_nothing(workspace):
    result, _ = setup(workspace, NO_ROS="1")
    assert result.returncode == 1
    assert "source /opt/ros/DISTRO/setup.bash" in result.stderr
    assert [path.name for path in workspace.iterdir()] == ["src"]
