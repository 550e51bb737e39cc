"""Feature extraction from images and text. PyTorch, Pillow and the models are imported on first use."""
