"""TimeGAN: five recurrent networks, trained in three phases."""
