"""Pocket TTS, OmniVoice, F5-TTS and Vocos as their makers save them, at a tiny size and with random weights."""

import string

import safetensors.torch
import tokenizers
import torch
import yaml

from engine.hub.catalogue import VOCOS
from engine.models.f5.catalogue import ENGLISH, HINDI
from engine.models.f5.network import F5Network
from engine.models.f5.sizes import F5Sizes
from engine.models.f5.vocabulary import Vocabulary
from engine.models.f5.weights import F5Weights, write_published
from engine.models.omnivoice.record import OMNIVOICE
from engine.models.pocket.record import POCKET, RELEASE
from engine.runtime.extras import Extra
from engine.text.languages.registry import get_language

EXTRAS = (POCKET.extra, OMNIVOICE.extra, Extra("vocos", "vocos"))


def write_random_models(root):
    """Fill a folder for SWARA_MODELS."""
    for extra in EXTRAS:
        extra.require("The test")
    for weights, write in ((POCKET.weights, write_pocket), (OMNIVOICE.weights, write_omnivoice), (VOCOS, write_vocos)):
        torch.manual_seed(0)
        (root / weights.name).mkdir(parents=True)
        write(root / weights.name)
    for pretrained, letters in ((ENGLISH, string.ascii_letters), (HINDI, get_language("hi").alphabet + "।")):
        folder = write_f5(root / pretrained.files.name, letters, pretrained.layout)
        (folder / "config.yaml").unlink()
        for name, published in zip(("vocab.txt", "model.safetensors"), pretrained.files.files, strict=True):
            (folder / published).parent.mkdir(exist_ok=True)
            (folder / name).rename(folder / published)


def write_f5(folder, letters=string.ascii_letters, layout="v1"):
    """The parity tests show that F5-TTS's own package reads and writes the same files."""
    torch.manual_seed(0)
    sizes = F5Sizes(width=64, depth=2, num_heads=2, expansion=2, text_width=16, text_depth=1, layout=layout)
    vocabulary = Vocabulary(tuple(" .,?!'-" + letters))
    write_published(F5Weights(sizes, vocabulary, F5Network(sizes, len(vocabulary)).state_dict()), folder)
    return folder


def letter_tokenizer(special=()):
    """One token for each letter, with some pairs of them as one, so that words are about as long as real tokens."""
    letters = [*string.ascii_letters, *".,!?'▁"]
    merges = [("▁", letter) for letter in string.ascii_lowercase]
    symbols = ["<unk>", *letters, *map("".join, merges)]
    model = tokenizers.models.BPE({symbol: index for index, symbol in enumerate(symbols)}, merges, unk_token="<unk>")
    tokenizer = tokenizers.Tokenizer(model)
    tokenizer.pre_tokenizer = tokenizers.pre_tokenizers.Metaspace()
    tokenizer.decoder = tokenizers.decoders.Metaspace()
    tokenizer.add_special_tokens(list(special))
    return tokenizer


def write_pocket(folder):
    from pocket_tts import TTSModel
    from pocket_tts.utils.config import CONFIGS_DIR

    tokenizer = letter_tokenizer()
    tokenizer.save(str(folder / "tokenizer.json"))
    config = yaml.safe_load((CONFIGS_DIR / f"{RELEASE}.yaml").read_bytes())
    config |= {"weights_path": None, "weights_path_without_voice_cloning": None}
    config["flow_lm"]["flow"] = {"depth": 1, "dim": 32}
    config["flow_lm"]["transformer"] |= {"d_model": 32, "num_heads": 2, "num_layers": 2}
    config["flow_lm"]["lookup_table"] |= {"dim": 32, "n_bins": tokenizer.get_vocab_size()}
    config["flow_lm"]["lookup_table"]["tokenizer_path"] = str(folder / "tokenizer.json")
    config["mimi"]["outer_dim"] = 32
    config["mimi"]["seanet"] |= {"dimension": 32, "n_filters": 4}
    config["mimi"]["transformer"] |= {"d_model": 32, "num_heads": 2, "num_layers": 1, "dim_feedforward": 32}
    config["mimi"]["transformer"] |= {"input_dimension": 32, "output_dimensions": [32]}
    config["mimi"]["quantizer"]["output_dimension"] = 32
    (folder / "config.yaml").write_text(yaml.safe_dump(config))
    model = TTSModel.load_model(config=folder / "config.yaml")
    for name, value in model.named_parameters():
        if value.ndim > 1:  # Some start at zero, and the voice and the noise would then change nothing.
            torch.nn.init.kaiming_normal_(value, nonlinearity="linear")
        elif name.startswith("mimi.") and name.endswith("bias"):
            torch.nn.init.zeros_(value)
    safetensors.torch.save_file(model.state_dict(), folder / "model.safetensors")


def write_omnivoice(folder):
    import transformers
    from omnivoice import OmniVoice, OmniVoiceConfig

    marks = [f"<|{part}_{end}|>" for part in ("lang", "instruct", "text") for end in ("start", "end")]
    tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_object=letter_tokenizer([*marks, "<|denoise|>"]))
    tokenizer.save_pretrained(folder)
    sizes = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
    llm = transformers.Qwen3Config(**sizes, vocab_size=len(tokenizer), num_key_value_heads=1, head_dim=8)
    OmniVoice(OmniVoiceConfig(audio_vocab_size=33, audio_mask_id=32, llm_config=llm)).save_pretrained(folder)

    ratios = [8, 5, 4, 2, 3]  # 25 frames a second.
    acoustic = {"model_type": "dac", "encoder_hidden_size": 2, "decoder_hidden_size": 64, "hidden_size": 16}
    acoustic |= {"downsampling_ratios": ratios, "upsampling_ratios": ratios}
    semantic = {"model_type": "hubert", **sizes, "conv_dim": [8] * 7, "num_conv_pos_embeddings": 16}
    config = transformers.HiggsAudioV2TokenizerConfig(
        acoustic_model_config=acoustic,
        semantic_model_config=semantic,
        target_bandwidths=[1],
        codebook_size=32,
        codebook_dim=8,
    )
    codec = transformers.HiggsAudioV2TokenizerModel(config)
    for value in codec.parameters():
        if value.ndim > 1 and value.shape[-1] * value.shape[0] > 1:
            torch.nn.init.kaiming_normal_(value, nonlinearity="linear")
    for quantizer in codec.quantizer.quantizers:
        quantizer.codebook.embed.normal_(std=0.1)
    codec.save_pretrained(folder / "audio_tokenizer")
    transformers.DacFeatureExtractor(sampling_rate=24_000, hop_length=960).save_pretrained(folder / "audio_tokenizer")


def write_vocos(folder):
    from vocos import Vocos

    mels = {"sample_rate": 24_000, "n_fft": 1024, "hop_length": 256, "n_mels": 100, "padding": "center"}
    backbone = {"input_channels": 100, "dim": 16, "intermediate_dim": 32, "num_layers": 1}
    head = {"dim": 16, "n_fft": 1024, "hop_length": 256, "padding": "center"}
    config = {
        "feature_extractor": {"class_path": "vocos.feature_extractors.MelSpectrogramFeatures", "init_args": mels},
        "backbone": {"class_path": "vocos.models.VocosBackbone", "init_args": backbone},
        "head": {"class_path": "vocos.heads.ISTFTHead", "init_args": head},
    }
    (folder / "config.yaml").write_text(yaml.safe_dump(config))
    torch.save(Vocos.from_hparams(folder / "config.yaml").state_dict(), folder / "pytorch_model.bin")
