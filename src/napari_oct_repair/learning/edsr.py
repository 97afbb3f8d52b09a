"""EDSR (Lim et al., CVPR Workshops 2017), enlarging across the lines only."""

import torch.nn.functional as F
from torch import Tensor, nn, stack


class EDSR(nn.Module):
    """Residual blocks without normalisation, then a sub-pixel layer. It adds to a bicubic enlargement."""

    def __init__(self, factor: int, width: int, blocks: int) -> None:
        super().__init__()
        self.factor = factor
        self.head = nn.Conv2d(2, width, 3, padding=1)
        self.blocks = nn.ModuleList(
            nn.Sequential(nn.Conv2d(width, width, 3, padding=1), nn.ReLU(), nn.Conv2d(width, width, 3, padding=1))
            for _ in range(blocks)
        )
        self.tail = nn.Conv2d(width, factor, 3, padding=1)
        for parameter in self.tail.parameters():
            nn.init.zeros_(parameter)

    def forward(self, small: Tensor, inpainted: Tensor) -> Tensor:
        """(batch, lines, length) to `factor` times the lines. `inpainted` marks the pixels that are guesses."""
        features = self.head(stack([small, inpainted.float()], -1).permute(0, 3, 1, 2))
        for block in self.blocks:
            features = features + block(features)
        return self.bicubic(small) + self.tail(features).transpose(1, 2).flatten(1, 2)

    def bicubic(self, small: Tensor) -> Tensor:
        return F.interpolate(small[:, None], scale_factor=(self.factor, 1), mode="bicubic")[:, 0]
