"""A two-process training whose samples are known: rank r yields half r of GENERATED, plus the step."""

import sys

import lightning
import numpy as np
import torch
from lightning.pytorch.loggers import CSVLogger

from genscore import _step_writer
from genscore.lightning import ScoreCallback
from genscore.torchmetrics import Score

REAL, GENERATED = torch.tensor(np.random.default_rng(0).normal(size=(2, 300, 8)))


class Model(lightning.LightningModule):
    def __init__(self):
        super().__init__()
        self.layer, self.frozen = torch.nn.Linear(1, 1), torch.nn.Dropout().eval()
        self.distance = Score("frechet.distance")

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters())

    def training_step(self, batch):
        assert self.layer.training and not self.frozen.training
        return self.layer(batch).sum()

    def on_train_epoch_end(self):
        # Rank 1 has no real rows, and the ranks have unequal numbers of batches.
        if self.global_rank == 0:
            self.distance.update(REAL, real=True)
        for batch in GENERATED.split([100, 200])[self.global_rank].split(50):
            self.distance.update(batch, real=False)
        self.log("metric", self.distance)

    def sample(self):
        assert not self.layer.training and not torch.is_grad_enabled()
        yield from (GENERATED.chunk(2)[self.global_rank] + self.global_step).split(25)


if __name__ == "__main__":
    _step_writer._PART_BYTES = GENERATED[:50].nbytes
    trainer = lightning.Trainer(
        accelerator="cpu",
        devices=2,
        strategy="ddp",
        max_epochs=2,
        callbacks=ScoreCallback("lightning", REAL, Model.sample, "frechet"),
        logger=CSVLogger(sys.argv[1], name="", version=""),
        enable_checkpointing=False,
        enable_progress_bar=False,
    )
    trainer.fit(Model(), torch.utils.data.DataLoader(torch.ones(6, 1)))
