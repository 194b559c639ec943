"""The optimiser of the networks that ship."""

from timm.optim import Muon
from torch import nn


def muon(model: nn.Module, rate: float = 3e-3) -> Muon:
    """Muon on matrices and AdamW on the rest."""
    trained = [parameter for parameter in model.parameters() if parameter.requires_grad]
    groups = [
        {"params": [parameter for parameter in trained if parameter.ndim > 1], "weight_decay": 0.03},
        {"params": [parameter for parameter in trained if parameter.ndim <= 1]},
    ]
    return Muon(groups, lr=rate, nesterov=True, normalize_spatial=False, ns_steps=4)
