"""What can be found in a video without asking a model."""
