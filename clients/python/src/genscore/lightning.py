"""A Lightning callback that scores a model during training. Importing this module imports Lightning."""

import importlib.util
import sys
from collections import deque
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

import torch

from ._client import Client, Metrics
from ._extraction.members import Extraction
from ._run import Run

# A Trainer refuses callbacks from the other distribution of Lightning, so follow the one that the script has imported.
_IS_IMPORTED_STANDALONE = "pytorch_lightning" in sys.modules and "lightning" not in sys.modules
if TYPE_CHECKING or (importlib.util.find_spec("lightning") and not _IS_IMPORTED_STANDALONE):
    from lightning.pytorch import Callback, LightningModule, Trainer
else:
    from pytorch_lightning import Callback, LightningModule, Trainer

__all__ = ["ScoreCallback"]


class ScoreCallback(Callback):
    """Logs each rank's samples to a run, and the scores of all of them to the trainer's loggers.

    Args:
        name: The run's name.
        real: The reference samples. Rank 0 extracts and stores them.
        sample: A function of the LightningModule that returns this rank's samples, or yields them in batches. A batch
            may be a dict of inputs, such as {"generated": images, "generated_labels": labels}.
        metrics: As in Client.run.
        every_n_epochs: The interval between scores, unless every_n_train_steps is given.
        every_n_train_steps: The interval in optimizer steps.
        client: By default Client().
        members: The other keywords of Client.run, such as extractor, baseline, evidence or tags.
    """

    def __init__(
        self,
        name: str,
        real: Any,
        sample: Callable[[Any], Any],
        metrics: Metrics | None = None,
        *,
        every_n_epochs: int = 1,
        every_n_train_steps: int | None = None,
        client: Client | None = None,
        **members: Any,
    ) -> None:
        for parameter, interval in ("every_n_epochs", every_n_epochs), ("every_n_train_steps", every_n_train_steps):
            if interval is not None and interval < 1:
                raise ValueError(f"{parameter}: is {interval}; it must be at least 1")
        self.run: Run | None = None
        """Is set when training starts."""
        self._name, self._sample, self._client = name, sample, client or Client(progress=False)
        self._members = members | {"real": real, "metrics": metrics}
        self._every_n_epochs, self._every_n_train_steps = every_n_epochs, every_n_train_steps
        self._last_step = 0
        # The run's thread appends to this queue, because loggers are not thread-safe.
        self._finished_steps: deque[tuple[int, dict[str, float]]] = deque()

    def on_train_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self._last_step = trainer.global_step
        # Features that each rank extracted could differ in rounding, and would be joined as distinct real samples.
        if trainer.is_global_zero:
            trackers = self._members.get("trackers")
            trackers = [self._enqueue_scores, *(trackers if isinstance(trackers, list | tuple) else [trackers])]
            members: dict[str, Any] = self._members | {"trackers": trackers}
            self.run = self._client.run(self._name, **members)
        stored = trainer.strategy.broadcast(self.run and self.run._members)
        uses_extractor = trainer.strategy.broadcast(bool(self.run and self.run._extraction.extractor))
        if not trainer.is_global_zero:
            members = self._members | stored | {"trackers": None}
            if uses_extractor and members.get("extractor") is None:
                extraction = Extraction(get_dataset=self._client.dataset)
                members["extractor"] = extraction.select_implied_extractor(self._members)
            self.run = self._client.run(self._name, **members)

    def on_train_batch_end(self, trainer: Trainer, pl_module: LightningModule, *_: Any, **__: Any) -> None:
        interval = self._every_n_train_steps
        # With several optimizers global_step skips values, and with gradient accumulation it repeats them.
        if interval and trainer.global_step // interval > self._last_step // interval:
            self._log_samples(trainer, pl_module)
        self._write_finished_steps(trainer)

    def on_train_epoch_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        if not self._every_n_train_steps and (trainer.current_epoch + 1) % self._every_n_epochs == 0:
            self._log_samples(trainer, pl_module)

    def on_train_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        assert self.run is not None
        try:
            self.run.wait()
        finally:
            self._write_finished_steps(trainer)

    def on_exception(self, trainer: Trainer, pl_module: LightningModule, exception: BaseException) -> None:
        self._write_finished_steps(trainer)

    def _log_samples(self, trainer: Trainer, module: LightningModule) -> None:
        assert self.run is not None
        self._last_step = trainer.global_step
        training_modules = [submodule for submodule in module.modules() if submodule.training]
        module.eval()
        try:
            with torch.no_grad(), self.run.open_step(trainer.global_step) as writer:
                samples = self._sample(module)
                for batch in samples if isinstance(samples, Iterator) else [samples]:
                    writer.update(**batch if isinstance(batch, dict) else {"generated": batch})
        finally:
            # module.train() would also change the submodules that were frozen in evaluation mode.
            for submodule in training_modules:
                submodule.training = True
        # After this, the server has the samples of all ranks.
        trainer.strategy.barrier()

    def _enqueue_scores(self, step: int, scores: dict[str, float]) -> None:
        self._finished_steps.append((step, scores))

    def _write_finished_steps(self, trainer: Trainer) -> None:
        while self._finished_steps:
            step, scores = self._finished_steps.popleft()
            for logger in trainer.loggers:
                logger.log_metrics(scores, step=step)
                logger.save()
