"""One loop for both models, with augmentation and export."""
