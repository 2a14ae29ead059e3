"""Proves that the codec works on this machine, before anything depends on it."""

from serlic_ros.codec.decoder import Decoder
from serlic_ros.codec.encoder import Encoder
from serlic_ros.codec.frame.info import describe
from serlic_ros.codec.warmup import GOLDEN_FOLDER
from serlic_ros.compare import broken_promises
from serlic_ros.errors import SerlicError
from serlic_ros.simulate import scan


def self_test(encoder: Encoder) -> None:
    """Raise `SerlicError` unless frames from another machine decode, and a new one does too.

    A frame holds the checksum of its cloud, so one that decodes is right to the last bit.
    """
    decoder, cloud = Decoder(device=encoder.device), scan(lines=16, columns=200)
    try:
        if not (paths := sorted(GOLDEN_FOLDER.glob("*.frame"))):
            raise SerlicError(f"{GOLDEN_FOLDER} has no frames")
        for path in paths:
            decoder(path.read_bytes())
        frame = encoder.with_all_fields()(cloud)
        if broken := broken_promises(cloud, decoder(frame), describe(frame).precision):
            raise SerlicError(broken[0])
    except SerlicError as error:
        raise SerlicError(
            f"the codec fails its self-test on this machine ({error}); install serlic_ros again, "
            "and delete its kernel cache"
        ) from None
