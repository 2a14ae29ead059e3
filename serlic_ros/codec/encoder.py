"""A cloud to a frame, in three stages. `decoder.py` takes the same steps backwards."""

from __future__ import annotations

import copy
import math
import numbers
import zlib
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from serlic_ros.cloud import REFLECTANCE_FIELDS, Cloud, as_cloud
from serlic_ros.codec.classes import find_reflectance
from serlic_ros.codec.columns import Column, is_opaque, join_rows, split_point, split_rows
from serlic_ros.codec.container import Envelope, checksum, seal
from serlic_ros.codec.devices import Runner, choose_runner
from serlic_ros.codec.fields import FieldCoder
from serlic_ros.codec.geometry import Geometry, no_geometry, write_geometry
from serlic_ros.codec.layout import write_layout
from serlic_ros.codec.pipeline import Pipeline, Stage
from serlic_ros.codec.reflectance import ReflectanceEncoder
from serlic_ros.codec.survey import layout_of_rows, rounded, survey, turn_axes
from serlic_ros.codec.wire import Writer
from serlic_ros.errors import CloudError
from serlic_ros.model.files import Model
from serlic_ros.model.store import ModelName, accept_model, is_shipped, load_model

DEFAULT_MODEL = "general"
MIN_MODELLED_POINTS = 256  # fewer do not pay for the network's tables


@dataclass
class Draft:
    """A frame on its way through the stages."""

    source: Cloud
    envelope: Envelope
    sections: list[Writer] = field(default_factory=list)
    reflectance: ReflectanceEncoder | None = None

    def new_section(self) -> Writer:
        self.sections.append(Writer())
        return self.sections[-1]


class Encoder:
    """Holds the settings. Frames share no state, so any threads may call the stages at once."""

    def __init__(
        self,
        precision: float | None = None,
        model: ModelName = DEFAULT_MODEL,
        device: str = "auto",
    ) -> None:
        self.precision, self.device = _checked(precision), device
        self.model: Model | None = load_model(model)
        self._runner: Runner = choose_runner(device)
        # The file that must travel with the frames; see `accept_model`.
        self.own_model: bytes = (
            self.model.data if self.model and not is_shipped(self.model) else b""
        )
        if self.own_model:
            accept_model(self.own_model)

    @property
    def stages(self) -> tuple[Stage, ...]:
        """Only the first depends on `precision` and `model`."""
        return self.build_contexts, self.run_network, self.write_frame

    def at_precision(self, precision: float | None) -> Encoder:
        other = copy.copy(self)
        other.precision = _checked(precision)
        return other

    def without_model(self) -> Encoder:
        other = copy.copy(self)
        other.model = None
        return other

    def __call__(self, cloud: Any) -> bytes:
        return self.write_frame(self.run_network(self.build_contexts(cloud)))

    def pipeline(self) -> Pipeline:
        """A thread for each stage."""
        return Pipeline(self.stages)

    def build_contexts(self, source: Any) -> Draft:
        """CC: split the fields, recover the scan lines, and predict all but the reflectance."""
        cloud = as_cloud(source)
        draft = Draft(
            cloud, Envelope(replace(cloud, data=b""), len(cloud.data), b"", self.precision or 0.0)
        )
        if is_opaque(cloud):
            return draft
        axes, others = split_point(cloud)
        point_bytes, spare = split_rows(cloud)
        draft.new_section().later(lambda: zlib.compress(spare) if spare else b"")
        if axes:
            point_bytes, geometry, fields = self._write_points(draft, point_bytes, axes, others)
        else:
            layout = layout_of_rows(len(point_bytes), cloud.width)
            write_layout(draft.new_section(), layout)
            geometry = no_geometry(layout)
            fields = FieldCoder(layout, geometry.order)
        self._write_fields(draft, point_bytes, others, geometry, fields)
        decoded = join_rows(cloud, point_bytes, spare)
        draft.envelope = replace(draft.envelope, data_checksum=checksum(decoded))
        return draft

    def run_network(self, draft: Draft) -> Draft:
        """NN: give each point's reflectance its probability."""
        if draft.reflectance:
            draft.reflectance.run_network(self._runner)
        return draft

    def write_frame(self, draft: Draft) -> bytes:
        """AC: range-code everything, and seal the frame."""
        sections = [writer.finish() for writer in draft.sections]
        data = draft.source.data
        if sections and sum(1 + len(section) for section in sections) < len(data):  # with sizes
            return seal(draft.envelope, sections)
        return encode_plain(draft.source, self.precision or 0.0)

    def _write_points(
        self, draft: Draft, point_bytes: np.ndarray, axes: list[Column], others: list[Column]
    ) -> tuple[np.ndarray, Geometry, FieldCoder]:
        """The order and the coordinates. Returns the points as they will be decoded, too."""
        found = survey(point_bytes, axes, others, draft.source.width, self.precision)
        draft.envelope = replace(
            draft.envelope, precision=found.precision, is_turned=found.is_turned
        )
        write_layout(draft.new_section(), found.layout)
        writer = draft.new_section()
        geometry = write_geometry(writer, found.layout, found.grid, found.units, found.xyz)
        fields = FieldCoder(found.layout, geometry.order)
        point_bytes = rounded(point_bytes, axes, found)
        verbatim = point_bytes.take(found.layout.verbatim.order, axis=0)
        for axis in turn_axes(axes, found.is_turned):
            fields.write_verbatim(writer, axis.read(verbatim), axis.dtype)
        return point_bytes, geometry, fields

    def _write_fields(
        self,
        draft: Draft,
        point_bytes: np.ndarray,
        columns: list[Column],
        geometry: Geometry,
        fields: FieldCoder,
    ) -> None:
        writers = {column: draft.new_section() for column in columns}
        fresh, geometry.order.is_hurried = geometry.scan.order, self.model is None
        is_worthwhile = (
            self.model and MIN_MODELLED_POINTS <= len(fresh) <= self.model.config.max_points
        )
        found = find_reflectance(point_bytes, columns, fresh) if is_worthwhile else None
        if self.model and found:
            column, keys, dictionary = found
            writer = writers.pop(column)
            draft.reflectance = ReflectanceEncoder(
                writer, self.model, geometry, dictionary, column.dtype
            )
            fields.write_others(writer, keys, column.dtype)
            draft.envelope = replace(
                draft.envelope, model_hash=self.model.hash, modelled_column=columns.index(column)
            )
        for column, writer in writers.items():
            is_measured = column.name.lower() in REFLECTANCE_FIELDS
            fields.write(writer, column.read(point_bytes), column.dtype, by_kind=is_measured)


def encode_plain(cloud: Any, precision: float = 0.0) -> bytes:
    """An exact frame that needs no predictor: the cloud's bytes through zlib."""
    cloud = as_cloud(cloud)
    data = cloud.data
    envelope = Envelope(replace(cloud, data=b""), len(data), checksum(data), precision, True)
    return seal(envelope, [zlib.compress(data, 1)])


def _checked(precision: Any) -> float | None:
    if precision is None:
        return None
    is_number = isinstance(precision, numbers.Real) and not isinstance(precision, bool)
    if not is_number or not 0 <= precision < math.inf:
        raise CloudError(f"precision is {precision!r}; expected 0 or a positive, finite number")
    return float(precision)
