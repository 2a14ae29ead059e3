"""A frame to a cloud, in three stages."""

from __future__ import annotations

import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace

import numpy as np

from serlic_ros.cloud import Cloud
from serlic_ros.codec.columns import Column, is_opaque, join_rows, split_point
from serlic_ros.codec.container import Envelope, checksum, unseal
from serlic_ros.codec.devices import choose_runner
from serlic_ros.codec.fields import FieldCoder
from serlic_ros.codec.geometry import Geometry, no_geometry, read_geometry
from serlic_ros.codec.layout import Layout, read_layout
from serlic_ros.codec.pipeline import Pipeline, Stage, in_turn
from serlic_ros.codec.reflectance import ReflectanceDecoder
from serlic_ros.codec.survey import turn_axes
from serlic_ros.codec.wire import Reader, require
from serlic_ros.errors import FrameError
from serlic_ros.model.store import ModelName, accept_model, find_model, load_model

_THREADS = 2


@dataclass
class _Body:
    """The sections of a frame that is not opaque, and what has been read of them."""

    point_bytes: np.ndarray
    spare: bytes
    fields: FieldCoder
    readers: dict[Column, Reader]
    modelled: Column | None = None
    reflectance: ReflectanceDecoder | None = None


@dataclass
class Opened:
    """A frame on its way through the stages."""

    envelope: Envelope
    body: _Body | bytes


class Decoder:
    """Models are found by their hash. `model` is the file of one that this machine has not seen."""

    def __init__(self, model: ModelName | None = None, device: str = "auto") -> None:
        if model is not None and (own := load_model(model)):
            accept_model(own.data)
        self._runner = choose_runner(device)
        self.stages: tuple[Stage, ...] = (self.read_points, self.run_network, self.assemble)

    def __call__(self, data: bytes) -> Cloud:
        return self.assemble(self.run_network(self.read_points(data)))

    def pipeline(self, stages: Sequence[Stage] = ()) -> Pipeline:
        """Two threads, each taking every other frame through all the stages, or through `stages`.

        A thread for each stage is slower here: the middle one takes two thirds of the time, and
        needs the GIL so often that the others keep it waiting.
        """
        return Pipeline([in_turn(stages or self.stages)], _THREADS)

    def read_points(self, data: bytes) -> Opened:
        """Check the frame, and decode the order and the coordinates."""
        envelope, sections = unseal(data)
        if envelope.is_preview:
            raise FrameError("the frame is a preview, which `serlic_ros.decode_stream` decodes")
        with _within_memory(envelope):
            if envelope.is_opaque:
                return Opened(envelope, _inflate(sections[0], envelope.data_size))
            return Opened(envelope, _open_sections(envelope, sections))

    def run_network(self, frame: Opened) -> Opened:
        """The network and the coder, in lockstep."""
        if isinstance(frame.body, _Body) and frame.body.reflectance:
            with _within_memory(frame.envelope):
                frame.body.reflectance.run_network(self._runner)
        return frame

    def assemble(self, frame: Opened) -> Cloud:
        """Decode the other fields, and prove the result right."""
        envelope, body = frame.envelope, frame.body
        with _within_memory(envelope):
            data = bytes(_read_fields(envelope.cloud, body)) if isinstance(body, _Body) else body
        require(checksum(data) == envelope.data_checksum, "the decoded cloud fails its checksum")
        return replace(envelope.cloud, data=data)


@contextmanager
def _within_memory(envelope: Envelope) -> Iterator[None]:
    """A few bytes can stand for a great many equal points."""
    try:
        yield
    except MemoryError:
        points, size = envelope.cloud.height * envelope.cloud.width, envelope.data_size
        raise FrameError(f"memory ran out for a cloud of {points} points in {size} bytes") from None


def _open_sections(envelope: Envelope, sections: list[memoryview]) -> _Body:
    cloud = envelope.cloud
    model = find_model(envelope.model_hash) if envelope.model_hash else None
    require(not is_opaque(cloud), "its layout cannot have columns")
    axes, others = split_point(cloud, envelope.version)
    needed, points = 2 + bool(axes) + len(others), cloud.height * cloud.width
    require(len(sections) == needed, f"it has {len(sections)} sections in place of {needed}")
    readers = map(Reader, sections)
    # The header's sizes get their memory only once these two sections have borne them out.
    spare = _inflate(next(readers).blob(), envelope.data_size - points * cloud.point_step)
    layout = read_layout(next(readers), points)
    point_bytes = np.zeros((points, cloud.point_step), np.uint8)
    if axes:
        axes = turn_axes(axes, envelope.is_turned)
        geometry, fields = _read_coordinates(next(readers), layout, axes, point_bytes)
    else:
        require(not len(layout.fresh.order), "it has positions, but no fields for them")
        geometry = no_geometry(layout)
        fields = FieldCoder(layout, geometry.order)
    body = _Body(point_bytes, spare, fields, dict(zip(others, readers, strict=True)))
    if model:
        require(envelope.modelled_column < len(others), "its model has no field to code")
        column = body.modelled = others[envelope.modelled_column]
        reader = body.readers[column]
        body.reflectance = ReflectanceDecoder(reader, model, geometry, column.dtype)
    return body


def _read_coordinates(
    reader: Reader, layout: Layout, axes: list[Column], point_bytes: np.ndarray
) -> tuple[Geometry, FieldCoder]:
    geometry = read_geometry(reader, layout)
    fields = FieldCoder(layout, geometry.order)
    for axis, values in zip(axes, geometry.xyz(), strict=True):
        column = axis.view(point_bytes)
        with np.errstate(all="ignore"):  # a damaged frame may hold anything
            column[layout.fresh.order] = values.astype(axis.dtype)
        column[layout.repeats.order] = column[layout.originals]
        axis.write(point_bytes, fields.read_verbatim(reader, axis.dtype), layout.verbatim.order)
    return geometry, fields


def _read_fields(cloud: Cloud, body: _Body) -> memoryview:
    if body.modelled and body.reflectance:
        column, fresh_keys = body.modelled, body.reflectance.finish()
        keys = body.fields.read_others(body.readers.pop(column), fresh_keys, column.dtype)
        column.write(body.point_bytes, keys)
    for column, reader in body.readers.items():
        column.write(body.point_bytes, body.fields.read(reader, column.dtype))
    return join_rows(cloud, body.point_bytes, body.spare)


def _inflate(packed: memoryview, size: int) -> bytes:
    try:
        data = zlib.decompressobj().decompress(packed, size + 1)
    except zlib.error as error:
        raise FrameError(f"the frame is damaged: {error}") from None
    require(len(data) == size, f"a section holds {len(data)} bytes in place of {size}")
    return data
