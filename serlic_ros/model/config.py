"""The shape of a network, and so of its weight file."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from serlic_ros.errors import ModelError

FEATURES, TREND_FEATURES = 36, 3  # inputs for each point; see codec/reflectance/features.py
AZIMUTH_BINS = 1024  # of the paper's serialisation
CONVOLUTION = 4
MAX_CLASSES = 256
RANGE_BANDS = 32

# The outputs of the mixture head and of the bells head.
PEAKS = 3
HINTS = 5
PEAK_OUTPUTS = 3 + HINTS
SPIKES = 3
BELL_OUTPUTS = PEAKS * PEAK_OUTPUTS + SPIKES
MIXTURE_SPIKES = SPIKES + 1

HEADS = ("mixture", "bells", "softmax")
# Ours, with the trends of a window and without; the paper's;
# and the paper's without the range, without the position, or without both.
CONTEXTS = ("trends", "neighbours", "paper", "paper-position", "paper-range", "paper-previous")

_MAX_PAIRED_CLASSES = 128
# All windows of a pass advance together, so a frame needs the states of them all at once.
_MAX_WINDOW_STATE, _MAX_FRAME_STATE = 512 << 10, 1 << 30  # bytes
_LIMITS = {  # the least, the most, and what it is a multiple of
    "width": (16, 512, 8), "blocks": (1, 8, 1), "expand": (1, 4, 1), "states": (1, 32, 1),
    "mix": (0, 512, 4), "hidden": (0, 512, 4), "classes": (32, MAX_CLASSES, 32),
    "window": (32, 1024, 32), "passes": (1, 8, 1), "lines": (1, 1024, 1), "pairs": (0, 2, 1),
    "channels": (0, 512, 4), "rectify": (0, 1, 1),
}  # fmt: skip


@dataclass(frozen=True)
class Config:
    width: int = 32
    blocks: int = 1
    expand: int = 1
    channels: int = 0  # of a block's scan, if not expand * width
    states: int = 2
    mix: int = 16  # the width of a residual layer before the blocks; 0 for none
    hidden: int = 16  # and of a layer after them
    classes: int = 64  # a reflectance is coded as one of these, then as its place in the class
    window: int = 128
    passes: int = 3  # line l is coded in pass l % passes, and sees the lines of earlier passes
    # 1 gives a softmax head an embedding of the last two classes together. 2 adds ones of the laser
    # with the last class, with the class above, and with the range.
    pairs: int = 0
    lines: int = 1  # lasers with weights of their own, or the paper's elevation bins
    # "mixture" puts bells around the neighbours' values, and suits any sensor. "bells" does so
    # class by class, which is slower.
    # "softmax" learns each class of one sensor.
    head: str = "bells"
    context: str = "neighbours"
    rectify: int = 0  # 1 puts a ReLU on the token, which does the work of `mix` for nothing

    def __post_init__(self) -> None:
        for name, (least, most, multiple) in _LIMITS.items():
            value = getattr(self, name)
            if type(value) is not int or not least <= value <= most or value % multiple:
                kind = f"a multiple of {multiple}" if multiple > 1 else "a whole number"
                raise ModelError(f"{name} is {value!r}; expected {kind} from {least} to {most}")
        for name, choices in (("head", HEADS), ("context", CONTEXTS)):
            if (value := getattr(self, name)) not in choices:
                raise ModelError(f"{name} is {value!r}; expected one of {', '.join(choices)}")
        if self.pairs and self.classes > _MAX_PAIRED_CLASSES:
            raise ModelError(
                f"pairs needs at most {_MAX_PAIRED_CLASSES} classes; got {self.classes}"
            )
        if self.is_paper and (self.head != "softmax" or self.width % 16):
            raise ModelError(f"context {self.context} needs the softmax head, and a width in 16s")
        if self.state_bytes > _MAX_WINDOW_STATE:
            raise ModelError(
                f"a window's state takes {self.state_bytes} bytes; the limit is "
                f"{_MAX_WINDOW_STATE}: lower blocks, width, expand or states"
            )

    @property
    def state_bytes(self) -> int:
        """What the network remembers of one window."""
        return 4 * self.blocks * self.inner * (CONVOLUTION - 1 + self.states)

    @property
    def max_points(self) -> int:
        """The most that the network takes in a frame. A larger one is coded without it."""
        return _MAX_FRAME_STATE // self.state_bytes * self.window

    @property
    def is_paper(self) -> bool:
        return self.context.startswith("paper")

    @property
    def inner(self) -> int:
        return self.channels or self.expand * self.width

    @property
    def step_rank(self) -> int:
        return -(-self.width // 16)

    @property
    def outputs(self) -> int:
        mixture = PEAKS * PEAK_OUTPUTS + MIXTURE_SPIKES
        return {"softmax": self.classes, "bells": BELL_OUTPUTS, "mixture": mixture}[self.head]

    @property
    def features(self) -> int:
        return 1 if self.is_paper else FEATURES + TREND_FEATURES * (self.context == "trends")

    def lookups(self) -> dict[str, int]:
        """The rows of each embedding that is looked up at every step."""
        previous = {"previous_embedding": self.classes + 1}  # the last row starts a window
        if self.is_paper:
            return {**previous, "azimuth_embedding": AZIMUTH_BINS}
        pairs = {"pair_embedding": self.classes**2} if self.pairs else {}
        if self.pairs > 1:
            sizes = {"last": self.classes, "above": self.classes, "range": RANGE_BANDS}
            pairs |= {f"line_{name}_embedding": self.lines * size for name, size in sizes.items()}
        return {**previous, **pairs} if self.head == "softmax" else {}

    def token_padding(self) -> dict[str, tuple[int, int]]:
        """How many of a token's channels lie before and after each of its parts.

        We add the parts; the paper sets them side by side.
        """
        if not self.is_paper:
            return dict.fromkeys(["embed", "line_embedding", *self.lookups()], (0, 0))
        parts = "embed", "line_embedding", "previous_embedding", "azimuth_embedding"
        edges = [self.width * sixteenths // 16 for sixteenths in (0, 9, 11, 15, 16)]
        return {name: (edges[i], self.width - edges[i + 1]) for i, name in enumerate(parts)}

    def shapes(self) -> dict[str, tuple[int, ...]]:
        """Every trained tensor of a weight file. A mixer's names are mamba-ssm's."""
        spans = {name: self.width - sum(pad) for name, pad in self.token_padding().items()}
        tables = {"line_embedding": self.lines, **self.lookups()}
        shapes: dict[str, tuple[int, ...]] = {name: (tables[name], spans[name]) for name in tables}

        def linear(name: str, outputs: int, inputs: int, has_bias: bool = True) -> None:
            if outputs and inputs:
                shapes[f"{name}.weight"] = (outputs, inputs)
                shapes.update({f"{name}.bias": (outputs,)} if has_bias else {})

        linear("embed", spans["embed"], self.features)
        linear("mix_in", self.mix, self.width)
        linear("mix_out", self.width, self.mix, has_bias=False)
        for block in (f"blocks.{i}" for i in range(self.blocks)):
            shapes[f"{block}.norm.weight"] = shapes[f"{block}.norm.bias"] = (self.width,)
            linear(f"{block}.mixer.in_proj", 2 * self.inner, self.width, has_bias=False)
            shapes[f"{block}.mixer.conv1d.weight"] = (self.inner, 1, CONVOLUTION)
            shapes[f"{block}.mixer.conv1d.bias"] = shapes[f"{block}.mixer.D"] = (self.inner,)
            linear(
                f"{block}.mixer.x_proj",
                self.step_rank + 2 * self.states,
                self.inner,
                has_bias=False,
            )
            linear(f"{block}.mixer.dt_proj", self.inner, self.step_rank)
            shapes[f"{block}.mixer.A_log"] = (self.inner, self.states)
            linear(f"{block}.mixer.out_proj", self.width, self.inner, has_bias=False)
        linear("hidden", self.hidden, self.width)
        linear("head", self.outputs, self.hidden or self.width)
        return shapes if self.is_paper else {**shapes, "line_prior": (self.lines, self.classes)}


_REAL_TIME: dict[str, Any] = {
    "states": 1, "mix": 0, "rectify": 1, "window": 256, "passes": 4, "context": "trends",
}  # fmt: skip
_PAPER: dict[str, Any] = {
    "expand": 2,
    "states": 16,
    "mix": 0,
    "hidden": 0,
    "classes": 128,
    "passes": 1,
    "lines": 64,
}
PRESETS = {
    "general": Config(16, channels=12, head="mixture", classes=MAX_CLASSES, **_REAL_TIME),
    "sensor": Config(24, channels=16, hidden=32, head="softmax", **_REAL_TIME),
    "paper-light": Config(64, 3, window=32, head="softmax", context="paper", **_PAPER),
    "paper-standard": Config(256, 5, window=128, head="softmax", context="paper", **_PAPER),
}
