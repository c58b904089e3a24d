"""Network layers that several of Swara's own models use."""
