"""The CPU's instructions, and the buffers that clouds pass through between processes."""

import os
import platform

from serlic_ros.doctor.finding import Finding
from serlic_ros.nodes.common.buffers import SEGMENT_BYTES, SOCKET_BYTES

_VECTORS = {"AVX-512": {"+avx512f"}, "AVX2": {"+avx2", "+fma"}, "NEON": {"+neon"}}
_NODES = 2  # an encoder and a decoder


def kernel_features() -> set[str]:
    """What Numba compiles for, which NUMBA_CPU_FEATURES can set below what the CPU has."""
    from numba.core.registry import cpu_target

    *_, features = cpu_target.target_context.codegen().magic_tuple()
    return set(features.split(","))


def check_cpu(features: set[str]) -> Finding:
    cores = len(os.sched_getaffinity(0))
    machine = f"{platform.machine()}, {cores} core{'s' * (cores > 1)}"
    for name, needed in _VECTORS.items():
        if needed <= features:
            return Finding("CPU", f"{machine}, with {name}")
    advice = (
        "The codec gives the same bytes without them, but is many times slower. Unset any "
        "NUMBA_CPU_NAME and NUMBA_CPU_FEATURES, and give a virtual machine its host's CPU type."
    )
    return Finding("CPU", f"{machine}, with neither AVX2 and FMA nor NEON", advice)


def check_socket_buffer(granted: int, cloud_bytes: int) -> Finding:
    """`granted` is as Linux reports it. Half of it goes to bookkeeping."""
    limit = granted // 2
    state = f"a receive buffer holds {limit >> 10:,} KB, and a cloud is {cloud_bytes >> 10:,} KB"
    if limit >= min(cloud_bytes, SOCKET_BYTES):
        return Finding("Sockets", state)
    advice = (
        "A best-effort driver will lose clouds on their way to the encoder. Run this, and put the "
        f"setting in /etc/sysctl.d/ to keep it:\nsudo sysctl -w net.core.rmem_max={SOCKET_BYTES}"
    )
    return Finding("Sockets", state, advice)


def check_shared_memory(free: int) -> Finding:
    state = f"{free >> 20:,} MB free, and each node takes {SEGMENT_BYTES >> 20} MB"
    if free >= (_NODES + 1) * SEGMENT_BYTES:
        return Finding("/dev/shm", state)
    advice = (
        "A node that finds too little does without, and its best-effort subscribers lose clouds. "
        "Give a container --shm-size=256m. fastdds shm clean frees what killed nodes left."
    )
    return Finding("/dev/shm", state, advice)
