"""Complex tensors, and Fourier transforms."""

import numpy as np

from tests.ops.harness import case, ints, tf

TYPES = [np.complex64, np.complex128]
FUNCTIONS = """Neg Sqrt Rsqrt Exp Expm1 Log Log1p Sin Cos Tan Asin Acos Atan Sinh Cosh Tanh
    Asinh Acosh Atanh Sigmoid Square Reciprocal Sign Conj"""


def noise(t, *shape, dtype=np.complex64):
    return (t.normal(*shape) + 1j * t.normal(*shape)).astype(dtype)


@case(each=TYPES)
def complex_functions(t, dtype):
    z, w = noise(t, 3, 40, dtype=dtype), noise(t, 40, dtype=dtype)
    part = np.real(z).dtype
    for name in FUNCTIONS.split():
        t.check(t.op(name, z))
    for name in ["Real", "Imag", "Angle", "ComplexAbs"]:
        t.check(t.op(name, z, Tout=part))
    for name in ["AddV2", "Sub", "Mul", "RealDiv", "Pow", "SquaredDifference", "DivNoNan", "Equal"]:
        t.check(t.op(name, z, w))
    t.check(t.op("Complex", np.real(z), np.real(w), Tout=dtype))
    t.check([tf.cast(t.input(z), other) for other in TYPES + [np.float32]])
    t.check(tf.cast(t.input(ints(1, -2)), dtype) * (1 + 2j))
    t.check(tf.sqrt(t.input(np.array([-4, 0, 1e30j], dtype))))


@case
def complex_gradients(t):
    z, w = t.input(noise(t, 4, 3)), t.input(noise(t, 4, 3))
    y = tf.matmul(tf.tanh(z), tf.sqrt(w) / tf.sigmoid(z), adjoint_a=True)
    t.gradients(tf.abs(tf.reduce_sum(y, 0)) + tf.math.angle(y), [z, w], 1e-3)


@case(each=TYPES)
def complex_tensors_move_and_combine(t, dtype):
    z = t.input(noise(t, 5, 3, 2, dtype=dtype))
    t.check([tf.transpose(z, conjugate=True), tf.concat([z, z[::-1]], 1), tf.tile(z[0], [2, 3])])
    t.check(
        [tf.gather(z, [2, 0], axis=1), tf.pad(z, [[1, 0]] * 3), tf.zeros_like(z), tf.ones_like(z)]
    )
    t.check(tf.where_v2(t.input(np.array([True, False])), z, z[0, 0, 0]))
    for axis in 0, 2:
        t.check([reduce(z, axis) for reduce in (tf.reduce_sum, tf.reduce_mean, tf.reduce_prod)])
        t.check([tf.cumsum(z, axis), tf.math.cumprod(z, axis, exclusive=True)])
    t.check([tf.matmul(z, z, adjoint_b=True), tf.math.unsorted_segment_sum(z, [0, 1, 0, 1, 3], 4)])
    t.check(tf.scan(tf.multiply, z))
    t.check(tf.bitcast(z, tf.float32))


@case(v2=False)
def complex_variables_train(t):
    weight = tf.Variable(noise(t, 3), use_resource=True)
    step = weight.assign_sub(0.1 * tf.gradients(tf.abs(weight * weight), weight)[0])
    t.initialize()
    t.run(step), t.run(step)


@case(each=[1, 2, 3])
def fourier_transforms(t, axes):
    name = "FFT" + ("%dD" % axes if axes > 1 else "")
    for shape in [(2, 4, 6, 8), (3, 5, 67), (1, 1, 1), (0, 2, 2, 2)]:
        z = noise(t, *shape)
        t.check([t.op(name, z), t.op("I" + name, z)], 3e-4)
        t.check(t.op("R" + name, np.real(z), ints(*shape[-axes:])), 3e-4)
        spectrum = np.fft.rfftn(np.real(z), axes=range(-axes, 0)).astype(np.complex64)
        t.check(t.op("IR" + name, spectrum, ints(*shape[-axes:])), 3e-4)
    t.check(t.op(name, noise(t, 3, 4, 10, dtype=np.complex128)))
    t.error(t.op("R" + name, t.normal(2, 2, 2), ints(*[4] * axes)), match="at least 4")


@case
def spectrogram_and_its_gradient(t):
    waves = t.input(t.normal(2, 900))
    spectra = tf.signal.stft(waves, 200, 80)
    t.gradients(tf.abs(spectra), [waves], 1e-3)
    t.check([tf.signal.inverse_stft(spectra, 200, 80), tf.signal.dct(waves[:, :20])], 1e-3)


@case
def general_eigenvalues(t):
    a = t.input(t.normal(2, 4, 4))
    values, vectors = t.op("Eig", a, Tout=tf.complex64)
    t.check(tf.sort(tf.abs(values)), 1e-4)
    t.check(tf.matmul(tf.cast(a, tf.complex64), vectors) - vectors * values[:, None], 1e-4)


@case(each=TYPES)
def complex_linear_systems(t, dtype):
    a = noise(t, 2, 5, 5, dtype=dtype) + 4 * np.eye(5, dtype=dtype)
    b = noise(t, 2, 5, 3, dtype=dtype)
    for adjoint in False, True:
        t.check(t.op("MatrixInverse", a, adjoint=adjoint))
        t.check(t.op("MatrixSolve", a, b, adjoint=adjoint))
        t.check(t.op("MatrixTriangularSolve", a, b, adjoint=adjoint))
    t.check([t.op("MatrixDeterminant", a), t.op("LogMatrixDeterminant", a)])
    t.check(tf.linalg.lstsq(t.input(a[..., :3]), t.input(b), fast=False))
    bands = noise(t, 2, 3, 5, dtype=dtype) + np.array([[0], [4], [0]], dtype)
    t.check(t.op("TridiagonalSolve", bands, b))
    t.check(t.op("TridiagonalMatMul", *np.split(bands, 3, axis=1), b))
    t.error(t.op("MatrixInverse", np.zeros([2, 2], dtype)), match="not invertible")


@case(each=TYPES)
def complex_factorizations(t, dtype):
    a = noise(t, 2, 5, 5, dtype=dtype)
    gram = a @ a.conj().swapaxes(1, 2) + np.eye(5, dtype=dtype)
    t.check([t.op("Cholesky", gram), t.op("Lu", a), t.op("Qr", a)])
    t.check([t.op("MatrixSquareRoot", a), t.op("MatrixLogarithm", a)], 1e-3)
    s, u, v = tf.linalg.svd(t.input(a))
    t.check([s, tf.matmul(u * tf.cast(s, dtype)[:, None], v, adjoint_b=True)])
    e, v = tf.linalg.eigh(t.input(gram))
    t.check([e, tf.matmul(v / e[:, None], v, adjoint_b=True)])
    assert np.isnan(t.on_target(t.op("MatrixLogarithm", np.zeros([2, 2], dtype)))).all()


@case(each=TYPES)
def complex_numbers_as_text_and_bytes(t, dtype):
    z = noise(t, 3, dtype=dtype)
    t.check([t.op("AsString", z), t.op("AsString", z, precision=2, scientific=True)])
    swapped = np.array([z.byteswap().tobytes()], object)
    t.check(t.op("DecodeRaw", swapped, out_type=dtype, little_endian=False))


@case
def complex_scalars_that_share_a_real_part_stay_apart(t):
    z = t.input(noise(t, 3, dtype=np.complex128))
    t.check([tf.concat([z, tf.fill([2], np.complex128(value))], 0) for value in (1 + 2j, 1 + 3j)])
