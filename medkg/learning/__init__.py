"""What models share: settings, devices, training, pretrained encoders and their cache, charts, and saving."""
