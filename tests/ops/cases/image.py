"""Resizing, cropping, warping, colors and the selection of boxes."""

import itertools

import numpy as np

from tests.ops.harness import REALS, case, tf

SIZES = [(5, 6), (10, 12), (3, 17), (1, 1), (2, 4)]
GRIDS = [{}, {"align_corners": True}, {"half_pixel_centers": True}]
SUMS = 1e-4


@case(each=["ResizeBilinear", "ResizeNearestNeighbor", "ResizeBicubic"])
def resize(t, name):
    x = t.input(t.normal(2, 5, 6, 3))
    for size, grid in itertools.product(SIZES, GRIDS):
        t.gradients(t.op(name, x, list(size), **grid), [x], SUMS)
    for dtype in (np.uint8, np.int32, np.float16, np.float64):
        t.check(t.op(name, t.sample(dtype, 1, 3, 4, 2), np.int32([5, 3])), SUMS)
    t.check(t.op(name, t.normal(0, 2, 2, 1), np.int32([3, 3])))
    t.error(t.op(name, x, np.int32([0, 3])), match="must be positive")
    t.error(t.op(name, t.normal(2, 2), np.int32([3, 3])), match="4-dimensional")


@case
def resize_area(t):
    for size, grid in itertools.product(SIZES, GRIDS[:2]):
        t.check(t.op("ResizeArea", t.normal(2, 5, 6, 3), np.int32(size), **grid))


@case(
    each=[
        "lanczos1",
        "lanczos3",
        "lanczos5",
        "gaussian",
        "box",
        "triangle",
        "keyscubic",
        "mitchellcubic",
    ]
)
def scale_and_translate(t, kernel):
    x = t.input(t.normal(1, 9, 7, 2))
    for antialias, shift in [(True, [0, 0]), (False, [1.3, -2.2])]:
        placement = np.float32([0.45, 1.7]), np.float32(shift)
        y = t.op(
            "ScaleAndTranslate", x, [4, 12], *placement, kernel_type=kernel, antialias=antialias
        )
        t.gradients(y, [x], SUMS)


@case
def crop_and_resize(t):
    x, boxes = t.input(t.normal(2, 6, 7, 3)), t.input(t.uniform(-0.2, 1.2, 5, 4))
    images = t.integers(0, 2, 5)
    for size, method in itertools.product([[3, 4], [1, 2], [1, 1]], ["bilinear", "nearest"]):
        y = t.op("CropAndResize", x, boxes, images, size, method=method, extrapolation_value=7.0)
        t.gradients(y, [x, boxes], SUMS)
    whole = np.float32([[0, 0, 1, 1], [1, 1, 0, 0]])
    t.check(t.op("CropAndResize", t.sample(np.uint8, 1, 5, 5, 2), whole, np.int32([0, 0]), [3, 9]))
    t.check(t.op("CropAndResize", x, whole[:0], np.int32([]), [2, 2]))
    t.error(t.op("CropAndResize", x, whole, np.int32([0, 2]), [2, 2]), match="box_index")


def transforms(t, count):
    noise = t.normal(count, 8) * np.float32([0.4, 0.4, 6, 0.4, 0.4, 6, 0.01, 0.01])
    return noise + np.float32([1, 0, 0, 0, 1, 0, 0, 0])


@case(each=["CONSTANT", "REFLECT", "WRAP", "NEAREST"])
def projective_transform(t, mode):
    for interpolation in ("NEAREST", "BILINEAR"):
        attributes = {"interpolation": interpolation, "fill_mode": mode}
        x, size = t.normal(3, 5, 6, 2), np.int32([9, 14])
        t.check(t.op("ImageProjectiveTransformV2", x, transforms(t, 1), size, **attributes), SUMS)
        arguments = x, transforms(t, 3), size, np.float32(2)
        t.check(t.op("ImageProjectiveTransformV3", *arguments, **attributes), SUMS)
    t.error(t.op("ImageProjectiveTransformV2", x, transforms(t, 2), size, **attributes))


@case(clients=["1.1"])
def first_projective_transform(t):
    t.check(tf.contrib.image.transform(t.input(t.normal(2, 5, 6, 2)), t.input(transforms(t, 2))))


@case
def colors(t):
    corners = np.float32(list(itertools.product([0, 0.5, 1], repeat=3))).reshape(3, 9, 3)
    for x in (t.uniform(0, 1, 2, 4, 5, 3), corners, corners[:0]):
        for dtype, name in itertools.product(REALS, ["RGBToHSV", "HSVToRGB"]):
            t.check(t.op(name, x.astype(dtype)))
        for amount in np.float32([0, 0.3, -0.8, 1]):
            t.check(t.op("AdjustHue", x, amount))
            t.check(t.op("AdjustSaturation", x, abs(amount) * np.float32(2)))
            t.check(t.op("AdjustContrastv2", x, amount))
    t.error(t.op("RGBToHSV", t.normal(2, 4)), match="3 channels")


