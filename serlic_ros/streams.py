"""Decoding for frames of either kind: full ones and previews."""

from __future__ import annotations

import warnings
from collections.abc import Iterable, Iterator

from serlic_ros.cloud import Cloud
from serlic_ros.codec import Decoder
from serlic_ros.errors import MissingReferenceError
from serlic_ros.model.store import ModelName
from serlic_ros.preview import PreviewDecoder, is_preview


class DecodedStream(Iterator[Cloud]):
    """The clouds of some frames. `skipped` counts the previews that lacked their reference."""

    def __init__(self, frames: Iterable[bytes], decoder: Decoder) -> None:
        # Previews pass through the pipeline's threads, since they must be decoded in their order.
        stages = [lambda frame: bytes(frame) if is_preview(frame) else decoder(frame)]
        self._results = decoder.pipeline(stages).map(frames)
        self._previews = PreviewDecoder()

    @property
    def skipped(self) -> int:
        return self._previews.skipped

    def __next__(self) -> Cloud:
        for result in self._results:
            cloud = result if isinstance(result, Cloud) else self._previews(result)
            if cloud:
                return cloud
            if self.skipped == 1:
                message = "a preview's reference is missing; skipping to the next key frame"
                warnings.warn(message, stacklevel=2)
        raise StopIteration

    def close(self) -> None:
        self._results.close()  # type: ignore[attr-defined]


def decode(data: bytes, model: ModelName | None = None, device: str = "auto") -> Cloud:
    """The cloud in a frame. `model` is needed only for a model that this machine has not seen.

    Of previews, only key frames decode alone.
    """
    if not is_preview(data):
        return Decoder(model, device)(data)
    if cloud := PreviewDecoder()(data):
        return cloud
    raise MissingReferenceError("the preview needs the frames before it: use decode_stream")


def decode_stream(
    frames: Iterable[bytes], model: ModelName | None = None, device: str = "auto"
) -> DecodedStream:
    """The cloud of each frame in turn, with two full frames under way at once.

    A preview whose reference is missing gives no cloud, and counts in the result's `skipped`.
    """
    return DecodedStream(frames, Decoder(model, device))
