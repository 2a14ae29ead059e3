"""What each return of a scan costs, by the coder's own probabilities."""

from typing import NamedTuple

import numpy as np

from serlic_ros import codec
from serlic_ros.cloud import Cloud
from serlic_ros.codec.frame.info import COORDINATES, OPAQUE, section_names
from serlic_ros.view.points import Drawable


class Costs(NamedTuple):
    by_return: np.ndarray  # bits, for the coordinates and the field that shades them
    by_field: dict[str, float]  # bits a point of the whole frame
    precision: float


def measure_costs(cloud: Cloud, returns: Drawable, encoder: codec.Encoder) -> Costs:
    draft = encoder.run_network(encoder.build_contexts(cloud))
    info = codec.describe(encoder.write_frame(draft))
    shown, by_point = {COORDINATES, OPAQUE, returns.shade_name}, np.zeros(info.points)
    if draft.envelope and OPAQUE not in info.bytes_by_field:
        for name, section in zip(section_names(draft.envelope), draft.sections, strict=True):
            for find_costs in section.costs if name in shown else ():
                by_point += np.bincount(*find_costs(), minlength=info.points)
    # What belongs to no return, such as the tables, is spread evenly: the map adds up to the frame.
    by_return = by_point[returns.places]
    total = 8 * sum(info.bytes_by_field.get(name, 0) for name in shown)
    by_return += total / len(by_return) - by_return.mean()
    by_field = {name: 8 * size / info.points for name, size in info.bytes_by_field.items()}
    return Costs(by_return, by_field, info.precision)
