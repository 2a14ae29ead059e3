# Runs `make test` in the official ROS images, where the tests of the launch files and of
# sensor_msgs_py are not skipped. This workflow has never run; only actionlint has checked it.
name: ROS

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        distro: [humble, jazzy, kilted]
        runner: [ubuntu-24.04, ubuntu-24.04-arm]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 90
    container:
      image: ros:${{ matrix.distro }}-ros-base
      options: --shm-size=2g # each node takes its Fast DDS segment from /dev/shm
    defaults:
      run:
        shell: bash
    env:
      DEBIAN_FRONTEND: noninteractive
      # torch's CPU build spares several GB of CUDA libraries.
      PIP_EXTRA_INDEX_URL: https://download.pytorch.org/whl/cpu
      VENV: .venv
    steps:
      - uses: actions/checkout@v5

      - name: Install what package.xml names
        run: |
          git config --global --add safe.directory "$PWD"
          apt-get update
          apt-get install --yes --no-install-recommends curl iproute2 python3-dev python3-venv
          rosdep update --rosdistro "$ROS_DISTRO"
          rosdep install --yes --from-paths . --ignore-src

      # constriction has no wheel for Linux on ARM. Its source needs Rust 1.85, which is newer than
      # Ubuntu's default, and has no Python module unless this feature is asked for.
      - name: Install Rust
        if: runner.arch == 'ARM64'
        run: |
          curl --fail --silent --show-error https://sh.rustup.rs | sh -s -- -y --profile minimal
          echo "$HOME/.cargo/bin" >> "$GITHUB_PATH"
          echo "MATURIN_PEP517_ARGS=--features pybindings" >> "$GITHUB_ENV"

      - name: Install as the README says, and use the command
        run: |
          # shellcheck source=/dev/null
          source "/opt/ros/$ROS_DISTRO/setup.bash"
          mkdir -p "$RUNNER_TEMP/ws/src" && cp -a . "$RUNNER_TEMP/ws/src/serlic_ros"
          "$RUNNER_TEMP/ws/src/serlic_ros/tools/setup"
          cd "$(mktemp -d)"
          "$RUNNER_TEMP/ws/.venv/bin/python" "$GITHUB_WORKSPACE/tools/try_install.py"

      - name: Test
        run: |
          # shellcheck source=/dev/null
          source "/opt/ros/$ROS_DISTRO/setup.bash"
          make test ARGS="--junitxml=$RUNNER_TEMP/report.xml"

      - name: Check that no test of the installation was skipped
        shell: python3 {0}
        run: |
          import os
          from xml.etree import ElementTree

          cases = ElementTree.parse(os.environ["RUNNER_TEMP"] + "/report.xml").iter("testcase")
          files = ("test_install", "test_launch")
          cases = [case for case in cases if case.get("classname").endswith(files)]
          skipped = [case.get("name") for case in cases if case.find("skipped") is not None]
          assert cases and not skipped, f"of {len(cases)} tests, these were skipped: {skipped}"
