"""Learning from a teacher that sees each augmented batch too (Beyer et al., 2022).

The student imitates the teacher's output, and predicts a transformer's tokens from its own features. The
tokens tell cloud from fog from hillside at every pixel, where the labels only say "not smoke".
"""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from plumeline.networks.backbone import TimmBackbone
from plumeline.networks.base import Loss, Network
from plumeline.networks.layers.conv import resize_like
from plumeline.networks.transformer import TransformerBackbone
from plumeline.training.recipe import Recipe

_HIDDEN = 512


class _Tap:
    """Keeps the latest output of a module."""

    output: Any = None

    def __init__(self, module: nn.Module) -> None:
        module.register_forward_hook(self._keep)

    def _keep(self, module: nn.Module, inputs: Any, output: Any) -> None:
        self.output = output


class _TokenLoss(nn.Module):
    """One minus the cosine between the teacher's last tokens and a guess from the student's deep features."""

    def __init__(self, student: TimmBackbone, teacher: TransformerBackbone) -> None:
        super().__init__()
        self._features, self._tokens = _Tap(student), _Tap(teacher.body.norm)
        self.guess = nn.Sequential(
            nn.Conv2d(sum(student.channels[2:]), _HIDDEN, 1),
            nn.GELU(),
            nn.Conv2d(_HIDDEN, teacher.body.embed_dim, 1),
        )

    def forward(self) -> Tensor:
        *_, stride16, deepest = self._features.output
        guess = self.guess(torch.cat([stride16, resize_like(deepest, stride16)], dim=1))
        tokens = self._tokens.output[:, 1:].flatten(0, 1)
        # Standardised, or the mean that all tokens share would be most of the answer.
        tokens = F.batch_norm(tokens, None, None, training=True)
        return 1 - F.cosine_similarity(guess.permute(0, 2, 3, 1).flatten(0, 2), tokens).mean()


class Distillation(nn.Module):
    """Its own weights serve only in training. The teacher's are not among them."""

    def __init__(self, student: Network, teacher: Network, recipe: Recipe) -> None:
        super().__init__()
        self._recipe = recipe
        teacher.eval().requires_grad_(False)
        self._teach, self._finish = teacher.forward, teacher.finish
        trunk, transformer = student.part(TimmBackbone), teacher.part(TransformerBackbone)
        self.tokens = _TokenLoss(trunk, transformer) if trunk and transformer and recipe.tokens else None

    def forward(self, images: Tensor) -> tuple[Any, Tensor | None]:
        """The teacher's output and the loss on its tokens. The student must have just seen `images`."""
        output = self._teach(images)
        return output, self.tokens() if self.tokens else None

    def blend(self, loss: Loss, on_labels: Tensor, output: Any, watched: tuple[Any, Tensor | None]) -> Tensor:
        taught, on_tokens = watched
        total = torch.lerp(on_labels, loss.imitation(output, self._finish(taught)), self._recipe.imitation)
        if on_tokens is None:
            return total
        # The tasks' losses differ tenfold in size, so this one is weighed against theirs.
        return total + self._recipe.tokens * on_tokens * (on_labels / on_tokens).detach()
