"""The process that Swara runs in: its platform, device, ranks, progress, settings and start-up."""
