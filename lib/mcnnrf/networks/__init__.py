"""Keras layers and the compiled training loop; nothing else imports Keras."""

from mcnnrf.networks import backend as backend  # first, so that TensorFlow starts quietly
