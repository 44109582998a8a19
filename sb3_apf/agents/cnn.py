"""The Nature CNN, arranged to run fast, and the policy pieces that feed it raw bytes."""

from functools import cache
from typing import Any, Literal

import torch
from gymnasium import spaces
from stable_baselines3.common.policies import ActorCriticCnnPolicy
from stable_baselines3.common.torch_layers import NatureCNN
from stable_baselines3.common.type_aliases import Schedule
from torch import Tensor, nn
from torch.nn import functional

from sb3_apf.allocator import keep_freed_memory
from sb3_apf.errors import unknown

STRIDE = 4  # of the first convolution, whose kernel is two strides wide
SMALLEST_HALVED_BATCH = 32  # below this, converting the weights costs more than it saves
PRECISIONS = ("auto", "float32", "bfloat16")


@cache
def cpu_has_bfloat16() -> bool:
    """Whether the processor multiplies bfloat16 itself. Emulating it is slower than float32."""
    return torch.cpu._is_avx512_bf16_supported()


class FastNatureCNN(NatureCNN):
    """SB3's `NatureCNN`, with the same parameters, on channels-last tensors. It takes uint8 images too.

    :param features_dim: 0 leaves out the last layer, for dueling streams that start at the convolutions
    :param precision: of batches of 32 or more. `auto` is bfloat16 on processors that have it, and float32 elsewhere.
        Weights, the optimiser and the heads are always float32.
    """

    def __init__(
        self,
        observation_space: spaces.Box,
        features_dim: int = 512,
        normalized_image: bool = False,
        precision: Literal["auto", "float32", "bfloat16"] = "float32",
    ) -> None:
        if precision not in PRECISIONS:
            raise unknown("precision", precision, PRECISIONS)
        super().__init__(observation_space, features_dim or 1, normalized_image)
        if not features_dim:
            self._features_dim, self.linear = self.linear[0].in_features, nn.Sequential()  # type: ignore[assignment]
        self.precision = precision
        keep_freed_memory()

    def forward(self, observations: Tensor) -> Tensor:
        dtype = self._dtype(observations)
        layers = [layer for layer in self.cnn if isinstance(layer, nn.Conv2d)]
        gain = 1 / 255 if observations.dtype == torch.uint8 else 1.0
        if len(observations) == 1 and observations.is_cpu:
            x = _convolve_one(layers, observations[0] * gain)
        else:
            x = _convolve_batch(layers, observations, gain, dtype)
        if self.linear:
            dense = self.linear[0]
            assert isinstance(dense, nn.Linear)
            x = functional.linear(x, dense.weight.to(dtype), dense.bias.to(dtype)).relu_()
        return x.float()

    def _dtype(self, observations: Tensor) -> torch.dtype:
        halve = self.precision == "bfloat16" or (
            self.precision == "auto" and observations.is_cpu and cpu_has_bfloat16()
        )
        return torch.bfloat16 if halve and len(observations) >= SMALLEST_HALVED_BATCH else torch.float32


def _convolve_one(layers: list[nn.Conv2d], x: Tensor) -> Tensor:
    """(C, H, W) → (1, features), as matrix products: the fast kernels would first rearrange all the weights."""
    for layer in layers:
        assert layer.bias is not None
        size, stride = layer.kernel_size[0], layer.stride[0]
        windows = x.unfold(1, size, stride).unfold(2, size, stride).permute(0, 3, 4, 1, 2)
        x = torch.addmm(layer.bias[:, None], layer.weight.flatten(1), windows.flatten(3).flatten(0, 2)).relu_()
        x = x.view(-1, *windows.shape[3:])
    return x.view(1, -1)


def _convolve_batch(layers: list[nn.Conv2d], images: Tensor, gain: float, dtype: torch.dtype) -> Tensor:
    """(n, C, H, W) → (n, features)."""
    first, *others = layers
    # As blocks of 4×4 pixels the input has enough channels for the fast kernels, and the 8×8 kernel becomes 2×2.
    x = functional.conv2d(_blocks(images).to(dtype), _blocks(first.weight * gain).to(dtype), _cast(first.bias, dtype))
    for layer in others:
        x = functional.conv2d(x.relu_(), layer.weight.to(dtype), _cast(layer.bias, dtype), layer.stride)
    return x.relu_().flatten(1)


def _cast(bias: Tensor | None, dtype: torch.dtype) -> Tensor | None:
    return None if bias is None else bias.to(dtype)


def _blocks(x: Tensor) -> Tensor:
    """(n, C, H, W) → (n, 16C, H/4, W/4), channels last in memory. The edge that no stride reaches is cut."""
    n, channels, rows, columns = len(x), x.shape[1], x.shape[2] // STRIDE, x.shape[3] // STRIDE
    x = x[:, :, : rows * STRIDE, : columns * STRIDE].contiguous()
    if x.dtype != torch.uint8:
        x = x.view(n, channels, rows, STRIDE, columns, STRIDE).permute(0, 2, 4, 1, 3, 5)
    else:  # four pixels move as one word, and two simple copies are quicker than one that scatters
        x = x.view(-1).view(torch.int32).view(n, channels, rows, STRIDE, columns).transpose(1, 2).flatten(2, 3)
        x = x.transpose(2, 3).contiguous().view(-1).view(torch.uint8)
    return x.reshape(n, rows, columns, -1).permute(0, 3, 1, 2)


class PassesBytes:
    """For an SB3 model: hands uint8 images straight to a `FastNatureCNN`, without SB3's conversion to float."""

    def extract_features(self, obs: Any, features_extractor: Any = None) -> Any:
        model: Any = self
        extractor = features_extractor or model.features_extractor
        shared = getattr(model, "share_features_extractor", True)
        if isinstance(extractor, FastNatureCNN) and shared and model.normalize_images and obs.dtype == torch.uint8:
            return extractor(obs)
        return super().extract_features(obs, features_extractor)  # type: ignore[misc]


def with_fast_cnn(policy_kwargs: dict[str, Any], **defaults: Any) -> dict[str, Any]:
    """`policy_kwargs` with `FastNatureCNN(**defaults)` in place of the default extractor, and the same layers after."""
    if policy_kwargs.get("features_extractor_class", FastNatureCNN) is not FastNatureCNN:
        return policy_kwargs
    return policy_kwargs | {
        "features_extractor_class": FastNatureCNN,
        "features_extractor_kwargs": defaults | (policy_kwargs.get("features_extractor_kwargs") or {}),
        "net_arch": policy_kwargs.get("net_arch") or [],
    }


def with_fused_adam(policy_kwargs: dict[str, Any], **defaults: Any) -> dict[str, Any]:
    """`policy_kwargs` with Adam's fused kernel, unless they choose another optimiser or kernel."""
    options = policy_kwargs.get("optimizer_kwargs")
    if policy_kwargs.get("optimizer_class", torch.optim.Adam) is not torch.optim.Adam or "foreach" in (options or {}):
        return policy_kwargs
    return {**policy_kwargs, "optimizer_kwargs": {"fused": True, **(defaults if options is None else options)}}


class FastCnnPolicy(PassesBytes, ActorCriticCnnPolicy):
    """PPO's `CnnPolicy`, on `FastNatureCNN`. It trains in bfloat16 on processors that have it: see docs/speed.md."""

    def __init__(
        self, observation_space: spaces.Space, action_space: spaces.Space, lr_schedule: Schedule, **kwargs: Any
    ) -> None:
        kwargs = with_fused_adam(with_fast_cnn(kwargs, precision="auto"), eps=1e-5)  # SB3's own eps for these agents
        super().__init__(observation_space, action_space, lr_schedule, **kwargs)
