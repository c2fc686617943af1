"""What models share: devices, pretrained encoders and their cache, and saving."""
