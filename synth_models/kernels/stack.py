"""The recurrent stack that models and scorers are built from."""

import math
from typing import Literal, get_args

import torch
from torch import Tensor, nn

from synth_models.errors import SynthError, unknown
from synth_models.kernels.blocks import GRU, LINEAR, LSTM, SIGMOID, TANH, Shape
from synth_models.kernels.fused import Fused

GATES = {"gru": GRU, "lstm": LSTM}
ACTIVATION_CODES = {"linear": LINEAR, "sigmoid": SIGMOID, "tanh": TANH}
ACTIVATIONS = {"linear": lambda x: x, "sigmoid": torch.sigmoid, "tanh": torch.tanh}

Start = Literal["torch", "tensorflow"]
"""Whose law of first weights: uniform within 1 / sqrt(hidden), or Glorot's."""


class Stack(nn.Module):
    """GRU or LSTM layers from a zero state, then a linear head and an activation at every step.

    It computes what `nn.GRU` or `nn.LSTM` and `nn.Linear` do. The weights are one flat parameter, so that an update is
    one operation; `parts` names the pieces. Float32 on the CPU runs on the compiled kernels, and anything else on
    torch's own layers.

    Args:
        inputs: Features at each step.
        hidden: Units in each layer.
        outputs: Of the head, at each step.
        layers: How many recurrent layers.
        cell: "gru" or "lstm".
        activation: Of the outputs: "linear", "sigmoid" or "tanh".
        start: The law of the first weights: "torch", or for a GRU "tensorflow".
        rng: Draws the first weights, on its device.

    >>> stack = Stack(6, 24, 1, layers=3, activation="sigmoid", rng=torch.Generator().manual_seed(0))
    >>> stack(torch.zeros(128, 10, 6)).shape
    torch.Size([128, 10, 1])
    """

    def __init__(
        self,
        inputs: int,
        hidden: int,
        outputs: int,
        layers: int = 1,
        *,
        cell: Literal["gru", "lstm"] = "gru",
        activation: Literal["linear", "sigmoid", "tanh"] = "linear",
        start: Start = "torch",
        rng: torch.Generator,
    ) -> None:
        super().__init__()
        if cell not in GATES:
            raise unknown("cell", cell, GATES)
        if activation not in ACTIVATIONS:
            raise unknown("activation", activation, ACTIVATIONS)
        starts = get_args(Start) if cell == "gru" else ["torch"]
        if start not in starts:
            raise unknown(f"{cell} start", start, starts)
        if min(inputs, hidden, outputs, layers) < 1:
            raise SynthError("a stack needs at least one input, hidden unit, output and layer")
        self.inputs = inputs
        self.hidden = hidden
        self.outputs = outputs
        self.layers = layers
        self.cell = cell
        self.activation = activation
        self.shapes = self._part_shapes()
        self.sizes = [math.prod(shape) for shape in self.shapes.values()]
        draws = torch.empty(sum(self.sizes), device=rng.device).uniform_(-1, 1, generator=rng)
        self.weights = nn.Parameter(draws / math.sqrt(hidden) if start == "torch" else self._glorot(draws))

    def _part_shapes(self) -> dict[str, tuple[int, ...]]:
        """In the order in which the kernels read them: the layers' matrices, their biases, and the head."""
        rows = GATES[self.cell] * self.hidden
        shapes: dict[str, tuple[int, ...]] = {}
        for layer in range(self.layers):
            shapes[f"weight_ih_l{layer}"] = (rows, self.hidden if layer else self.inputs)
            shapes[f"weight_hh_l{layer}"] = (rows, self.hidden)
        for layer in range(self.layers):
            shapes[f"bias_ih_l{layer}"] = (rows,)
            shapes[f"bias_hh_l{layer}"] = (rows,)
        shapes["head_weight"] = (self.outputs, self.hidden)
        shapes["head_bias"] = (self.outputs,)
        return shapes

    def _glorot(self, draws: Tensor) -> Tensor:
        """Scale draws from (-1, 1) to the first weights of TensorFlow 1's `GRUCell`, whose gates' biases are one.

        Glorot's bound is sqrt(6 / (fan in + fan out)). That cell has one matrix for both gates, and one for the
        candidate, each over the input and the state together.
        """
        parts = self.parts(draws)
        n = self.hidden
        for layer in range(self.layers):
            fan_in = n + (n if layer else self.inputs)
            for side in ("ih", "hh"):
                parts[f"weight_{side}_l{layer}"][: 2 * n] *= math.sqrt(6 / (fan_in + 2 * n))
                parts[f"weight_{side}_l{layer}"][2 * n :] *= math.sqrt(6 / (fan_in + n))
                parts[f"bias_{side}_l{layer}"].zero_()
            parts[f"bias_ih_l{layer}"][: 2 * n] = 1
        parts["head_weight"] *= math.sqrt(6 / (n + self.outputs))
        parts["head_bias"].zero_()
        return draws

    def parts(self, flat: Tensor | None = None) -> dict[str, Tensor]:
        """Views of the weights, or of a vector like them: `nn.GRU`'s names, then `head_weight` and `head_bias`."""
        if flat is None:
            flat = self.weights
        pieces = flat.split(self.sizes)
        return {name: piece.view(shape) for (name, shape), piece in zip(self.shapes.items(), pieces, strict=True)}

    def forward(self, x: Tensor, *, frozen: bool = False) -> Tensor:
        """[batch, time, inputs] to [batch, time, outputs]. When `frozen`, gradients reach `x` but not the weights."""
        shape = self.compiled_shape(x)
        if shape is None:
            return self.plain(x, frozen=frozen)
        weights = self.weights.detach() if frozen else self.weights
        keep_tape = torch.is_grad_enabled() and (x.requires_grad or weights.requires_grad)
        return Fused.apply(x, weights, shape, keep_tape)

    def compiled_shape(self, x: Tensor) -> Shape | None:
        """The pass over `x`, if the kernels can run it. They check nothing themselves."""
        if x.ndim != 3 or x.shape[2] != self.inputs or not x.numel():
            raise SynthError(f"this stack takes [batch, time, {self.inputs}], with none empty, not {list(x.shape)}")
        weights = self.weights
        if not (x.is_cpu and weights.is_cpu and x.dtype == weights.dtype == torch.float32):
            return None
        batch, steps, inputs = x.shape
        gates = GATES[self.cell]
        code = ACTIVATION_CODES[self.activation]
        return Shape(batch, steps, inputs, self.hidden, self.outputs, self.layers, gates, code)

    def plain(self, x: Tensor, *, frozen: bool = False) -> Tensor:
        """`forward` on torch's own layers: for any device and dtype, and for gradients of gradients."""
        parts = self.parts(self.weights.detach() if frozen else self.weights)
        names = ("weight_ih", "weight_hh", "bias_ih", "bias_hh")
        weights = [parts[f"{name}_l{layer}"] for layer in range(self.layers) for name in names]
        zero = x.new_zeros(self.layers, len(x), self.hidden)
        # These undocumented functions are what `nn.GRU` and `nn.LSTM` call. The modules would own their weights.
        # With biases, no dropout, ready for a backward pass if one may follow, one direction, batch first.
        options = (True, self.layers, 0.0, torch.is_grad_enabled(), False, True)
        if self.cell == "gru":
            states = torch.gru(x, zero, weights, *options)[0]
        else:
            states = torch.lstm(x, (zero, zero), weights, *options)[0]
        outputs = nn.functional.linear(states, parts["head_weight"], parts["head_bias"])
        return ACTIVATIONS[self.activation](outputs)
