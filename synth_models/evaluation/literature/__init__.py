"""The scores of the TimeGAN paper and of its notebook, which no gate reads."""
