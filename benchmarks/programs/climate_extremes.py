"""Anomalies, trends and heat-wave statistics of daily sea temperatures, with land and gaps as NaN."""
import warnings

import numpy as np


def make():
    rng = np.random.default_rng(41)
    years, ny, nx = 4, 30, 48
    lat = np.linspace(-60, 60, ny)
    day = np.arange(years * 365)[:, None, None]
    sst = 27 * np.cos(np.radians(lat))[:, None] + 3 * np.sin(2 * np.pi * day / 365) * (lat / 60)[:, None]
    sst = sst + 2e-4 * day + rng.normal(0, 0.6, (len(day), ny, nx))
    sst[:, rng.random((ny, nx)) < 0.25] = np.nan
    sst[rng.random(sst.shape) < 0.02] = np.nan
    return sst, lat


def run(sst, lat):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", RuntimeWarning)  # land has no data
        by_year = sst.reshape(-1, 365, *sst.shape[1:])
        climatology = np.nanmean(by_year, axis=0)
        anomaly = (by_year - climatology).reshape(sst.shape)
        low, median, high = np.nanpercentile(anomaly, [10, 50, 90], axis=0)
        spread = np.nanstd(anomaly, axis=0)
        hot = anomaly > high
        intensity = np.nanmean(np.where(hot, anomaly - high, np.nan), axis=0)
        onsets = np.sum(hot[1:] & ~hot[:-1], axis=0)

        valid = ~np.isnan(anomaly)
        t = np.arange(len(sst))[:, None, None] / 3650
        t = t - np.sum(t * valid, axis=0) / valid.sum(axis=0)
        trend = np.nansum(t * anomaly, axis=0) / np.sum(t**2 * valid, axis=0)

        weights = np.cos(np.radians(lat))[:, None] * valid
        global_mean = np.nansum(anomaly * weights, axis=(1, 2)) / weights.sum(axis=(1, 2))
        smooth = np.convolve(global_mean, np.ones(31) / 31, mode="valid")
        zonal = np.nanmedian(anomaly, axis=2)
    return low, median, spread, intensity, onsets, trend, smooth, zonal
