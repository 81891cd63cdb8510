"""A text as the vector that a pretrained sentence encoder gives it."""

from priorly.model.features.encoder.record import Encoder

__all__ = ["Encoder"]
