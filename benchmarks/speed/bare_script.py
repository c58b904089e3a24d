"""The least that speaks a sentence with onnxruntime: `python bare_script.py MODEL INPUTS OUT`.

It is given ready tokens, and has no filter and no watermark.
"""

import sys

import numpy as np
import onnxruntime
import soundfile


def main() -> None:
    model, inputs, out = sys.argv[1:]
    session = onnxruntime.InferenceSession(model)
    soundfile.write(out, session.run(None, dict(np.load(inputs)))[0].ravel(), 24_000)


if __name__ == "__main__":
    main()
