"""Prices of an American put on a binomial tree, and of an Asian call by Monte Carlo."""
import numpy as np


def make():
    return (np.random.default_rng(32).standard_normal((100, 50000)),)


def american_put(spot, strike, r, sigma, years, steps):
    dt = years / steps
    up = np.exp(sigma * np.sqrt(dt))
    p = (np.exp(r * dt) - 1 / up) / (up - 1 / up)
    discount = np.exp(-r * dt)
    price = spot * up ** np.arange(-steps, steps + 1, 2)
    value = np.maximum(strike - price, 0)
    for n in range(steps, 0, -1):
        price = price[:n] * up
        value = discount * (p * value[1:] + (1 - p) * value[:-1])
        value = np.maximum(value, strike - price)
    return value[0]


def run(shocks):
    spot, strike, r, sigma = 100.0, 102.0, 0.03, 0.25
    dt = 1 / len(shocks)
    S = np.full(shocks.shape[1], spot)
    average, peak, drawdown = np.zeros_like(S), S.copy(), np.zeros_like(S)
    fan = np.zeros((len(shocks), 4))
    for day, z in enumerate(shocks):
        S *= np.exp((r - 0.5 * sigma**2) * dt + sigma * np.sqrt(dt) * z)
        average += S * dt
        peak = np.maximum(peak, S)
        drawdown = np.maximum(drawdown, 1 - S / peak)
        fan[day] = S.mean(), S.std(), S.min(), S.max()
    payoff = np.exp(-r) * np.maximum(average - strike, 0)
    put = american_put(spot, strike, r, sigma, 1.0, 3000)
    return np.array([put, payoff.mean(), payoff.std(), drawdown.mean()]), fan
