"""A cloud to a frame, in the paper's three stages. `decoder.py` takes the same steps backwards."""

from __future__ import annotations

import copy
import math
import numbers
import zlib
from contextlib import closing
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

from serlic_ros.cloud import Cloud, as_cloud
from serlic_ros.codec.analysis.field_trials import FieldPlanner
from serlic_ros.codec.analysis.finer_grid import BLURRING, choose_finer_grid
from serlic_ros.codec.analysis.geometry_trials import is_better_as_stored, plan_geometry
from serlic_ros.codec.analysis.hints import Choices, Hints, stream_hints
from serlic_ros.codec.analysis.reflectance_choice import choose_reflectance
from serlic_ros.codec.analysis.survey import Survey, survey
from serlic_ros.codec.fields.coder import FieldCoder
from serlic_ros.codec.fields.series import to_numbers
from serlic_ros.codec.frame.columns import is_opaque, join_rows, split_point, split_rows
from serlic_ros.codec.frame.container import Envelope, checksum, seal
from serlic_ros.codec.frame.spare import write_spare
from serlic_ros.codec.frame.wire import VERSION, Writer
from serlic_ros.codec.geometry.coder import Geometry, write_geometry
from serlic_ros.codec.order.point_order import write_point_order
from serlic_ros.codec.pipeline import Pipeline, Stage, threads_for_stages
from serlic_ros.codec.reflectance.coder import ReflectanceEncoder
from serlic_ros.codec.reflectance.devices import Runner, choose_runner
from serlic_ros.errors import CloudError
from serlic_ros.model.files import Model
from serlic_ros.model.store import ModelName, accept_model, is_shipped, load_model
from serlic_ros.selection import FieldNames, checked_fields, keep_fields

DEFAULT_MODEL = "general"


class Draft(NamedTuple):
    """A frame on its way through the stages. An opaque one has only its source."""

    source: Cloud
    envelope: Envelope | None = None
    sections: tuple[Writer, ...] = ()
    reflectance: ReflectanceEncoder | None = None
    source_fields: tuple[str, ...] | None = None


