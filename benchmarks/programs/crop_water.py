"""A daily soil-water balance and crop growth over a region, with snow, runoff and irrigation."""
import numpy as np


def make():
    rng = np.random.default_rng(30)
    days, shape = 90, (160, 200)
    season = 12 - 14 * np.cos(np.linspace(0, 3, days))[:, None, None]
    temperature = season + rng.normal(0, 4, (days, *shape))
    rain = rng.exponential(8, temperature.shape) * (rng.random(temperature.shape) < 0.3)
    return temperature, rain, rng.uniform(80, 200, shape), rng.random(shape) < 0.25


def run(temperature, rain, capacity, irrigated):
    soil = 0.6 * capacity
    snow, runoff, biomass, pumped = (np.zeros_like(soil) for _ in range(4))
    for T, P in zip(temperature, rain, strict=True):
        frozen = T < 0
        snow[frozen] += P[frozen]
        melt = np.minimum(snow, np.where(frozen, 0, 2.5 * T))
        snow -= melt
        soil += np.where(frozen, 0, P) + melt
        full = soil > capacity
        runoff[full] += soil[full] - capacity[full]
        soil[full] = capacity[full]
        stress = np.clip(soil / (0.5 * capacity), 0, 1)
        demand = 0.2 * (T + 5)
        demand[demand < 0] = 0
        soil -= stress * demand
        dry = irrigated & (soil < 0.4 * capacity)
        soil[dry] += 20
        pumped += 20 * dry
        biomass += np.where((T > 5) & (T < 35), 0.01 * (T - 5) * stress, 0.0)
    return soil, runoff, biomass, pumped
