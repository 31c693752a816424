"""This package reads the networks that are not decoders: vision models, encoders and encoder-decoders."""
