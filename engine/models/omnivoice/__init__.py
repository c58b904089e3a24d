"""k2-fsa's OmniVoice, spoken by its maker's package."""
