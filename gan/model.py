"""GeoConGAN: a CycleGAN between synthetic and real hands, whose translations must keep their silhouettes."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from torch import Tensor, nn
from torch.nn import functional

from .networks import FastGenerator, SilNet, paper_generator, patch_discriminator

DOMAINS = ("synthetic", "real")
_OTHER = dict(zip(DOMAINS, reversed(DOMAINS), strict=True))
Pictures = dict[str, Tensor]  # by domain


@dataclass(frozen=True)
class Preset:
    size_px: int
    generator: Callable[[], nn.Module]
    discriminator: Callable[[], nn.Module]
    silnet_channels: int
    steps: int
    batch_size: int
    learning_rate: float
    rate_falls: bool
    cycle_weight: float


PRESETS = {
    "fast": Preset(
        128, FastGenerator, partial(patch_discriminator, (16, 32, 64), False), 16, 20_000, 4, 5e-4, True, 10
    ),
    # 20,000 steps after SilNet's.
    "paper": Preset(
        256, paper_generator, partial(patch_discriminator, (64, 128, 256, 512), True), 32, 22_222, 8, 2e-4, False, 10
    ),
}


class GeoConGAN(nn.Module):
    """A generator is named for the domain that it makes, and a discriminator for the one that it judges."""

    def __init__(self, preset: Preset, geometric_weight: float = 5.0) -> None:
        super().__init__()
        self._cycle_weight, self._geometric_weight = preset.cycle_weight, geometric_weight
        self.silnet = SilNet(preset.silnet_channels)
        self.generators = nn.ModuleDict({domain: preset.generator() for domain in DOMAINS})
        self.discriminators = nn.ModuleDict({domain: preset.discriminator() for domain in DOMAINS})

    def silhouette_loss(self, images: Tensor, silhouettes: Tensor) -> Tensor:
        return functional.binary_cross_entropy_with_logits(self.silnet(images), silhouettes)

    def generator_losses(self, pictures: Pictures, silhouettes: Pictures) -> tuple[dict[str, Tensor], Pictures]:
        """The losses, and the translations by the domain that they were made to look like."""
        losses, made = {}, {}
        for source, target in _OTHER.items():
            translated = self.generators[target](pictures[source])
            losses[f"looks_{target}"] = _least_squares(self.discriminators[target](translated), 1)
            cycled = self.generators[source](translated)
            losses[f"cycle_{source}"] = self._cycle_weight * functional.l1_loss(cycled.float(), pictures[source])
            if self._geometric_weight:
                outline = self.silhouette_loss(translated, silhouettes[source])
                losses[f"geometric_{source}"] = self._geometric_weight * outline
            made[target] = translated.detach()
        return losses, made

    def discriminator_losses(self, pictures: Pictures, made: Pictures) -> dict[str, Tensor]:
        return {
            f"judge_{domain}": (_least_squares(judge(pictures[domain]), 1) + _least_squares(judge(made[domain]), 0)) / 2
            for domain, judge in self.discriminators.items()
        }


def _least_squares(verdicts: Tensor, wanted: float) -> Tensor:
    return (verdicts.float() - wanted).square().mean()
