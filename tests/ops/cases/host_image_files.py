"""JPEG encoding and cropping, and BMP and GIF files."""

import struct

import numpy as np

from tests.ops.harness import ALL_CLIENTS, case, ints, tf


def scalar(file):
    return np.array(file, object)


def bmp(pixels, top_down=False):
    height, width, depth = pixels.shape
    rows = b"".join(row.tobytes() + bytes(-width * depth % 4) for row in pixels)
    header = (54 + len(rows), 54, 40, width, -height if top_down else height, 1, 8 * depth)
    return scalar(struct.pack("<2sI4xIIiiHH24x", b"BM", *header) + rows)


def compressed(colors):
    """The blocks of LZW codes for colors of two bits."""
    number, place = 0, 0
    phrases, phrase, codes = {}, (colors[0],), [(4, 3)]

    def emit():
        codes.append((phrases.get(phrase, phrase[0]), (5 + len(phrases)).bit_length()))

    for color in colors[1:]:
        if phrase + (color,) in phrases:
            phrase += (color,)
            continue
        emit()
        if len(phrases) < 4090:
            phrases[phrase + (color,)] = 6 + len(phrases)
        else:
            codes.append((4, 12))
            phrases.clear()
        phrase = (color,)
    emit()
    for code, bits in [*codes, (5, min((6 + len(phrases)).bit_length(), 12))]:
        number, place = number | int(code) << place, place + bits
    data = number.to_bytes((place + 7) // 8, "little")
    blocks = [data[i : i + 255] for i in range(0, len(data), 255)]
    return b"\x02" + b"".join(bytes([len(block)]) + block for block in blocks) + b"\0"


def frame(colors, left=0, top=0, interlaced=False, transparent=False):
    control = b"!\xf9\x04\x01\0\0\x02\0" if transparent else b""
    place = struct.pack("<4HB", left, top, colors.shape[1], colors.shape[0], 0x40 * interlaced)
    return control + b"," + place + compressed(list(colors.flat))


def gif(width, height, *frames):
    header = struct.pack("<6s2HB2x", b"GIF89a", width, height, 0x81)
    return scalar(header + bytes(range(10, 130, 10)) + b"".join(frames) + b";")


@case
def encoded_jpeg(t):
    for depth in (1, 3):
        pixels = t.integers(0, 255, 21, 34, depth, dtype=np.uint8)
        t.check(t.op("EncodeJpeg", pixels))
        t.check(t.op("EncodeJpeg", pixels, quality=0, chroma_downsampling=False))
        t.check(t.op("EncodeJpeg", pixels, optimize_size=True, xmp_metadata="<x/>"))
        t.check(t.op("EncodeJpeg", pixels, progressive=True, density_unit="cm", x_density=5))
        t.check(t.op("EncodeJpegVariableQuality", pixels, np.int32(40)))
        t.check(tf.image.adjust_jpeg_quality(t.input(pixels), t.input(60, np.int32)))
    t.error(t.op("EncodeJpegVariableQuality", pixels, np.int32(101)), match="quality")
    t.error(t.op("EncodeJpeg", pixels[..., :2]), match="1 or 3 channels")


@case
def cropped_jpeg(t):
    for depth in (1, 3):
        pixels = t.integers(0, 255, 41, 50, depth, dtype=np.uint8)
        file = scalar(t.oracle.run(tf.image.encode_jpeg(pixels, chroma_downsampling=False)))
        t.check(
            [t.op("ExtractJpegShape", file, output_type=dtype) for dtype in (tf.int32, tf.int64)]
        )
        for window in [(0, 0, 41, 50), (3, 17, 20, 9), (40, 49, 1, 1)]:
            t.check(t.op("DecodeAndCropJpeg", file, ints(*window), channels=3))
    t.error(t.op("DecodeAndCropJpeg", file, ints(30, 0, 12, 1)), match="crop window")
    t.error(t.op("ExtractJpegShape", scalar(b"\xff\xd8\xff")), match="Invalid JPEG")


@case
def bmp_files(t):
    for depth in (1, 3, 4):
        for top_down in (False, True):
            file = bmp(t.integers(0, 255, 3, 5, depth, dtype=np.uint8), top_down)
            t.check([t.op("DecodeBmp", file, channels=channels) for channels in (0, 3, 4)])
        t.check(t.op("DecodeImage", file))
    t.error(t.op("DecodeBmp", scalar(file.item()[:70])), match="Incomplete bmp")


@case
def gif_files(t):
    first = frame(t.integers(0, 4, 11, 6))
    patch = frame(t.integers(0, 4, 4, 3), 4, 2, transparent=True)
    film = gif(6, 11, first, patch, frame(t.integers(0, 4, 11, 6), interlaced=True))
    t.check([t.op("DecodeGif", film), t.op("DecodeImage", film)])
    t.check(t.op("DecodeImage", film, expand_animations=False, dtype=tf.float32))
    t.check(t.op("DecodeGif", gif(200, 200, frame(t.integers(0, 4, 200, 200)))))
    t.check(t.op("DecodeJpeg", gif(9, 9, frame(np.ones((9, 9), int)))))
    t.error(t.op("DecodePng", film), match="animated")
    t.error(t.op("DecodeGif", scalar(film.item()[:40])), match="Invalid GIF")


@case(clients=ALL_CLIENTS)
def any_image_file(t):
    """TensorFlow 1 builds a branch for each format."""
    png = t.oracle.run(tf.image.encode_png(t.integers(0, 255, 4, 5, 3, dtype=np.uint8)))
    for file in (scalar(png), gif(5, 4, frame(t.integers(0, 4, 4, 5)))):
        t.check(tf.image.decode_image(t.input(file)))
