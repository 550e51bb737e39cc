"""Seeded weights for the FID network, for where the published ones cannot be downloaded."""

import torch
import torchvision


def write_inception_weights(torch_home):
    """Writes them to PyTorch's cache under both published names, and returns the path of one."""
    with torch.device("meta"):
        network = torchvision.models.inception_v3(num_classes=1008, aux_logits=False, init_weights=False)
    generator = torch.Generator().manual_seed(0)
    weights = {}
    for name, tensor in network.state_dict().items():
        noise = torch.randn(tensor.shape, generator=generator)
        if name.endswith("conv.weight"):
            # He's initialization keeps the activations' scale through the layers.
            weights[name] = noise * (2 / tensor[0].numel()) ** 0.5
        elif name.startswith("fc."):
            weights[name] = noise
        elif name.endswith(("bn.weight", "running_var")):
            weights[name] = (noise / 10).exp()
        else:
            weights[name] = (noise / 100).to(tensor.dtype)
    directory = torch_home / "hub" / "checkpoints"
    directory.mkdir(parents=True)
    for prefix in "pt_", "weights-":
        path = directory / f"{prefix}inception-2015-12-05-6726825d.pth"
        torch.save(weights, path)
    return path
