"""A "model soup" (Wortsman et al., 2022): the mean of networks that were tuned from one another.

Each has its own rare faults on footage unlike the composites, and the mean has fewer than any.
"""

from collections.abc import Sequence

import torch

from moseg.methods.scene.network import Conv, SceneNetwork


@torch.no_grad()
def average(networks: Sequence[SceneNetwork]) -> SceneNetwork:
    """Return a network with the mean of their weights."""
    states = [_folded(network).state_dict() for network in networks]
    mean = SceneNetwork()
    for name, parameter in mean.named_parameters():
        parameter.copy_(torch.stack([state[name].cpu() for state in states]).mean(0))
    return mean


def _folded(network: SceneNetwork) -> SceneNetwork:
    """Return a copy whose batch norms only shift. Filters that are scaled differently have no useful mean."""
    folded = SceneNetwork()
    folded.load_state_dict(network.state_dict())
    for conv in folded.modules():
        if isinstance(conv, Conv):
            norm = conv.norm
            assert norm.running_mean is not None and norm.running_var is not None
            scale = norm.weight / (norm.running_var + norm.eps).sqrt()
            conv.weight.mul_(scale[:, None])
            norm.bias.sub_(norm.running_mean * scale)
            norm.weight.fill_(1)
    return folded
