"""WAV files and speech features."""

import numpy as np

from tests.ops.harness import case

CLIENTS = ["1.14", "2.19"]


@case(clients=CLIENTS)
def wav_files(t):
    encoded = t.op("EncodeWav", t.uniform(-1.2, 1.2, 9, 2), np.int32(16000))
    file = np.array(t.run(encoded), object)
    for samples, channels in [(-1, -1), (4, 1), (12, 3), (-1, 1)]:
        t.check(list(t.op("DecodeWav", file, desired_samples=samples, desired_channels=channels)))
    t.error(t.op("DecodeWav", np.array(b"not a sound at all", object))[0], match="Header mismatch")
    t.error(t.op("DecodeWav", np.array(file.item()[:-3], object))[0], match="too short")


@case
def spectrograms(t):
    for window, stride, squared in [(2, 1, True), (16, 5, False), (25, 30, True), (70, 1, False)]:
        attributes = {"window_size": window, "stride": stride, "magnitude_squared": squared}
        t.check(t.op("AudioSpectrogram", t.normal(70, 2), **attributes))


@case(clients=CLIENTS)
def cepstra(t):
    powers = t.uniform(0, 9, 2, 3, 257)
    t.check(t.op("Mfcc", powers, np.int32(16000)), 1e-4)
    t.check(t.op("Mfcc", powers[..., :33], np.int32(8000), dct_coefficient_count=40), 1e-4)
    limits = {"lower_frequency_limit": 300.0, "upper_frequency_limit": 9000.0}
    t.check(t.op("Mfcc", powers, np.int32(22050), filterbank_channel_count=20, **limits), 1e-4)
    t.error(t.op("Mfcc", powers, np.int32(16000), dct_coefficient_count=41))