@case
def non_max_suppression(t):
    boxes, scores = t.uniform(0, 1, 40, 4), t.uniform(0, 1, 40).round(1)
    overlap, least = np.float32(0.2), np.float32(0.25)
    for count, limit in [(40, 5), (40, 50), (0, 3), (40, 0)]:
        inputs = boxes[:count], scores[:count], np.int32(limit)
        t.check(t.op("NonMaxSuppression", *inputs, iou_threshold=0.1))
        t.check(t.op("NonMaxSuppressionV2", *inputs, overlap))
        t.check(t.op("NonMaxSuppressionV3", *inputs, overlap, least))
        matrix = t.uniform(0, 0.25, count, count)
        t.check(t.op("NonMaxSuppressionWithOverlaps", matrix, *inputs[1:], overlap, least))
        for padded in (False, True):
            padding = {"pad_to_max_output_size": padded}
            t.check(list(t.op("NonMaxSuppressionV4", *inputs, overlap, least, **padding)))
            for sigma in np.float32([0, 0.3]):
                t.check(
                    list(t.op("NonMaxSuppressionV5", *inputs, overlap, least, sigma, **padding))
                )
    t.error(t.op("NonMaxSuppressionV2", boxes, scores, 3, np.float32(2)), match="iou_threshold")
    t.error(t.op("NonMaxSuppressionV2", boxes, scores[1:], 3, overlap), match="39 scores")


@case
def combined_non_max_suppression(t):
    for variants, total, flag in itertools.product([1, 3], [5, 40], [False, True]):
        inputs = (
            t.uniform(-0.2, 1.2, 2, 12, variants, 4),
            t.uniform(0, 1, 2, 12, 3),
            4,
            total,
            0.2,
            0.5,
        )
        t.check(
            list(t.op("CombinedNonMaxSuppression", *inputs, pad_per_class=flag, clip_boxes=flag))
        )


@case(each=["ExtractGlimpse", "ExtractGlimpseV2"])
def glimpse(t, name):
    x = t.normal(6, 9, 8, 2)
    for centered, normalized in itertools.product([False, True], repeat=2):
        offsets = t.uniform(-1, 1, 6, 2) * np.float32(1 if normalized else 7)
        attributes = {"centered": centered, "normalized": normalized, "uniform_noise": False}
        t.check(t.op(name, x, [4, 3], offsets, noise="zero", **attributes))
    far = np.full((6, 2), 9, np.float32)
    for attributes in ({}, {"noise": "gaussian", "uniform_noise": False}):
        noise = t.on_target(t.op(name, x, [8, 8], far, **attributes))
        assert x.min() <= noise.min() < -1 and 1 < noise.max() <= x.max()


@case
def draw_boxes(t):
    boxes = np.sort(t.uniform(-0.3, 1.3, 2, 12, 2, 2), 2).reshape(2, 12, 4)
    for depth in (1, 3, 4):
        x = t.normal(2, 15, 17, depth)
        t.check(t.op("DrawBoundingBoxes", x, boxes))
        t.check(t.op("DrawBoundingBoxesV2", x, boxes[:, ::-1], t.normal(3, 4)))
    t.check(t.op("DrawBoundingBoxes", x, boxes[:, :0]))
    t.error(t.op("DrawBoundingBoxes", t.normal(2, 3, 3, 2), boxes), match="Channel depth")


@case
def random_box(t):
    name, size = "SampleDistortedBoundingBox", np.int32([40, 55, 3])
    objects, covered = np.float32([[[0.1, 0.2, 0.6, 0.5], [0.5, 0.5, 0.9, 1]]]), np.float32(0.9)
    whole = {"use_image_if_no_bounding_boxes": True, "area_range": [0.3, 0.8], "seed": 5}
    draws = [
        t.op(name, size, objects[:, :0], **whole),
        t.op(name + "V2", size, objects, covered, seed=1, aspect_ratio_range=[0.3, 3]),
        t.op(name + "V2", size, objects, covered, seed=1, max_attempts=1),
        t.op("Stateless" + name, size, objects, covered, [4, 2]),
    ]
    for _ in range(8):
        t.run([list(draw) for draw in draws])
    t.error(t.op(name, size, objects[:, :0])[0], match="No bounding boxes")
