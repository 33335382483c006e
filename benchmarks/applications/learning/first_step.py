"""A training script's first step: PyTorch and pandas."""

import pandas
import torch

frame = pandas.DataFrame({"x": [1.0, 2.0, 3.0], "y": [2.0, 4.0, 6.0]})
x, y = torch.tensor(frame.to_numpy()).T
print(torch.nn.functional.mse_loss(2 * x, y).item())
