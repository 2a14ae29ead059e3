"""LAZ on one thread. Intensity, ring and time take LAS's own slots; the rest are extra bytes."""

from io import BytesIO

import laspy
import numpy as np

from serlic_ros.bench.peers.columns import AXES, Columns, as_uint16, losses, split_returns
from serlic_ros.bench.workload import Workload, total_size
from serlic_ros.cloud import Cloud

BACKEND = laspy.LazBackend.Lazrs  # not LazrsParallel
NUMBER_SLOTS = {
    "intensity": ("intensity", "reflectivity"),
    "point_source_id": ("ring", "channel", "line"),
}
TIME_FIELDS = ("time", "timestamp", "t", "time_stamp")


def laz_workload(cloud: Cloud, precision: float) -> Workload:
    kept, grid, columns = split_returns(cloud, precision)
    slots, homes = _assign_slots(columns)
    header = laspy.LasHeader(point_format=1 if "gps_time" in slots else 0, version="1.2")
    header.scales, header.offsets = np.full(3, precision), np.zeros(3)
    extras = [slot for slot in slots if slot.startswith("extra")]
    header.add_extra_dims([laspy.ExtraBytesParams(slot, slots[slot].dtype) for slot in extras])
    las = laspy.LasData(header, laspy.ScaleAwarePointRecord.zeros(len(grid), header=header))
    las.X, las.Y, las.Z = grid.T
    for slot, values in slots.items():
        las[slot] = values
    las.update_header()

    def check(decoded: laspy.LasData) -> list[str]:
        restored = {axis: np.asarray(decoded[axis]) for axis in AXES}
        for name, (slot, scale) in homes.items():
            values, dtype = np.asarray(decoded[slot]), columns[name].dtype
            bits = values.view(f"u{values.itemsize}").astype(f"u{dtype.itemsize}")
            restored[name] = values / scale if scale else bits.view(dtype)
        return losses(cloud, restored, precision, kept)

    return Workload(
        source=las,
        encode=[_encode],
        decode=[lambda data: laspy.read(BytesIO(data), laz_backend=BACKEND)],
        sizes=total_size,
        losses=check,
    )


def _assign_slots(columns: Columns) -> tuple[Columns, dict[str, tuple[str, int]]]:
    """The values of each LAS dimension, and each field's dimension and scale (0: raw bits)."""
    slots, homes = {}, {}
    for slot, names in NUMBER_SLOTS.items():
        candidates = [name for name in names if name in columns and columns[name].view("u1").any()]
        if candidates and (whole := as_uint16(columns[candidates[0]])):
            slots[slot], homes[candidates[0]] = whole[0], (slot, whole[1])
    for position, (name, values) in enumerate(columns.items()):
        bits = values.view(f"u{values.itemsize}")
        if name in TIME_FIELDS and "gps_time" not in slots:
            # LAZ predicts this slot's bits as an integer, so a narrower time goes in as its bits.
            slots["gps_time"], homes[name] = bits.astype("u8").view("f8"), ("gps_time", 0)
        elif name not in homes:
            slot = f"extra{position}"
            slots[slot], homes[name] = bits, (slot, 0)
    return slots, homes


def _encode(las: laspy.LasData) -> bytes:
    stream = BytesIO()
    las.write(stream, do_compress=True, laz_backend=BACKEND)
    return stream.getvalue()
