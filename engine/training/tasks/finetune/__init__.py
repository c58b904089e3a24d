"""The `finetune` task, which adapts Kokoro to one speaker, and refining, which is a short run of it."""
