"""Find the user's own models that a bag's frames need."""

from collections.abc import Iterator
from contextlib import suppress

from serlic_ros import codec
from serlic_ros.cloud import Cloud
from serlic_ros.errors import FrameError, MissingModelError, ReadError
from serlic_ros.io.bags.bag import Bag
from serlic_ros.io.bags.message_types import COMPRESSED, holds
from serlic_ros.io.bags.messages import CompressedCloud, parse_compressed
from serlic_ros.model.files import hash_of
from serlic_ros.model.store import find_model, is_shipped
from serlic_ros.preview import is_preview


class BagModels:
    def __init__(self, bag: Bag) -> None:
        self._bag = bag
        self._files: dict[str | None, bytes] = {None: b""}

    def needed_by(self, message: CompressedCloud) -> bytes:
        """The file to give `accept_model` before decoding; empty for a shipped model or none.

        A recording that began mid-stream has the model only in a later message, so the whole bag
        is searched before this raises `MissingModelError`.
        """
        wanted = codec.describe(message.data).model_hash
        if message.model:
            self._files[hash_of(message.model).hex()] = message.model
        if wanted and wanted not in self._files:
            self._files[wanted] = self._find(bytes.fromhex(wanted))
        return self._files[wanted]

    def _find(self, wanted: bytes) -> bytes:
        try:
            model = find_model(wanted)
        except MissingModelError as error:
            for data in self._carried():
                if hash_of(data) == wanted:
                    return data
            raise MissingModelError(f"{self._bag.path}: {error}") from None
        return b"" if is_shipped(model) else model.data

    def _carried(self) -> Iterator[bytes]:
        others = (Bag(path) for path in self._bag.neighbours if path != self._bag.path)
        for bag in (self._bag, *others):
            with suppress(ReadError):
                for message in bag.messages():
                    if holds(message.topic, COMPRESSED):
                        with suppress(FrameError):
                            yield parse_compressed(message.data, message.topic.encoding).model


def decode_with(model: bytes, frame: bytes, device: str = "auto") -> Cloud:
    """Decode a frame that came with the file of a user's own model, or with none.

    Previews are refused, so that none can pass for its original.
    """
    if is_preview(frame):
        raise FrameError("the frame is a preview, which is no copy of its cloud")
    if model:
        codec.accept_model(model)
    return codec.decode(frame, device=device)
