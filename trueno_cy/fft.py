"""NumPy's Fourier transforms, with NumPy's bits, on every core."""

from numpy.fft import fftfreq, fftshift, ifftshift, rfftfreq

from trueno_cy._ops.fft.api import (
    fft,
    fft2,
    fftn,
    hfft,
    ifft,
    ifft2,
    ifftn,
    ihfft,
    irfft,
    irfft2,
    irfftn,
    rfft,
    rfft2,
    rfftn,
)
from trueno_cy._public import publish as _publish

__all__ = [
    "fft", "fft2", "fftfreq", "fftn", "fftshift", "hfft", "ifft", "ifft2", "ifftn", "ifftshift",
    "ihfft", "irfft", "irfft2", "irfftn", "rfft", "rfft2", "rfftfreq", "rfftn",
]  # fmt: skip

_publish(globals())
