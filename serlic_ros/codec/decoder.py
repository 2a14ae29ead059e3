"""A frame to a cloud, in three stages."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from serlic_ros.cloud import Cloud
from serlic_ros.codec.fields.coder import FieldCoder
from serlic_ros.codec.fields.series import to_numbers
from serlic_ros.codec.frame.columns import Column, is_opaque, join_rows, split_point, turn_axes
from serlic_ros.codec.frame.container import Envelope, checksum, unseal
from serlic_ros.codec.frame.spare import inflate
from serlic_ros.codec.frame.wire import Reader, require
from serlic_ros.codec.geometry.coder import Geometry, no_geometry, read_grid
from serlic_ros.codec.order.point_order import PointOrder
from serlic_ros.codec.pipeline import Pipeline, Stage, in_turn, usable_cores
from serlic_ros.codec.reflectance.coder import ReflectanceDecoder
from serlic_ros.codec.reflectance.devices import choose_runner
from serlic_ros.codec.sections import find_reader
from serlic_ros.errors import FrameError
from serlic_ros.model.store import ModelName, accept_model, find_model, load_model


class _Body(NamedTuple):
    """The sections of a frame that is not opaque, and what has been read of them."""

    point_bytes: np.ndarray
    spare: bytes
    fields: FieldCoder
    readers: dict[Column, Reader]
    reflectance: ReflectanceDecoder | None


class Opened(NamedTuple):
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
        """A thread for each core, which takes a frame through all the stages, or `stages`."""
        return Pipeline([in_turn(stages or self.stages)], max(2, usable_cores()))

    def read_points(self, data: bytes) -> Opened:
        """Check the frame, and decode the order and the coordinates."""
        envelope, sections = unseal(data)
        if envelope.is_preview:
            raise FrameError("the frame is a preview, which `serlic_ros.decode_stream` decodes")
        with _within_memory(envelope):
            if envelope.is_opaque:
                return Opened(envelope, inflate(sections[0], envelope.data_size))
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
            data = bytes(_read_fields(envelope, body)) if isinstance(body, _Body) else body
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
    cloud, version = envelope.cloud, envelope.version
    model = find_model(envelope.model_hash) if envelope.model_hash else None
    require(not is_opaque(cloud), "its layout cannot have columns")
    axes, columns = split_point(cloud, version)
    needed, points = 2 + bool(axes) + len(columns), cloud.height * cloud.width
    require(len(sections) == needed, f"it has {len(sections)} sections in place of {needed}")
    spare_section, order_section, *rest = (Reader(part, version) for part in sections)

    # The header's sizes get their memory only once these two sections have borne them out.
    spare = inflate(spare_section.blob(), envelope.data_size - points * cloud.point_step)
    point_order = find_reader("order", order_section)(order_section, points)
    point_bytes = np.zeros((points, cloud.point_step), np.uint8)
    geometry = _read_geometry(rest[0], point_order) if axes else no_geometry(point_order)
    fields = FieldCoder(point_order, geometry.order)
    if axes:
        axes = turn_axes(axes, envelope.is_turned)
        geometry.store(point_bytes, axes, point_order)
        for axis in axes:
            keys = fields.read_verbatim(rest[0], axis.dtype, expand=False)
            axis.write(point_bytes, keys, points=point_order.verbatim.order)

    readers, reflectance = dict(zip(columns, rest[bool(axes) :], strict=True)), None
    if model:
        require(envelope.modelled_column < len(columns), "its model has no field to code")
        section = readers[column := columns[envelope.modelled_column]]
        reflectance = find_reader("reflectance", section)(section, model, geometry, column)
    return _Body(point_bytes, spare, fields, readers, reflectance)


def _read_geometry(section: Reader, point_order: PointOrder) -> Geometry:
    grid = read_grid(section)
    return find_reader("geometry", section)(section, point_order, grid)


def _read_fields(envelope: Envelope, body: _Body) -> memoryview:
    point_bytes, spare, fields, readers, reflectance = body
    if reflectance:
        column, (entries, ranks) = reflectance.column, reflectance.finish()
        fields.unique.learn_from(ranks, to_numbers(entries, column.dtype), envelope.version)
        unique_keys = entries.take(ranks, mode="clip")
        keys = fields.read_others(readers.pop(column), unique_keys, column.dtype)
        column.write(point_bytes, keys, fields.point_order.slots)
    for column, section in readers.items():
        find_reader("column", section)(fields, section, column, point_bytes)
    return join_rows(envelope.cloud, point_bytes, spare)
