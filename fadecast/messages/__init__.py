"""Each message's type, declared once, with its envelopes and codecs."""
