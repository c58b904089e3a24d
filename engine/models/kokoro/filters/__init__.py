"""The timbre filters, which give the network's speech a speaker's spectral envelope."""
