"""Density and stability of seawater from a fitted polynomial in salinity, temperature and pressure."""
import numpy as np


def make():
    rng = np.random.default_rng(26)
    shape = (30, 90, 120)
    depth = np.linspace(0, 4000, shape[0])[:, None, None]
    temperature = 2 + 22 * np.exp(-depth / 700) + rng.normal(0, 0.2, shape)
    salinity = 34.7 + 0.8 * np.exp(-depth / 400) + rng.normal(0, 0.05, shape)
    return salinity, temperature, depth * np.ones(shape)


def density(salinity, temperature, pressure):
    s = np.sqrt((salinity + 24) / 40)
    t = temperature / 40
    p = pressure * 1e-4
    s2 = s * s
    s3 = s**3
    s4 = s2 * s2
    s5 = s4 * s
    s6 = s3 * s3
    t2 = t * t
    t3 = t**3
    t4 = t2 * t2
    t5 = t4 * t
    t6 = t3 * t3
    st = s * t
    st2 = s * t2
    st3 = s * t3
    st4 = s * t4
    st5 = s * t5
    s2t = s2 * t
    s2t2 = s2 * t2
    s2t3 = s2 * t3
    s2t4 = s2 * t4
    s3t = s3 * t
    s3t2 = s3 * t2
    s3t3 = s3 * t3
    s4t = s4 * t
    s4t2 = s4 * t2
    s5t = s5 * t
    r0 = (1010.3000 - 8.03075 * t - 8.32756 * t2 + 4.50432 * t3 - 3.50688 * t4 + 1.53742 * t5
          - 1.08598 * t6 - 7.99169 * s + 4.17708 * st + 2.14153 * st2 - 4.76662 * st3 + 3.46501 * st4
          + 0.97509 * st5 + 3.41014 * s2 - 5.69142 * s2t - 2.86920 * s2t2 - 3.35652 * s2t3 - 1.78273 * s2t4
          + 6.53456 * s3 + 4.81856 * s3t - 0.64355 * s3t2 - 1.17253 * s3t3 - 4.33907 * s4 - 2.18459 * s4t
          - 2.39665 * s4t2 - 2.83701 * s5 + 2.76680 * s5t + 3.36480 * s6)
    r1 = (44.1000 + 1.80556 * t + 2.23685 * t2 - 1.51595 * t3 + 0.65593 * t4 - 0.80934 * t5
          + 0.24402 * t6 + 2.14185 * s - 0.38700 * st + 1.78758 * st2 + 0.27070 * st3 - 0.67041 * st4
          - 0.77240 * st5 + 1.68112 * s2 + 0.86934 * s2t + 0.37299 * s2t2 - 1.43186 * s2t3 - 0.47613 * s2t4
          + 0.56240 * s3 - 1.76782 * s3t + 0.58511 * s3t2 - 1.16761 * s3t3 - 0.80280 * s4 + 1.02518 * s4t
          - 0.85157 * s4t2 + 0.74159 * s5 - 1.21307 * s5t - 1.26034 * s6)
    r2 = (11.0250 - 0.54583 * t - 2.96655 * t2 + 0.29011 * t3 - 0.29613 * t4 - 0.78833 * t5
          - 2.93546 * s + 2.30142 * st + 1.42875 * st2 - 1.74129 * st3 - 1.00396 * st4 - 1.91379 * s2
          + 0.60484 * s2t - 0.70027 * s2t2 - 1.29179 * s2t3 - 0.85081 * s3 + 0.36779 * s3t + 1.46183 * s3t2
          + 0.69603 * s4 - 1.03830 * s4t + 0.48493 * s5)
    r3 = (4.9000 + 3.09816 * t - 0.60491 * t2 + 2.14830 * t3 + 0.90149 * t4 + 0.81979 * s
          - 2.69306 * st + 0.79120 * st2 + 0.25425 * st3 + 1.17371 * s2 - 1.97746 * s2t + 1.49156 * s2t2
          - 1.86252 * s3 - 1.14317 * s3t - 0.66711 * s4)
    r4 = (2.7563 - 3.03672 * t - 1.45272 * t2 - 0.32109 * t3 + 1.12399 * s - 1.60627 * st
          + 1.36774 * st2 - 0.41952 * s2 - 1.92340 * s2t + 1.33772 * s3)
    return r0 + p * (r1 + p * (r2 + p * (r3 + p * r4)))


def run(salinity, temperature, pressure):
    rho = density(salinity, temperature, pressure)
    lifted = density(salinity[1:], temperature[1:], pressure[:-1])
    n2 = 9.81 / rho[:-1] * (lifted - rho[:-1]) / np.diff(pressure, axis=0)
    return rho, n2
