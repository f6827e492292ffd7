"""Keras layers and the compiled training loop; nothing else imports Keras."""
