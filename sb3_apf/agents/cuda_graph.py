"""Replaying a function's GPU kernels as one CUDA graph. For a small network, launching them is most of the time."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

WARM_UP_CALLS = 3


class Graphed:
    """Records `function` on inputs like `examples`. Each call overwrites the outputs of the one before.

    The function must not wait for the GPU, and calling it a few extra times must be harmless.
    """

    def __init__(self, function: Callable[..., Any], *examples: Tensor | None) -> None:
        self._inputs = [None if example is None else example.clone() for example in examples]
        side = torch.cuda.Stream()
        side.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(side):
            for _ in range(WARM_UP_CALLS):
                function(*self._inputs)
        torch.cuda.current_stream().wait_stream(side)
        self._graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(self._graph):
            self._outputs = function(*self._inputs)

    def __call__(self, *inputs: Tensor | None) -> Any:
        for slot, value in zip(self._inputs, inputs, strict=True):
            if slot is not None and value is not None:
                slot.copy_(value, non_blocking=True)
        self._graph.replay()
        return self._outputs
