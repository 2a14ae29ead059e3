"""The shape of a network, and so of its weight file."""

from __future__ import annotations

from dataclasses import dataclass

from serlic_ros.errors import ModelError

FEATURES = 36  # inputs for each point; see codec/context.py
CLASSES = 64  # a reflectance is coded as one of these, and then its place within the class
CONVOLUTION = 4

# The head's outputs; see mixture.py.
PEAKS = 3
HINTS = 5
PEAK_OUTPUTS = 3 + HINTS
SPIKES = 3
OUTPUTS = PEAKS * PEAK_OUTPUTS + SPIKES

HEADS = ("bells", "softmax")
_MULTIPLES = {"width": 32, "mix": 4, "hidden": 4, "window": 32}
_LIMITS = {
    "width": 512, "blocks": 8, "expand": 4, "states": 32, "mix": 512, "hidden": 512,
    "window": 1024, "passes": 8, "lines": 1024,
}  # fmt: skip


@dataclass(frozen=True)
class Config:
    width: int = 32
    blocks: int = 1
    expand: int = 1
    states: int = 4
    mix: int = 16  # the width of a residual layer before the blocks
    hidden: int = 32  # and of the layer after them
    window: int = 128
    passes: int = 4  # line l is coded in pass l % passes, and sees the lines of earlier passes
    lines: int = 1  # lasers with weights of their own; 1 suits any sensor
    # "bells" draws a curve around the neighbours' values, and suits any sensor; see mixture.py.
    # "softmax" learns each class of one sensor.
    head: str = "bells"

    def __post_init__(self) -> None:
        for name, limit in _LIMITS.items():
            value = getattr(self, name)
            if type(value) is not int or not 1 <= value <= limit:
                raise ModelError(f"{name} is {value!r}; expected a whole number, 1 to {limit}")
            if value % (multiple := _MULTIPLES.get(name, 1)):
                raise ModelError(f"{name} is {value}; expected a multiple of {multiple}")
        if self.head not in HEADS:
            raise ModelError(f"head is {self.head!r}; expected one of {', '.join(HEADS)}")

    @property
    def inner(self) -> int:
        return self.expand * self.width

    @property
    def outputs(self) -> int:
        return CLASSES if self.head == "softmax" else OUTPUTS

    @property
    def step_rank(self) -> int:
        return -(-self.width // 16)

    def shapes(self) -> dict[str, tuple[int, ...]]:
        """Every tensor of a weight file but `levels`. A mixer's names are mamba-ssm's."""
        block = {
            "norm.weight": (self.width,),
            "norm.bias": (self.width,),
            "mixer.in_proj.weight": (2 * self.inner, self.width),
            "mixer.conv1d.weight": (self.inner, 1, CONVOLUTION),
            "mixer.conv1d.bias": (self.inner,),
            "mixer.x_proj.weight": (self.step_rank + 2 * self.states, self.inner),
            "mixer.dt_proj.weight": (self.inner, self.step_rank),
            "mixer.dt_proj.bias": (self.inner,),
            "mixer.A_log": (self.inner, self.states),
            "mixer.D": (self.inner,),
            "mixer.out_proj.weight": (self.width, self.inner),
        }
        return {
            "embed.weight": (self.width, FEATURES),
            "line_bias": (self.lines, self.width),
            **({"class_bias": (CLASSES, self.width)} if self.head == "softmax" else {}),
            "mix_in.weight": (self.mix, self.width),
            "mix_in.bias": (self.mix,),
            "mix_out.weight": (self.width, self.mix),
            **{f"blocks.{i}.{name}": block[name] for i in range(self.blocks) for name in block},
            "hidden.weight": (self.hidden, self.width),
            "hidden.bias": (self.hidden,),
            "head.weight": (self.outputs, self.hidden),
            "head.bias": (self.outputs,),
            "line_prior": (self.lines, CLASSES),
        }
