"""The judges, which give the objective metrics: WER and CER, speaker similarity and predicted MOS."""
