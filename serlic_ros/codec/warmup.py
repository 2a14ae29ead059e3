"""Compiles every kernel ahead of the first real frame, or loads it from the cache."""

from pathlib import Path

from serlic_ros.codec.decoder import Decoder
from serlic_ros.codec.encoder import DEFAULT_MODEL, Encoder
from serlic_ros.model.store import ModelName

GOLDEN_FOLDER = Path(__file__).parent / "golden"  # small frames that between them use every kernel


def warmup(model: ModelName = DEFAULT_MODEL, device: str = "auto") -> None:
    """Afterwards no cloud makes this process compile anything."""
    encoder, decoder = Encoder(), Decoder()
    for path in sorted(GOLDEN_FOLDER.glob("*.frame")):
        encoder(cloud := decoder(path.read_bytes()))
    Decoder(model, device)(Encoder(None, model, device)(cloud))
