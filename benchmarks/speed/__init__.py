"""Swara's speed against onnxruntime's."""

PARAGRAPH = (
    "When the last ferry of the evening had pulled away from the harbour and the lights of the town began to appear "
    "along the hill, the old keeper climbed the narrow stairs of the tower to light the lamp. He had done it every "
    "night for thirty years. The glass was cold, the oil smelled of winter, and far below him the sea moved slowly "
    "against the rocks. He wound the clock and wrote the time in his book. Then he sat by the window with a cup of "
    "tea, and waited for the first ship to pass."
)
