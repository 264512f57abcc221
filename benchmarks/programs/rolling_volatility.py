"""Options priced on rolling volatility for a panel of stocks, with the risk of their daily hedge."""
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view


def make():
    rng = np.random.default_rng(43)
    returns = 0.012 * rng.standard_t(5, (2500, 200)) * rng.uniform(0.5, 1.5, 200)
    return (100 * np.exp(np.cumsum(returns, axis=0)),)


def normal_cdf(x):
    t = 1 / (1 + 0.2316419 * np.abs(x))
    series = t * (0.31938153 + t * (-0.356563782 + t * (1.781477937 + t * (-1.821255978 + t * 1.330274429))))
    tail = np.exp(-0.5 * x**2) / np.sqrt(2 * np.pi) * series
    return np.where(x > 0, 1 - tail, tail)


def call_and_delta(spot, strike, sigma, years, r=0.02):
    d1 = (np.log(spot / strike) + (r + 0.5 * sigma**2) * years) / (sigma * np.sqrt(years))
    d2 = d1 - sigma * np.sqrt(years)
    delta = normal_cdf(d1)
    return spot * delta - strike * np.exp(-r * years) * normal_cdf(d2), delta


def run(prices):
    window = 21
    returns = np.diff(np.log(prices), axis=0)
    sigma = sliding_window_view(returns, window, axis=0).std(axis=-1, ddof=1) * np.sqrt(252)
    total = np.cumsum(prices, axis=0)
    strike = (total[window:] - total[:-window]) / window
    spot = prices[window:]
    high = sliding_window_view(prices, window + 1, axis=0).max(axis=-1)

    call, delta = call_and_delta(spot[:-1], strike[:-1], sigma[:-1], 0.25)
    next_call, _ = call_and_delta(spot[1:], strike[:-1], sigma[1:], 0.25 - 1 / 252)
    hedged = (next_call - call - delta * np.diff(spot, axis=0)) / spot[:-1]
    at_risk = np.quantile(hedged, 0.01, axis=0)
    shortfall = np.sum(hedged * (hedged <= at_risk), axis=0) / np.sum(hedged <= at_risk, axis=0)
    drawdown = (1 - prices / np.maximum.accumulate(prices, axis=0)).max(axis=0)
    return call[-1], at_risk, shortfall, drawdown, (spot >= high).mean(axis=0)