class Encoder:
    """Holds the settings. Frames share no state, so any threads may call the stages at once."""

    def __init__(
        self,
        precision: float | None = None,
        model: ModelName = DEFAULT_MODEL,
        device: str = "auto",
        fields: FieldNames = None,
    ) -> None:
        self.precision, self.device = _checked(precision), device
        self.fields = checked_fields(fields)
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
        """Only the first depends on `precision`, `model` and `fields`."""
        return self.build_contexts, self.run_network, self.write_frame

    def at_precision(self, precision: float | None) -> Encoder:
        other = copy.copy(self)
        other.precision = _checked(precision)
        return other

    def with_all_fields(self) -> Encoder:
        other = copy.copy(self)
        other.fields = None
        return other

    def without_model(self) -> Encoder:
        other = copy.copy(self)
        other.model = None
        return other

    def __call__(self, cloud: Any) -> bytes:
        return self.write_frame(self.run_network(self.build_contexts(cloud)))

    def pipeline(self) -> Pipeline:
        """Each stage has threads of its own. Frames reuse choices."""
        hints = stream_hints()
        stages = lambda item: self.build_contexts(*item), *self.stages[1:]
        return Pipeline(stages, threads_for_stages(), lambda cloud: (cloud, next(hints)))

    def build_contexts(self, source: Any, hints: Hints | None = None) -> Draft:
        """CC: split the fields, recover the scan lines, and predict all but the reflectance."""
        with closing(hints or Hints()) as own:
            cloud, source_fields = _selected(source, self.fields)
            if is_opaque(cloud):
                return Draft(cloud, source_fields=source_fields)
            choices = own.choices_for(cloud)
            grid = choose_finer_grid(cloud, self.precision, choices, self._size_on)
            return self._draft(cloud, grid, choices)._replace(source_fields=source_fields)

    def _size_on(self, cloud: Cloud, grid: float) -> int:
        trial = self if (self.precision or 0) >= BLURRING else self.without_model()
        return len(trial.write_frame(trial.run_network(trial._draft(cloud, grid, {}))))

    def _draft(self, cloud: Cloud, grid: float | None, choices: Choices) -> Draft:
        point_bytes, spare = split_rows(cloud)
        axes, columns = split_point(cloud)
        write_spare(spare_section := Writer(), spare)
        look = partial(survey, point_bytes, axes, columns, cloud.width, grid, choices)
        positions = _code_positions(look(), choices) or _code_positions(
            look(may_be_scan=False), choices
        )
        assert positions
        found, order_section, geometry_section, geometry = positions
        point_bytes, point_order = found.point_bytes, found.point_order

        fields = FieldCoder(point_order, geometry.order)
        planner = FieldPlanner(fields, point_bytes, columns, choices, may_filter=bool(self.model))
        for axis in found.axes:
            planner.verbatim(axis).write(geometry_section)

        sections, reflectance = {column: Writer() for column in columns}, None
        modelled = choose_reflectance(point_bytes, columns, point_order, geometry, self.model)
        if modelled:
            reflectance = ReflectanceEncoder(sections[modelled.column], modelled)
            entries, _, ranks = modelled.dictionary
            fields.unique.learn_from(ranks, to_numbers(entries, modelled.column.dtype), VERSION)
            for plan in planner.others(modelled.column, modelled.keys):
                plan.write(sections[modelled.column])
        for column in columns:
            if not modelled or column != modelled.column:
                planner.column(column).write(sections[column])

        envelope = Envelope(
            replace(cloud, data=b""),
            len(cloud.data),
            checksum(join_rows(cloud, point_bytes, spare)),
            self.precision or found.precision,
            is_turned=found.is_turned,
            model_hash=modelled.model.hash if modelled else None,
            modelled_column=columns.index(modelled.column) if modelled else 0,
        )
        ahead = spare_section, order_section, *[geometry_section] * bool(axes)
        return Draft(cloud, envelope, (*ahead, *sections.values()), reflectance)

    def run_network(self, draft: Draft) -> Draft:
        """NN: give each point's reflectance its probability."""
        if draft.reflectance:
            draft.reflectance.run_network(self._runner)
        return draft

    def write_frame(self, draft: Draft) -> bytes:
        """AC: range-code everything, and seal the frame."""
        sections = [writer.finish() for writer in draft.sections]
        size = sum(1 + len(section) for section in sections)  # each has its length
        if draft.envelope and size < len(draft.source.data):
            return seal(replace(draft.envelope, source_fields=draft.source_fields), sections)
        return _seal_plain(draft.source, draft.source_fields, self.precision or 0.0)


def _code_positions(
    found: Survey, choices: Choices
) -> tuple[Survey, Writer, Writer, Geometry] | None:
    """With the sections of the order and the geometry; None if it is better taken for no scan."""
    order, positions, plan = Writer(), Writer(), plan_geometry(found, choices)
    write_point_order(order, found.point_order)
    geometry = write_geometry(positions, found.point_order, plan)
    if plan and is_better_as_stored(found, plan, order.residual_bits, positions.residual_bits):
        return None
    return found, order, positions, geometry


def encode_plain(cloud: Any, precision: float = 0.0, fields: FieldNames = None) -> bytes:
    """An exact frame that needs no predictor: the cloud's bytes through zlib."""
    return _seal_plain(*_selected(cloud, checked_fields(fields)), precision)


def _selected(source: Any, fields: tuple[str, ...] | None) -> tuple[Cloud, tuple[str, ...] | None]:
    """The cloud to code; and with `fields`, the names of all that it had."""
    cloud = as_cloud(source)
    return keep_fields(cloud, fields), fields and tuple(field.name for field in cloud.fields)


def _seal_plain(cloud: Cloud, source_fields: tuple[str, ...] | None, precision: float) -> bytes:
    data = cloud.data
    envelope = Envelope(replace(cloud, data=b""), len(data), checksum(data), precision, True)
    return seal(replace(envelope, source_fields=source_fields), [zlib.compress(data, 1)])


def _checked(precision: Any) -> float | None:
    if precision is None:
        return None
    is_number = isinstance(precision, numbers.Real) and not isinstance(precision, bool)
    if not is_number or not 0 <= precision < math.inf:
        raise CloudError(f"precision is {precision!r}; expected 0 or a positive, finite number")
    return float(precision)
