"""A small U-Net."""

import torch
from torch import nn


def block(inputs: int, outputs: int) -> nn.Module:
    return nn.Sequential(nn.Conv2d(inputs, outputs, 3, padding=1), nn.ReLU())


class UNet(nn.Module):
    def __init__(self, depth: int = 3) -> None:
        super().__init__()
        self.down = nn.ModuleList(block(4 if level else 3, 4) for level in range(depth + 1))
        self.up = nn.ModuleList(nn.ConvTranspose2d(4, 4, 2, 2) for _ in range(depth))
        self.mix = nn.ModuleList(block(8, 4) for _ in range(depth))

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        x, skips = self.down[0](x), []
        for down in self.down[1:]:
            skips.append(x)
            x = down(nn.functional.max_pool2d(x, 2))
        for up, mix in zip(self.up, self.mix, strict=True):
            x = mix(torch.cat([skips.pop(), up(x)], 1))
        return x
