"""A real Dask cluster, whose processes listen on loopback alone."""

import os
import signal
import socket
from contextlib import closing

import pytest

from samples import CLOUDS, MALFORMED, drive, snapshot, write_kitti, write_mcap, write_own_model
from serlic_ros.convert import compress, decompress, workers

distributed = pytest.importorskip("distributed")


def outputs(folder):
    return {name: data for name, data in snapshot(folder).items() if name != ".serlic-done"}


def test_the_output_is_the_same_though_a_worker_is_killed(tmp_path):
    archive = tmp_path / "archive"
    write_kitti(archive / "scan.bin")
    write_mcap(archive / "a.mcap", drive([*CLOUDS * 20, MALFORMED]), chunk_size=9)
    model = write_own_model(tmp_path / "own.safetensors")
    compress(archive, tmp_path / "local", model=model)
    decompress(tmp_path / "local", tmp_path / "local_restored")

    cluster = distributed.LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", local_directory=tmp_path,
        dashboard_address="127.0.0.1:0", worker_dashboard_address="127.0.0.1:0",
        scheduler_kwargs={"dashboard": False}, env={"SERLIC_MODEL_DIR": str(tmp_path / "theirs")},
    )  # fmt: skip
    with cluster:
        victim, killed = cluster.workers[0].pid, []

        def kill_on_the_way(done, total):
            if done > total / 3 and not killed:
                os.kill(victim, signal.SIGKILL)
                killed.append(done / total)

        address = cluster.scheduler_address
        compress(
            archive, tmp_path / "remote", model=model, scheduler=address, progress=kill_on_the_way
        )
        decompress(tmp_path / "remote", tmp_path / "remote_restored", scheduler=address)
    assert killed[0] < 0.5
    assert list((tmp_path / "theirs").iterdir())  # the workers did the coding
    assert outputs(tmp_path / "remote") == outputs(tmp_path / "local")
    assert outputs(tmp_path / "remote_restored") == outputs(tmp_path / "local_restored")


def test_no_scheduler_answers(tmp_path, monkeypatch):
    monkeypatch.setattr(workers, "_CONNECT_SECONDS", 0.2)
    with closing(socket.socket()) as unused:
        unused.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{unused.getsockname()[1]}"
        with pytest.raises(workers.ClusterError, match="no Dask scheduler answers"):
            compress(write_kitti(tmp_path / "a.bin"), tmp_path / "a.serlic", scheduler=address)
