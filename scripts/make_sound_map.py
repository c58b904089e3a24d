"""Rebuilds the sound map, from Kokoro's own speech: `python -m scripts.make_sound_map`."""

import itertools

import safetensors.torch
import torch

from engine.models.kokoro.cloning.alignment import sound_features
from engine.models.kokoro.model import KokoroModel
from engine.models.kokoro.rendering import predict_prosody, say
from engine.models.kokoro.speaker import Speaker
from engine.models.kokoro.styles import starting_voice
from engine.models.kokoro.utterances import to_utterances
from engine.storage.workspace import shipped
from engine.text.languages.en.language import ENGLISH
from engine.text.languages.hi.language import HINDI
from engine.text.prepare import prepare_text

_RANK = 96
_RIDGE = 0.05
_TEXTS = {
    "american-female": ENGLISH.sentences.every_sound,
    "british-male": "The children laughed when the goose chased their uncle through the yard. Nobody knew why it was "
    "so angry. Perhaps, she said, it is usually fed at three, and we are very late.",
    "american-male": "Quickly he pushed the huge wooden boat into the cold water. Long waves crashed against the "
    "shore, and a thin voice called from the cliff above. Would they ever reach the other beach?",
    "british-female": "My brother keeps eight sheep, a horse and several bees. Early on Thursday morning we drove to "
    "the village for oil, sugar and cheese. It was a pleasure to hear the church bells ring.",
    "hindi-female": HINDI.sentences.every_sound,
    "hindi-male": "पिछले साल सरकार ने शहर में कई नए स्कूल खोले। झील के किनारे ठंडी हवा चल रही थी और धूप ढल चुकी थी। "
    "क्या आपको यह फ़िल्म पसंद आई? मुझे इसकी कहानी और गाने बहुत अच्छे लगे।",
}


@torch.no_grad()
def main() -> None:
    model = KokoroModel()
    planned = []
    spoken_features = []
    for name, text in _TEXTS.items():
        speaker = Speaker.from_voice(starting_voice(name))
        chunks = prepare_text(text).chunks
        for part in itertools.chain(*(to_utterances(chunk.spoken, model.symbols) for chunk in chunks)):
            prosody = predict_prosody(model.network, part.tokens, speaker)
            spoken = say(model.network, part.tokens, prosody, speaker)
            features = spoken.features.cpu()
            sounds = sound_features(spoken.samples)[: len(features)]
            planned.append((features - features.mean(dim=0)) / features.std(dim=0).mean())
            spoken_features.append(sounds - sounds.mean(dim=0))
    x = torch.cat(planned).double()
    y = torch.cat(spoken_features).double()
    weights = torch.linalg.solve(x.T @ x + _RIDGE * len(x) * torch.eye(x.shape[1]), x.T @ y)
    directions = torch.linalg.svd(x @ weights, full_matrices=False).Vh[:_RANK].T
    tensors = {"from_trunk": (weights @ directions).half(), "from_wav2vec2": directions.half().contiguous()}
    safetensors.torch.save_file(tensors, shipped("assets") / "sound_map.safetensors")


if __name__ == "__main__":
    main()
