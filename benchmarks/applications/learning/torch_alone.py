"""What every training script begins with."""

import torch

print(torch.ones(2).sum().item())
