"""The Hugging Face Hub: names, errors, the catalogue of pretrained models, and downloads."""
