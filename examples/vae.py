"""Trains a small VAE on Fashion-MNIST (Xiao, Rasul and Vollgraf, 2017) and logs each epoch to genscore.

Raw pixels reward blur, so samples are scored on DINOv2 features. Without a GPU, pass --samples 500.
It needs genscore[images], a running server, and the data: apt install dataset-fashion-mnist.
"""

import argparse
import gzip
import time
from pathlib import Path

import genscore
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

IMAGE_SHAPE = (1, 28, 28)
PIXEL_COUNT = 28 * 28
BATCH_SIZE = 128


def read_images(path: Path, count: int) -> Tensor:
    pixels = np.frombuffer(gzip.decompress(path.read_bytes()), np.uint8, offset=16)
    return torch.tensor(pixels.reshape(-1, PIXEL_COUNT)[:count]) / 255


class VAE(nn.Module):
    def __init__(self, latent_dims: int) -> None:
        super().__init__()
        self.encoder = nn.Sequential(nn.Linear(PIXEL_COUNT, 256), nn.ReLU(), nn.Linear(256, 2 * latent_dims))
        self.decoder = nn.Sequential(nn.Linear(latent_dims, 256), nn.ReLU(), nn.Linear(256, PIXEL_COUNT))

    def compute_loss(self, images: Tensor) -> Tensor:
        """Returns the negative evidence lower bound, in nats per image."""
        mu, log_var = self.encoder(images).chunk(2, dim=1)
        logits = self.decoder(mu + torch.randn_like(mu) * (log_var / 2).exp())
        reconstruction = functional.binary_cross_entropy_with_logits(logits, images, reduction="sum")
        return (reconstruction + (mu**2 + log_var.exp() - 1 - log_var).sum() / 2) / len(images)


def train_epoch(vae: VAE, optimizer: torch.optim.Optimizer, images: Tensor) -> float:
    total = 0.0
    for batch in torch.randperm(len(images)).split(BATCH_SIZE):
        optimizer.zero_grad()
        loss = vae.compute_loss(images[batch])
        loss.backward()
        optimizer.step()
        total += loss.item() * len(batch)
    return total / len(images)


def parse_flags() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    parser.add_argument(
        "--data", type=Path, default="/usr/share/datasets/fashion-mnist", help="the directory of the idx files"
    )
    parser.add_argument("--epochs", type=int, default=15, help="each is a step of the run")
    parser.add_argument("--images", type=int, default=60_000, help="how many images to train on")
    parser.add_argument("--samples", type=int, default=5000, help="how many samples to score")
    parser.add_argument("--extractor", default="facebook/dinov2-small", help="a model id, or a name such as inception")
    parser.add_argument("--latent-dims", type=int, default=16, help="the size of the latent vector")
    parser.add_argument("--seed", type=int, default=1, help="the VAE's seed")
    return parser.parse_args()


def main() -> None:
    flags = parse_flags()
    client = genscore.Client()
    train = read_images(flags.data / "train-images-idx3-ubyte.gz", flags.images)
    test = read_images(flags.data / "t10k-images-idx3-ubyte.gz", flags.samples)

    torch.manual_seed(flags.seed)
    vae = VAE(flags.latent_dims)
    optimizer = torch.optim.Adam(vae.parameters(), 1e-3)
    # With the same latents in each epoch, a curve moves only when the model does.
    latents = torch.randn(flags.samples, flags.latent_dims)

    run = client.run(
        f"vae-z{flags.latent_dims}-seed{flags.seed}",
        real=train[: flags.samples].unflatten(1, IMAGE_SHAPE),
        test=test.unflatten(1, IMAGE_SHAPE),
        extractor=flags.extractor,
        baseline=True,
        tags={"latent_dims": flags.latent_dims, "seed": flags.seed},
    )
    print(f"watch {run.name} at {client.url}")
    for epoch in range(1, flags.epochs + 1):
        start_time = time.monotonic()
        loss = train_epoch(vae, optimizer, train)
        seconds = time.monotonic() - start_time
        samples = vae.decoder(latents).sigmoid().unflatten(1, IMAGE_SHAPE)
        run.log(epoch, samples, logged={"loss": loss, "epoch_seconds": seconds})
        print(f"epoch {epoch}: loss {loss:.1f}")

    best = run.best("frechet.distance")
    print(f"the best epoch is {best.step}, at a Fréchet distance of {best.value:.1f}")


if __name__ == "__main__":
    main()
